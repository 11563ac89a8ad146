"""The search for the cheapest list at each of some falling prices."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from treerules.arrays import sum_by
from treerules.selection.lists.changes import Stake, Worth, grown, refined, sharpened, stake_of
from treerules.selection.lists.cuts import Body
from treerules.selection.lists.listing import (
    Listing,
    Problem,
    cheapest,
    inserted,
    length_of,
    listing_of,
    meets,
)
from treerules.selection.lists.objectives import Goal, Labels, Risk
from treerules.selection.lists.tuning import PRICE_STEP

type Change = Callable[[Problem, Body, Stake, Worth, float], Body]


def _worth(problem: Problem, listing: Listing, stake: Stake) -> Worth:
    if not isinstance(goal := problem.objective, Goal):
        return lambda taken: taken[0] - taken[1]
    whole = goal.counts(listing.table)[2:]
    hits, alarms = whole - stake.whole()  # of the other rules
    without = goal.loss_of(hits, alarms, *whole)
    return lambda taken: without - goal.loss_of(hits + taken[0], alarms + taken[1], *whole)


def _swept(problem: Problem, listing: Listing, price: float, change: Change = refined) -> Listing:
    """The list after a change to each rule, from the last up, with every rule's answer held."""
    objective, table, bodies = problem.objective, listing.table, list(listing.bodies)
    losses, prices = objective.losses(table), price * problem.price_factors[objective.labels(table)]
    later = losses[-1].take(problem.target)  # each row's loss under the rules below
    for rule in reversed(range(len(bodies))):
        own = losses[rule].take(problem.target)
        stake = stake_of(problem, later - own, listing.rule_of_row >= rule)
        bodies[rule] = change(
            problem, bodies[rule], stake, _worth(problem, listing, stake), prices[rule]
        )
        if bodies[rule] and rule:
            np.putmask(later, meets(problem, bodies[rule]), own)
    if tuple(bodies) == listing.bodies:
        return listing
    return cheapest(price, listing, listing_of(problem, filter(None, bodies)))


def _settled(problem: Problem, bodies: Iterable[Body], price: float, *changes: Change) -> Listing:
    """A list once no sweep by any of these changes makes it cheaper."""
    before, listing = None, listing_of(problem, bodies)
    while listing is not before:
        before = listing
        for change in changes:
            listing = _swept(problem, listing, price, change)
    return listing


class NewRule(NamedTuple):
    saving: float  # for the list that it was grown for
    length: float
    body: Body
    is_last: bool

    def cost(self, price: float) -> float:
        return price * self.length - self.saving


def _new_rules(
    problem: Problem, listing: Listing, price: float, label: int, place: int
) -> Iterator[NewRule]:
    """Rules for a class. At the end they pick it from all others, and elsewhere mend errors."""
    objective, table, factor = problem.objective, listing.table, problem.price_factors.item(label)
    is_own, is_last = np.arange(table.shape[1]) == label, place == len(listing.bodies)
    gains = np.tile(2.0 * is_own - 1, len(table)) if is_last else is_own - objective.shares(table)
    cells = listing.rule_of_row * table.shape[1] + problem.target
    stake = stake_of(problem, gains.take(cells), listing.rule_of_row >= place)
    if isinstance(objective, Goal) and objective.strictness == np.inf:  # one that just fits
        worth = _worth(problem, listing, stake)
        if body := refined(problem, (), stake, worth, price):
            saving = worth(stake.where(meets(problem, body)[stake.rows]).whole())
            yield NewRule(float(saving), factor * length_of(body), body, is_last)
    # Only for labels does what is at stake bound what a rule can save.
    for body, (rows, _) in grown(problem, stake, price * factor * (objective.name == "mistakes")):
        moved = sum_by(cells[rows], problem.weight[rows], table.size).reshape(table.shape)
        loss = objective.loss(np.concatenate([moved.sum(axis=0, keepdims=True), table - moved]))
        yield NewRule(listing.loss - loss, factor * length_of(body), body, is_last)


