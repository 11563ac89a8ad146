"""The nodes that are being split at one depth, and exact sums over their samples.

The samples of a node stand together, at the same *positions* in every sorted ranking. A *cut* at a
position sends it and the node's earlier positions left.
"""

from functools import cached_property

import numpy as np

from treerules.arrays import gather, starts_of
from treerules.growing.engine.rankings import Rankings
from treerules.model import Array, Floats, Ints

# Sums are kept as integers, which are exact in any order and ten times as fast to accumulate.
# A node's total is scaled to just below this.
FIXED_POINT = 2.0**61
# Past this many possible cells for each entry, sorting finds those in use sooner than counting.
_MOST_EMPTY = 8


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

    def sum(self, by_position: Array) -> Array:
        """Each node's total."""
        return np.add.reduceat(by_position, self.starts)

    def spread(self, by_node: Array) -> Array:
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


class Cells:
    """Counts of some nodes in some binned rankings.

    A *cell* is the samples of one node that share a value, and a *group* is the cells of one node
    in one ranking. Cells are in order of node, ranking and code.
    """

    def __init__(self, rankings: Rankings, span: slice, frontier: Frontier, nodes: slice) -> None:
        start = frontier.starts[nodes.start]
        stop = frontier.starts[nodes.stop - 1] + frontier.sizes[nodes.stop - 1]
        self._positions = slice(start, stop)
        self.rankings, first_bin = rankings, rankings.first_bin[span.start]
        n_bins, n_rankings = rankings.first_bin[span.stop] - first_bin, span.stop - span.start
        offset = (frontier.node[self._positions] - nodes.start) * n_bins - first_bin
        keys = gather(rankings.bins[span], frontier.samples[self._positions], 1) + offset
        used, self._of_entry, self.rows = _distinct(keys, (nodes.stop - nodes.start) * n_bins)
        # By cell:
        node, self.bin = np.divmod(used, n_bins)
        self.bin += first_bin
        self.ranking = rankings.ranking_of_bin.take(self.bin)
        self.code = rankings.code_of_bin.take(self.bin)
        self.direction = rankings.direction.take(self.ranking)
        self.is_unknown = rankings.is_unknown.take(self.bin) if rankings.is_unknown.any() else None
        self.group = node * n_rankings + (self.ranking - self.ranking[0])
        self.node = node + nodes.start
        # By group:
        self.group_sizes = np.bincount(self.group)
        self.group_starts = starts_of(self.group_sizes)
        self.node_of_group = self.node.take(self.group_starts)

    def sums(self, amount: Amount) -> Ints:
        """The total of an amount in each cell."""
        return self._add(self._of_entry, amount, len(self.rows))

    def class_sums(self, label: Ints, n_classes: int, weight: Amount | None) -> Ints:
        """The weight of each class in each cell, as (classes, cells). `label` is by position."""
        places = self._of_entry + label[self._positions] * len(self.rows)
        return self._add(places, weight, n_classes * len(self.rows)).reshape(n_classes, -1)

    def _add(self, places: Ints, amount: Amount | None, size: int) -> Ints:
        if amount is None:
            return np.bincount(places.ravel(), minlength=size)
        sums, amounts = np.zeros(size, np.int64), amount.by_position[self._positions]
        np.add.at(sums, places.ravel(), amounts[None].repeat(len(places), axis=0).ravel())
        return sums


def _distinct(keys: Ints, n_possible: int) -> tuple[Ints, Ints, Ints]:
    """The distinct keys, the index of each key among them, and how often each occurs."""
    if n_possible > _MOST_EMPTY * keys.size:
        used, index, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return used, index.reshape(keys.shape), counts
    table = np.bincount(keys.ravel())
    used = (table > 0).nonzero()[0]
    counts = table.take(used)
    table[used] = np.arange(len(used))
    return used, gather(table, keys), counts
