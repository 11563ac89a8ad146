"""The search for the cheapest list at a price, from some list to start with."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from treerules.arrays import sum_by
from treerules.selection.lists.changes import Place, grown, refined, sharpened
from treerules.selection.lists.cuts import TOLERANCE, Body, length_of, meets
from treerules.selection.lists.listing import Listing, Problem, cheapest, listing_of, with_rule
from treerules.selection.lists.objectives import Goal, Labels, Risk

type Change = Callable[[Place, Body], Body]


def swept(problem: Problem, listing: Listing, price: float, change: Change) -> Listing:
    """The list after a change to each rule, from the last up, with every rule's answer held."""
    objective, table, bodies = problem.objective, listing.table, list(listing.bodies)
    losses, prices = objective.losses(table), price * problem.price_factors[objective.labels(table)]
    later = len(bodies) * table.shape[1] + problem.target  # by row: its cell in the rules below
    for rule in reversed(range(len(bodies))):
        reaches, gains = listing.rule_of_row >= rule, losses - losses[rule]
        bodies[rule] = change(Place(problem, reaches, later, gains, prices[rule]), bodies[rule])
        if bodies[rule] and rule:
            rows = meets(bodies[rule], problem.grid).nonzero()[0]
            later[rows] = rule * table.shape[1] + problem.target.take(rows)
    if tuple(bodies) == listing.bodies:
        return listing
    return cheapest(price, listing, listing_of(problem, filter(None, bodies)))


def _settled(problem: Problem, bodies: Iterable[Body], price: float, *changes: Change) -> Listing:
    """A list once no sweep by any of these changes makes it cheaper."""
    before, listing = None, listing_of(problem, bodies)
    while listing is not before:
        before = listing
        for change in changes:
            listing = swept(problem, listing, price, change)
    return listing


def _extended(problem: Problem, listing: Listing, price: float, label: int, rule: int) -> Listing:
    """The list with a new rule for a class, if one pays.

    At the end it picks that class from all the others, and elsewhere it mends mistakes.
    """
    objective, table = problem.objective, listing.table
    own_price = price * problem.price_factors[label]
    is_own, is_last = np.arange(table.shape[1]) == label, rule == len(listing.bodies)
    gains = np.tile(2.0 * is_own - 1, len(table)) if is_last else is_own - objective.shares(table)
    cells = listing.rule_of_row * table.shape[1] + problem.target
    place = Place(problem, listing.rule_of_row >= rule, cells, gains, own_price)
    costs: dict[Body, float] = {}
    # Only for labels does what is at stake bound what a rule can save.
    for body, rows in grown(place if type(objective) is Labels else place._replace(price=0)):
        moved = sum_by(cells[rows], problem.weight[rows], table.size).reshape(table.shape)
        loss = objective.loss(np.concatenate([moved.sum(axis=0, keepdims=True), table - moved]))
        costs[body] = loss + own_price * length_of(body)
    best = min(costs, key=costs.__getitem__, default=())
    if best and isinstance(objective, Goal):  # neither measure looks for a rule that just fits
        best = refined(place, best)
    elif best and costs[best] >= listing.loss:
        return listing
    return with_rule(problem, listing, best, rule, price) if best else listing


def _improved(problem: Problem, bodies: Iterable[Body], price: float) -> Listing:
    """Add rules for each class, the rarest first, at each place while they pay. Then sweep."""
    listing, objective = listing_of(problem, bodies), problem.objective
    by_size = listing.table.sum(axis=0).argsort(stable=True).tolist()
    labels = [1] if objective.only_flags else by_size
    # Among flags order does not matter, and a grade of risk may fall between any two.
    n_places = len(listing.table) if isinstance(objective, Risk) else 2 - objective.only_flags
    pending = list(product(labels, np.linspace(1, 0, n_places).tolist()))
    for label, way_down in pending:
        if way_down < 1 and not listing.bodies:
            continue
        rule = round(way_down * len(listing.bodies))
        if (longer := _extended(problem, listing, price, label, rule)) is not listing:
            listing = longer
            pending.append((label, way_down))
    return swept(problem, listing, price, refined)


def searched(problem: Problem, bodies: Iterable[Body], price: float) -> Listing:
    """A cheaper list, if one can be found.

    A list that is at its goal gains nothing by one change alone. So it is also searched at the
    costs that keep its odds ratio, where rules can trade rows, and then brought back to the goal.
    """
    listing = _improved(problem, bodies, price)
    if not isinstance(goal := problem.objective, Goal):
        return listing
    flagged, left = listing.table[:-1].sum(axis=0), listing.table[-1]
    one_case = (flagged + left + 1) / (flagged + left + 1).sum()
    costs = 1 / (flagged + one_case) + 1 / (left + one_case)
    weight = problem.weight * (costs / costs[goal.counted])[problem.target]
    by_costs = problem._replace(objective=Labels(True), weight=weight)
    other = _improved(by_costs, listing.bodies, price)
    return cheapest(price, listing, _settled(problem, other.bodies, price, refined))


def finished(problem: Problem, bodies: Iterable[Body], price: float, margin: float) -> Listing:
    """A list with exact bounds, which meets any goal, and has the margin if that is in reach."""
    if not isinstance(goal := problem.objective, Goal):
        return _settled(problem, bodies, price, sharpened)
    # At once, a rule that flags far too many would be cut to nothing. By steps, it can narrow.
    listing = _improved(problem.aiming(goal.with_margin(margin), strictness=2), bodies, price)
    spare = -goal.shortfall(goal.figure(listing.table))
    strict = problem.aiming(goal.with_margin(min(margin, spare)), strictness=np.inf)
    best = _settled(strict, listing.bodies, price, refined, sharpened)
    if spare >= -TOLERANCE and problem.most_rules == np.inf:
        return best
    # A new rule may meet the goal better than a wider one, or use up a budget.
    longer = _improved(strict, listing.bodies, price)
    return cheapest(price, best, _settled(strict, longer.bodies, price, sharpened))
