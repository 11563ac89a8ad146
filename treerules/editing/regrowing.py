"""Asking the builder about one node: its best splits, or a whole new subtree."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import tally
from treerules.arrays.to_nodes import make_tree, with_root
from treerules.data.encoding import column_positions
from treerules.data.tables import read_table
from treerules.data.training import Request, TrainingSet, check_target, with_monotone
from treerules.editing.counting import read_known_rows, refuse_other_rows, rows_at, with_values_of
from treerules.editing.edits import refuse_to_drop_overrides
from treerules.errors import DataError
from treerules.formatting import amount, plural, rate_text, value_text
from treerules.growing.forest import Forest, grow_one
from treerules.growing.settings import Progress, Settings, checked_progress, checked_settings
from treerules.model.feature import Direction, Feature, all_inputs, orders_of
from treerules.model.nodes import Branch
from treerules.model.schema import Criterion, Schema
from treerules.model.splits import Split
from treerules.model.summaries import Summary
from treerules.model.tree import Tree, descend, inputs, path_to, replaced
from treerules.model.values import Floats, Name
from treerules.model.wording import phrase
from treerules.threads import thread_count

Data = tuple[Any, Any, Any]  # a user's X, y and sample_weight


@attrs.frozen
class Candidate:
    """A column's best `split` at a node, and the summaries of its `left` and `right` sides.

    `gain` is the fall in the whole tree's impurity, as for `min_gain`.
    """

    feature: Name
    split: Split
    gain: float
    left: Summary
    right: Summary
    _sides: list[tuple[str, str]] = attrs.field(eq=False, repr=False)


class Candidates(tuple[Candidate, ...]):
    """A tuple of `Candidate`, the best first, that prints as a table."""

    __slots__ = ()

    def __repr__(self) -> str:
        width = max(
            [len(side) for each in self for side, _ in each._sides if len(side) <= 60], default=0
        )
        lines = [f"{'gain':>10}  sides"]
        for each in self:
            for gain, (side, outcome) in zip((amount(each.gain), ""), each._sides, strict=True):
                lines.append(f"{gain:>10}  {side:{width}}  {outcome}")
        return "\n".join(lines)


class _NodeRows(NamedTuple):
    """The rows that reach a node, as the builder takes them."""

    training: TrainingSet
    n_table_rows: int
    table_cost: float
    bounds: tuple[float, float]

    def grown(self, schema: Schema, columns: Iterable[int], request: Request) -> Forest:
        settings = checked_settings(request, self.n_table_rows)
        share = self.training.outcomes.cost_or_ones(schema).sum() / self.table_cost
        settings = settings._replace(min_gain=settings.min_gain / share, bounds=self.bounds)
        training = self.training._replace(
            schema=schema, columns={at: self.training.columns[at] for at in columns}
        )
        return grow_one(
            training, settings, thread_count(request.threads), checked_progress(request.progress)
        )


def best_splits(
    tree: Tree,
    at: str | int,
    X: Any,
    y: Any,
    *,
    min_samples_leaf: float = 1,
    sample_weight: Any = None,
) -> Candidates:
    """The best split of each column at a node, the best first. `at` is a path or a rule's number.

    A column with no allowed cut is left out. Pass a candidate's `split` on to `split_at`.

    >>> X, y = {"a": [1, 2, 3, 4], "b": [1, 2, 1, 1]}, ["no", "no", "yes", "yes"]
    >>> [(each.feature, each.gain) for each in best_splits(build(X, y), "", X, y)][0]
    ('a', 0.5)
    """
    path = path_to(tree, at)
    tree, features = _widened(tree, (X, y, sample_weight), None)
    node = _node_rows(tree, path, features, (X, y, sample_weight))
    found = [
        _candidate(node, tree.schema, column, min_samples_leaf) for column in node.training.columns
    ]
    return Candidates(sorted(filter(None, found), key=lambda each: -each.gain))


def _candidate(node: _NodeRows, schema: Schema, column: int, least_leaf: float) -> Candidate | None:
    feature = schema.features[column]
    training = node.training._replace(columns={0: node.training.columns[column]})
    request = Request(None, None, max_depth=1, min_samples_leaf=least_leaf)
    stump = (
        node._replace(training=training)
        .grown(attrs.evolve(schema, features=[feature]), [0], request)
        .tree()
    )
    if not isinstance(root := stump.root, Branch):
        return None
    flat = flatten(stump)
    gain = max(0.0, float(flat.shape.gains(flat.node_stats.impurity())[0] / node.table_cost))
    stats, sides = flat.leaf_stats, []
    for at, (condition,) in enumerate(map(root.split.side, (True, False))):
        label: Any = stats.answers()[at] if schema.positive is None else schema.positive
        level = (
            f"mean {amount(label)}"
            if schema.classes is None
            else f"{rate_text(stats.rate()[at])} {value_text(label)}"
        )
        sides.append((str(phrase(condition, schema)), f"{level} ({plural(stats.rows[at], 'row')})"))
    return Candidate(feature.name, root.split, gain, root.left.summary, root.right.summary, sides)


def best_split_of(feature: Feature, tree: Tree, path: str, data: Data) -> Split:
    """One column's best split at a node. It keeps the monotone constraints, if any cut does."""
    node, column = _node_rows(tree, path, [feature], data), tree.schema.positions[feature.name]
    free = attrs.evolve(
        tree.schema, features=[attrs.evolve(each, monotone=None) for each in tree.schema.features]
    )
    found = _candidate(node, tree.schema, column, 1) or _candidate(
        node._replace(bounds=Settings().bounds), free, column, 1
    )
    if found is None:
        raise DataError(
            f"No cut of {options.show(feature.name)} improves the rows at {path!r}: "
            "it or the target is constant there."
        )
    return found.split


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
    limits = {
        "max_depth": max_depth,
        "min_samples_split": min_samples_split,
        "min_samples_leaf": min_samples_leaf,
        "min_gain": min_gain,
    }
    refuse_to_drop_overrides(descend(tree, path)[1], f"Regrowing {path!r}")
    tree, features = _widened(tree, (X, y, sample_weight), columns)
    node = _node_rows(tree, path, features, (X, y, sample_weight))
    schema, outcomes = tree.schema, node.training.outcomes
    refuse_other_rows(tree, path, outcomes)
    chosen = schema.criterion if criterion is None else criterion
    growing = attrs.evolve(
        schema, features=with_monotone(schema.features, monotone), criterion=chosen
    )
    check_target(growing, outcomes.target)
    forest = node.grown(
        growing, node.training.columns, Request(X, y, progress=progress, threads=threads, **limits)
    )
    stats = tally(schema, forest.leaf_of_sample, len(forest.shape.left), *outcomes)
    if progress is not None:
        progress(1.0)
    return with_root(
        tree, replaced(tree, path, make_tree(schema, forest.shape, forest.table, stats).root)
    )


