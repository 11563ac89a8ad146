"""Candidate rules, from the nodes of a few trees."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import cast

import numpy as np

from treerules.arrays import members_by_group
from treerules.growing import Settings
from treerules.growing.forest import Forest, RankedSet, Subset, grow_many
from treerules.model import Floats
from treerules.options import Progress
from treerules.pruning.cost_complexity import branch_prices
from treerules.selection.folds import random_state
from treerules.selection.lists.space import BLANK, Body, Space, test_of, up_to
from treerules.selection.lists.tuning import TUNING

_SHARE_OF_ROWS = 0.7
_DEEPEST = 7
# A rule in a list seldom needs its whole path, since earlier rules have taken rows away.
_LONGEST_ENDING = 3
_RUNNERS_UP = 3


def cuts_of(forest: Forest) -> dict[int, Floats]:
    """The thresholds near the top of a forest, by feature."""
    table = forest.table
    used = np.flatnonzero(~np.isnan(table.threshold) & (forest.shape.depth < _DEEPEST))
    by_feature = members_by_group(table.feature[used])
    return {feature: table.threshold[used[these]] for feature, these in by_feature}


def varied_forest(
    data: RankedSet, settings: Settings, seed: int, progress: Progress | None
) -> Forest:
    """Trees on some of the rows each, which take runner-up columns near their tops."""
    random, n_rows = random_state(seed), data.training.n_rows
    size = math.ceil(_SHARE_OF_ROWS * n_rows)
    subsets = [Subset(np.sort(random.permutation(n_rows)[:size])) for _ in range(TUNING.pool_trees)]
    picks = random.randint(0, min(_RUNNERS_UP, len(data.training.columns)), (len(subsets), 2))
    return grow_many(data, subsets, settings._replace(max_depth=_DEEPEST - 1), progress, picks)


def paths(
    forest: Forest, space: Space, alpha: float, *, is_coded: bool
) -> Iterator[tuple[list[tuple[int, int]], int, bool]]:
    """The tests that lead to each node worth a price of `alpha`, its label, and if it is a leaf."""
    stats, table = forest.stats.rolled_up(forest.shape), forest.table
    shape = forest.shape.cut_at(branch_prices(forest.shape, stats.impurity()) <= alpha)
    pending: list[tuple[int, list[tuple[int, int]]]] = [(root, []) for root in forest.roots]
    while pending:
        node, path = pending.pop()
        yield path, int(stats.prediction[node]), not shape.is_branch[node]
        if shape.is_branch[node]:
            feature, threshold = int(table.feature[node]), table.threshold[node]
            if np.isnan(threshold):
                start, stop = table.listed_at.searchsorted([node, node + 1])
                test = test_of(table.listed_code[start:stop].tolist())
            else:
                edges = space.edges[feature]
                code = threshold if is_coded else edges.searchsorted(threshold, "right")
                test = up_to(int(code))
            test |= BLANK if table.blank_is_yes[node] else 0
            pending.append((shape.left[node], [*path, (feature, test)]))
            pending.append((shape.right[node], [*path, (feature, ~test)]))


def body_of(path: Sequence[tuple[int, int]], space: Space) -> Body:
    """A path's tests, merged by column."""
    return reduce(lambda body, pair: space.narrowed(body, *pair), path, cast("Body", ()))


def candidates(path: Sequence[tuple[int, int]], space: Space) -> Iterator[Body]:
    """A whole path, and its last few tests."""
    body: Body = ()
    for count, pair in enumerate(reversed(path), 1):
        body = space.narrowed(body, *pair)
        if count <= _LONGEST_ENDING or count == len(path):
            yield body
