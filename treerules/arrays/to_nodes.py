"""From arrays to nodes. This is the only place that makes them without their checks.

Checked constructors cost about ten times as much, which would be most of the time that a large
tree takes to build.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat, starmap
from typing import Any

import numpy as np

from treerules.arrays import starts_of
from treerules.arrays.flat import SplitTable
from treerules.arrays.shape import Shape
from treerules.arrays.stats import ClassStats, Stats
from treerules.model import Array, Flags, Ints, Value
from treerules.model.column_types import Number
from treerules.model.feature import Feature
from treerules.model.nodes import Branch, Leaf, Node
from treerules.model.schema import Schema
from treerules.model.splits import InSet, IsMissing, Side, Split, Threshold, UpTo
from treerules.model.summaries import ClassCounts, Moments
from treerules.model.tree import Figures, Tree

_SIDES = np.array(["right", "left"], dtype=object)
_BATCH = 1 << 14  # keeps the lists that objects are made from small


def make_tree(schema: Schema, shape: Shape, table: SplitTable, stats: Stats, root: int = 0) -> Tree:
    """The nodes that `root` reaches. Each asks one question, and `stats` is read at the leaves."""
    reached = shape.reached(root)[::-1]  # children before their parents
    is_branch = shape.is_branch[reached]
    nodes = np.empty(len(shape.left), object)
    n_leaves = shape.totals(np.ones(len(nodes), np.int64))
    for leaves in _in_batches(reached[~is_branch]):
        nodes[leaves] = _objects(make_leaves(stats, leaves))
    for branches in _in_batches(reached[is_branch]):
        made = _blank(Branch, len(branches))
        nodes[branches] = _objects(made)  # first, since they may be each other's children
        left, right = (nodes[side[branches]].tolist() for side in (shape.left, shape.right))
        _filled(made, split=_make_splits(schema, table, branches), left=left, right=right)
        _filled(made, n_leaves=n_leaves[branches].tolist(), _summary=repeat(None))
    return rooted(nodes[root], schema)


def rooted(root: Node, schema: Schema, cross_validated: Figures | None = None) -> Tree:
    """The tree of nodes that are known to fit the schema."""
    return _one(Tree, root=root, schema=schema, cross_validated=cross_validated)


def with_root(tree: Tree, root: Node) -> Tree:
    """The tree with other nodes that are known to fit, or itself if the root is the same."""
    return tree if root is tree.root else rooted(root, tree.schema)


def make_leaves(stats: Stats, nodes: Ints) -> list[Leaf]:
    """Some nodes, each as a leaf."""
    fields: dict[str, Iterable[Any]] = {"rows": stats.rows[nodes].tolist()}
    if isinstance(stats, ClassStats):
        entries, spans = _runs(stats.node, nodes)
        labels = tuple(_objects(stats.target.labels)[stats.label[entries]].tolist())
        fields["labels"] = map(labels.__getitem__, spans)
        fields["weights"] = map(tuple(stats.amount[entries].tolist()).__getitem__, spans)
    else:
        fields |= {"mean": stats.mean[nodes].tolist(), "weight": stats.amount[nodes].tolist()}
        fields["squared_error"] = stats.squared_error[nodes].tolist()
        fields["log_sum"] = repeat(None) if stats.log_sum is None else stats.log_sum[nodes].tolist()
    kind = ClassCounts if isinstance(stats, ClassStats) else Moments
    summaries = _filled(_blank(kind, len(nodes)), **fields)
    return _filled(_blank(Leaf, len(nodes)), summary=summaries, override=repeat(None))


def _make_splits(schema: Schema, table: SplitTable, branches: Ints) -> Any:
    features = table.feature[branches]
    names = _objects(list(schema.positions))[features]
    sides = _SIDES.take(table.blank_is_yes[branches])
    compares = ~np.isnan(table.threshold[branches])
    lists = table.listed_at.searchsorted(branches, "right") > table.listed_at.searchsorted(branches)
    splits = np.empty(len(branches), object)

    def make(cls: type, where: Flags, **fields: Iterable[Any]) -> None:
        asked = names[where].tolist()
        splits[where] = _objects(_filled(_blank(cls, len(asked)), feature=asked, **fields))

    values = table.threshold[branches[compares]].tolist()
    make(Threshold, compares, value=values, missing=sides[compares].tolist())
    if lists.any():
        values = _listed(schema, table, branches[lists])
        make(InSet, lists, values=values, missing=sides[lists].tolist())
    make(IsMissing, ~(compares | lists))
    is_number = np.array([isinstance(each.column_type, Number) for each in schema.features])
    for index in np.flatnonzero(compares & ~is_number[features]).tolist():
        undeclared: Side = "left" if table.undeclared_is_yes[branches[index]] else "right"
        splits[index] = _on_own_scale(splits[index], schema.features[features[index]], undeclared)
    return splits.tolist()


def _on_own_scale(split: Threshold, feature: Feature, undeclared: Side) -> Split:
    """A cut through ranks or microseconds, as one at a level or a date."""
    shared = {"feature": feature.name, "missing": split.missing}
    if (levels := feature.categories) is not None:
        value = levels[int(split.value)]
        return _one(UpTo, value=value, levels=levels, undeclared=undeclared, **shared)
    assert feature.scale
    return _one(Threshold, value=feature.scale.bound_at(split.value), **shared)


def _listed(schema: Schema, table: SplitTable, branches: Ints) -> Iterable[tuple[Value, ...]]:
    by_feature = [feature.categories or () for feature in schema.features]
    first = np.cumsum([-1, *map(len, by_feature)])  # codes count from 1
    entries, spans = _runs(table.listed_at, branches)
    places = first[table.feature[table.listed_at[entries]]] + table.listed_code[entries]
    values = tuple(_objects([*each for each in by_feature])[places].tolist())
    return map(values.__getitem__, spans)


def _in_batches(nodes: Ints) -> list[Ints]:
    return [nodes[start : start + _BATCH] for start in range(0, len(nodes), _BATCH)]


def _runs(owner: Ints, wanted: Ints) -> tuple[Ints, list[slice]]:
    """The entries of each wanted owner, end to end, and its slice of them. `owner` is sorted."""
    starts = owner.searchsorted(wanted)
    sizes = owner.searchsorted(wanted, side="right") - starts
    entries = (starts - starts_of(sizes)).repeat(sizes) + np.arange(sizes.sum())
    return entries, list(starmap(slice, pairwise([0, *sizes.cumsum().tolist()])))


def _objects(items: Sequence[Any]) -> Array:
    return np.fromiter(items, object, len(items))


def _blank[Made](cls: type[Made], count: int) -> list[Made]:
    return list(starmap(object.__new__, repeat((cls,), count)))


def _filled[Made](instances: list[Made], **fields: Iterable[Any]) -> list[Made]:
    """Fill the instances' slots in place, in loops that run inside the interpreter."""
    for name, values in fields.items() if instances else ():
        put = getattr(type(instances[0]), name).__set__
        deque(map(put, instances, values, strict=False), maxlen=0)
    return instances


def _one[Made](cls: type[Made], **fields: object) -> Made:
    instance = object.__new__(cls)
    for name, value in fields.items():
        object.__setattr__(instance, name, value)
    return instance
