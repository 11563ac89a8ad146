"""Counting a tree's leaves on rows."""

import math
from itertools import compress, count
from typing import Any

import attrs
import numpy as np

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import UNKNOWN_CLASS, tally
from treerules.arrays.to_nodes import make_leaves, rooted, with_root
from treerules.data.columns import Categories, Column, as_categories, keep_rows, missing_rows
from treerules.data.encoding import Inputs, Rows, matched_columns, read_labelled_rows
from treerules.data.leaks import LEAST_ROWS_TO_JUDGE, is_varied
from treerules.data.tables import read_table
from treerules.data.targets import Outcomes, read_weights, refuse_negative_rates
from treerules.data.text import tidied
from treerules.errors import DataError
from treerules.formatting import plural
from treerules.model.feature import Feature
from treerules.model.nodes import Leaf, Node
from treerules.model.summaries import ClassCounts
from treerules.model.tree import Tree, descend, fold, inputs, with_children
from treerules.model.values import Flags, Ints, Value
from treerules.routing.router import router
from treerules.routing.scoring import refuse_missing_exposure


def refit(tree: Tree, X: Any, y: Any, *, sample_weight: Any = None) -> Tree:
    """Keep the splits and overrides, and count the leaves again on new rows.

    A leaf that no row reaches keeps its prediction, with no rows behind it. New categories and
    blanks go where `predict` sends them, and the rules then speak of them too.

    >>> tree = refit(build({"x": [1, 2, 3]}, ["a", "b", "b"]), {"x": [0, 1]}, ["b", "b"])
    >>> [(rule.prediction, rule.rows) for rule in rules(tree)]
    [('b', 2), ('b', 0)]
    """
    rows, outcomes = read_known_rows(tree, X, y, sample_weight, inputs(tree))
    counted = recounted(tree, leaf_of_rows(tree, rows), outcomes)
    if not tree.schema.from_training:
        return counted  # its wording is exact, and so true of any rows
    return with_values_of(counted, X, sample_weight, inputs(tree))


def with_values_of(tree: Tree, X: Any, sample_weight: Any, needed: Inputs) -> Tree:
    """The tree, with a schema that also knows the categories and blanks of some columns of `X`."""
    schema, table = tree.schema, read_table(X)
    keep, _ = read_weights(table, sample_weight)
    found = matched_columns(table, schema, needed, keep)
    features, records_all = list(schema.features), schema.from_training
    for name, column in zip(needed, found, strict=True):
        feature = schema.feature(name)
        new = _new_categories(column, feature)
        recorded = _worth_recording(new) if feature.scale is None else []
        if recorded:
            feature = attrs.evolve(feature, categories=[*feature.codes, *recorded])
        # Only the exact wording is true of one-off values, and of those that an order lacks.
        records_all = records_all and len(recorded) == len(new.levels)
        has_blanks = missing_rows(column).any() or None in getattr(column, "levels", ())
        has_missing = feature.has_missing or bool(has_blanks)
        feature = attrs.evolve(feature, has_missing=has_missing, left_out=None)
        features[schema.positions[name]] = feature
    wider = attrs.evolve(schema, features=features, from_training=records_all)
    return tree if wider == schema else rooted(tree.root, wider)


def _new_categories(matched: Column, feature: Feature) -> Categories:
    if feature.categories is None or not isinstance(matched, Categories):
        return Categories(np.zeros(0, np.int64), [])
    # No schema can hold infinity, which goes the way of any unknown value.
    known = {None, math.inf, -math.inf, *feature.codes}
    is_new = np.array([False, *[level not in known for level in matched.levels]])
    new = as_categories(keep_rows(matched, is_new.take(matched.codes)))
    return new if feature.exact else tidied(new)


def _worth_recording(new: Categories) -> list[Value]:
    """All the values, unless most are one-offs, such as addresses, which a split would memorise."""
    if not is_varied(len(new.levels), len(new.codes)):
        return new.levels
    return list(compress(new.levels, np.bincount(new.codes)[1:] >= LEAST_ROWS_TO_JUDGE))


def read_known_rows(
    tree: Tree, X: Any, y: Any, sample_weight: Any, needed: Inputs
) -> tuple[Rows, Outcomes]:
    """Labelled rows that the tree's leaves can count."""
    schema = tree.schema
    rows, outcomes = read_labelled_rows(X, y, sample_weight, schema, needed)
    if schema.criterion == "poisson":
        refuse_negative_rates(outcomes.target)
        refuse_missing_exposure(tree, sample_weight)
    if schema.classes is not None and (unknown := outcomes.target == UNKNOWN_CLASS).any():
        raise DataError(
            "y holds a label that is not one of the tree's classes, "
            f"{options.show_some(schema.classes)}, "
            f"in {unknown.sum():,} rows. Drop those rows, or build a new tree."
        )
    return rows, outcomes


def leaf_of_rows(tree: Tree, rows: Rows) -> Ints:
    """The leaf of each row, counting from 0."""
    return router(tree).route(rows, flatten(tree).first_leaf)


def rows_at(tree: Tree, path: str, rows: Rows) -> Flags:
    """Which rows reach the node at a path."""
    above, node = descend(tree, path)
    first = sum(
        branch.left.n_leaves for branch, step in zip(above, path, strict=True) if step == "R"
    )
    leaf = leaf_of_rows(tree, rows)
    here: Flags = (first <= leaf) & (leaf < first + node.n_leaves)
    if not here.any():
        raise DataError(
            f"No row of X reaches the node at {path!r}. Pass the training rows, "
            "or call refit first."
        )
    return here


def refuse_other_rows(tree: Tree, path: str, outcomes: Outcomes) -> None:
    """New leaves that counted other rows would not add up with the rest of the tree."""
    own: Any = descend(tree, path)[1].summary
    group = np.zeros(len(outcomes.target), np.int64)
    found: Any = make_leaves(tally(tree.schema, group, 1, *outcomes), group[:1])[0].summary
    if isinstance(own, ClassCounts):
        is_same = own.labels == found.labels and np.allclose(own.weights, found.weights, 1e-6, 0)
    else:
        scale = math.sqrt(found.squared_error / found.weight)
        is_same = np.allclose(
            [own.weight, own.mean], [found.weight, found.mean], 1e-6, [0, 1e-6 * scale]
        )
    if own.rows != found.rows or not is_same:
        difference = (
            f"their targets or weights at {path!r} differ"
            if own.rows == found.rows
            else f"{plural(found.rows, 'row')} reach {path!r}, which holds {own.rows:,}"
        )
        raise DataError(
            f"These are not the rows that the tree counted: {difference}. Pass the training "
            "table with its sample_weight, or call refit on this one first."
        )


def recounted(tree: Tree, leaf_of_row: Ints, outcomes: Outcomes) -> Tree:
    """The tree with the summaries of these rows."""
    reached, group = np.unique(leaf_of_row, return_inverse=True)
    counted = make_leaves(
        tally(tree.schema, group, len(reached), *outcomes), np.arange(len(reached))
    )
    summaries = {at: leaf.summary for at, leaf in zip(reached.tolist(), counted, strict=True)}
    position = count()

    def recount(leaf: Leaf) -> Node:
        summary = summaries.get(next(position)) or leaf.summary.emptied()
        return leaf if summary == leaf.summary else Leaf(summary, leaf.override)

    return with_root(tree, fold(tree, recount, with_children))
