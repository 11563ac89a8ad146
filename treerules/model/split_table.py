"""Splits as arrays: what the builder writes and the router reads."""

from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from treerules.model import unchecked
from treerules.model.conditions import Interval, Membership
from treerules.model.nodes import Branch, Leaf, Node
from treerules.model.schema import Schema
from treerules.model.shape import NONE, Shape
from treerules.model.splits import InSet, IsMissing, Threshold
from treerules.model.stats import Stats
from treerules.model.tree import Tree, layout, trusted_tree
from treerules.model.values import Flags, Floats, Ints

_SIDES = np.array(["right", "left"], dtype=object)


class SplitTable(NamedTuple):
    """The left condition of every branch. With no threshold and no list, only blanks go left."""

    feature: Ints  # by node: a position in the schema, or NONE at a leaf
    threshold: Floats  # by node: NaN where there is none
    missing_left: Flags  # by node
    listed_node: Ints  # by listed category, sorted by node and then by code
    listed_code: Ints

    @classmethod
    def blank(cls, n_nodes: int) -> "SplitTable":
        """A table in which every node is a leaf."""
        none = np.zeros(0, np.int64)
        feature, threshold = np.full(n_nodes, NONE), np.full(n_nodes, np.nan)
        return cls(feature, threshold, np.zeros(n_nodes, np.bool_), none, none)


def split_table(tree: Tree) -> SplitTable:
    """The table of a tree's splits, by pre-order node."""
    numbered, schema = layout(tree), tree.schema
    branches = np.flatnonzero(numbered.shape.is_branch)
    lefts = [branch.split.conditions()[0] for branch in numbered.branches]
    table = SplitTable.blank(len(numbered.nodes))
    table.feature[branches] = [schema.positions[left.feature] for left in lefts]
    table.threshold[branches] = [
        left.high if isinstance(left, Interval) else None for left in lefts
    ]
    table.missing_left[branches] = [left.missing for left in lefts]
    nodes: list[int] = []
    codes: list[int] = []
    for node, left in zip(branches.tolist(), lefts, strict=True):
        if isinstance(left, Membership):
            nodes += repeat(node, len(left.values))
            codes += map(schema.feature(left.feature).codes.__getitem__, left.values)
    return table._replace(
        listed_node=np.array(nodes, np.int64), listed_code=np.array(codes, np.int64)
    )


def make_tree(schema: Schema, shape: Shape, table: SplitTable, stats: Stats, root: int = 0) -> Tree:
    """The nodes that `root` reaches. `stats` is by node, and is read at the leaves."""
    reached = shape.reached(root)
    is_branch = shape.left[reached] != NONE
    leaves, branches = reached[~is_branch], reached[is_branch]

    nodes = np.empty(len(shape.left), object)
    summaries = stats.summaries(leaves)
    made = unchecked.many(Leaf, len(leaves), summary=summaries, override=repeat(None))
    nodes[leaves] = _objects(made)
    unfilled = unchecked.blanks(Branch, len(branches))
    nodes[branches] = _objects(unfilled)
    unchecked.fill(
        Branch,
        unfilled,
        split=_make_splits(schema, table, branches),
        left=nodes[shape.left[branches]].tolist(),
        right=nodes[shape.right[branches]].tolist(),
        n_leaves=shape.totals(np.ones(len(nodes), np.int64))[branches].tolist(),
        _summary=repeat(None),
    )
    top: Node = nodes[root]
    return trusted_tree(top, schema)


def _objects(items: list[Any]) -> Any:
    return np.fromiter(items, object, len(items))


def _make_splits(schema: Schema, table: SplitTable, branches: Ints) -> Any:
    names = _objects(list(schema.positions))[table.feature[branches]]
    sides = _SIDES.take(table.missing_left[branches])
    starts = np.searchsorted(table.listed_node, branches)
    ends = np.searchsorted(table.listed_node, branches, side="right")
    compares = ~np.isnan(table.threshold[branches])
    lists = ends > starts
    blanks = ~(compares | lists)

    codes = (table.listed_code - 1).tolist()
    categories = [feature.categories or () for feature in schema.features]
    spans = (table.feature[branches[lists]].tolist(), starts[lists].tolist(), ends[lists].tolist())
    listed = [
        tuple(map(categories[feature].__getitem__, codes[start:end]))
        for feature, start, end in zip(*spans, strict=True)
    ]
    thresholds = table.threshold[branches[compares]].tolist()

    splits = np.empty(len(branches), object)
    for cls, where, fields in (
        (Threshold, compares, {"value": thresholds, "missing": sides[compares].tolist()}),
        (InSet, lists, {"values": listed, "missing": sides[lists].tolist()}),
        (IsMissing, blanks, {}),
    ):
        features = names[where].tolist()
        splits[where] = _objects(unchecked.many(cls, len(features), feature=features, **fields))
    return splits.tolist()