def _widened(tree: Tree, data: Data, columns: object) -> tuple[Tree, list[Feature]]:
    """The features that may be split on, in a tree that knows all of their values."""
    X, _, sample_weight = data
    needed = all_inputs(_present(tree.schema, X, columns))
    tree = with_values_of(tree, X, sample_weight, needed)
    return tree, list(map(tree.schema.feature, needed))


def _present(schema: Schema, X: Any, columns: object) -> list[Feature]:
    """The features that may be split on: those that are named, or else those that `X` has."""
    if columns is not None:
        found = list(
            map(
                schema.feature,
                options.items("columns", [columns] if isinstance(columns, str) else columns),
            )
        )
    else:
        position = column_positions(read_table(X), schema)
        found = [
            each for each in schema.features if not each.left_out and str(each.name) in position
        ]
    if not found:
        raise DataError(
            "There is no column to split on. The tree's are "
            f"{options.show_some(list(schema.positions))}."
        )
    return found


def _node_rows(tree: Tree, path: str, features: Sequence[Feature], data: Data) -> _NodeRows:
    schema = tree.schema
    rows, outcomes = read_known_rows(tree, *data, inputs(tree) | all_inputs(features))
    here, positions = (
        rows_at(tree, path, rows),
        sorted(schema.positions[each.name] for each in features),
    )
    columns = {at: _fit_to_cut(rows.columns[at][:][here], schema.features[at]) for at in positions}
    training = TrainingSet(schema, columns, outcomes.take(here))
    return _NodeRows(
        training, rows.n_rows, float(outcomes.cost_or_ones(schema).sum()), _bounds(tree, path)
    )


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
    flat, schema, node, (low, high) = flatten(tree), tree.schema, 0, Settings().bounds
    for branch, step in zip(descend(tree, path)[0], path, strict=True):
        node, other = (node + 1, flat.shape.right[node])[:: 1 if step == "L" else -1]
        for condition in branch.split.side(True):
            if (feature := schema.feature(condition.feature)).monotone:
                rates = _as_costs_weigh_it(
                    flat.leaf_stats.rate()[flat.first_leaf[other] :][: flat.n_leaves[other]], schema
                )
                for left_is_lower in orders_of(condition, feature):
                    if (left_is_lower == (step == "L")) == (feature.monotone == "up"):
                        high = min(high, rates.min())
                    else:
                        low = max(low, rates.max())
    return low, high


def _as_costs_weigh_it(rate: Floats, schema: Schema) -> Floats:
    if schema.costs is None or schema.positive is None:
        return rate
    positive = schema.class_codes[schema.positive]
    weighted = rate * schema.costs[positive]
    return weighted / (weighted + (1 - rate) * schema.costs[1 - positive])
