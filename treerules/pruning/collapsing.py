"""Turning branches into leaves: those that change no answer, or do no better on new rows."""

from typing import Any

import numpy as np

from treerules.arrays.flat import FlatTree, flatten
from treerules.arrays.to_nodes import make_leaves, rooted, with_root
from treerules.model import ROUNDING, Flags, Floats
from treerules.model.criteria import Loss
from treerules.model.nodes import Branch
from treerules.model.tree import Tree, with_children
from treerules.routing.scoring import Tally


def collapsed(tree: Tree, cut: Flags) -> Tree:
    """The tree in which each branch that `cut` marks, by pre-order node, is a leaf.

    It shares every subtree that is left alone.
    """
    flat = flatten(tree)
    shape, nodes = flat.shape, flat.nodes.copy()
    kept = shape.cut_at(cut).reached(0)
    kept = kept[shape.is_branch[kept]]
    new_leaves = kept[cut[kept]]
    made = make_leaves(flat.node_stats, new_leaves)
    for node, leaf in zip(new_leaves.tolist(), made, strict=True):
        nodes[node] = leaf
    right = shape.right.tolist()
    for node in reversed(kept.tolist()):
        if isinstance(branch := nodes[node], Branch):
            nodes[node] = with_children(branch, nodes[node + 1], nodes[right[node]])
    return with_root(tree, nodes[0])


def simplify(tree: Tree) -> Tree:
    """Merge each branch whose leaves all give the same prediction. No prediction changes.

    Probabilities do change, since the merged leaves pool their rows.

    >>> tree = build({"x": [0, 0, 0, 1, 1, 1]}, ["a", "a", "a", "a", "a", "b"])
    >>> tree.n_leaves, simplify(tree).n_leaves
    (2, 1)
    """
    flat, prediction = flatten(tree), flatten(tree).node_stats.prediction
    by_leaf = prediction[~flat.shape.is_branch]
    changes = np.concatenate([[0], (by_leaf[1:] != by_leaf[:-1]).cumsum()])
    first, last = flat.first_leaf, flat.first_leaf + flat.n_leaves - 1
    # Leaves that no row reached can pool to another answer than the one they share.
    uniform = (changes[first] == changes[last]) & (prediction == by_leaf[first])
    if (simpler := collapsed(tree, uniform & ~flat.holds_override)) is tree:
        return tree
    # Merged rules rank rows otherwise, so of the cross-validated figures only the AUC is lost.
    kept = {name: value for name, value in (tree.cross_validated or {}).items() if name != "auc"}
    return rooted(simpler.root, tree.schema, frozendict(kept) or None)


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
    error_as_leaf = Tally(tree, X, y, sample_weight).loss_as_leaf(loss)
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
