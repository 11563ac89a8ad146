"""Counting binned rankings.

A *cell* is the samples of one node that share a value, and a *group* is the cells of one node in
one ranking. Cells are in order of node, ranking and code.
"""

import numpy as np

from treerules.arrays.basics import Ints, gather, starts_of
from treerules.growing.engine.frontier import Amount, Frontier
from treerules.growing.engine.rankings import Rankings

# Past this many possible cells for each entry, sorting finds those in use sooner than counting.
_MOST_EMPTY = 8


class Cells:
    """The cells of some nodes in some binned rankings."""

    def __init__(self, rankings: Rankings, span: slice, frontier: Frontier, nodes: slice) -> None:
        start = frontier.starts[nodes.start]
        self._positions = slice(
            start, frontier.starts[nodes.stop - 1] + frontier.sizes[nodes.stop - 1]
        )
        self._ranking_of_bin, first_bin = rankings.ranking_of_bin, rankings.first_bin[span.start]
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
        self.is_rare = rankings.is_rare.take(self.bin) if rankings.is_rare.any() else None
        self.group = node * n_rankings + (self.ranking - self.ranking[0])
        self.node = node + nodes.start
        # By group:
        self.group_sizes = np.bincount(self.group)
        self.group_starts = starts_of(self.group_sizes)
        self.node_of_group = self.node.take(self.group_starts)

    def n_codes(self) -> Ints:
        """By cell: how many codes its ranking has in the whole table."""
        return np.bincount(self._ranking_of_bin).take(self.ranking)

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
