"""Rule bodies as conditions in the table's own terms, and a list of them as a tree."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from treerules.arrays.stats import tally
from treerules.arrays.to_nodes import make_leaves
from treerules.data.training import TrainingSet
from treerules.model import Flags, Ints
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.nodes import Branch, Node
from treerules.model.splits import AllOf
from treerules.model.tree import Tree
from treerules.selection.lists.space import BLANK, Body, Space, codes_of


def list_as_tree(bodies: Sequence[Body], space: Space, training: TrainingSet) -> Tree:
    """The chain of `AllOf` splits, with leaves that count the training rows exactly."""
    schema = training.schema
    rule_of_row, reaching = np.full(training.n_rows, len(bodies)), np.arange(training.n_rows)
    splits = []
    for number, body in enumerate(bodies):
        conditions, meets = _conditions(body, space, reaching)
        rule_of_row[reaching[meets]], reaching = number, reaching[~meets]
        splits.append(AllOf(conditions))
    stats = tally(schema, rule_of_row, len(bodies) + 1, *training.outcomes)
    leaves = make_leaves(stats, np.arange(len(bodies) + 1))
    node: Node = leaves.pop()
    for split, leaf in zip(reversed(splits), reversed(leaves), strict=True):
        node = Branch(split, leaf, node)
    return Tree(node, schema)


def _conditions(body: Body, space: Space, rows: Ints) -> tuple[list[Condition], Flags]:
    """A body's conditions, the most telling first, and which of its rows meet them."""
    passes = np.array([np.isin(space.codes[col][rows], codes_of(test)) for col, test in body])
    conditions = []
    for place, (col, test) in enumerate(body):
        if col not in space.edges:
            conditions.append(_of_categories(col, test, space))
            continue
        # Bounds go midway between the rows that this condition alone decides.
        decided = np.logical_and.reduce(np.delete(passes, place, axis=0))
        condition, passes[place] = _on_a_scale(col, test, space, rows, passes[place], decided)
        conditions.append(condition)
    label, weight = space.training.outcomes.take(rows)
    weight = np.ones(len(rows)) if weight is None else weight
    is_own = label == np.bincount(label, weight * passes.all(axis=0)).argmax()
    telling = np.average(passes, 1, weight * is_own)
    if not is_own.all():
        telling -= np.average(passes, 1, weight * ~is_own)
    order = np.argsort(-telling, kind="stable")
    return [conditions[place] for place in order], np.logical_and.reduce(passes)


def _of_categories(col: int, test: int, space: Space) -> Condition:
    feature, (listed, negated) = space.features[col], space.listed(col, test)
    if not listed:
        return Presence(feature.name, missing=not negated)
    values = [(feature.categories or ())[code - 1] for code in codes_of(listed).tolist()]
    return Membership(feature.name, tuple(values), negated, bool(test & BLANK))


def _on_a_scale(
    col: int, test: int, space: Space, rows: Ints, passes: Flags, decided: Flags
) -> tuple[Condition, Flags]:
    feature, column = space.features[col], space.training.columns[col]
    values, missing = column[rows].astype(np.float64), bool(test & BLANK)
    inside = values[passes & decided & ~np.isnan(values)]
    if not len(inside):
        return Presence(feature.name, True), np.isnan(values)
    outside, scale = values[decided & ~passes], feature.scale
    assert scale
    below = outside[outside < inside.min()].max(initial=-np.inf)
    above = outside[outside > inside.max()].min(initial=np.inf)
    gaps = np.array([[below, inside.max()], [inside.min(), above]])  # (their two sides, ends)
    is_bounded = np.isfinite(gaps).all(axis=0)
    if not is_bounded.any():
        return Presence(feature.name, False), ~np.isnan(values)
    ends = np.array([-np.inf, np.inf])
    low, high = gaps[:, is_bounded]
    is_whole = np.full(len(low), (np.nan_to_num(column) % 1 == 0).all())
    ends[is_bounded] = scale.thresholds(low, high, is_whole)
    passes = np.where(np.isnan(values), missing, (values > ends[0]) & (values <= ends[1]))
    if feature.categories is None:
        low, high = (None if math.isinf(end) else scale.bound_at(end) for end in ends.tolist())
        return Interval(feature.name, low, high, missing), passes
    # An undeclared value joins the heavier side, so the lighter one is listed.
    is_heavier = bool(2 * passes[decided].sum() > decided.sum())
    is_listed = [(ends[0] < rank <= ends[1]) != is_heavier for rank in range(len(feature.codes))]
    levels = tuple(compress(feature.codes, is_listed))
    return Membership(feature.name, levels, is_heavier, missing), passes
