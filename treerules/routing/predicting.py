"""A tree's answers for new rows."""

from typing import Any

from numpy.typing import NDArray

from treerules.arrays.basics import Floats, Ints
from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats
from treerules.data.matching import read_rows
from treerules.errors import OptionError
from treerules.model.inputs import inputs
from treerules.model.tree import Tree, once_per_tree
from treerules.routing.router import router
from treerules.threads import thread_count


def _route(tree: Tree, X: Any, by_node: NDArray[Any], threads: int | None) -> NDArray[Any]:
    count, routes = thread_count(threads), router(tree)
    return routes.route(read_rows(X, tree.schema, inputs(tree)), by_node, count)


def predict(tree: Tree, X: Any, *, threads: int | None = None) -> NDArray[Any]:
    """The tree's label or number for each row.

    Named columns are matched by name, and only those that the tree asks about are needed.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> predict(tree, {"age": [30, 70]}).tolist()
    ['no', 'yes']
    """
    return _route(
        tree, X, flatten(tree).leaf_stats.answers().take(flatten(tree).first_leaf), threads
    )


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
