"""The values of each column that matter to a tree, and which of them can reach a node.

These *probes* tell a faithful copy of a tree from a faulty one. What is known of a row is, for each
column, the probes that it may still take, as the bits of an integer.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, assert_never

from treerules.arrays.flat import flatten
from treerules.data.matching import category_of
from treerules.model.column_types import DAY, Bound, bound_at, has_levels, is_time, next_after
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.feature import Feature, Input
from treerules.model.spelling import gist
from treerules.model.tree import Tree, descend, inputs
from treerules.model.values import Name

_NEW_TEXT = "a new value"
# Reaching a late rule of a list means failing all earlier ones, which is a search.
_MOST_STEPS = 20_000

Allowed = dict[Name, int]
Clause = list[tuple[Name, int]]  # a row must take one of these probes, in at least one column


class Probes:
    """A column's probes are in order, with None last. A set of them is the bits of an integer."""

    def __init__(self, tree: Tree) -> None:
        bounds: dict[Name, set[Bound]] = {name: set() for name in inputs(tree)}
        for branch in flatten(tree).branches:
            for each in branch.split.side(True):
                bounds[each.feature].update(_ends(each))
        self._inputs = inputs(tree)
        self._values = {
            name: _of_levels(asked)
            if has_levels(asked.feature.type)
            else [*_of_a_scale(bounds[name], asked.feature), None]
            for name, asked in self._inputs.items()
        }
        self._places = {
            name: {value: at for at, value in enumerate(each)}
            for name, each in self._values.items()
        }
        self._read = {  # as the tree reads them
            name: [
                category_of(value, asked) if isinstance(value, str) else value
                for value in self._values[name]
            ]
            for name, asked in self._inputs.items()
        }
        self.anything = {name: (1 << len(each)) - 1 for name, each in self._values.items()}

    def meeting(self, condition: Condition) -> int:
        """The probes that meet a condition."""
        values, places = self._values[condition.feature], self._places[condition.feature]
        if isinstance(condition, Interval):
            first = 0 if condition.low is None else places[condition.low] + 1
            stop = len(values) - 1 if condition.high is None else places[condition.high] + 1
            return max(0, (1 << stop) - (1 << first)) | condition.missing << places[None]
        if isinstance(condition, Membership):  # a set spares a search of many values for each probe
            listed: Any = frozenset(condition.values)
            condition = condition._replace(values=listed)
        read = self._read[condition.feature]
        return _bits(at for at, value in enumerate(read) if condition.holds(value))

    def sides(
        self, conditions: Sequence[Condition], allowed: Allowed, clauses: list[Clause]
    ) -> dict[bool, tuple[Allowed, list[Clause]]]:
        """What is known of the rows that meet all the conditions, and of those that do not."""
        tests = [(each.feature, self.meeting(each)) for each in conditions]
        fails = [(name, ~test) for name, test in tests]
        right = (
            (narrowed(allowed, fails), clauses) if len(fails) == 1 else (allowed, [*clauses, fails])
        )
        return {True: (narrowed(allowed, tests), clauses), False: right}

    def telling(self, condition: Condition, reachable: int) -> list[int]:
        """Each probe, as a set of one, that a faulty copy of this condition might send astray."""
        values, places = self._values[condition.feature], self._places[condition.feature]
        present = reachable & ~(1 << places[None])
        extremes = (
            [(present & -present).bit_length() - 1, present.bit_length() - 1] if present else []
        )
        match condition:
            case Interval():
                # Code may name the moment just after a bound, so a time needs one beyond that too.
                on_clock = is_time(self._inputs[condition.feature].feature.type)
                steps = (0, -1, 1, 2) if on_clock else (0, -1, 1)
                wanted = [places[end] + step for end in _ends(condition) for step in steps]
                wanted = [at for at in wanted if 0 <= at < places[None]]
                wanted += extremes if not all(reachable >> at & 1 for at in wanted) else []
            case Membership():
                known, wanted = (
                    self._inputs[condition.feature].feature.codes,
                    [places[each] for each in condition.values],
                )
                # If a listed value cannot get here, a copy that lists another instead differs.
                takes_all = self._inputs[condition.feature].feature.type == "ordered" or not all(
                    reachable >> at & 1 for at in wanted
                )
                wanted += [
                    at
                    for at, value in enumerate(values)
                    if takes_all or value not in known or isinstance(value, bool)
                ]
                wanted += (
                    [(failing & -failing).bit_length() - 1]
                    if (failing := present & ~_bits(wanted))
                    else []
                )
            case Presence():
                wanted = extremes[:1] + [
                    at
                    for at, value in enumerate(values)
                    if isinstance(value, str) and not value.strip()
                ]
            case _:
                assert_never(condition)
        return [1 << at for at in dict.fromkeys([*wanted, places[None]]) if reachable >> at & 1]

    def row(self, allowed: Mapping[Name, int]) -> dict[Name, Any]:
        """The first probe that is allowed in each column."""
        return {
            name: self._values[name][(bits & -bits).bit_length() - 1]
            for name, bits in allowed.items()
        }


