"""Which node is whose child, as arrays. Array algorithms see a tree or a forest through this."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules.model import ROUNDING, Flags, Floats, Ints

NONE = -1


@attrs.frozen(eq=False, slots=False)
class Shape:
    """Arrays indexed by node. A parent always comes before its children."""

    left: Ints  # NONE at a leaf
    right: Ints
    depth: Ints

    @cached_property
    def is_branch(self) -> Flags:
        return self.left >= 0

    @cached_property
    def parent(self) -> Ints:
        """Each node's parent, or NONE at a root."""
        branches = np.flatnonzero(self.is_branch)
        parent = np.full(len(self.left), NONE)
        parent[self.left[branches]] = parent[self.right[branches]] = branches
        return parent

    @cached_property
    def branches_by_depth(self) -> list[Ints]:
        """The branches at depth 0, then at depth 1, and so on."""
        branches = np.flatnonzero(self.is_branch)
        depths = self.depth[branches]
        ordered = branches[np.argsort(depths, kind="stable")]
        ends = np.bincount(depths).cumsum().tolist()
        return [ordered[start:end] for start, end in pairwise([0, *ends])]

    def gains(self, cost: Floats) -> Floats:
        """How much lower each branch's children's costs are than its own, less any rounding."""
        gains = cost - cost[self.left] - cost[self.right]
        return np.where(self.is_branch & (np.abs(gains) > ROUNDING * cost), gains, 0.0)

    def cut_at(self, cut: Flags) -> Shape:
        """The shape in which the marked nodes are leaves. What was below them is cut off."""
        return Shape(np.where(cut, NONE, self.left), np.where(cut, NONE, self.right), self.depth)

    def reached(self, root: int) -> Ints:
        """The nodes at or below `root`, depth by depth."""
        children, is_branch = np.array([self.left, self.right]).T, self.is_branch
        layers = [nodes := np.array([root])]
        while len(nodes := children[nodes[is_branch[nodes]]].ravel()):
            layers.append(nodes)
        return np.concatenate(layers)

    def root_of_nodes(self, joined: Flags | bool = True) -> Ints:
        """The top of each node's tree, if only the `joined` nodes hang from their parents."""
        root = np.where((self.parent != NONE) & joined, self.parent, np.arange(len(self.parent)))
        for _ in range(int(self.depth.max()).bit_length()):
            root = root.take(root)  # each step doubles the distance climbed
        return root

    def upward(self, nodes: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Climb from `nodes` to the roots. Each step gives (which climbers, where they are)."""
        climbers = np.arange(len(nodes))
        while len(nodes):
            yield climbers, nodes
            nodes = self.parent.take(nodes)
            below_root = nodes != NONE
            if not below_root.all():
                climbers, nodes = climbers.compress(below_root), nodes.compress(below_root)

    def totals[Total: (np.int64, np.float64)](self, by_node: NDArray[Total]) -> NDArray[Total]:
        """For each node, the sum of `by_node` over the leaves at or below it."""
        sums = by_node.copy()
        for branches in reversed(self.branches_by_depth):
            sums[branches] = np.add(sums[self.left[branches]], sums[self.right[branches]])
        return sums
