"""Turning chosen branches into leaves, sharing every subtree that is left alone."""

import numpy as np

from treerules.arrays.flat import flatten
from treerules.arrays.to_nodes import make_leaves, with_root
from treerules.model import Flags
from treerules.model.nodes import Branch
from treerules.model.tree import Tree, with_children


def collapsed(tree: Tree, cut: Flags) -> Tree:
    """The tree in which each branch that `cut` marks, by pre-order node, is a leaf."""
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
    return collapsed(tree, uniform & ~flat.holds_override)
