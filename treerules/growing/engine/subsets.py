"""The best cut of each group of cells: along their codes for numbers, into subsets for categories.

For a mean, the best subset is a cut through the categories in order of their means. Where a limit
forbids that cut, and for class impurity, every subset of up to `EXACT_LEVELS` categories is tried.
More are cut by their means or, for class impurity, in several orders: along the principal axis of
their class shares, and by their share of each of the commonest classes. The best of those cuts is
then improved by ordering along the line between its two sides.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays import gather
from treerules.growing.engine.cuts import CutFilter, last_codes, make_keys, rounded_scores
from treerules.growing.engine.frontier import Cells
from treerules.growing.engine.rankings import along
from treerules.growing.engine.scorers import ClassScorer, MeanScorer
from treerules.model import Array, Flags, Floats, Ints

Scorer = MeanScorer | ClassScorer

EXACT_LEVELS = 10
_LEADING_CLASSES = 6
# Past this many categories in a column, those orders would more than double the time.
_MOST_LEVELS_FOR_CLASS_ORDERS = 1000
_AXIS_STEPS = 8
_IMPROVEMENTS = 2
_MOST_CANDIDATE_COUNTS = 1 << 18
_TINY = 1e-300


class Best(NamedTuple):
    """A cell goes left if its rank is at most the code in its group's key."""

    key: Ints  # by group
    rank: Ints  # by cell


