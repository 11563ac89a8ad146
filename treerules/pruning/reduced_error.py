"""Reduced-error pruning: collapse each branch that does no better than a leaf on new rows."""

from typing import Any

import numpy as np

from treerules.arrays.flat import FlatTree, flatten
from treerules.model import Flags, Floats
from treerules.model.criteria import Loss
from treerules.model.tree import Tree
from treerules.model.values import ROUNDING
from treerules.pruning.collapsing import collapsed
from treerules.routing.scoring import RoutedRows, Tally


def prune(
    tree: Tree, X: Any, y: Any, *, loss: Loss | None = None, sample_weight: Any = None
) -> Tree:
    """Reduced-error pruning: the smallest of the prunings with the least error on validation rows.

    From the bottom up, a branch becomes the leaf of its training rows whenever that is no worse on
    the validation rows that reach it. So does one that none reach, but never one that holds an
    override. `loss` is as for `error`.

    >>> tree = build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"])
    >>> tree.n_leaves, prune(tree, {"x": [2, 5, 6]}, ["a", "b", "b"]).n_leaves
    (4, 2)
    """
    flat, loss = flatten(tree), tree.schema.loss(loss)
    error_as_leaf = Tally(RoutedRows(tree, X, sample_weight), y).loss_as_leaf(loss)
    return collapsed(tree, no_worse_as_leaf(flat, error_as_leaf))


def no_worse_as_leaf(flat: FlatTree, error_as_leaf: Floats) -> Flags:
    """Which branches to collapse, given the error that each node would make as a leaf."""
    left, right = flat.shape.left.tolist(), flat.shape.right.tolist()
    least_error = error_as_leaf.tolist()  # of each node's best pruning
    collapse = np.zeros(len(least_error), np.bool_)
    # Nodes are numbered in pre-order, so going backwards meets children before their parent.
    for branch in reversed(np.flatnonzero(flat.shape.is_branch).tolist()):
        if_kept = least_error[left[branch]] + least_error[right[branch]]
        if_collapsed = least_error[branch]
        if if_collapsed <= if_kept * (1 + ROUNDING) and not flat.holds_override[branch]:
            collapse[branch] = True
        else:
            least_error[branch] = if_kept
    return collapse
