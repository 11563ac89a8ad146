"""The best pruning within a number of leaves: a knapsack over the tree."""

from typing import Any

import numpy as np

from treerules import options
from treerules.errors import OptionError
from treerules.model.schema import Loss
from treerules.model.shape import Shape
from treerules.model.stats import node_stats
from treerules.model.tree import Tree, check_tree, layout
from treerules.model.values import ROUNDING, Flags, Floats, Ints
from treerules.pruning.collapsing import collapsed
from treerules.pruning.reduced_error import no_worse_as_leaf
from treerules.routing.scoring import loss_as_leaf


def joined(left: Floats, right: Floats, most: int) -> Floats:
    """The least loss of a split, by its number of leaves, from the same for its two sides.

    Along the last axis, entry `i` is for `i + 1` leaves. Infinity means that there is no such tree.
    """
    narrow, wide = sorted((left, right), key=lambda side: side.shape[-1])
    width = min(most, narrow.shape[-1] + wide.shape[-1])
    least = np.full((*wide.shape[:-1], width), np.inf)
    for used in range(1, min(narrow.shape[-1] + 1, width)):
        part = least[..., used : used + wide.shape[-1]]
        np.minimum(part, narrow[..., used - 1, None] + wide[..., : part.shape[-1]], out=part)
    return least


def left_share(left: Floats, right: Floats, n_leaves: int) -> int:
    """How many of `n_leaves` the left side takes in the best split of that size."""
    taken = np.arange(max(1, n_leaves - len(right)), min(len(left), n_leaves - 1) + 1)
    return int(taken[(left[taken - 1] + right[n_leaves - taken - 1]).argmin()])


def fewest_leaves(least: Floats) -> int:
    """The smallest size that reaches the least loss."""
    return int((least <= least.min() * (1 + ROUNDING)).argmax()) + 1


class Knapsack:
    """For every node, the least loss of its prunings with 1, 2, ... `most` leaves."""

    def __init__(self, shape: Shape, as_leaf: Floats, most: int) -> None:
        self._shape = shape
        self._width = shape.totals(np.ones(len(as_leaf), np.int64)).clip(max=most)
        self._start = self._width.cumsum() - self._width
        self._losses = np.full(self._width.sum() + 1, np.inf)  # the last is padding
        self._losses[self._start] = as_leaf
        for level in reversed(shape.branches_by_depth()):
            # Nodes of like width are solved together, so little of the work is padding.
            scale = np.frexp(self._width[level])[1]
            for nodes in (level[scale == each] for each in set(scale.tolist())):
                self._solve(nodes, as_leaf[nodes])

    def _places(self, nodes: Ints) -> Ints:
        width = self._width[nodes, None]
        size = np.arange(width.max())
        return np.where(size < width, self._start[nodes, None] + size, len(self._losses) - 1)

    def _solve(self, nodes: Ints, as_leaf: Floats) -> None:
        left, right = self._shape.left[nodes], self._shape.right[nodes]
        swap = self._width[left] > self._width[right]
        sides = np.where(swap, [right, left], [left, right])
        narrow, wide = (self._losses.take(self._places(side)) for side in sides)
        places = self._places(nodes)
        least = joined(narrow, wide, places.shape[1])
        least[:, 0] = as_leaf
        self._losses[places] = least
        self._losses[-1] = np.inf

    def least(self, node: int) -> Floats:
        """The node's least loss, by number of leaves."""
        return self._losses[self._start[node] : self._start[node] + self._width[node]]

    def leaves(self, node: int, n_leaves: int) -> list[int]:
        """The nodes that are leaves in the best pruning of `node` with that many."""
        found, pending = [], [(node, n_leaves)]
        while pending:
            node, n_leaves = pending.pop()
            if n_leaves == 1:
                found.append(node)
                continue
            left, right = int(self._shape.left[node]), int(self._shape.right[node])
            share = left_share(self.least(left), self.least(right), n_leaves)
            pending += (left, share), (right, n_leaves - share)
        return found


def prune_to_leaves(
    tree: Tree,
    max_leaves: int,
    X: Any = None,
    y: Any = None,
    *,
    loss: Loss | None = None,
    sample_weight: Any = None,
) -> Tree:
    """The best of all prunings with at most `max_leaves` leaves; of those tied, the smallest.

    Best is by training loss or, when rows are given, by the loss on them. `loss` is as for `error`.

    >>> tree = build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"])
    >>> prune_to_leaves(tree, 3).n_leaves
    2
    """
    loss = check_tree(tree).schema.loss(loss)
    max_leaves = options.whole_number("max_leaves", max_leaves, 1)
    numbered = layout(tree)
    protected = numbered.holds_override()
    _check_room(max_leaves, protected & numbered.shape.is_branch)
    validation = loss_as_leaf(tree, X, y, loss, sample_weight)
    as_leaf = node_stats(tree).training_loss(loss) if validation is None else validation[0]
    unlimited = no_worse_as_leaf(numbered.shape, as_leaf, protected)
    if len(numbered.shape.cut_at(unlimited).reached(0)) < 2 * max_leaves:
        return collapsed(tree, unlimited)
    as_leaf = np.where(protected & numbered.shape.is_branch, np.inf, as_leaf)
    knapsack = Knapsack(numbered.shape.cut_at(unlimited), as_leaf, max_leaves)
    cut = np.zeros(len(as_leaf), np.bool_)
    cut[knapsack.leaves(0, fewest_leaves(knapsack.least(0)))] = True
    return collapsed(tree, cut)


def _check_room(max_leaves: int, needed_branches: Flags) -> None:
    if max_leaves < (needed := np.count_nonzero(needed_branches) + 1):
        raise OptionError(
            f"max_leaves is {max_leaves}, but keeping the tree's overrides takes {needed} leaves. "
            "Raise it, or lift an override with override(tree, path, None)."
        )
