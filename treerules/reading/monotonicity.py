"""Whether a tree still keeps its monotone constraints, after edits or a refit."""

from collections.abc import Iterator

import numpy as np

from treerules.arrays.flat import FlatTree, flatten
from treerules.model import Floats, Name
from treerules.model.conditions import Condition, Presence
from treerules.model.feature import Feature, orders_of
from treerules.model.tree import Tree, questions
from treerules.reading.rules import rules
from treerules.reading.view import Rule
from treerules.routing.probes import Probes, narrowed


def broken_constraints(tree: Tree) -> dict[Name, tuple[int, int]]:
    """For each column that breaks its constraint, two rules that show it, lower values first."""
    flat, broken = flatten(tree), dict[Name, tuple[int, int]]()
    if not any(feature.monotone for feature in tree.schema.features):
        return broken
    rate, listed, probes = flat.leaf_stats.rate(), rules(tree), Probes(tree)
    branches = np.flatnonzero(flat.shape.is_branch).tolist()
    for node, conditions in zip(branches, questions(tree), strict=True):
        for condition in conditions:
            feature = tree.schema.feature(condition.feature)
            if not feature.monotone or feature.name in broken:
                continue
            for lower, higher in _wrong_way(flat, rate, node, condition, feature):
                if _differ_only_in(feature.name, listed[lower], listed[higher], probes):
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


def _differ_only_in(name: Name, first: Rule, second: Rule, probes: Probes) -> bool:
    """Whether a row could pass from one rule to the other by a change in one column's value."""
    tests = [(each.feature, probes.meeting(each)) for each in first.conditions + second.conditions]
    has_value = probes.meeting(Presence(name, False))
    own = [test & has_value for column, test in tests if column == name]
    others = narrowed({}, [(column, test) for column, test in tests if column != name])
    return all(own) and all(others.values())
