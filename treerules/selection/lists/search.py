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
from treerules.model.values import Floats, Ints
from treerules.selection.lists.row_sets import Bits
from treerules.selection.lists.space import Draft, Space, test_of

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

    drafts: tuple[Draft, ...]
    reaching: Bits  # the rows that no earlier rule takes
    weights: Floats  # (rules, classes), without class costs
    labels: Ints
    mistakes: float  # infinite if the list breaks a limit on rows
    length: float


class ListSearch:
    """Holds the present list, and changes it in place. `costs` is by class."""

    def __init__(
        self, space: Space, data: RankedSet, costs: Floats, limits: Limits, pool: Iterable[Draft]
    ) -> None:
        self._space, self._sets, self._data = space, space.sets, data
        self._costs, self._limits = costs, limits
        label, weight = space.training.outcomes
        is_even = weight is None and costs.min() == costs.max()
        self._row_cost = (
            None if is_even else costs.take(label) * (1.0 if weight is None else weight)
        )
        self._pool = self._with_rows(pool)
        self._answered: dict[tuple[Draft, bytes], list[Draft]] = {}
        self.price = 0.0
        self.best = self.listing(())

    def _with_rows(self, drafts: Iterable[Draft]) -> tuple[list[Draft], Bits, Floats]:
        """The drafts that are allowed, with their rows and their lengths."""
        kept = [
            each for each in dict.fromkeys(drafts) if 0 < len(each) <= self._limits.most_conditions
        ]
        found = list(map(self._space.looked_up, kept))
        rows = np.array([each[0] for each in found], np.uint64).reshape(
            -1, len(self._sets.everything)
        )
        return kept, rows, np.array([each[1] for each in found])

    def listing(self, drafts: Sequence[Draft]) -> Listing:
        """How a list does, with the best label for each rule."""
        found, everything, limits = (
            list(map(self._space.looked_up, drafts)),
            self._sets.everything,
            self._limits,
        )
        covered: Bits = np.array([*[each[0] for each in found], everything])
        reaching: Bits = np.bitwise_and.accumulate(np.concatenate([[everything], ~covered[:-1]]))
        counts = self._sets.counts(covered & reaching)
        weights, rows = self._sets.by_class(counts), counts.sum(axis=1)
        costs = weights * self._costs
        labels = costs.argmax(axis=1)
        if limits.label is not None:
            labels[:-1], labels[-1] = limits.label, 1 - limits.label
        mistakes = float(costs.sum() - costs[np.arange(len(labels)), labels].sum())
        if drafts and (
            rows.min() < limits.least_rows or rows[-2:].sum() < limits.least_rows_reaching
        ):
            mistakes = math.inf
        return Listing(
            tuple(drafts),
            reaching,
            weights,
            labels,
            mistakes,
            sum(each[1] for each in found),
        )

    def cost(self, listing: Listing) -> float:
        """What is minimised."""
        return listing.mistakes + self.price * listing.length

    def start_from(self, drafts: Iterable[Draft]) -> None:
        """Begin with those of some drafts that the limits allow."""
        for draft in self._with_rows(drafts)[0]:
            if (longer := self.listing((*self.best.drafts, draft))).mistakes < math.inf:
                self.best = longer

    def _without_idle_rules(self, drafts: Sequence[Draft]) -> Listing:
        """A wider or earlier rule may leave a later one with no rows."""
        listing = self.listing(drafts)
        if listing.mistakes < math.inf:
            return listing
        return self.listing(list(compress(drafts, listing.weights[:-1].sum(axis=1))))

    def _try(self, drafts: Sequence[Draft], least_gain: float = 1e-9) -> bool:
        other = self._without_idle_rules(drafts)
        is_better = self.cost(other) < self.cost(self.best) - least_gain * self.price
        self.best = other if is_better else self.best
        return is_better

    def _right_from(self, start: int) -> Bits:
        """The rows that the rules from `start` on would get right, were they the whole list."""
        later = self.best.drafts[start:]
        covered = np.array(
            [*[self._space.looked_up(each)[0] for each in later], self._sets.everything]
        )
        covered[1:] &= np.bitwise_and.accumulate(~covered[:-1])
        is_own_class = self._sets.class_of_word == self.best.labels[start:, None]
        return np.asarray(np.bitwise_or.reduce(covered * is_own_class))

    def _try_at(self, start: int, stop: int, offered: tuple[list[Draft], Bits, Floats]) -> bool:
        """Try the best of some drafts in place of the rules from `start` to `stop`."""
        (drafts, rows, lengths), sets, now = offered, self._sets, self.best.drafts
        if not drafts:
            return False
        taken = rows & self.best.reaching[start]
        counts = sets.counts(taken)
        right = sets.by_class(counts) * self._costs
        was_right = sets.by_class(sets.counts(taken & self._right_from(stop))) @ self._costs
        gains = (
            right.max(axis=1) if self._limits.label is None else right[:, self._limits.label]
        ) - was_right
        if stop == len(now) and self._limits.label is None:  # "otherwise" may change its label
            rest = self.best.weights[start:].sum(axis=0) * self._costs - right
            gains += rest.max(axis=1) - rest[:, self.best.labels[-1]]
        gains = np.where(
            counts.sum(axis=1) >= self._limits.least_rows, gains - self.price * lengths, -np.inf
        )
        for at in np.argsort(-gains, kind="stable")[:_TRIES].tolist():
            if gains[at] <= 0 or now[start:stop] == (drafts[at],):
                return False
            is_shorter = stop == start or lengths[at] < self._space.looked_up(now[start])[1]
            if self._try(
                (*now[:start], drafts[at], *now[stop:]), 1e-9 if is_shorter else _LEAST_GAIN
            ):
                return True
        return False

    def improve(self) -> None:
        """Sweep the list until nothing helps, at the present price."""
        for _ in range(_MOST_SWEEPS):
            before = self.best.drafts
            self._shorten()
            self._recut()
            self._extend()
            if self.best.drafts == before:
                break
        self._shorten()

    def reorder(self) -> None:
        """Try each rule of a short list first, since the others may then be able to say less."""
        at = 1
        while at < len(self.best.drafts) <= _LONGEST_REORDERED:
            before, now = self.best, self.best.drafts
            self.best = self._without_idle_rules((now[at], *now[:at], *now[at + 1 :]))
            self._shorten()
            if self.cost(self.best) >= self.cost(before) - 1e-9 * self.price:
                self.best = before
            at += 1

    def end_on_the_commoner(self) -> None:
        """Turn a last rule of one condition round, if "otherwise" then takes more of the rows."""
        *earlier, last = self.best.drafts or ((),)
        if (
            len(last) == 1
            and self._limits.label is None
            and self.best.weights[-2].sum() > self.best.weights[-1].sum()
        ):
            ((at, test),) = last
            if at not in self._space.edges or self._space.is_one_sided(at, test):
                self._try((*earlier, self._space.narrowed((), at, ~test)), -1e-9)

    def _shorten(self) -> None:
        """From the last rule up, drop it or have it say less."""
        for at in reversed(range(len(self.best.drafts))):
            now = self.best.drafts
            if not self._try(now[:at] + now[at + 1 :]):
                while self._try_at(
                    at, at + 1, self._with_rows(self._space.loosened(self.best.drafts[at]))
                ):
                    pass
        while len(now := self.best.drafts) > self._limits.most_rules:
            self.best = min(
                (self.listing(now[:at] + now[at + 1 :]) for at in range(len(now))), key=self.cost
            )

    def _recut(self) -> None:
        """Add a condition to each rule, or replace one."""
        offers = self._narrowings()
        for at in reversed(range(len(offers))):
            self._try_at(at, at + 1, self._with_rows(offers[at]))

    def _narrowings(self) -> list[list[Draft]]:
        best, sets = self.best, self._sets
        keys: list[list[tuple[Draft, bytes]]] = []
        # The rows on which a rule that narrows a draft would be right, or wrong, and no other.
        questions: dict[tuple[Draft, bytes], tuple[Ints, Ints]] = {}
        for at, draft in enumerate(best.drafts):
            later = self._right_from(at + 1)
            own = sets.everything * (sets.class_of_word == best.labels[at])
            keys.append([])
            for base in [draft, *[draft[:i] + draft[i + 1 :] for i in range(len(draft))]]:
                at_stake = self._space.looked_up(base)[0] & best.reaching[at] & (own ^ later)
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
        return [[draft for key in each for draft in self._answered.get(key, ())] for each in keys]

    def _extend(self) -> None:
        """Add rules from the pool at either end. In a short or full list, replace rules too."""
        for end in (None, 0):
            while len(self.best.drafts) < self._limits.most_rules:
                at = len(self.best.drafts) if end is None else end
                if not self._try_at(at, at, self._pool):
                    break
        if (count := len(self.best.drafts)) >= self._limits.most_rules or count <= _SHORT_LIST:
            for at in range(count):
                if at < len(self.best.drafts):
                    self._try_at(at, at + 1, self._pool)
