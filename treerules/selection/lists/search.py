"""Improving a list one change at a time.

A list costs its training mistakes plus `price` for each condition. Each change is first weighed
with the other rules' labels held, which takes one call for any number of candidates, and is then
kept only if the whole list, labelled afresh, costs less.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from treerules.growing.forest import RankedSet, best_cuts
from treerules.model import Floats, Ints
from treerules.selection.choice import LEAST_Z_SCORE
from treerules.selection.lists.space import Bits, Body, Space, test_of

_MOST_SWEEPS = 4
_TRIES = 3
# Trying the whole pool in each place, and reordering, are slow and gain nothing in longer lists.
_SHORT_LIST = 4
_LONGEST_REORDERED = 6
# Replacing a rule must gain this share of the price, so that the search does not chase noise.
_LEAST_GAIN = 0.5


class Limits(NamedTuple):
    """What a list may be. Rules do not count "otherwise"."""

    most_rules: float
    most_conditions: float
    least_rows: int  # that a rule takes
    least_rows_reaching: int
    label: int | None  # the one class that every rule must pick out, if there is one


class Listing(NamedTuple):
    """A list and how it does. Arrays are by rule, with "otherwise" last."""

    bodies: tuple[Body, ...]
    reaching: Bits  # the rows that no earlier rule takes
    weights: Floats  # (rules, classes), without class costs
    labels: Ints
    mistakes: float  # infinite if the list breaks a limit on rows
    length: float


class ListSearch:
    """Holds the present list, and changes it in place. `costs` is by class."""

    def __init__(
        self, space: Space, data: RankedSet, costs: Floats, limits: Limits, pool: Iterable[Body]
    ) -> None:
        self._space, self._sets, self._data = space, space.sets, data
        self._costs, self._limits = costs, limits
        label, weight = space.training.outcomes
        is_even = weight is None and costs.min() == costs.max()
        row_cost = costs.take(label) * (1.0 if weight is None else weight)
        self._row_cost = None if is_even else row_cost
        self._pool = self._with_rows(pool)
        self._answered: dict[tuple[Body, bytes], list[Body]] = {}
        self.price = 0.0
        self.best = self.listing(())

    def _with_rows(self, bodies: Iterable[Body]) -> tuple[list[Body], Bits, Floats]:
        """The bodies that are allowed, with their rows and their lengths."""
        longest, n_words = self._limits.most_conditions, len(self._sets.everything)
        kept = [each for each in dict.fromkeys(bodies) if 0 < len(each) <= longest]
        found = list(map(self._space.looked_up, kept))
        rows = np.array([each[0] for each in found], np.uint64).reshape(-1, n_words)
        return kept, rows, np.array([each[1] for each in found])

    def listing(self, bodies: Sequence[Body]) -> Listing:
        """How a list does, with the best label for each rule."""
        found = list(map(self._space.looked_up, bodies))
        everything, limits = self._sets.everything, self._limits
        covered: Bits = np.array([*[each[0] for each in found], everything])
        reaching: Bits = np.bitwise_and.accumulate(np.concatenate([[everything], ~covered[:-1]]))
        counts = self._sets.counts(covered & reaching)
        weights, rows = self._sets.by_class(counts), self._sets.cases(counts)
        costs = weights * self._costs
        labels = costs.argmax(axis=1)
        if limits.label is not None:
            labels[:-1], labels[-1] = limits.label, 1 - limits.label
        mistakes = float(costs.sum() - costs[np.arange(len(labels)), labels].sum())
        too_few = rows.min() < limits.least_rows or rows[-2:].sum() < limits.least_rows_reaching
        if bodies and too_few:
            mistakes = math.inf
        length = sum(each[1] for each in found)
        return Listing(tuple(bodies), reaching, weights, labels, mistakes, length)

    def cost(self, listing: Listing) -> float:
        """What is minimised."""
        return listing.mistakes + self.price * listing.length

    def start_from(self, bodies: Iterable[Body]) -> None:
        """Begin with those of some bodies that the limits allow."""
        for body in self._with_rows(bodies)[0]:
            if (longer := self.listing((*self.best.bodies, body))).mistakes < math.inf:
                self.best = longer

    def _without_idle_rules(self, bodies: Sequence[Body]) -> Listing:
        """A wider or earlier rule may leave a later one with no rows."""
        listing = self.listing(bodies)
        if listing.mistakes < math.inf:
            return listing
        return self.listing(list(compress(bodies, listing.weights[:-1].sum(axis=1))))

    def _try(self, bodies: Sequence[Body], least_gain: float = 1e-9) -> bool:
        other = self._without_idle_rules(bodies)
        is_better = self.cost(other) < self.cost(self.best) - least_gain * self.price
        self.best = other if is_better else self.best
        return is_better

    def _right_from(self, start: int) -> Bits:
        """The rows that the rules from `start` on would get right, were they the whole list."""
        later = [self._space.looked_up(each)[0] for each in self.best.bodies[start:]]
        covered = np.array([*later, self._sets.everything])
        covered[1:] &= np.bitwise_and.accumulate(~covered[:-1])
        is_own_class = self._sets.class_of_word == self.best.labels[start:, None]
        return np.asarray(np.bitwise_or.reduce(covered * is_own_class))

    def _try_at(self, start: int, stop: int, offered: tuple[list[Body], Bits, Floats]) -> bool:
        """Try the best of some bodies in place of the rules from `start` to `stop`."""
        (bodies, rows, lengths), sets, now = offered, self._sets, self.best.bodies
        if not bodies:
            return False
        taken = rows & self.best.reaching[start]
        counts = sets.counts(taken)
        right = sets.by_class(counts) * self._costs
        was_right = sets.by_class(sets.counts(taken & self._right_from(stop))) @ self._costs
        label = self._limits.label
        gains = (right.max(axis=1) if label is None else right[:, label]) - was_right
        if stop == len(now) and label is None:  # "otherwise" may change its label
            rest = self.best.weights[start:].sum(axis=0) * self._costs - right
            gains += rest.max(axis=1) - rest[:, self.best.labels[-1]]
        is_allowed = sets.cases(counts) >= self._limits.least_rows
        gains = np.where(is_allowed, gains - self.price * lengths, -np.inf)
        for index in np.argsort(-gains, kind="stable")[:_TRIES].tolist():
            if gains[index] <= 0 or now[start:stop] == (bodies[index],):
                return False
            is_shorter = stop == start or lengths[index] < self._space.looked_up(now[start])[1]
            least_gain = 1e-9 if is_shorter else _LEAST_GAIN
            if self._try((*now[:start], bodies[index], *now[stop:]), least_gain):
                return True
        return False

    def improve(self) -> None:
        """Sweep the list until nothing helps, at the present price."""
        for _ in range(_MOST_SWEEPS):
            before = self.best.bodies
            self._shorten()
            self._recut()
            self._extend()
            if self.best.bodies == before:
                break
        self._shorten()

    def reorder(self) -> None:
        """Try each rule of a short list first, since the others may then be able to say less."""
        rule = 1
        while rule < len(self.best.bodies) <= _LONGEST_REORDERED:
            before, now = self.best, self.best.bodies
            self.best = self._without_idle_rules((now[rule], *now[:rule], *now[rule + 1 :]))
            self._shorten()
            if self.cost(self.best) >= self.cost(before) - 1e-9 * self.price:
                self.best = before
            rule += 1

    def end_on_the_commoner(self) -> None:
        """Turn a last rule of one condition round, if "otherwise" then takes more of the rows."""
        *earlier, last = self.best.bodies or ((),)
        taken = self.best.weights.sum(axis=1)
        if len(last) == 1 and self._limits.label is None and taken[-2] > taken[-1]:
            ((position, test),) = last
            if position not in self._space.edges or self._space.is_one_sided(position, test):
                self._try((*earlier, self._space.narrowed((), position, ~test)), -1e-9)

    def add_plain_classes(self, evidence: float) -> None:
        """Lead with a rule for each class that none predicts, if one plainly picks most of it out.

        Such a class may be too rare to pay the price. `evidence` is the weight of one case.
        """
        bodies, rows, lengths = self._pool
        taken = self._sets.by_class(self._sets.counts(rows)) / evidence  # (bodies, classes)
        whole, reach = self.best.weights.sum(axis=0) / evidence, taken.sum(axis=1)
        for label in sorted({*range(len(whole))} - {*self.best.labels.tolist()}):
            net = 2 * taken[:, label] - reach  # its cases, less the others
            is_plain = net - (whole[label] - taken[:, label]) > LEAST_Z_SCORE * np.sqrt(
                whole[label]
            )
            if is_plain.any() and len(self.best.bodies) < self._limits.most_rules:
                body = bodies[np.where(is_plain, net - lengths, -np.inf).argmax()]
                longer = self._without_idle_rules((body, *self.best.bodies))
                self.best = longer if longer.mistakes < self.best.mistakes else self.best

    def _shorten(self) -> None:
        """From the last rule up, drop it or have it say less."""
        for rule in reversed(range(len(self.best.bodies))):
            now = self.best.bodies
            may_shorten = not self._try(now[:rule] + now[rule + 1 :])
            while may_shorten:
                looser = self._with_rows(self._space.loosened(self.best.bodies[rule]))
                may_shorten = self._try_at(rule, rule + 1, looser)
        while len(now := self.best.bodies) > self._limits.most_rules:
            shorter = [self.listing(now[:rule] + now[rule + 1 :]) for rule in range(len(now))]
            self.best = min(shorter, key=self.cost)

    def _recut(self) -> None:
        """Add a condition to each rule, or replace one."""
        offers = self._narrowings()
        for rule in reversed(range(len(offers))):
            self._try_at(rule, rule + 1, self._with_rows(offers[rule]))

    def _narrowings(self) -> list[list[Body]]:
        best, sets = self.best, self._sets
        keys: list[list[tuple[Body, bytes]]] = []
        # The rows on which a rule that narrows a body would be right, or wrong, and no other.
        questions: dict[tuple[Body, bytes], tuple[Ints, Ints]] = {}
        for rule, body in enumerate(best.bodies):
            later = self._right_from(rule + 1)
            own = sets.everything * (sets.class_of_word == best.labels[rule])
            keys.append([])
            for base in [body, *[body[:i] + body[i + 1 :] for i in range(len(body))]]:
                at_stake = self._space.looked_up(base)[0] & best.reaching[rule] & (own ^ later)
                gained, lost = at_stake & own, at_stake & later
                keys[-1].append(key := (base, gained.tobytes() + lost.tobytes()))
                if key not in self._answered and gained.any() and lost.any():
                    questions[key] = sets.rows(gained), sets.rows(lost)
        asked, pairs = list(questions), list(questions.values())
        self._answered |= {key: [] for key in asked}
        for pair, column, codes in best_cuts(self._data, pairs, self._row_cost, 3) if asked else ():
            base, test = asked[pair][0], test_of(codes)
            narrower = [self._space.narrowed(base, column, side) for side in (test, ~test)]
            self._answered[asked[pair]] += narrower
        return [[body for key in each for body in self._answered.get(key, ())] for each in keys]

    def _extend(self) -> None:
        """Add rules from the pool at either end. In a short or full list, replace rules too."""
        for end in (None, 0):
            while len(self.best.bodies) < self._limits.most_rules:
                rule = len(self.best.bodies) if end is None else end
                if not self._try_at(rule, rule, self._pool):
                    break
        if (count := len(self.best.bodies)) >= self._limits.most_rules or count <= _SHORT_LIST:
            for rule in range(count):
                if rule < len(self.best.bodies):
                    self._try_at(rule, rule + 1, self._pool)
