"""Counting a tree's leaves on rows."""

import math
from itertools import compress, count
from typing import Any

import attrs
import numpy as np

from treerules import options
from treerules.arrays.stats import UNKNOWN_CLASS, tally
from treerules.arrays.to_nodes import make_leaves, rooted, with_root
from treerules.data.columns import Categories, as_categories, as_numbers, is_binary, keep_rows
from treerules.data.encoding import Inputs, matched_columns, missing_and_new
from treerules.data.leaks import LEAST_ROWS_TO_JUDGE, is_varied
from treerules.data.tables import read_table
from treerules.data.targets import Outcomes, read_weights
from treerules.data.text import tidied
from treerules.errors import DataError
from treerules.formatting import plural
from treerules.model import Flags, Ints, Value
from treerules.model.feature import Feature
from treerules.model.nodes import Leaf, Node
from treerules.model.summaries import ClassCounts, Summary
from treerules.model.target_types import Classes
from treerules.model.tree import Tree, descend, fold, inputs, with_children
from treerules.routing.scoring import Tally


def refit(tree: Tree, X: Any, y: Any, *, sample_weight: Any = None) -> Tree:
    """Keep the splits and overrides, and count the leaves again on new rows.

    A leaf that no row reaches keeps its prediction, with no rows behind it. New categories and
    blanks go where `predict` sends them, and the rules then speak of them too.

    >>> tree = refit(build({"x": [1, 2, 3]}, ["a", "b", "b"]), {"x": [0, 1]}, ["b", "b"])
    >>> [(rule.prediction, rule.rows) for rule in rules(tree)]
    [('b', 2), ('b', 0)]
    """
    rows = countable_rows(tree, X, y, sample_weight)
    counted = recounted(tree, rows.leaf, rows.outcomes)
    if not tree.schema.from_training:
        return counted  # its wording is exact, and so true of any rows
    return with_values_of(counted, X, sample_weight, inputs(tree))


def countable_rows(tree: Tree, X: Any, y: Any, weight: Any, needed: Inputs | None = None) -> Tally:
    """Labelled rows that the tree's leaves can count."""
    rows = Tally(tree, X, y, weight, needed=needed)
    if not isinstance(rows.target_type, Classes):
        rows.target_type.criterion.check(rows.target)
    elif n_unknown := np.count_nonzero(rows.target == UNKNOWN_CLASS):
        raise DataError(
            "y holds a label that is not one of the tree's classes, "
            f"{options.show_some(rows.target_type.labels)}, "
            f"in {n_unknown:,} rows. Drop those rows, or build a new tree."
        )
    return rows


def with_values_of(tree: Tree, X: Any, sample_weight: Any, needed: Inputs) -> Tree:
    """The tree, with a schema that also knows the categories and blanks of some columns of `X`."""
    schema, table = tree.schema, read_table(X)
    keep, _ = read_weights(table, sample_weight)
    features, records_all = list(schema.features), schema.from_training
    for name, column in matched_columns(table, schema, needed, keep).items():
        feature = schema.feature(name)
        is_missing, is_new = missing_and_new(column, feature)
        if is_new.any():
            new = _recordable(as_categories(keep_rows(column, is_new)), feature)
            recorded = [] if feature.scale else _worth_recording(new)
            feature = attrs.evolve(feature, categories=[*feature.codes, *recorded])
            # Only the exact wording is true of one-off values, and of those that an order lacks.
            records_all = records_all and len(recorded) == len(new.levels)
        has_missing = feature.has_missing or bool(is_missing.any())
        if feature.is_binary and not is_binary(as_numbers(column)):
            feature = attrs.evolve(feature, is_binary=False)
        feature = attrs.evolve(feature, has_missing=has_missing, left_out=None)
        features[schema.positions[name]] = feature
    wider = attrs.evolve(schema, features=features, from_training=records_all)
    return tree if wider == schema else rooted(tree.root, wider, tree.cross_validated)


def _recordable(new: Categories, feature: Feature) -> Categories:
    # No schema can hold infinity, which goes the way of any unknown value.
    is_finite = np.array([False, *[level not in (math.inf, -math.inf) for level in new.levels]])
    new = as_categories(keep_rows(new, is_finite.take(new.codes)))
    return new if feature.exact else tidied(new)


def _worth_recording(new: Categories) -> list[Value]:
    """All the values, unless most are one-offs, such as addresses, which a split would memorise."""
    if not is_varied(len(new.levels), len(new.codes)):
        return new.levels
    return list(compress(new.levels, np.bincount(new.codes)[1:] >= LEAST_ROWS_TO_JUDGE))


def rows_at(rows: Tally, path: str) -> Flags:
    first, last = rows.flat.leaves_under(rows.flat.nodes_on(path)[-1])[[0, -1]]
    here: Flags = (first <= rows.leaf) & (rows.leaf <= last)
    if not here.any():
        raise DataError(
            f"No row of X reaches the node at {path!r}. Pass the training rows, "
            "or call refit first."
        )
    return here


def refuse_other_rows(tree: Tree, path: str, outcomes: Outcomes) -> None:
    """New leaves that counted other rows would not add up with the rest of the tree."""
    own: Any = descend(tree, path)[1].summary
    found: Any = _summaries(tree, np.zeros(len(outcomes.target), np.int64), outcomes)[0]
    if isinstance(own, ClassCounts):
        is_same = own.labels == found.labels and np.allclose(own.weights, found.weights, 1e-6, 0)
    else:
        slack = [0, 1e-6 * math.sqrt(found.squared_error / found.weight)]
        is_same = np.allclose([own.weight, own.mean], [found.weight, found.mean], 1e-6, slack)
    if own.rows != found.rows:
        difference = f"{plural(found.rows, 'row')} reach {path!r}, which holds {own.rows:,}"
    elif not is_same:
        difference = f"their targets or weights at {path!r} differ"
    else:
        return
    raise DataError(
        f"These are not the rows that the tree counted: {difference}. Pass the training "
        "table with its sample_weight, or call refit on this one first."
    )


def _summaries(tree: Tree, leaf_of_row: Ints, outcomes: Outcomes) -> dict[int, Summary]:
    """The summary of each leaf that some row reaches."""
    reached, group = np.unique(leaf_of_row, return_inverse=True)
    stats = tally(tree.schema, group, len(reached), *outcomes)
    summaries = [leaf.summary for leaf in make_leaves(stats, np.arange(len(reached)))]
    return dict(zip(reached.tolist(), summaries, strict=True))


def recounted(tree: Tree, leaf_of_row: Ints, outcomes: Outcomes) -> Tree:
    summaries, position = _summaries(tree, leaf_of_row, outcomes), count()

    def recount(leaf: Leaf) -> Node:
        summary = summaries.get(next(position)) or leaf.summary.emptied()
        return leaf if summary == leaf.summary else Leaf(summary, leaf.override)

    return with_root(tree, fold(tree, recount, with_children))
