"""`regrow` and `best_splits`."""

import pytest
from hypothesis import given
from support import strategies

import treerules as tr


@given(strategies.training_sets())
def test_regrowing_and_best_splits_are_the_builders(training):
    data, weights = (
        (training.rows, training.y),
        {"sample_weight": training.options.get("sample_weight")},
    )
    full, stump = training.build(), training.build(max_depth=1)
    regrown = stump
    for path in ("L", "R") if stump.n_leaves > 1 else ():
        regrown = tr.regrow(regrown, path, *data, **weights)
    assert tr.apply(regrown, training.rows).tolist() == tr.apply(full, training.rows).tolist()
    if stump.n_leaves > 1:
        found = tr.best_splits(full, "", *data, **weights)
        (own,) = (each for each in found if each.feature == stump.root.split.feature)
        assert (own.split, own.gain) == (stump.root.split, pytest.approx(found[0].gain, abs=1e-9))
        assert tr.split_at(tr.collapse(stump, ""), 1, own.feature, *data, **weights) == stump
