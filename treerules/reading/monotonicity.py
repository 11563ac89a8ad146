"""Whether a tree still keeps its monotone constraints, after edits or a refit."""

from collections.abc import Iterator
from typing import assert_never

import numpy as np

from treerules.arrays.flat import FlatTree, flatten
from treerules.model import Floats, Name
from treerules.model.conditions import Condition, Interval, Membership, Presence, both
from treerules.model.feature import Feature, orders_of
from treerules.model.tree import Tree, questions
from treerules.reading.rules import rules
from treerules.reading.view import Known, Rule


def broken_constraints(tree: Tree) -> dict[Name, tuple[int, int]]:
    """For each column that breaks its constraint, two rules that show it, lower values first."""
    flat, broken = flatten(tree), dict[Name, tuple[int, int]]()
    if not any(feature.monotone for feature in tree.schema.features):
        return broken
    rate, listed = flat.leaf_stats.rate(), rules(tree)
    branches = np.flatnonzero(flat.shape.is_branch).tolist()
    for node, conditions in zip(branches, questions(tree), strict=True):
        for condition in conditions:
            feature = tree.schema.feature(condition.feature)
            if not feature.monotone or feature.name in broken:
                continue
            for lower, higher in _wrong_way(flat, rate, node, condition, feature):
                if _differ_only_in(feature.name, listed[lower], listed[higher]):
                    broken[feature.name] = lower + 1, higher + 1
                    break
    return broken


def _wrong_way(
    flat: FlatTree, rate: Floats, node: int, condition: Condition, feature: Feature
) -> Iterator[tuple[int, int]]:
    """Leaves on the lower and the higher side of a cut, whose rates are in the wrong order."""
    rising = rate if feature.monotone == "up" else -rate
    left, right = flat.leaves_under(node + 1), flat.leaves_under(flat.shape.right[node])
    for left_is_lower in orders_of(condition, feature):
        lower, higher = (left, right) if left_is_lower else (right, left)
        for leaf in lower[rising[lower] > rising[higher].min()].tolist():
            yield from ((leaf, other) for other in higher[rising[higher] < rising[leaf]].tolist())


def _differ_only_in(name: Name, first: Rule, second: Rule) -> bool:
    """Whether a row could pass from one rule to the other by a change in one column's value."""
    conditions = first.conditions + second.conditions
    own = [both(each, Presence(name, False)) for each in conditions if each.feature == name]
    others = Known({}).after([each for each in conditions if each.feature != name]).conditions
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
