"""What is still worth testing at a branch, once earlier tests have taken their rows."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs

from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.reading.view import after
from treerules.routing.probes import Constraints, Probes, narrowed

# Each is weighed at every later rule of a list, and nobody reads a longer list than this.
_MOST_EARLIER_RULES = 100


class Test(NamedTuple):
    """A condition, and whether a blank can get as far as it."""

    condition: Condition
    meets_blanks: bool


def divided(
    conditions: Sequence[Condition], known: Constraints, probes: Probes
) -> tuple[list[Test] | None, Constraints, Constraints]:
    """The tests that are left, or None if no row can pass; and what passing and failing tell."""
    (allowed, clauses), tests, fails = known, [], []
    for name, condition in after({}, conditions).items():
        met = probes.meeting(condition)
        for clause in clauses:  # a row that passes all but one test of a rule has failed that one
            if len(ways := [way for way in clause if allowed[way[0]] & way[1]]) == 1:
                allowed = narrowed(allowed, ways)
        if not (passing := allowed[name] & met):
            return None, known, known
        if passing != allowed[name]:
            tests.append(_test(condition, allowed[name], passing, probes))
            fails.append((name, ~met))
            allowed = allowed | {name: passing}
    if len(fails) == 1:
        return tests, (allowed, clauses), (narrowed(known[0], fails), clauses)
    return tests, (allowed, clauses), (known[0], [*clauses, fails][:_MOST_EARLIER_RULES])


def _test(condition: Condition, reaching: int, passing: int, probes: Probes) -> Test:
    """The condition without any end or value that no row which gets here could be decided by."""
    name = condition.feature
    if not (values := reaching & ~probes.blanks(name)) & passing:
        return Test(Presence(name, True), True)
    match condition:
        case Interval(_, low, high) if None not in (low, high) and not condition.is_one_number:
            if not values & ~probes.meeting(Interval(name, low)):
                condition = attrs.evolve(condition, low=None)
            elif not values & ~probes.meeting(Interval(name, None, high)):
                condition = attrs.evolve(condition, high=None)
        case Membership(_, listed, negated, missing):
            live = [each for each in listed if values & probes.meeting(Membership(name, (each,)))]
            condition = Membership(name, tuple(live), negated, missing)
            if not live:
                condition = Presence(name, False)
    return Test(condition, values != reaching)
