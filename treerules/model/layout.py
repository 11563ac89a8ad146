"""A tree's nodes numbered in pre-order, so that arrays can hold facts about them."""

from typing import NamedTuple

import numpy as np

from treerules.model.nodes import Branch, Leaf, Node, preorder
from treerules.model.shape import NONE, Shape
from treerules.model.values import Flags, Ints


class Layout(NamedTuple):
    """Node `i` is followed by its left side, then by its right."""

    nodes: list[Node]
    leaves: list[Leaf]  # in rule order
    shape: Shape
    n_leaves: Ints  # by node
    first_leaf: Ints  # by node: the index in `leaves` of its leftmost leaf

    @property
    def branches(self) -> list[Branch]:
        """The branches, in pre-order."""
        return [node for node in self.nodes if isinstance(node, Branch)]

    def holds_override(self) -> Flags:
        """Whether there is an override at or below each node."""
        so_far = np.cumsum([False] + [leaf.override is not None for leaf in self.leaves])
        holds: Flags = so_far[self.first_leaf + self.n_leaves] > so_far[self.first_leaf]
        return holds


def lay_out(root: Node) -> Layout:
    """Number the nodes below `root`."""
    nodes = preorder(root)
    n_leaves = np.array([node.n_leaves for node in nodes])
    is_leaf = n_leaves == 1
    index = np.arange(len(nodes))
    left = np.where(is_leaf, NONE, index + 1)
    right = np.where(is_leaf, NONE, index + 2 * n_leaves[left])
    # A node's depth is the number of earlier nodes whose subtrees have not ended yet.
    ended = np.bincount(index + 2 * n_leaves - 1).cumsum()[:-1]
    shape = Shape.of_children(left, right, index - ended)
    leaves = [node for node in nodes if isinstance(node, Leaf)]
    return Layout(nodes, leaves, shape, n_leaves, is_leaf.cumsum() - is_leaf)
