"""Pruning by a price for each leaf."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.shape import Shape
from treerules.model.tree import Tree, once_per_tree
from treerules.model.values import Flags, Floats, Ints
from treerules.pruning.collapsing import collapsed

# Prices this close are one price. They come from differences of sums, so they are less exact.
_SAME_PRICE = 1 + 1e-9


def collapse_prices(shape: Shape, cost: Floats, protected: Flags | None = None) -> Floats:
    """The price per leaf at which each branch is gone, given each node's `cost` as a leaf.

    Each subtree keeps a heap of the groups of branches that would go together. A branch absorbs
    the groups below it that are worth more per leaf than it is, as it must be kept for them.
    """
    branches = np.flatnonzero(shape.is_branch)[::-1]
    by_branch = branches, shape.left[branches], shape.right[branches], shape.gains(cost)[branches]
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    own_prices = []
    for node, left, right, gain in zip(*[each.tolist() for each in by_branch], strict=True):
        heap, smaller = heaps.pop(left, []), heaps.pop(right, [])
        if len(heap) < len(smaller):
            heap, smaller = smaller, heap
        for group in smaller:
            heappush(heap, group)
        size = 1
        while heap and -heap[0][0] * size > gain:
            _, more_gain, more_size = heappop(heap)
            gain, size = gain + more_gain, size + more_size
        heappush(heap, (-gain / size, gain, size))
        heaps[node] = heap
        own_prices.append(gain / size)

    prices = np.zeros(len(cost))
    prices[branches] = np.maximum(own_prices, 0)
    if protected is not None:
        prices[protected] = np.inf
    for level in shape.branches_by_depth[1:]:
        prices[level] = np.minimum(prices[level], prices[shape.parent[level]])
    return prices


def gone_at(prices: Floats, alpha: float) -> Flags:
    """Which branches are not worth a price of `alpha`."""
    return (prices <= alpha * _SAME_PRICE) & (prices < np.inf)


class PruningPath(NamedTuple):
    """The nested prunings of one tree, as the price per leaf rises."""

    shape: Shape
    branches: Ints  # in the order in which they go
    prices: Floats  # of those branches
    leaves: Ints

    @classmethod
    def of(cls, shape: Shape, prices: Floats, nodes: Ints) -> "PruningPath":
        """The path of the tree that is made of `nodes`."""
        is_branch = shape.is_branch[nodes]
        branches = nodes[is_branch & (prices[nodes] < np.inf)]
        branches = branches[prices[branches].argsort(kind="stable")]
        return cls(shape, branches, prices[branches], nodes[~is_branch])

    def alphas(self) -> Floats:
        """Zero, and each price at which the tree changes."""
        prices: Floats = np.concatenate([[0.0], self.prices, [np.inf]])
        return prices[:-1].compress(prices[1:] > prices[:-1] * _SAME_PRICE)

    def n_leaves(self, alphas: Floats) -> Ints:
        """The size of the pruning at each price."""
        return len(self.leaves) - self._n_gone(alphas)

    def _n_gone(self, alphas: Floats) -> Ints:
        return self.prices.searchsorted(alphas * _SAME_PRICE, side="right")

    def totals(self, by_node: Floats, alphas: Floats) -> Floats:
        """The sum of `by_node` over the leaves of the pruning at each price."""
        left, right = self.shape.left[self.branches], self.shape.right[self.branches]
        changes = by_node[self.branches] - by_node[left] - by_node[right]
        running = np.concatenate([[by_node[self.leaves].sum()], changes]).cumsum()
        totals: Floats = running[self._n_gone(alphas)].clip(min=0)
        return totals


@once_per_tree
def impurity_prices(tree: Tree) -> Floats:
    """`collapse_prices` for the tree's own impurity, per unit of training weight."""
    flat, stats = flatten(tree), flatten(tree).node_stats
    cost = stats.impurity() / (stats.weight()[0] or 1.0)
    return collapse_prices(flat.shape, cost, flat.holds_override)


def prune_cost_complexity(tree: Tree, alpha: float) -> Tree:
    """The smallest pruning with the least `impurity + alpha * leaves`.

    `alpha` means what scikit-learn's `ccp_alpha` means.

    >>> tree = build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"])
    >>> [prune_cost_complexity(tree, alpha).n_leaves for alpha in (0, 0.15, 0.3)]
    [4, 2, 1]
    """
    prices = impurity_prices(tree)
    return collapsed(tree, gone_at(prices, options.finite_number("alpha", alpha, 0)))
