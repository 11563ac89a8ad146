"""Drafts as conditions in the table's own terms, and a list of them as a tree."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from treerules.arrays.stats import tally
from treerules.arrays.to_nodes import make_leaves
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Schema
from treerules.model.splits import AllOf
from treerules.model.tree import Tree
from treerules.model.values import Flags, Ints
from treerules.selection.lists.space import BLANK, Draft, Space, codes_of


def list_as_tree(drafts: Sequence[Draft], space: Space, schema: Schema) -> Tree:
    """The chain of `AllOf` splits, with leaves that count the training rows exactly."""
    training = space.training
    rule_of_row, reaching = np.full(training.n_rows, len(drafts)), np.arange(training.n_rows)
    splits = []
    for number, draft in enumerate(drafts):
        conditions, meets = _conditions(draft, space, reaching)
        rule_of_row[reaching[meets]], reaching = number, reaching[~meets]
        splits.append(AllOf(conditions))
    stats = tally(schema, rule_of_row, len(drafts) + 1, *training.outcomes)
    leaves = make_leaves(stats, np.arange(len(drafts) + 1))
    node: Node = leaves.pop()
    for split, leaf in zip(reversed(splits), reversed(leaves), strict=True):
        node = Branch(split, leaf, node)
    return Tree(node, schema)


def _conditions(draft: Draft, space: Space, rows: Ints) -> tuple[list[Condition], Flags]:
    """A draft's conditions, the most telling first, and which of its rows meet them."""
    passes = np.array([np.isin(space.codes[at][rows], codes_of(test)) for at, test in draft])
    conditions = []
    for place, (at, test) in enumerate(draft):
        # Bounds go midway between the rows that this condition alone decides.
        decided = np.logical_and.reduce(np.delete(passes, place, axis=0))
        write = _on_a_scale if at in space.edges else _of_categories
        condition, passes[place] = write(at, test, space, rows, passes[place], decided)
        conditions.append(condition)
    label = space.training.outcomes.target[rows]
    is_own = label == np.bincount(label[passes.all(axis=0)]).argmax()
    telling = passes[:, is_own].mean(axis=1) - (
        passes[:, ~is_own].mean(axis=1) if not is_own.all() else 0
    )
    return [conditions[at] for at in np.argsort(-telling, kind="stable")], np.logical_and.reduce(
        passes
    )


def _of_categories(
    at: int, test: int, space: Space, rows: Ints, passes: Flags, decided: Flags
) -> tuple[Condition, Flags]:
    feature, (listed, negated) = space.features[at], space.listed(at, test)
    if not listed:
        return Presence(feature.name, missing=not negated), passes
    values = [(feature.categories or ())[code - 1] for code in codes_of(listed).tolist()]
    return Membership(feature.name, tuple(values), negated, bool(test & BLANK)), passes


def _on_a_scale(
    at: int, test: int, space: Space, rows: Ints, passes: Flags, decided: Flags
) -> tuple[Condition, Flags]:
    feature, column = space.features[at], space.training.columns[at]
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
