"""The best pruning within a number of leaves, found by a knapsack over the tree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treerules import options
from treerules.arrays import first_of_least
from treerules.arrays.flat import flatten
from treerules.arrays.shape import NONE, Shape
from treerules.errors import OptionError
from treerules.model import ROUNDING, Floats, Ints
from treerules.model.criteria import Loss
from treerules.model.tree import Tree, check_tree
from treerules.pruning.collapsing import collapsed, no_worse_as_leaf
from treerules.routing.scoring import tally_if_given

_MOST_LOSSES = 1 << 28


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
    flat = flatten(tree)
    must_stay = flat.holds_override & flat.shape.is_branch
    if max_leaves < (needed := np.count_nonzero(must_stay) + 1):
        raise OptionError(
            f"max_leaves is {max_leaves}, but keeping the tree's overrides takes {needed} leaves. "
            "Raise it, or lift an override with override(tree, path, None)."
        )
    rows = tally_if_given(tree, X, y, sample_weight)
    as_leaf = flat.node_stats.training_loss(loss) if rows is None else rows.loss_as_leaf(loss)
    unlimited = no_worse_as_leaf(flat, as_leaf)
    if len(flat.shape.cut_at(unlimited).reached(0)) < 2 * max_leaves:
        return collapsed(tree, unlimited)
    as_leaf = np.where(must_stay, np.inf, as_leaf)
    knapsack = Knapsack(flat.shape.cut_at(unlimited), as_leaf, max_leaves)
    cut = np.zeros(len(as_leaf), np.bool_)
    cut[knapsack.best(0, max_leaves).leaves] = True
    return collapsed(tree, cut)


class Knapsack:
    """For every node, the least loss of its prunings with 1, 2, ... `most` leaves.

    Loss arrays have entry `i` for `i + 1` leaves, and infinity where there is no such tree.

    In a forest, `rivals[depth]` is (teams, members): nodes that hold the same rows and split them
    in different ways. Any of them may then stand in for another, whichever is best at each size.
    """

    def __init__(
        self, shape: Shape, as_leaf: Floats, most: int, rivals: Sequence[Ints] = ()
    ) -> None:
        self._shape = shape
        self._width = shape.totals(np.ones(len(as_leaf), np.int64)).clip(max=most)
        for teams in rivals:
            self._width[teams] = most
        if self._width.sum() > _MOST_LOSSES:
            raise OptionError(
                f"max_leaves is {most:,}, and a tree this deep has too many prunings of up to "
                "that size to search. Lower it, or use prune_cost_complexity."
            )
        self._start = self._width.cumsum() - self._width
        self._losses = np.full(self._width.sum() + 1, np.inf)  # the last is padding
        self._losses[self._start] = as_leaf
        self._stand_ins: dict[int, Ints] = {}
        for depth, level in reversed(list(enumerate(shape.branches_by_depth))):
            # Nodes of like width are solved together, so little of the work is padding.
            scale = np.frexp(self._width[level])[1]
            for nodes in (level[scale == each] for each in set(scale.tolist())):
                self._solve(nodes, as_leaf[nodes])
            if depth < len(rivals):
                self._share_best(rivals[depth], most)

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
        least = _joined(narrow, wide, places.shape[1])
        least[:, 0] = as_leaf
        self._losses[places] = least
        self._losses[-1] = np.inf

    def _share_best(self, teams: Ints, most: int) -> None:
        places = self._start[teams, None] + np.arange(most)
        losses = self._losses.take(places)
        least = losses.min(axis=1, keepdims=True)
        first_best = (losses <= least * (1 + ROUNDING)).argmax(axis=1)
        self._losses[places] = least
        stand_ins = np.take_along_axis(teams, first_best, axis=1)
        for team, best in zip(teams.tolist(), stand_ins, strict=True):
            self._stand_ins.update(dict.fromkeys(team, best))

    def least(self, node: int) -> Floats:
        """The node's least loss, by number of leaves."""
        return self._losses[self._start[node] : self._start[node] + self._width[node]]

    def best(self, root: int, most: int) -> Pruning:
        """The smallest of the best prunings of `root` that have at most `most` leaves."""
        n_leaves = first_of_least(self.least(root)[:most]) + 1
        pending = [(self._stand_in(root, n_leaves), n_leaves)]
        found = Pruning(pending[0][0], [], {})
        while pending:
            node, n_leaves = pending.pop()
            if n_leaves == 1:
                found.leaves.append(node)
                continue
            left, right = int(self._shape.left[node]), int(self._shape.right[node])
            share = _left_share(self.least(left), self.least(right), n_leaves)
            left, right = self._stand_in(left, share), self._stand_in(right, n_leaves - share)
            found.children[node] = left, right
            pending += (left, share), (right, n_leaves - share)
        return found

    def _stand_in(self, node: int, n_leaves: int) -> int:
        return int(self._stand_ins[node][n_leaves - 1]) if node in self._stand_ins else node


class Pruning(NamedTuple):
    """The nodes that a knapsack keeps."""

    root: int
    leaves: list[int]
    children: dict[int, tuple[int, int]]

    def shape(self, depth: Ints) -> Shape:
        """These nodes linked as a tree, among all the others as loose leaves."""
        links = np.full((len(depth), 2), NONE)
        links[list(self.children)] = np.reshape(list(self.children.values()), (-1, 2))
        return Shape(links[:, 0], links[:, 1], depth)


def _joined(narrow: Floats, wide: Floats, width: int) -> Floats:
    """The least loss of splits, as (nodes, sizes), from the same for their two sides."""
    least = np.full((len(wide), width), np.inf)
    for used in range(1, min(narrow.shape[1] + 1, width)):
        part = least[:, used : used + wide.shape[1]]
        np.minimum(part, narrow[:, used - 1, None] + wide[:, : part.shape[1]], out=part)
    return least


def _left_share(left: Floats, right: Floats, n_leaves: int) -> int:
    """How many of `n_leaves` the left side takes in the best split of that size."""
    fewest, most = max(1, n_leaves - len(right)), min(len(left), n_leaves - 1)
    if fewest == most:
        return most
    losses = left[fewest - 1 : most] + right[n_leaves - most - 1 : n_leaves - fewest][::-1]
    return fewest + first_of_least(losses)
