"""Whether a tree still keeps its monotone constraints, after edits or a refit."""

from collections.abc import Iterator
from functools import reduce
from typing import assert_never, cast

import numpy as np

from treerules.arrays.flat import flatten
from treerules.model.conditions import Condition, Interval, Membership, Presence, both, narrowed
from treerules.model.feature import orders_of
from treerules.model.nodes import Branch
from treerules.model.tree import Tree
from treerules.model.values import Floats, Ints, Name
from treerules.reading.rule import Rule
from treerules.reading.rules import rules


def broken_constraints(tree: Tree) -> dict[Name, tuple[int, int]]:
    """For each column that breaks its constraint, two rules that show it, lower values first."""
    flat, broken = flatten(tree), dict[Name, tuple[int, int]]()
    if not any(feature.monotone for feature in tree.schema.features):
        return broken
    rate, listed = flat.leaf_stats.rate(), rules(tree)
    for node in np.flatnonzero(flat.shape.is_branch).tolist():
        first, middle = flat.first_leaf[node], flat.first_leaf[flat.shape.right[node]]
        sides = np.arange(first, middle), np.arange(middle, first + flat.n_leaves[node])
        for condition in cast("Branch", flat.nodes[node]).split.side(True):
            feature = tree.schema.feature(condition.feature)
            if feature.monotone and feature.name not in broken:
                rising = rate if feature.monotone == "up" else -rate
                pairs = (
                    pair
                    for left_is_lower in orders_of(condition, feature)
                    for pair in _falls(rising, *sides[:: 1 if left_is_lower else -1])
                )
                for lower, higher in pairs:
                    if _differ_only_in(feature.name, listed[lower], listed[higher]):
                        broken[feature.name] = lower + 1, higher + 1
                        break
    return broken


def _falls(rising: Floats, lower: Ints, higher: Ints) -> Iterator[tuple[int, int]]:
    for leaf in lower[rising[lower] > rising[higher].min()].tolist():
        yield from ((leaf, other) for other in higher[rising[higher] < rising[leaf]].tolist())


def _differ_only_in(name: Name, first: Rule, second: Rule) -> bool:
    """Whether a row could pass from one rule to the other by a change in one column's value."""
    own = [
        both(each, Presence(name, False))
        for each in first.conditions + second.conditions
        if each.feature == name
    ]
    others: dict[Name, Condition] = reduce(
        narrowed,
        [each for each in first.conditions + second.conditions if each.feature != name],
        {},
    )
    return all(map(_can_hold, [*own, *others.values()]))


def _can_hold(condition: Condition) -> bool:
    match condition:
        case Interval(_, low, high, missing):
            return missing or low is None or high is None or bool(low < high)
        case Membership(_, values, negated, missing):
            return missing or negated or bool(values)
        case Presence():
            return True
    assert_never(condition)
