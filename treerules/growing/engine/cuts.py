"""Whether a cut is allowed, and its key: one integer, whose maximum is the best cut.

A *score* is the share of its node's impurity that a cut removes, times `FULL_SCORE`. A *key* holds
the score rounded to a whole number, above the cut's code counted downwards. Gains that differ only
by rounding therefore tie, whatever the scale of the data, and the lowest threshold wins the tie.
Key 0 means that no cut is allowed.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from treerules.growing.engine.frontier import FIXED_POINT, Amount, Frontier
from treerules.growing.engine.rankings import CODE_BITS
from treerules.model import Array, Flags, Floats, Ints

FULL_SCORE = 2.0**35
_CODE_MASK = (1 << CODE_BITS) - 1
# Adding 2**52 leaves a float's nearest whole number in its low bits. The rest keeps keys above 0.
_FLOOR = 2
_ROUNDER = 2.0**52 + _FLOOR
# Means this close, as a share of their node's range, may be in either order once they are rounded.
_MARGIN = 1e-9


def make_keys(scores: Floats, codes: Ints | int) -> Ints:
    """The keys of cuts after `codes`. This overwrites `scores`."""
    scores += _ROUNDER
    keys = scores.view(np.int64)
    keys <<= CODE_BITS
    keys -= codes
    return keys


def rounded_scores(keys: Ints) -> Ints:
    """The score in each key. It is negative where no cut is allowed."""
    return ((keys + _CODE_MASK) >> CODE_BITS) - _FLOOR


def last_codes(keys: Ints) -> Ints:
    """The highest code that each key's cut sends left."""
    return -keys & _CODE_MASK


def charged(keys: Ints, share: Floats) -> Ints:
    """Keys whose scores are lower by a share of the full one. Any that cannot pay are 0."""
    charge = np.rint(np.minimum(share, 1) * FULL_SCORE).astype(np.int64)
    return np.where(charge <= rounded_scores(keys), keys - (charge << CODE_BITS), 0)


class Cuts(NamedTuple):
    """Cuts that are on trial. The arrays broadcast against each other."""

    node: Ints
    left: Floats  # the weight of that side, which is never zero
    right: Floats
    allowed: Flags


class Bounds:
    """The range, `low` to `high` by node, that the mean of each side must lie within."""

    def __init__(self, frontier: Frontier, values: Floats, low: Floats, high: Floats) -> None:
        lowest = np.minimum.reduceat(values, frontier.starts)
        extent = np.maximum(np.maximum.reduceat(values, frontier.starts) - lowest, 1e-300)
        # Values are scaled to 0..1 in their node, and without weights to fixed point as well.
        self._unit = FIXED_POINT / frontier.total if frontier.weight is None else np.ones(len(low))
        scaled = (values - frontier.spread(lowest)) * frontier.spread(self._unit / extent)
        self.amount = Amount(frontier, np.ceil(frontier.weighted(scaled)).astype(np.int64))
        self._low, self._high = (low - lowest) / extent, (high - lowest) / extent

    def allow(self, cuts: Cuts, left_sum: Array, direction: Any) -> Flags:
        """Whether both means are in range, and in the order that `direction`, if not 0, asks."""
        unit, low, high = (each.take(cuts.node) for each in (self._unit, self._low, self._high))
        left = left_sum / (cuts.left * unit)
        right = (self.amount.total.take(cuts.node) - left_sum) / (cuts.right * unit)
        is_allowed: Flags = (direction == 0) | ((right - left) * direction > _MARGIN)
        is_allowed &= np.minimum(left, right) > low + _MARGIN
        is_allowed &= np.maximum(left, right) < high - _MARGIN
        return is_allowed


class CutFilter:
    """Judges the cuts of one frontier by what lies on their left: rows, and then `amounts`.

    A side needs `min_rows` rows or, if `counts` are given, that many of those.
    """

    def __init__(
        self,
        frontier: Frontier,
        min_rows: int = 1,
        bounds: Bounds | None = None,
        counts: Amount | None = None,
    ) -> None:
        self._frontier, self._min_rows, self._bounds = frontier, min_rows, bounds
        self._counts = counts
        self.amounts = [each for each in (frontier.weight, counts) if each is not None]
        self.weight_line = int(frontier.weight is not None)  # or else the rows stand for weights
        if bounds is not None:
            self.amounts.append(bounds.amount)
        self.allows_any = min_rows == 1 and bounds is None

    def cuts(self, node: Ints, left: Any, direction: Any = 0, unknown_side: Any = None) -> Cuts:
        """The cuts with these sums on their left.

        `direction` is 1 or -1 where the mean must rise or fall from left to right. `unknown_side`
        is 1 or -1 where categories that the schema lacks go left or right. As in `predict`, that
        must be the heavier side.
        """
        frontier, rows = self._frontier, left[0]
        sides = rows, frontier.sizes.take(node) - rows
        counted = sides
        if self._counts is not None:
            counted = left[2], self._counts.total.take(node) - left[2]
        allowed = np.minimum(*counted) >= self._min_rows
        if frontier.weight is not None:
            sides = left[1], frontier.weight.total.take(node) - left[1]
        cuts = Cuts(node, np.maximum(sides[0], 1.0), np.maximum(sides[1], 1.0), allowed)
        if self._bounds is not None:
            allowed = allowed & self._bounds.allow(cuts, left[len(self.amounts)], direction)
        if unknown_side is not None:
            is_heavier = (cuts.left - cuts.right) * unknown_side > 0
            allowed = allowed & ((unknown_side == 0) | is_heavier)
        return Cuts(node, cuts.left, cuts.right, allowed)

    def through(self, samples: Ints, direction: Any) -> Cuts:
        """The cut at each position of a block of sorted rankings."""
        if not self.amounts:
            return self._by_position
        left = [self._rows_left, *[amount.left_sums(samples) for amount in self.amounts]]
        return self.cuts(self._frontier.node, left, direction)

    @cached_property
    def _rows_left(self) -> Ints:
        rows: Ints = np.arange(1, len(self._frontier.node) + 1)
        rows -= self._frontier.spread(self._frontier.starts)
        return rows

    @cached_property
    def _by_position(self) -> Cuts:
        return self.cuts(self._frontier.node, [self._rows_left])
