"""The nodes that are being split at one depth, and exact sums over their samples.

The samples of a node stand together, at the same *positions* in every sorted ranking. A *cut* at a
position sends it and the node's earlier positions left.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays.basics import Floats, Ints, gather, starts_of

# Sums are kept as integers, which are exact in any order and ten times as fast to accumulate.
# A node's total is scaled to just below this.
FIXED_POINT = 2.0**61


class Frontier:
    """The open nodes of one depth. `cost` is by sample, and None if all count alike."""

    def __init__(self, samples: Ints, sizes: Ints, cost: Floats | None, n_samples: int) -> None:
        self.samples = samples  # by position
        self.sizes = sizes  # by node
        self.n_samples = n_samples
        self.starts = starts_of(sizes)  # by node: its first position
        self.node = np.arange(len(sizes)).repeat(sizes)  # by position
        self.weight: Amount | None = None
        self.scale = np.ones(len(sizes))  # by node: what a cost of 1 weighs
        self.total = sizes.astype(np.float64)  # by node: its weight
        if cost is not None:
            costs = cost.take(samples)
            # A power of two keeps whole-number weights exact.
            self.scale = np.ldexp(FIXED_POINT, -np.frexp(self.sum(costs))[1])
            self.weight = Amount(self, np.ceil(costs * self.spread(self.scale)).astype(np.int64))
            self.total = self.weight.total.astype(np.float64)

    def sum(self, by_position: NDArray[Any]) -> NDArray[Any]:
        """Each node's total."""
        return np.add.reduceat(by_position, self.starts)

    def spread(self, by_node: NDArray[Any]) -> NDArray[Any]:
        """Each position's copy of its node's value."""
        return by_node.repeat(self.sizes)

    def weighted(self, by_position: Floats) -> Floats:
        """Each position's value times its weight."""
        return by_position if self.weight is None else by_position * self.weight.by_position


class Amount:
    """A whole number for each sample of a frontier, such as its weight."""

    def __init__(self, frontier: Frontier, by_position: Ints) -> None:
        self.by_position = by_position
        self.total: Ints = frontier.sum(by_position)  # by node
        self._samples, self._sizes = frontier.samples, frontier.sizes
        self._n_samples, self._starts = frontier.n_samples, frontier.starts

    @cached_property
    def by_sample(self) -> Ints:
        """The amounts, where a sample's number finds them."""
        amounts = np.empty(self._n_samples, np.int64)
        amounts[self._samples] = self.by_position
        return amounts

    def left_sums(self, samples: Ints) -> Ints:
        """The sum left of each cut through a block of (sorted rankings, positions)."""
        running = gather(self.by_sample, samples)
        running[:, self._starts[1:]] -= self.total[:-1]  # so that each node's sum starts afresh
        return running.cumsum(axis=1, out=running)
