"""The cuts that the search for a rule list asks for, against trying every one."""

import numpy as np
import pytest

from treerules.data.training import Request, read_training_set
from treerules.growing.forest import best_cuts, ranked_set

UNSET = [
    "weights_are",
    "task",
    "sample_weight",
    "class_weight",
    "positive",
    "categorical",
    "ordered",
    "feature_names",
]


@pytest.mark.parametrize("seed", range(30))
def test_a_cut_has_the_best_net_gain_with_blanks_on_either_side(seed):
    random = np.random.default_rng(seed)
    codes = np.arange(60) % 6  # 0 is a blank, and the rest are their own ranks
    is_gained = random.random(60) < random.random(6)[codes]
    X = {"x": np.where(codes, codes, np.nan)}
    request = Request(X=X, y=is_gained, **dict.fromkeys(UNSET))
    with ranked_set(read_training_set(request, guards_against_leaks=False), 1, 60) as data:
        pair = np.flatnonzero(is_gained), np.flatnonzero(~is_gained)
        found = [side for _, _, side in best_cuts(data, [pair], None, 1)]

    def net_gain(side):
        gains, is_in = np.where(is_gained, 1, -1), np.isin(codes, side)
        return max(gains[is_in].sum(), gains[~is_in].sum())

    best = max(net_gain(range(first, last + 1)) for first in (0, 1) for last in range(1, 6))
    uncut = net_gain([])
    assert max([uncut, *map(net_gain, found)]) == best
