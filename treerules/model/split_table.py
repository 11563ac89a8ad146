"""Splits as arrays: what the builder writes and the router reads."""

from collections.abc import Iterable
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.model import unchecked
from treerules.model.conditions import Interval, Membership
from treerules.model.nodes import Branch, Leaf, fill_branches
from treerules.model.schema import Schema
from treerules.model.shape import NONE, Shape
from treerules.model.splits import InSet, IsMissing, Split, Threshold
from treerules.model.stats import Stats
from treerules.model.tree import Tree, layout, trusted_tree
from treerules.model.values import Flags, Floats, Ints, Value

_SIDES = np.array(["right", "left"], dtype=object)
_BATCH = 1 << 14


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
    lefts = [branch.split.condition(True) for branch in numbered.branches]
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
    nodes = np.empty(len(shape.left), object)
    for leaves in _in_batches(reached[~is_branch]):
        make_leaves(nodes, leaves, stats)
    reached, n_leaves = reached[is_branch], shape.totals(np.ones(len(nodes), np.int64))
    for branches in _in_batches(reached[::-1]):  # children before their parents
        make_branches(nodes, branches, _make_splits(schema, table, branches), shape, n_leaves)
    return trusted_tree(nodes[root], schema)


def make_leaves(nodes: NDArray[Any], leaves: Ints, stats: Stats) -> None:
    """Put new leaves in an array of nodes."""
    made = unchecked.many(Leaf, len(leaves), summary=stats.summaries(leaves), override=repeat(None))
    nodes[leaves] = unchecked.objects(made)


def make_branches(
    nodes: NDArray[Any], branches: Ints, splits: list[Split], shape: Shape, n_leaves: Ints
) -> None:
    """Put new branches in an array of nodes, which holds any children that are not among them."""
    unfilled = unchecked.blanks(Branch, len(branches))
    nodes[branches] = unchecked.objects(unfilled)
    lefts, rights = (nodes[side[branches]].tolist() for side in (shape.left, shape.right))
    fill_branches(unfilled, splits, lefts, rights, n_leaves[branches].tolist())


def _in_batches(nodes: Ints) -> list[Ints]:
    """Batches keep the lists that objects are made from small."""
    return [nodes[at : at + _BATCH] for at in range(0, len(nodes), _BATCH)]


def _make_splits(schema: Schema, table: SplitTable, branches: Ints) -> Any:
    names = unchecked.objects(list(schema.positions))[table.feature[branches]]
    sides = _SIDES.take(table.missing_left[branches])
    compares = ~np.isnan(table.threshold[branches])
    listed = table.listed_node
    lists = listed.searchsorted(branches, side="right") > listed.searchsorted(branches)
    splits = np.empty(len(branches), object)

    def make(cls: type, where: Flags, **fields: Iterable[Any]) -> None:
        features = names[where].tolist()
        splits[where] = unchecked.objects(
            unchecked.many(cls, len(features), feature=features, **fields)
        )

    values = table.threshold[branches[compares]].tolist()
    make(Threshold, compares, value=values, missing=sides[compares].tolist())
    if lists.any():
        make(
            InSet,
            lists,
            values=_listed(schema, table, branches[lists]),
            missing=sides[lists].tolist(),
        )
    if not (compares | lists).all():
        make(IsMissing, ~(compares | lists))
    return splits.tolist()


def _listed(schema: Schema, table: SplitTable, branches: Ints) -> Iterable[tuple[Value, ...]]:
    by_feature = [feature.categories or () for feature in schema.features]
    first = np.cumsum([-1, *map(len, by_feature)])  # codes count from 1
    entries, spans = unchecked.runs(table.listed_node, branches)
    places = first[table.feature[table.listed_node[entries]]] + table.listed_code[entries]
    values = tuple(unchecked.objects(list(chain.from_iterable(by_feature)))[places].tolist())
    return map(values.__getitem__, spans)
