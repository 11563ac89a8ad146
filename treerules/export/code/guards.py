"""What is still worth testing at a branch, once earlier tests have taken their rows."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs

from treerules.model.conditions import (
    Condition,
    Interval,
    Membership,
    Presence,
    both as merged,
    sole_number,
)
from treerules.routing.probes import Allowed, Constraints, Probes, narrowed

# Each is weighed at every later rule of a list, and nobody reads a longer list than this.
_MOST_EARLIER_RULES = 100


class Test(NamedTuple):
    """A condition, and whether a blank can get as far as it."""

    condition: Condition
    meets_blanks: bool


class Sides(NamedTuple):
    """The `tests` that tell rows apart, and what is known of those that pass and that fail."""

    tests: list[Test] | None  # None if no row can pass
    passing: Constraints
    failing: Constraints


def divided(conditions: Sequence[Condition], known: Constraints, probes: Probes) -> Sides:
    """The conditions, in order, without any part whose answer is already known."""
    by_column: dict[object, Condition] = {}
    for each in conditions:
        by_column[each.feature] = merged(by_column.get(each.feature, each), each)
    (allowed, clauses), tests, fails = known, [], []
    for condition in by_column.values():
        name, met = condition.feature, probes.meeting(condition)
        allowed = _after_earlier_rules((allowed, clauses))
        if not allowed[name] & met:
            return Sides(None, known, known)
        if allowed[name] & ~met:
            tests.append(_test(condition, allowed[name], probes))
            fails.append((name, ~met))
            allowed = narrowed(allowed, [(name, met)])
    failing = known[0], [*clauses, fails][:_MOST_EARLIER_RULES]
    if len(fails) == 1:
        failing = narrowed(known[0], fails), clauses
    return Sides(tests, (allowed, clauses), failing)


def _after_earlier_rules(known: Constraints) -> Allowed:
    """A row that passes all but one test of an earlier rule must have failed that one."""
    allowed, clauses = known
    for clause in clauses:
        if len(ways := [way for way in clause if allowed[way[0]] & way[1]]) == 1:
            allowed = narrowed(allowed, ways)
    return allowed


def _test(condition: Condition, reaching: int, probes: Probes) -> Test:
    name = condition.feature
    blanks = reaching & probes.meeting(Presence(name, True))
    if not (values := reaching & ~blanks) & probes.meeting(condition):
        return Test(Presence(name, True), True)
    match condition:
        case Interval(_, low, high) if None not in (low, high) and sole_number(condition) is None:
            if not values & ~probes.meeting(Interval(name, low)):
                condition = attrs.evolve(condition, low=None)
            elif not values & ~probes.meeting(Interval(name, None, high)):
                condition = attrs.evolve(condition, high=None)
        case Membership(_, listed, negated, missing):
            live = [each for each in listed if values & probes.meeting(Membership(name, (each,)))]
            condition = Membership(name, tuple(live), negated, missing)
            if not live:
                condition = Presence(name, False)
    return Test(condition, bool(blanks))