class CellSearch:
    def __init__(self, cells: Cells, scorer: Scorer, cut_filter: CutFilter) -> None:
        self._cells, self._scorer, self._filter = cells, scorer, cut_filter
        sums = [cells.rows, *map(cells.sums, cut_filter.amounts)]
        self._weight = sums[cut_filter.weight_line]
        if cells.is_unknown is not None:
            sums.append(cells.is_unknown.astype(np.int64))
            self._has_unknown = np.logical_or.reduceat(cells.is_unknown, cells.group_starts)
        self._first_scored = len(sums)  # the filter's lines come first, and then the scorer's
        self._tally = np.concatenate([sums, scorer.tally(cells)])

    def best(self, first_categorical: int) -> Best:
        """The best cut of every group. Rankings from `first_categorical` on are of categories."""
        cells = self._cells
        is_free = cells.ranking >= first_categorical
        if not is_free.any():
            return self._cut_in_order(None)
        n_levels = cells.group_sizes * is_free.take(cells.group_starts)
        if isinstance(self._scorer, MeanScorer):
            mean = self._tally[-1] / self._weight * self._scorer.to_standard_units.take(cells.node)
            return self._cut_by_means(mean * is_free, n_levels)
        # A group of two has one subset. As in `_try_all`, its last category goes left.
        best = self._cut_in_order(np.where(is_free, -np.log1p(cells.code), 0.0))
        self._try_all(np.where(n_levels <= EXACT_LEVELS, n_levels, 0), best)
        if n_levels.max() > EXACT_LEVELS:
            best = self._better(best, self._try_orders(is_free))
        return best

    def _cut_by_means(self, mean: Floats, n_levels: Ints) -> Best:
        keys, allowed, rank = self._cuts_in_order(mean)
        starts = self._cells.group_starts
        best = Best(np.maximum.reduceat(keys * allowed, starts), rank)
        if self._filter.allows_any:
            return best
        is_forbidden = np.maximum.reduceat(keys, starts) > best.key
        n_levels = n_levels * (is_forbidden & (n_levels <= EXACT_LEVELS))
        if n_levels.max() <= 2:
            return best
        self._try_all(n_levels, other := Best(np.zeros_like(best.key), rank.copy()))
        return self._better(best, other)

    def _keys(
        self, group: Ints, left: Array, codes: Ints | int, direction: Any = 0
    ) -> tuple[Ints, Flags]:
        """The keys of cuts, given the tally of each one's left side, and which are allowed."""
        cells, unknown_side = self._cells, None
        if cells.is_unknown is not None:
            unknown_side = self._has_unknown.take(group) * (2 * left[self._first_scored - 1] - 1)
        cuts = self._filter.cuts(cells.node_of_group.take(group), left, direction, unknown_side)
        return make_keys(self._scorer.score(left[self._first_scored :], cuts), codes), cuts.allowed

    def _cut_in_order(self, value: Floats | None) -> Best:
        """The best cut through each group in order of `value`, and then of code."""
        keys, allowed, rank = self._cuts_in_order(value)
        return Best(np.maximum.reduceat(keys * allowed, self._cells.group_starts), rank)

    def _cuts_in_order(self, value: Floats | None) -> tuple[Ints, Flags, Ints]:
        """The key of every cut in that order, whether it is allowed, and each cell's rank."""
        cells, tally, rank = self._cells, self._tally, self._cells.code
        if value is not None:
            if cells.is_unknown is not None:  # as an average one, they fall to the heavier side
                value = np.where(cells.is_unknown, 0.0, value)
            # Rounded, values that are equal but for rounding keep their order.
            rounded = np.rint(value / (1 + np.abs(value)) * 2.0**30).astype(np.int64)
            order = (rounded + (cells.group << 32)).argsort(kind="stable")
            tally, rank = gather(tally, order, 1), np.empty_like(rank)
            rank[order] = cells.code
        left = tally.cumsum(axis=1)
        before = left.take(cells.group_starts, axis=1) - tally.take(cells.group_starts, axis=1)
        left -= before.repeat(cells.group_sizes, axis=1)
        keys, allowed = self._keys(
            cells.group, left, cells.code, along(cells.direction, cells.code)
        )
        return keys, allowed, rank.copy()

    def _try_all(self, n_levels: Ints, best: Best) -> None:
        """Put the best subset of each group of over two `n_levels` into `best`."""
        cells, n_cells = self._cells, len(best.rank)
        # Groups are padded to a few common widths with an empty cell, so that they share calls.
        widths = (n_levels + n_levels % 2) * (n_levels > 2)
        tally = np.concatenate([self._tally, np.zeros((len(self._tally), 1))], axis=1)
        for width in set(widths.tolist()) - {0}:
            goes_right, place = _subsets(width), np.arange(width)
            alike = (widths == width).nonzero()[0]
            step = max(1, _MOST_CANDIDATE_COUNTS // (goes_right.shape[1] * len(tally)))
            for groups in np.split(alike, range(step, len(alike), step)):
                first = cells.group_starts[groups, None]
                is_real = place < n_levels[groups, None]
                cell = np.where(is_real, first + place, n_cells)
                left = tally.take(cell, axis=1).reshape(-1, width) @ (1 - goes_right)
                left = left.reshape(len(tally), len(groups), -1)
                keys = np.multiply(*self._keys(groups[:, None], left, 0))
                best.key[groups] = keys.max(axis=1)
                best.rank[cell[is_real]] = goes_right.T[keys.argmax(axis=1)][is_real]

    def _try_orders(self, is_free: Flags) -> Best:
        cells, weight = self._cells, self._weight.astype(np.float64)
        counts = self._tally[self._first_scored :].astype(np.float64)
        overall = self._by_group(counts)
        expected = (overall / overall.sum(axis=0)).take(cells.group, axis=1) * weight
        offsets = (counts - expected) / weight * is_free
        if len(counts) == 2:
            return self._cut_in_order(offsets[1])
        best = self._cut_in_order(self._principal_axis(offsets, weight))
        commonest = np.argsort(-overall, axis=0, kind="stable")[:_LEADING_CLASSES]
        n_levels = np.bincount(cells.rankings.ranking_of_bin)[cells.ranking]  # in the whole table
        is_modest = (is_free & (n_levels <= _MOST_LEVELS_FOR_CLASS_ORDERS))[cells.group_starts]
        for classes in commonest if is_modest.any() else ():
            share = offsets[classes.take(cells.group), np.arange(len(weight))]
            key, rank = self._cut_in_order(share)
            best = self._better(best, Best(key * is_modest, rank))
        for _ in range(_IMPROVEMENTS):
            goes_right = best.rank > last_codes(best.key).take(cells.group)
            between_sides = self._project(offsets, weight * goes_right)
            best = self._better(best, self._cut_in_order(between_sides))
        return best

    def _better(self, best: Best, other: Best) -> Best:
        wins = rounded_scores(other.key) > rounded_scores(best.key)
        rank = np.where(wins.take(self._cells.group), other.rank, best.rank)
        return Best(np.where(wins, other.key, best.key), rank)

    def _by_group(self, by_cell: Floats) -> Floats:
        return np.add.reduceat(by_cell, self._cells.group_starts, axis=1)

    def _project(self, offsets: Floats, pull: Floats) -> Floats:
        """Each cell's place along the line in which `pull`, a weight for each, moves the mean."""
        direction = self._by_group(offsets * pull)
        direction /= np.maximum(np.abs(direction).max(axis=0), _TINY)
        return np.asarray((offsets * direction.repeat(self._cells.group_sizes, axis=1)).sum(axis=0))

    def _principal_axis(self, offsets: Floats, weight: Floats) -> Floats:
        spread = self._by_group(np.square(offsets) * weight)
        most_varied = np.round(spread / np.maximum(spread.max(axis=0), _TINY), 9).argmax(axis=0)
        place: Floats = offsets[most_varied.take(self._cells.group), np.arange(len(weight))]
        for _ in range(_AXIS_STEPS):
            place = self._project(offsets, place * weight)
        return place


@cache
def _subsets(width: int) -> Floats:
    """(categories, subsets): 1 where a category goes right. The last one never does."""
    return ((np.arange(1, 2 ** (width - 1)) >> np.arange(width)[:, None]) & 1).astype(np.float64)
