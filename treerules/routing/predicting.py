"""A tree's answers for new rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.matching import read_rows
from treerules.data.one_row import RowReader
from treerules.errors import OptionError
from treerules.model.layout import Layout
from treerules.model.stats import ClassStats, leaf_stats
from treerules.model.tree import Tree, layout, once_per_tree
from treerules.model.values import Floats, Ints, Value, gather
from treerules.routing.router import router
from treerules.threads import thread_count


def _route(tree: Tree, X: Any, by_node: NDArray[Any], threads: int | None) -> NDArray[Any]:
    count, routes = thread_count(threads), router(tree)
    return routes.route(read_rows(X, tree.schema, routes.features), by_node, count)


@once_per_tree
def _answers_by_node(tree: Tree) -> NDArray[Any]:
    return gather(leaf_stats(tree).answers(), layout(tree).first_leaf)


def predict(tree: Tree, X: Any, *, threads: int | None = None) -> NDArray[Any]:
    """The tree's label or number for each row.

    Named columns are matched by name, and only those that the tree asks about are needed.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> predict(tree, {"age": [30, 70]}).tolist()
    ['no', 'yes']
    """
    return _route(tree, X, _answers_by_node(tree), threads)


def apply(tree: Tree, X: Any, *, threads: int | None = None) -> Ints:
    """The number of the rule that each row meets. Rules count from 1, left to right.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> apply(tree, {"age": [30, 70]}).tolist()
    [1, 2]
    """
    return _route(tree, X, layout(tree).first_leaf + 1, threads)


@once_per_tree
def leaf_probabilities(tree: Tree) -> Floats:
    """The class shares of each leaf, as (rules, classes)."""
    stats = leaf_stats(tree)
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
    shares: Floats = table.take(_route(tree, X, layout(tree).first_leaf, threads), axis=0)
    return shares


class OneRow:
    """Follows single rows by reading the splits' own conditions."""

    def __init__(self, tree: Tree) -> None:
        self.read = RowReader(tree.schema, router(tree).features)
        self._answers: list[Value] = _answers_by_node(tree).tolist()
        self._steps = _steps(layout(tree))

    def answer(self, row: Any) -> Value:
        """The prediction for a row."""
        values, steps, node = self.read(row), self._steps, 0
        while (step := steps[node]) is not None:
            feature, goes_left, right = step
            node = node + 1 if goes_left(values[feature]) else right
        return self._answers[node]


def _steps(numbered: Layout) -> list[tuple[str, Callable[[Any], bool], int] | None]:
    steps: list[tuple[str, Callable[[Any], bool], int] | None] = [None] * len(numbered.nodes)
    nodes = np.flatnonzero(numbered.shape.is_branch)
    rights = numbered.shape.right[nodes].tolist()
    for node, branch, right in zip(nodes.tolist(), numbered.branches, rights, strict=True):
        steps[node] = branch.split.feature, branch.split.condition(True).holds, right
    return steps


one_row = once_per_tree(OneRow)


def predict_one(tree: Tree, row: Any) -> Any:
    """The tree's label or number for one row: a mapping, or a sequence in training order.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> predict_one(tree, {"age": 70})
    'yes'
    """
    return one_row(tree).answer(row)
