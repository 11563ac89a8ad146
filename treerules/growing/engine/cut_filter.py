"""Whether a cut is allowed. Every way of searching asks this one filter."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays.basics import Flags, Floats, Ints
from treerules.growing.engine.frontier import Frontier


class Cuts(NamedTuple):
    """Cuts that are on trial. The arrays broadcast against each other."""

    node: Ints
    left: Floats  # the weight of that side, which is never zero
    right: Floats
    allowed: Flags


class CutFilter:
    """Judges the cuts of one frontier by the number of rows, and by `amounts`, on their left."""

    def __init__(self, frontier: Frontier, min_rows: int, min_cost: float) -> None:
        self._frontier, self._min_rows = frontier, min_rows
        self._min_weight = frontier.scale * (min_cost * (1 - 1e-9)) if min_cost else None
        self.amounts = [] if frontier.weight is None else [frontier.weight]
        self.weight_line = len(self.amounts)  # without weights, the rows stand for them
        self.allows_any = min_rows == 1 and not min_cost

    def cuts(self, node: Ints, left: Any) -> Cuts:
        """`left[0]` is each cut's number of rows on the left, and then come the `amounts`."""
        frontier, rows = self._frontier, left[0]
        sides = rows, frontier.sizes.take(node) - rows
        allowed = np.minimum(*sides) >= self._min_rows
        if frontier.weight is not None:
            sides = left[1], frontier.weight.total.take(node) - left[1]
        left_weight, right_weight = np.maximum(sides[0], 1.0), np.maximum(sides[1], 1.0)
        if self._min_weight is not None:
            allowed = allowed & (
                np.minimum(left_weight, right_weight) >= self._min_weight.take(node)
            )
        return Cuts(node, left_weight, right_weight, allowed)

    def through(self, samples: Ints) -> Cuts:
        """The cut at each position of a block of sorted rankings."""
        if not self.amounts:
            return self._by_position
        left = [self._rows_left, *[amount.left_sums(samples) for amount in self.amounts]]
        return self.cuts(self._frontier.node, left)

    @cached_property
    def _rows_left(self) -> Ints:
        rows: Ints = np.arange(1, len(self._frontier.node) + 1)
        rows -= self._frontier.spread(self._frontier.starts)
        return rows

    @cached_property
    def _by_position(self) -> Cuts:
        return self.cuts(self._frontier.node, [self._rows_left])
