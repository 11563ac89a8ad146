"""A tree's answers for new rows, many at once or one at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats
from treerules.data import frames
from treerules.data.encoding import Inputs, category_of, encode_rows, matched_columns, only_value
from treerules.data.tables import Table, read_table
from treerules.errors import DataError, OptionError
from treerules.model.column_types import Number
from treerules.model.feature import Input
from treerules.model.nodes import Branch
from treerules.model.schema import Schema
from treerules.model.tree import Tree, inputs, once_per_tree
from treerules.model.values import LARGEST_EXACT_INTEGER, Floats, Ints, Name, Value
from treerules.routing.router import router
from treerules.threads import thread_count


def _route(tree: Tree, X: Any, by_node: NDArray[Any], threads: int | None) -> NDArray[Any]:
    count, routes = thread_count(threads), router(tree)
    return routes.route(encode_rows(read_table(X), tree.schema, inputs(tree), None), by_node, count)


def predict(tree: Tree, X: Any, *, threads: int | None = None) -> NDArray[Any]:
    """The tree's label or number for each row.

    Named columns are matched by name, and only those that the tree asks about are needed.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> predict(tree, {"age": [30, 70]}).tolist()
    ['no', 'yes']
    """
    flat = flatten(tree)
    return _route(tree, X, flat.leaf_stats.answers().take(flat.first_leaf), threads)


def apply(tree: Tree, X: Any, *, threads: int | None = None) -> Ints:
    """The number of the rule that each row meets. Rules count from 1, left to right.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> apply(tree, {"age": [30, 70]}).tolist()
    [1, 2]
    """
    return _route(tree, X, flatten(tree).first_leaf + 1, threads)


@once_per_tree
def leaf_probabilities(tree: Tree) -> Floats:
    """The class shares of each leaf, as (rules, classes)."""
    stats = flatten(tree).leaf_stats
    if not isinstance(stats, ClassStats):
        raise OptionError("A regression tree has no probabilities. Ask for its predictions.")
    return stats.probabilities()


def predict_proba(tree: Tree, X: Any, *, threads: int | None = None) -> Floats:
    """The class shares in each row's leaf, with one column for each of `tree.schema.classes`.

    They are the shares of the real training rows: class weights and overrides do not alter them.

    >>> tree = build({"x": [0, 0, 0, 0, 1]}, ["a", "a", "a", "b", "b"])
    >>> predict_proba(tree, {"x": [0]}).tolist()
    [[0.75, 0.25]]
    """
    table = leaf_probabilities(tree)
    shares: Floats = table.take(_route(tree, X, flatten(tree).first_leaf, threads), axis=0)
    return shares


class RowReader:
    """Reads the `needed` features of one row: floats, categories, moments, and None for missing.

    Ordinary values are taken as they are. Anything else goes the way of a whole table, so a row
    is accepted or refused exactly as `predict` would.
    """

    def __init__(self, schema: Schema, needed: Inputs) -> None:
        self._schema, self._needed = schema, needed
        self._width = len(schema.features)
        # For each feature: its name, its position, and the type of each category (None if numeric).
        self._plan = [(name, schema.positions[name], _types(each)) for name, each in needed.items()]

    def __call__(self, row: Any) -> dict[Name, Any]:
        if type(row) is np.ndarray and row.ndim == 1 and row.dtype.kind in "fiu":
            row = row.tolist()
        by_name = type(row) is dict
        if not (by_name or (type(row) in (list, tuple) and len(row) == self._width)):
            return self._carefully(row, self._needed)
        values = {}
        try:
            for name, position, types in self._plan:
                value = row[name if by_name else position]
                if types is not None:
                    if types.get(value) is not type(value):
                        value = self._unusual(name, value)
                elif type(value) is not float or value != value:  # noqa: PLR0124
                    is_small = type(value) is int and abs(value) <= LARGEST_EXACT_INTEGER
                    value = float(value) if is_small else self._unusual(name, value)
                values[name] = value
        except (KeyError, TypeError, OverflowError, DataError):
            return self._carefully(row, self._needed)
        return values

    def _unusual(self, name: Name, value: object) -> Any:
        if value is None or (type(value) is float and value != value):  # noqa: PLR0124
            return None
        asked = self._needed[name]
        if type(value) is str and asked.feature.kind == "text":
            return category_of(value, asked)
        return self._carefully({name: value}, {name: asked})[name]

    def _carefully(self, row: object, needed: Inputs) -> dict[Name, Any]:
        found = matched_columns(_as_table(row), self._schema, needed)
        return {
            name: only_value(column, needed[name].feature)
            for name, column in zip(needed, found, strict=True)
        }


def _types(asked: Input) -> dict[Value, type] | None:
    is_numeric = isinstance(asked.feature.column_type, Number)
    return None if is_numeric else {value: type(value) for value in asked.feature.codes}


def _as_table(row: Any) -> Table:
    if isinstance(row := frames.unwrapped(row), np.void):
        return read_table(np.array([row]))
    is_frame = frames.is_pandas(row, "DataFrame") or hasattr(type(row), "schema")
    table = read_table(row if is_frame or getattr(row, "ndim", 1) == 2 else [row])
    if table.n_rows != 1:
        raise DataError(f"Expected one row, but got {table.n_rows:,}. Use predict for many.")
    return table


class OneRow:
    """What a tree needs in order to answer single rows quickly."""

    def __init__(self, tree: Tree) -> None:
        flat = flatten(tree)
        self.read = RowReader(tree.schema, inputs(tree))
        self.answers: list[Value] = flat.leaf_stats.answers().take(flat.first_leaf).tolist()
        self._right: list[int] = flat.shape.right.tolist()
        self._tests = [
            [(each.feature, each.holds) for each in node.split.side(True)]
            if isinstance(node, Branch)
            else None
            for node in flat.nodes
        ]

    def leaf(self, values: Mapping[Any, Any]) -> int:
        """The pre-order node at which a row that has been read ends."""
        node, all_tests = 0, self._tests
        while (tests := all_tests[node]) is not None:
            for name, holds in tests:
                if not holds(values[name]):
                    node = self._right[node]
                    break
            else:
                node += 1
        return node


one_row = once_per_tree(OneRow)


def predict_one(tree: Tree, row: Any) -> Any:
    """The tree's label or number for one row: a mapping, or a sequence in training order.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> predict_one(tree, {"age": 70})
    'yes'
    """
    follower = one_row(tree)
    return follower.answers[follower.leaf(follower.read(row))]