def _candidates(problem: Problem, listing: Listing, price: float) -> list[list[NewRule]]:
    """For each class, the rarest first, and for each place, the rules that could go there."""
    objective, end = problem.objective, len(listing.bodies)
    labels = listing.table.sum(axis=0).argsort(kind="stable").tolist()
    pairs = product(
        labels if objective.positive is None else [objective.positive], objective.places(end)
    )
    return [found for pair in pairs if (found := list(_new_rules(problem, listing, price, *pair)))]


def _extended(
    problem: Problem, listing: Listing, candidates: list[list[NewRule]], price: float
) -> Listing:
    """The list with the best of each set of candidates, wherever that still pays."""
    cost = partial(NewRule.cost, price=price)
    best = [min(each, key=cost) for each in candidates]
    for new in sorted([each for each in best if cost(each) < 0], key=cost):
        places = problem.objective.places(len(listing.bodies))
        if not isinstance(problem.objective, Risk):  # which finds the place of each by its rate
            places = [places[0 if new.is_last else -1]]
        for longer in [inserted(problem, listing, new.body, each, price) for each in places]:
            listing = cheapest(price, listing, longer)
    return listing


def _improved(
    problem: Problem, bodies: Iterable[Body], prices: Iterable[float]
) -> Iterator[Listing]:
    """At each price, add rules while they pay, and sweep. Candidates outlast a price or two."""
    listing, candidates, grown_at = listing_of(problem, bodies), [], np.inf
    for price in prices:
        while True:
            if price < grown_at * PRICE_STEP**2.5:
                candidates, grown_at = _candidates(problem, listing, price * PRICE_STEP), price
            if (longer := _extended(problem, listing, candidates, price)) is listing:
                break
            listing, grown_at = longer, np.inf
        if (swept := _swept(problem, listing, price)) is not listing:
            listing, grown_at = swept, np.inf
        yield listing


def descent(problem: Problem, prices: Iterable[float]) -> Iterator[Listing]:
    """A list for each price, each from the one before.

    A list that is at its goal gains nothing by one change alone. So it is also searched at the
    costs that keep its odds ratio, where rules can trade rows, and then brought back to the goal.
    """
    if not isinstance(goal := problem.objective, Goal):
        yield from _improved(problem, (), prices)
        return
    listing = listing_of(problem, ())
    for price in prices:
        (listing,) = _improved(problem, listing.bodies, [price])
        flagged, left = listing.table[:-1].sum(axis=0), listing.table[-1]
        one_case = (flagged + left + 1) / (flagged + left + 1).sum()
        costs = 1 / (flagged + one_case) + 1 / (left + one_case)
        weight = problem.weight * (costs / costs[goal.counted])[problem.target]
        by_costs = problem._replace(objective=Labels(goal.positive), weight=weight)
        (other,) = _improved(by_costs, listing.bodies, [price])
        listing = cheapest(price, listing, _settled(problem, other.bodies, price, refined))
        yield listing


def finished(
    problem: Problem,
    bodies: tuple[Body, ...],
    longer: tuple[Body, ...],
    price: float,
    *,
    is_final: bool,
) -> Listing:
    """The better of a list and a longer one cut back, with exact bounds, and meeting any goal."""
    listing = listing_of(problem, bodies)
    if longer != bodies:
        listing = cheapest(price, listing, _swept(problem, listing_of(problem, longer), price))
    if not isinstance(goal := problem.objective, Goal):
        if not is_final:  # further sweeps would double a large table's time, for no less error
            return _swept(problem, listing, price, sharpened)
        return _settled(problem, listing.bodies, price, sharpened)
    # At once, a rule that flags far too many would be cut to nothing. By steps, it can narrow.
    (listing,) = _improved(problem._replace(objective=goal.stricter(2)), listing.bodies, [price])
    problem = problem._replace(objective=goal.stricter(np.inf))
    best = _settled(problem, listing.bodies, price, refined, sharpened)
    if goal.is_met(listing.table) and problem.limits.most_rules == np.inf:
        return best
    (extended,) = _improved(problem, listing.bodies, [price])
    return cheapest(price, best, _settled(problem, extended.bodies, price, sharpened))
