"""Which node is whose child, as arrays. Array algorithms see a tree or a forest through this."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from treerules.model.values import ROUNDING, Flags, Floats, Ints

NONE = -1
Amount = TypeVar("Amount", np.int64, np.float64)


class Shape(NamedTuple):
    """Arrays indexed by node. A parent always comes before its children."""

    left: Ints  # NONE at a leaf
    right: Ints
    parent: Ints  # NONE at a root
    depth: Ints

    @classmethod
    def of_children(cls, left: Ints, right: Ints, depth: Ints) -> "Shape":
        """The shape with these children."""
        branches = np.flatnonzero(left != NONE)
        parent = np.full(len(left), NONE)
        parent[left[branches]] = parent[right[branches]] = branches
        return cls(left, right, parent, depth)

    @property
    def is_branch(self) -> Flags:
        """Whether each node has children."""
        return self.left >= 0

    def branches_by_depth(self) -> list[Ints]:
        """The branches at depth 0, then at depth 1, and so on."""
        branches = np.flatnonzero(self.is_branch)
        depths = self.depth[branches]
        ordered = branches[np.argsort(depths, kind="stable")]
        ends = np.bincount(depths).cumsum().tolist()
        return [ordered[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def gains(self, cost: Floats) -> Floats:
        """How much lower each branch's children's costs are than its own, less any rounding."""
        gains = cost - cost[self.left] - cost[self.right]
        return np.where(self.is_branch & (gains > ROUNDING * cost), gains, 0.0)

    def cut_at(self, cut: Flags) -> "Shape":
        """The shape in which the marked nodes are leaves. What was below them is cut off."""
        return self._replace(
            left=np.where(cut, NONE, self.left), right=np.where(cut, NONE, self.right)
        )

    def reached(self, root: int) -> Ints:
        """The nodes at or below `root`, level by level."""
        children, is_branch = np.array([self.left, self.right]).T, self.is_branch
        levels = [nodes := np.array([root])]
        while len(nodes := children[nodes[is_branch[nodes]]].ravel()):
            levels.append(nodes)
        return np.concatenate(levels)

    def root_of_nodes(self) -> Ints:
        """The root above each node."""
        root = np.where(self.parent == NONE, np.arange(len(self.parent)), self.parent)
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

    def handed_down(self, by_branch: Floats) -> Floats:
        """What each node gets when each branch halves its own amount and all that it gets."""
        received = np.zeros(len(by_branch))
        for branches in self.branches_by_depth():
            half = (received[branches] + by_branch[branches]) / 2
            received[self.left[branches]] = received[self.right[branches]] = half
        return received

    def totals(self, by_node: NDArray[Amount]) -> NDArray[Amount]:
        """For each node, the sum of `by_node` over the leaves at or below it."""
        sums = by_node.copy()
        for branches in reversed(self.branches_by_depth()):
            sums[branches] = np.add(sums[self.left[branches]], sums[self.right[branches]])
        return sums
