"""A tree's answers for new rows, many at once or one at a time."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from treerules.arrays import gather
from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats
from treerules.data import frames
from treerules.data.encoding import Inputs, category_of, encode_rows, matched_columns, only_value
from treerules.data.tables import read_table
from treerules.errors import DataError, OptionError
from treerules.model import Array, Floats, Ints, Name, Value
from treerules.model.column_types import Number
from treerules.model.tree import Tree, inputs, once_per_tree, questions
from treerules.model.values import LARGEST_EXACT_INTEGER
from treerules.routing.router import router
from treerules.threads import thread_count


def _route(tree: Tree, X: Any, by_node: Array, threads: int | None) -> Array:
    count, routes = thread_count(threads), router(tree)
    return routes.route(encode_rows(read_table(X), tree.schema, inputs(tree), None), by_node, count)


def predict(tree: Tree, X: Any, *, threads: int | None = None) -> Array:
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
    return gather(table, _route(tree, X, flatten(tree).first_leaf, threads), axis=0)


class OneRow:
    """Answers single rows by the splits' own conditions, without the cost of making arrays."""

    def __init__(self, tree: Tree) -> None:
        flat, sides = flatten(tree), iter(questions(tree))
        self._schema, self._inputs = tree.schema, inputs(tree)
        self.answers: list[Value] = flat.leaf_stats.answers().take(flat.first_leaf).tolist()
        self._right: list[int] = flat.shape.right.tolist()
        by_node = [next(sides) if is_branch else () for is_branch in flat.shape.is_branch.tolist()]
        self._tests = [[(each.feature, each.holds) for each in side] for side in by_node]
        # Each column's name, position and, unless it is numeric, the type of any category of it.
        self._plan = []
        for name, asked in self._inputs.items():
            is_numeric = isinstance(asked.feature.column_type, Number)
            type_of = None if is_numeric else {value: type(value) for value in asked.feature.codes}
            self._plan.append((name, tree.schema.positions[name], type_of))

    def leaf(self, values: Mapping[Any, Any]) -> int:
        """The pre-order node at which a row that has been read ends."""
        node, all_tests = 0, self._tests
        while tests := all_tests[node]:
            for name, holds in tests:
                if not holds(values[name]):
                    node = self._right[node]
                    break
            else:
                node += 1
        return node

    def read(self, row: Any) -> dict[Name, Any]:
        """The row's floats, categories and moments, with None for missing.

        Ordinary values are taken as they are. Anything else goes the way of a whole table, so a row
        is accepted or refused exactly as `predict` would.
        """
        if type(row) is np.ndarray and row.ndim == 1 and row.dtype.kind in "fiu":
            row = row.tolist()
        by_name = type(row) is dict
        if not (by_name or (type(row) in (list, tuple) and len(row) == len(self._schema.features))):
            return self._as_a_table(row, self._inputs)
        values = {}
        try:
            for name, position, type_of in self._plan:
                value = row[name if by_name else position]
                if type_of is not None:
                    if type_of.get(value) is not type(value):  # as keys, True and 1 are equal
                        value = self._unusual(name, value)
                elif type(value) is not float or value != value:  # noqa: PLR0124 (NaN)
                    is_exact = type(value) is int and abs(value) <= LARGEST_EXACT_INTEGER
                    value = float(value) if is_exact else self._unusual(name, value)
                values[name] = value
        except KeyError, TypeError, OverflowError, DataError:
            return self._as_a_table(row, self._inputs)
        return values

    def _unusual(self, name: Name, value: object) -> Any:
        if value is None or (type(value) is float and math.isnan(value)):
            return None
        asked = self._inputs[name]
        if type(value) is str and asked.feature.kind == "text":
            return category_of(value, asked)
        return self._as_a_table({name: value}, {name: asked})[name]

    def _as_a_table(self, row: Any, needed: Inputs) -> dict[Name, Any]:
        if isinstance(row := frames.unwrapped(row), np.void):
            row = np.array([row])
        elif not (frames.is_pandas(row, "DataFrame") or hasattr(type(row), "schema")):
            row = row if getattr(row, "ndim", 1) == 2 else [row]
        if (table := read_table(row)).n_rows != 1:
            raise DataError(f"Expected one row, but got {table.n_rows:,}. Use predict for many.")
        found = matched_columns(table, self._schema, needed)
        return {name: only_value(column, needed[name].feature) for name, column in found.items()}


one_row = once_per_tree(OneRow)


def predict_one(tree: Tree, row: Any) -> Any:
    """The tree's label or number for one row: a mapping, or a sequence in training order.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> predict_one(tree, {"age": 70})
    'yes'
    """
    follower = one_row(tree)
    return follower.answers[follower.leaf(follower.read(row))]
