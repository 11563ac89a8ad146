"""Turning chosen branches into leaves, sharing every subtree that is left alone."""

import numpy as np

from treerules.model.nodes import Branch, Leaf, Node
from treerules.model.stats import node_stats
from treerules.model.traversal import with_children
from treerules.model.tree import Tree, layout, with_root
from treerules.model.values import Flags


def collapsed(tree: Tree, cut: Flags) -> Tree:
    """The tree in which each branch that `cut` marks, by pre-order node, is a leaf."""
    numbered = layout(tree)
    index = np.arange(len(cut))
    ends = index + 2 * numbered.n_leaves - 1
    cut = cut & numbered.shape.is_branch
    cuts_before = np.concatenate([[0], cut.cumsum()])
    inside_a_cut = np.concatenate([[0], np.maximum.accumulate(ends * cut)[:-1]]) > index
    changed = np.flatnonzero((cuts_before[ends] > cuts_before[index]) & ~inside_a_cut)[::-1]

    made: dict[int, Node] = {}
    rights = numbered.shape.right[changed].tolist()
    for at, right, is_cut in zip(changed.tolist(), rights, cut[changed].tolist(), strict=True):
        node = numbered.nodes[at]
        if is_cut:
            made[at] = Leaf(node.summary)
        elif isinstance(node, Branch):
            made[at] = with_children(node, made.pop(at + 1, node.left), made.pop(right, node.right))
    return with_root(tree, made.get(0, tree.root))


def simplify(tree: Tree) -> Tree:
    """Merge each branch whose leaves all give the same prediction. No prediction changes.

    Probabilities do change, since the merged leaves pool their rows.

    >>> tree = build({"x": [0, 0, 0, 1, 1, 1]}, ["a", "a", "a", "a", "a", "b"])
    >>> tree.n_leaves, simplify(tree).n_leaves
    (2, 1)
    """
    numbered, prediction = layout(tree), node_stats(tree).prediction
    by_leaf = prediction[~numbered.shape.is_branch]
    changes = np.concatenate([[0], (by_leaf[1:] != by_leaf[:-1]).cumsum()])
    first, last = numbered.first_leaf, numbered.first_leaf + numbered.n_leaves - 1
    # Leaves that no row reached can pool to another answer than the one they share.
    uniform = (changes[first] == changes[last]) & (prediction == by_leaf[first])
    return collapsed(tree, uniform & ~numbered.holds_override())
