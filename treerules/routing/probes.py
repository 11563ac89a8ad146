"""The values of each column that matter to a tree, and which of them can reach a node.

These *probes* tell a faithful copy of a tree from a faulty one. What is known of a row is, for each
column, the probes that it may still take, as the bits of an integer.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, assert_never

from treerules.data.encoding import category_of
from treerules.model import Name
from treerules.model.column_types import Bound, scale_of
from treerules.model.conditions import Condition, Interval, Membership, Presence, bounds_of
from treerules.model.feature import Input
from treerules.model.tree import Tree, inputs, questions
from treerules.model.values import normalized

_NEW_TEXT = "a new value"
# Reaching a late rule of a list means failing all earlier ones, which is a search.
_MOST_STEPS = 20_000

Allowed = dict[Name, int]
Clause = list[tuple[Name, int]]  # a row must take one of these probes, in at least one column
Constraints = tuple[Allowed, list[Clause]]  # all that is known of a row


class Probes:
    """A column's probes are in order, with None last. A set of them is the bits of an integer."""

    def __init__(self, tree: Tree) -> None:
        self._inputs = inputs(tree)
        bounds: dict[Name, set[Bound]] = {name: set() for name in self._inputs}
        for condition in chain.from_iterable(questions(tree)):
            bounds[condition.feature].update(bounds_of(condition))
        self._values: dict[Name, list[Any]] = {}
        self._places: dict[Name, dict[Any, int]] = {}
        self._read_as: dict[Name, dict[Any, int]] = {}
        for name, asked in self._inputs.items():
            self._values[name] = values = [*_probes_of(asked, bounds[name]), None]
            self._places[name] = {value: place for place, value in enumerate(values)}
            self._read_as[name] = read_as = defaultdict[Any, int](int)
            for place, value in enumerate(values) if asked.feature.categories is not None else ():
                read_as[category_of(value, asked) if type(value) is str else value] |= 1 << place
            read_as[None] |= 1 << len(values) - 1
        self.anything = {name: (1 << len(each)) - 1 for name, each in self._values.items()}

    def meeting(self, condition: Condition) -> int:
        """The probes that meet a condition."""
        values, places = self._values[condition.feature], self._places[condition.feature]
        if isinstance(condition, Interval):
            first = 0 if condition.low is None else places[condition.low] + 1
            stop = len(values) - 1 if condition.high is None else places[condition.high] + 1
            return max(0, (1 << stop) - (1 << first)) | condition.missing << places[None]
        read_as = self._read_as[condition.feature]
        met = present = self.anything[condition.feature] & ~read_as[None]
        if isinstance(condition, Membership):
            listed = sum(read_as[value] for value in condition.values)
            met = present & ~listed if condition.negated else listed
        elif condition.missing:
            met = 0
        return met | read_as[None] * condition.missing

    def blanks(self, name: Name) -> int:
        return self._read_as[name][None]

    def sides(self, conditions: Sequence[Condition], known: Constraints) -> dict[bool, Constraints]:
        """What is known of the rows that meet all the conditions, and of those that do not."""
        allowed, clauses = known
        tests = [(each.feature, self.meeting(each)) for each in conditions]
        fails = [(name, ~test) for name, test in tests]
        meets = narrowed(allowed, tests), clauses
        if len(fails) == 1:
            return {True: meets, False: (narrowed(allowed, fails), clauses)}
        return {True: meets, False: (allowed, [*clauses, fails])}

    def telling(self, condition: Condition, reachable: int) -> list[int]:
        """Each probe, as a set of one, that a faulty copy of this condition might send astray."""
        places = self._places[condition.feature]
        feature = self._inputs[condition.feature].feature
        present = reachable & ~(1 << places[None])
        extremes = [_lowest(present), present.bit_length() - 1] if present else []
        match condition:
            case Interval():
                wanted = []
                for end in bounds_of(condition):
                    steps = (0, -1, *range(1, len(scale_of(end).around(end)) - 1))
                    near = [places[end] + step for step in steps]
                    wanted += [place for place in near if 0 <= place < places[None]]
                if _bits(wanted) & ~reachable:
                    wanted += extremes
            case Membership():
                wanted = [places[value] for value in condition.values]
                # If a listed value cannot get here, a copy that lists another instead differs.
                takes_all = feature.scale or feature.kind == "boolean" or _bits(wanted) & ~reachable
                others = [value for value in places if takes_all or value not in feature.codes]
                wanted += map(places.__getitem__, others)
                if failing := present & ~_bits(wanted):
                    wanted.append(_lowest(failing))
            case Presence():
                blank = [value for value in places if type(value) is str and not value.strip()]
                wanted = [*extremes[:1], *map(places.__getitem__, blank)]
            case _:
                assert_never(condition)
        wanted.append(places[None])
        return [1 << place for place in dict.fromkeys(wanted) if reachable >> place & 1]

    def row(self, allowed: Mapping[Name, int]) -> dict[Name, Any]:
        """The first probe that is allowed in each column."""
        return {name: self._values[name][_lowest(bits)] for name, bits in allowed.items()}


def _bits(places: Iterable[int]) -> int:
    return sum(1 << place for place in set(places))


def _lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def narrowed(allowed: Allowed, tests: Iterable[tuple[Name, int]]) -> Allowed:
    """What is still allowed of a row that passes these tests too."""
    narrower = allowed.copy()
    for name, test in tests:
        narrower[name] = narrower.get(name, -1) & test
    return narrower


def solved(allowed: Allowed, clauses: list[Clause], if_unsure: Any = None) -> Allowed | None:
    """A narrowing in which every clause holds, found by backtracking, or None if there is none."""
    pending, steps = [(allowed, clauses)] if all(allowed.values()) else [], 0
    while pending and steps < _MOST_STEPS:
        allowed, clauses = pending.pop()
        steps += len(clauses)
        unmet = [each for each in clauses if all(allowed[name] & ~test for name, test in each)]
        if not unmet:
            return allowed
        ways = min(([way for way in each if allowed[way[0]] & way[1]] for each in unmet), key=len)
        pending += [(narrowed(allowed, [way]), unmet) for way in reversed(ways)]
    return if_unsure if pending else None


def _probes_of(asked: Input, bounds: set[Bound]) -> list[Any]:
    """The values around each bound; or every category, a new one, and loosely typed text."""
    feature, values = asked.feature, list[Any](asked.feature.codes)
    if feature.scale and feature.categories is None:
        near = {value for bound in bounds for value in feature.scale.around(bound)}
        return sorted(near) or [feature.scale.bound_at(0.0)]
    if feature.kind == "boolean":
        return [False, True]
    if feature.kind == "number":
        return [*values, min(set(range(len(values) + 1)) - set(values))]
    new = _NEW_TEXT
    while normalized(new) in map(normalized, values):
        new += "!"
    listed = [value for value in values if value in asked.listed][:1]
    typed = ["".join(c.swapcase() if c.isascii() else c for c in f" {each} ") for each in listed]
    return list(dict.fromkeys([*values, new, *typed, " "]))
