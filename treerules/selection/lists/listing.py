"""A list of rules, and what it costs on some rows: its loss plus a price for its length."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.model import ROUNDING, Array, Floats, Ints
from treerules.selection.lists.cuts import TOLERANCE, Body, Grid, length_of, meets
from treerules.selection.lists.objectives import Labels, Risk, share


class Problem(NamedTuple):
    """What one search sees. Rows that are held out have no weight, and so only get a rule."""

    grid: Grid
    target: Ints
    most_rules: float  # without "otherwise"
    most_conditions: float
    least_cases: int  # that a rule takes
    least_reaching: int
    weight: Floats  # with class costs, and about 1 for each case
    cases: Floats | None  # if the limits need them
    price_factors: Floats  # by class: what a rule that predicts it pays, as a share of the price
    objective: Labels

    def aiming(self, objective: Labels, **changes: Any) -> Problem:
        return self._replace(objective=attrs.evolve(objective, **changes))


class Listing(NamedTuple):
    bodies: tuple[Body, ...]
    rule_of_row: Array  # "otherwise" is the last
    table: Floats
    loss: float
    length: float

    def cost(self, price: float) -> float:
        return self.loss + price * self.length


def listing_of(problem: Problem, given: Iterable[Body]) -> Listing:
    bodies = tuple(given)
    rule_of_row = np.full(len(problem.target), len(bodies), np.int32)
    for rule in reversed(range(len(bodies))):
        np.putmask(rule_of_row, meets(bodies[rule], problem.grid), rule)
    return _tallied(problem, bodies, rule_of_row)


def _tallied(problem: Problem, bodies: tuple[Body, ...], rule_of_row: Array) -> Listing:
    """How a list does, without any rule that has too few cases or is out of order."""
    objective, n_classes = problem.objective, len(problem.price_factors)
    cells, size = rule_of_row * n_classes + problem.target, (len(bodies) + 1) * n_classes
    table = sum_by(cells, problem.weight, size).reshape(-1, n_classes)
    is_faulty = ~table.any(axis=1)
    if isinstance(objective, Risk) and objective.only_flags:
        is_faulty |= np.diff(share(table[:, 1], table.sum(axis=1)), append=-1) >= 0
    if problem.cases is not None:
        cases = sum_by(rule_of_row, problem.cases, len(table))
        is_faulty |= cases < problem.least_cases
        is_faulty[-1] |= cases[-2:].sum() < problem.least_reaching
    if bodies and is_faulty.any():
        rule = min(int(is_faulty.argmax()), len(bodies) - 1)
        return listing_of(problem, bodies[:rule] + bodies[rule + 1 :])
    length = problem.price_factors[objective.labels(table)[:-1]] @ list(map(length_of, bodies))
    return Listing(bodies, rule_of_row, table, objective.loss(table), float(length))


def with_rule(problem: Problem, listing: Listing, body: Body, place: int, price: float) -> Listing:
    """The list with a new rule, if that pays. Over the budget, the least useful one must go."""
    bodies = (*listing.bodies[:place], body, *listing.bodies[place:])
    first = listing.rule_of_row + (reaches := listing.rule_of_row >= place)
    np.putmask(first, reaches & meets(body, problem.grid), place)
    if len(bodies) <= problem.most_rules:
        return cheapest(price, listing, _tallied(problem, bodies, first))
    later = np.full_like(first, len(bodies))
    for rule in reversed(range(len(bodies))):
        moved = np.where(first == rule, later, first)
        other = _tallied(problem, bodies[:rule] + bodies[rule + 1 :], moved - (moved > rule))
        listing = cheapest(price, listing, other)
        np.putmask(later, meets(bodies[rule], problem.grid), rule)
    return listing


def cheapest(price: float, first: Listing, second: Listing) -> Listing:
    """A tie, but for rounding, goes to the first."""
    return second if second.cost(price) < first.cost(price) * (1 - ROUNDING) - TOLERANCE else first
