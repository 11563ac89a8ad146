"""Growing from one node, as the builder would."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import Stats, tally
from treerules.arrays.to_nodes import make_tree, with_root
from treerules.data.encoding import column_positions
from treerules.data.tables import read_table
from treerules.data.training import TrainingSet, check_target, with_monotone
from treerules.editing.counting import countable_rows, refuse_other_rows, rows_at, with_values_of
from treerules.editing.edits import refuse_to_drop_overrides
from treerules.errors import DataError
from treerules.growing import checked_settings
from treerules.growing.forest import grow_one
from treerules.model import Floats, Name
from treerules.model.criteria import Criterion
from treerules.model.feature import Direction, Feature, all_inputs, orders_of
from treerules.model.tree import Tree, descend, path_to, replaced
from treerules.options import Progress, reporting
from treerules.routing.scoring import Tally
from treerules.threads import thread_count


class NodeRows:
    """The rows that reach a node, with some `features` as the builder takes them."""

    def __init__(self, rows: Tally, path: str, features: Iterable[Feature]) -> None:
        tree, here = rows.routed.tree, rows_at(rows, path)
        self.outcomes, self.bounds = rows.outcomes.take(here), _bounds(tree, path)
        self.n_table_rows, self.table_cost = len(here), float(rows.cost.sum())
        self.columns = {}
        for position in sorted(tree.schema.positions[feature.name] for feature in features):
            values = rows.routed.rows.columns[position][:][here]
            self.columns[position] = _fit_to_cut(values, tree.schema.features[position])


def regrow(
    tree: Tree,
    at: str | int,
    X: Any,
    y: Any,
    *,
    columns: Iterable[Name] | None = None,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_samples_split: float = 2,
    min_samples_leaf: float = 1,
    min_gain: float = 0.0,
    monotone: Mapping[Any, Direction] | None = None,
    sample_weight: Any = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Tree:
    """Grow the node at a path or rule number again, as `build` would. Pass the training table.

    `columns` are those that it may ask about, and `max_depth` counts from the node. A share of the
    rows is one of the whole table. It keeps the tree's monotone constraints, and any that you add.

    >>> X, y = {"x": [1, 2, 3, 4]}, ["a", "b", "b", "c"]
    >>> regrow(build(X, y, max_depth=1), 2, X, y).n_leaves
    3
    """
    path = path_to(tree, at)
    refuse_to_drop_overrides(descend(tree, path)[1], f"Regrowing {path!r}")
    tree, node = rows_to_split(tree, path, X, y, sample_weight, columns)
    refuse_other_rows(tree, path, node.outcomes)
    features = with_monotone(tree.schema.features, monotone)
    criterion = tree.schema.criterion if criterion is None else criterion
    growing = attrs.evolve(tree.schema, features=features, criterion=criterion)
    check_target(growing, node.outcomes.target)
    limits = max_depth, min_samples_split, min_samples_leaf, min_gain
    settings = checked_settings(node.n_table_rows, *limits)
    share = node.outcomes.cost_or_ones(growing).sum() / node.table_cost
    settings = settings._replace(min_gain=settings.min_gain / share, bounds=node.bounds)
    training = TrainingSet(growing, node.columns, node.outcomes)
    with reporting(progress) as callback:
        forest = grow_one(training, settings, thread_count(threads), callback)
    # The new leaves are counted as the tree's others are, whatever criterion grew them.
    stats = tally(tree.schema, forest.leaf_of_sample, len(forest.shape.left), *node.outcomes)
    grown = make_tree(tree.schema, forest.shape, forest.table, stats)
    return with_root(tree, replaced(tree, path, grown.root))


def rows_to_split(
    tree: Tree, path: str, X: Any, y: Any, sample_weight: Any, columns: object = None
) -> tuple[Tree, NodeRows]:
    """A node's rows, in a tree that knows all their values. By default, every column of `X`."""
    schema = tree.schema
    if columns is None:
        present = column_positions(read_table(X), schema)
        names = [f.name for f in schema.features if not f.left_out and str(f.name) in present]
    else:
        names = list(options.items("columns", [columns] if isinstance(columns, str) else columns))
    if not names:
        known = options.show_some(list(schema.positions))
        raise DataError(f"There is no column to split on. The tree's are {known}.")
    tree = with_values_of(tree, X, sample_weight, all_inputs(map(schema.feature, names)))
    features = list(map(tree.schema.feature, names))
    rows = countable_rows(tree, X, y, sample_weight, all_inputs(features))
    return tree, NodeRows(rows, path, features)


def _fit_to_cut(values: NDArray[Any], feature: Feature) -> Any:
    if feature.scale is None:
        return values
    limit = np.inf if feature.categories is None else len(feature.categories)
    if (np.abs(values) >= limit).any():
        raise DataError(
            f"Column {options.show(feature.name)} holds an infinite or undeclared value, "
            "which no cut can place."
        )
    return feature.scale.rounded_down(values)


def _bounds(tree: Tree, path: str) -> tuple[float, float]:
    """The range that a node's means must keep to, given the other sides of monotone cuts above."""
    flat, low, high = flatten(tree), -math.inf, math.inf
    above = zip(descend(tree, path)[0], flat.nodes_on(path), path, strict=False)
    for branch, node, letter in above:
        other_side = int(flat.shape.right[node]) if letter == "L" else node + 1
        for condition in branch.split.side(True):
            feature = tree.schema.feature(condition.feature)
            for left_is_lower in orders_of(condition, feature) if feature.monotone else ():
                rates = _weighed_rates(flat.leaf_stats)[flat.leaves_under(other_side)]
                if (left_is_lower == (letter == "L")) == (feature.monotone == "up"):
                    high = min(high, rates.min())
                else:
                    low = max(low, rates.max())
    return low, high


def _weighed_rates(stats: Stats) -> Floats:
    """The rates as the builder sees them, with each class weighted by its cost."""
    rate, costs, positive = stats.rate(), stats.target.costs, stats.target.positive_code
    if costs is None or positive is None:
        return rate
    weighted = rate * costs[positive]
    return weighted / (weighted + (1 - rate) * costs[1 - positive])
