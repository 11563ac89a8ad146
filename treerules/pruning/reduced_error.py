"""Pruning to the least loss on validation rows."""

from typing import Any

import numpy as np

from treerules.model.schema import Loss
from treerules.model.shape import Shape
from treerules.model.stats import node_stats
from treerules.model.tree import Tree, check_tree, layout
from treerules.model.values import ROUNDING, Flags, Floats
from treerules.pruning.collapsing import collapsed
from treerules.routing.scoring import route_labelled


def prune(
    tree: Tree, X: Any, y: Any, *, loss: Loss | None = None, sample_weight: Any = None
) -> Tree:
    """The smallest of the prunings with the least error on validation rows.

    From the bottom up, a branch becomes the leaf of its training rows whenever that is no worse on
    the validation rows that reach it. `loss` is as for `error`.

    >>> tree = build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"])
    >>> tree.n_leaves, prune(tree, {"x": [2, 5, 6]}, ["a", "b", "b"]).n_leaves
    (4, 2)
    """
    loss = check_tree(tree).schema.loss(loss)
    numbered = layout(tree)
    routed = route_labelled(tree, X, y, sample_weight)
    as_leaf = routed.loss_as_leaf(numbered.shape, node_stats(tree), loss)
    return collapsed(tree, no_worse_as_leaf(numbered.shape, as_leaf, numbered.holds_override()))


def least_losses(shape: Shape, as_leaf: Floats) -> Floats:
    """The loss of each node's best pruning, given its loss as a leaf."""
    least = as_leaf.copy()
    for branches in reversed(shape.branches_by_depth()):
        below = least[shape.left[branches]] + least[shape.right[branches]]
        least[branches] = np.minimum(least[branches], below)
    return least


def no_worse_as_leaf(shape: Shape, as_leaf: Floats, protected: Flags) -> Flags:
    """The branches whose loss as a leaf is at most that of their best pruning."""
    as_leaf = np.where(protected & shape.is_branch, np.inf, as_leaf)
    return shape.is_branch & (as_leaf <= least_losses(shape, as_leaf) * (1 + ROUNDING))