def _bits(places: Iterable[int]) -> int:
    return sum(1 << at for at in set(places))


def narrowed(allowed: Allowed, tests: Iterable[tuple[Name, int]]) -> Allowed:
    """What is still allowed of a row that passes these tests too."""
    narrower = allowed.copy()
    for name, test in tests:
        narrower[name] = narrower.get(name, -1) & test
    return narrower


def solved(
    allowed: Allowed, clauses: list[Clause], if_unsure: Allowed | None = None
) -> Allowed | None:
    """A narrowing in which every clause holds, found by backtracking, or None if there is none."""
    pending, steps = [(allowed, clauses)] if all(allowed.values()) else [], 0
    while pending and steps < _MOST_STEPS:
        allowed, clauses = pending.pop()
        steps += len(clauses)
        unmet = [
            clause for clause in clauses if all(allowed[name] & ~test for name, test in clause)
        ]
        if not unmet:
            return allowed
        ways = min(
            ([pair for pair in clause if allowed[pair[0]] & pair[1]] for clause in unmet), key=len
        )
        pending += [(narrowed(allowed, [way]), unmet) for way in reversed(ways)]
    return if_unsure if pending else None


def can_reach(tree: Tree, path: str, given: Sequence[Condition]) -> bool:
    """False if no row that meets the `given` conditions could reach the node at a path."""
    probes = Probes(tree)
    known = probes.sides(given, probes.anything, [])[True]
    for branch, step in zip(descend(tree, path)[0], path, strict=True):
        known = probes.sides(branch.split.side(True), *known)[step == "L"]
    return solved(*known, if_unsure=probes.anything) is not None


def _ends(condition: Condition) -> list[Bound]:
    return (
        [end for end in condition[1:3] if end is not None]
        if isinstance(condition, Interval)
        else []
    )


def _of_a_scale(bounds: set[Bound], feature: Feature) -> list[Any]:
    """Each bound, the very next value, and one that is plainly lower or, for times, higher."""
    if not bounds:
        return [bound_at(0.0, feature.type, feature.zoned) if is_time(feature.type) else 0.0]
    if is_time(feature.type):
        near = {moved for each in bounds for moved in (each - DAY, next_after(each) + DAY)}
        return sorted(bounds | set(map(next_after, bounds)) | near)
    after = {math.nextafter(each, math.inf) for each in bounds}
    return sorted(
        bounds | after | {min(each - 1, math.nextafter(each, -math.inf)) for each in bounds}
    )


def _of_levels(asked: Input) -> list[Any]:
    """Every category and a new one. For text, also a blank and a listed value typed loosely."""
    feature, values = asked.feature, list[Any](asked.feature.codes)
    if feature.kind == "boolean":
        return [False, True, None]
    if feature.kind == "number":
        return [*values, min(set(range(len(values) + 1)) - set(values)), None]
    new = _NEW_TEXT
    while gist(new) in map(gist, values):
        new += "!"
    listed = [str(each) for each in values if each in asked.listed][:1]
    typed = [
        " " + "".join(c.swapcase() if c.isascii() else c for c in each) + " " for each in listed
    ]
    return [*dict.fromkeys([*values, new, *typed, " "]), None]
