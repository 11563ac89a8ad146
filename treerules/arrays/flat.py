"""From nodes to arrays: a tree's nodes numbered in pre-order, and its splits as a table."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import NamedTuple, assert_never

import numpy as np

from treerules.arrays.shape import NONE, Shape
from treerules.arrays.stats import ClassStats, Stats, stats_of
from treerules.model import Flags, Floats, Ints
from treerules.model.column_types import scale_of
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.nodes import Leaf, preorder
from treerules.model.schema import Schema
from treerules.model.target_types import Facts
from treerules.model.tree import Tree, once_per_tree, questions


class SplitTable(NamedTuple):
    """Questions about single columns, and where each answer leads.

    A question is `value <= threshold`, or "is the category listed?". With neither, only blanks
    answer yes. Question `i` belongs to node `i`. A split that asks several has the others after
    those of the nodes.
    """

    feature: Ints  # by question: a position in the schema, or NONE at a leaf
    threshold: Floats  # by question: NaN where there is none
    blank_is_yes: Flags  # by question
    undeclared_is_yes: Flags  # by question, where the builder has cut an ordered column by rank
    listed_at: Ints  # by listed category: its question. These are sorted, and then the codes
    listed_code: Ints
    yes: Ints  # by question: the next question, or a leaf
    no: Ints


class _Question(NamedTuple):
    feature: int
    threshold: float
    codes: Sequence[int]
    admits_blanks: bool
    passes_on_yes: bool


def _questions(condition: Condition, schema: Schema) -> list[_Question]:
    """What a row must pass to meet a condition."""
    position, missing = schema.positions[condition.feature], condition.missing
    match condition:
        case Interval():
            asked = []
            for end, is_upper in ((condition.low, False), (condition.high, True)):
                if end is not None:
                    threshold = scale_of(end).threshold_of(end)
                    asked.append(_Question(position, threshold, (), missing, is_upper))
            return asked
        case Membership():
            codes = sorted(map(schema.features[position].codes.__getitem__, condition.values))
            return [_Question(position, np.nan, codes, missing, not condition.negated)]
        case Presence():
            return [_Question(position, np.nan, (), missing, missing)]
    assert_never(condition)


def split_table(tree: Tree) -> SplitTable:
    schema, shape = tree.schema, flatten(tree).shape
    left, right = shape.left.tolist(), shape.right.tolist()
    asked = [_Question(NONE, np.nan, (), False, True)] * len(left)
    branches = np.flatnonzero(shape.is_branch).tolist()
    for node, conditions in zip(branches, questions(tree), strict=True):
        asked[node], *others = [q for each in conditions for q in _questions(each, schema)]
        for question in reversed(others):  # a row that passes one goes on to the next
            asked.append(question)
            left.append(left[node])
            right.append(right[node])
            left[node] = len(asked) - 1
    feature, threshold, codes, admits_blanks, passes_on_yes = zip(*asked, strict=True)
    yes, no = np.where(passes_on_yes, [left, right], [right, left])
    listed_at = np.arange(len(asked)).repeat(list(map(len, codes)))
    listed_code = np.fromiter(chain.from_iterable(codes), np.int64)
    blank_is_yes = np.equal(admits_blanks, passes_on_yes)
    cuts = np.array(feature), np.array(threshold), blank_is_yes, np.zeros_like(blank_is_yes)
    return SplitTable(*cuts, listed_at, listed_code, yes, no)


class FlatTree:
    """Node `i` is followed by its left side, then by its right. Parts are made on first use."""

    def __init__(self, tree: Tree) -> None:
        self.schema = tree.schema
        self.nodes = preorder(tree.root)
        self.leaves = [node for node in self.nodes if isinstance(node, Leaf)]  # in rule order
        self.n_leaves: Ints = np.array([node.n_leaves for node in self.nodes])  # by node
        is_leaf, index = self.n_leaves == 1, np.arange(len(self.nodes))
        self.first_leaf: Ints = is_leaf.cumsum() - is_leaf  # by node: an index in `leaves`
        left = np.where(is_leaf, NONE, index + 1)
        right = np.where(is_leaf, NONE, index + 2 * self.n_leaves[left])
        # A node's depth is the number of earlier nodes whose subtrees have not ended yet.
        ended = np.bincount(index + 2 * self.n_leaves - 1).cumsum()[:-1]
        self.shape = Shape(left, right, index - ended)

    @cached_property
    def holds_override(self) -> Flags:
        """Whether there is an override at or below each node."""
        so_far = np.cumsum([False] + [leaf.override is not None for leaf in self.leaves])
        return np.asarray(so_far[self.first_leaf + self.n_leaves] > so_far[self.first_leaf])

    @cached_property
    def leaf_stats(self) -> Stats:
        """The stats of the leaves, in rule order."""
        stats = stats_of(self.schema, [leaf.summary for leaf in self.leaves])
        return self._with_overrides(stats, np.arange(len(self.leaves)))

    @cached_property
    def node_stats(self) -> Stats:
        """The stats of every node, as if it were a leaf."""
        leaves, stats = np.flatnonzero(~self.shape.is_branch), self.leaf_stats
        if isinstance(stats, ClassStats):
            stats = stats._replace(node=leaves[stats.node], rows=stats.rows[self.first_leaf])
        else:
            stats = stats.take(self.first_leaf)
        return self._with_overrides(stats.rolled_up(self.shape), leaves)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the leaves counted their rows by weights."""
        rows = self.leaf_stats.rows
        return bool((np.abs(self.leaf_stats.sample_weight() - rows) > 1e-9 * rows).any())

    @cached_property
    def overall_rate(self) -> float:
        """The mean, or the rate, of all the training rows."""
        weight = self.leaf_stats.sample_weight()
        return float(weight @ self.leaf_stats.rate() / (weight.sum() or 1.0))

    def nodes_on(self, path: str) -> list[int]:
        """The root, and the node after each step of a path that is known to exist."""
        nodes = [0]
        for letter in path:
            nodes.append(nodes[-1] + 1 if letter == "L" else int(self.shape.right[nodes[-1]]))
        return nodes

    def leaves_under(self, node: int) -> Ints:
        """The indexes in `leaves` of those at or below a node."""
        return np.arange(self.first_leaf[node], self.first_leaf[node] + self.n_leaves[node])

    def facts(self, stats: Stats) -> list[Facts]:
        """What can be said of each node of some of this tree's stats."""
        rate, absent = stats.rate(), np.full(len(stats.rows), None)
        lift = rate / (self.overall_rate or 1.0)
        if isinstance(stats, ClassStats):
            confidence, spread = stats.confidence(), absent
        else:
            confidence, spread = absent, stats.spread()
        fields = stats.answers(), stats.rows, stats.sample_weight(), rate, lift, confidence, spread
        return list(map(Facts, *[each.tolist() for each in fields], repeat(self.is_weighted)))

    def _with_overrides(self, stats: Stats, places: Ints) -> Stats:
        prediction = stats.prediction.copy()
        for number, leaf in enumerate(self.leaves):
            if leaf.override is not None:
                forced = leaf.override.prediction
                prediction[places[number]] = self.schema.class_codes.get(forced, forced)
        return stats._replace(prediction=prediction)  # type: ignore[arg-type]


flatten = once_per_tree(FlatTree)
