"""Turning chosen branches into leaves, sharing every subtree that is left alone."""

import numpy as np

from treerules.model import unchecked
from treerules.model.split_table import make_branches, make_leaves
from treerules.model.stats import node_stats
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
    changed = (cuts_before[ends] > cuts_before[index]) & ~inside_a_cut
    if not changed[0]:
        return tree

    nodes = unchecked.objects(numbered.nodes)
    leaves, branches = np.flatnonzero(changed & cut), np.flatnonzero(changed & ~cut)
    splits = [branch.split for branch in nodes[branches].tolist()]
    make_leaves(nodes, leaves, node_stats(tree))
    leaves_before = np.concatenate(
        [[0], ((cut | ~numbered.shape.is_branch) & ~inside_a_cut).cumsum()]
    )
    make_branches(
        nodes, branches, splits, numbered.shape, leaves_before[ends] - leaves_before[index]
    )
    return with_root(tree, nodes[0])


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
