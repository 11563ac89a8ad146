"""Conditions on one column: what each side of a split means.

Prediction, rules, diagrams and generated code all read these. A missing value is None here.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs

from treerules.formatting import value_text
from treerules.model import Name, Value
from treerules.model.column_types import Bound, bound_text, scale_of


class Phrase(NamedTuple):
    """A condition's words in parts, as in `18 <` `age` `<=` `65` `or missing`."""

    name: str
    relation: str
    values: tuple[str, ...] = ()
    or_missing: bool = False
    low: str = ""  # what stands before the name

    @classmethod
    def between(cls, name: Name, ends: Sequence[tuple[str, Bound]], or_missing: bool) -> Phrase:
        """One or two (sign, value) comparisons, the lower first."""
        sign, value = ends[-1]
        if ends[0] == (">=", value) and sign == "<=":
            return cls(value_text(name), "=", (bound_text(value),), or_missing)
        low = f"{bound_text(ends[0][1])} {ends[0][0].replace('>', '<')}" if len(ends) > 1 else ""
        return cls(value_text(name), sign, (bound_text(value),), or_missing, low)

    @classmethod
    def among(cls, name: Name, texts: Iterable[str], negated: bool, or_missing: bool) -> Phrase:
        listed = tuple(texts)
        relations = ("=", "!=") if len(listed) == 1 else ("in", "not in")
        return cls(value_text(name), relations[negated], listed, or_missing)

    @property
    def blanks(self) -> str:
        """The words that admit blanks. After "is not a", "or missing" could read as "nor"."""
        is_denial = self.relation in ("!=", "is not", "not in")
        return ("or is missing" if is_denial else "or missing") * self.or_missing

    def __str__(self) -> str:
        listed = ", ".join(self.values)
        if self.relation in ("in", "not in"):
            listed = f"{{{listed}}}"
        return " ".join(filter(None, (self.low, self.name, self.relation, listed, self.blanks)))


@attrs.frozen(weakref_slot=False)
class Interval:
    """`low < x <= high`, where None leaves an end open. `missing` admits missing values.

    >>> str(Interval("age", 18, 65)), str(Interval("age", high=9.5, missing=True))
    ('18 < age <= 65', 'age <= 9.5 or missing')
    """

    feature: Name
    low: Bound | None = None
    high: Bound | None = None
    missing: bool = False

    @property
    def is_one_number(self) -> bool:
        """Whether it is a test of equality: no float lies between its ends."""
        return isinstance(self.low, float) and math.nextafter(self.low, math.inf) == self.high

    def holds(self, value: Any) -> bool:
        """Whether a number or date, or None for missing, meets the condition."""
        if value is None:
            return self.missing
        return (self.low is None or value > self.low) and (self.high is None or value <= self.high)

    def __str__(self) -> str:
        return str(Phrase.between(self.feature, comparisons(self) or [("", "")], self.missing))


@attrs.frozen(weakref_slot=False)
class Membership:
    """`x` is one of `values` or, when `negated`, any other. `missing` admits missing values.

    >>> str(Membership("plan", ("free", "trial"), negated=True))
    'plan not in {free, trial}'
    """

    feature: Name
    values: tuple[Value, ...]
    negated: bool = False
    missing: bool = False

    def holds(self, value: Any) -> bool:
        """Whether a category, or None for missing, meets the condition."""
        return self.missing if value is None else (value in self.values) != self.negated

    def __str__(self) -> str:
        texts = map(value_text, self.values)
        return str(Phrase.among(self.feature, texts, self.negated, self.missing))


@attrs.frozen(weakref_slot=False)
class Presence:
    """`x` is missing or, when `missing` is false, has any value."""

    feature: Name
    missing: bool

    def holds(self, value: Any) -> bool:
        """Whether a value, or None for missing, meets the condition."""
        return (value is None) == self.missing

    def __str__(self) -> str:
        return f"{value_text(self.feature)} is {'' if self.missing else 'not '}missing"


Condition = Interval | Membership | Presence


def bounds_of(condition: Condition) -> list[Bound]:
    ends = (condition.low, condition.high) if isinstance(condition, Interval) else ()
    return [end for end in ends if end is not None]


def comparisons(interval: Interval) -> list[tuple[str, Bound]]:
    """The sign and value of each end, the lower first, in the form that reads best."""
    low, high = interval.low, interval.high
    ends = [] if low is None else [scale_of(low).comparison(low, is_upper=False)]
    return ends if high is None else [*ends, scale_of(high).comparison(high, is_upper=True)]


def passes(condition: Condition, values: Iterable[Any]) -> list[bool]:
    """`holds` for many values, without a search of a long list for each."""
    if not isinstance(condition, Membership):
        return list(map(condition.holds, values))
    listed, missing, negated = set(condition.values), condition.missing, condition.negated
    return [missing if value is None else (value in listed) != negated for value in values]


def both(first: Condition, second: Condition) -> Condition:
    """The one condition that two conditions on the same column amount to."""
    missing = first.missing and second.missing
    if isinstance(first, Interval) and isinstance(second, Interval):
        return _overlap(first, second, missing)
    if isinstance(first, Membership) and isinstance(second, Membership):
        return _common(first, second, missing)
    if missing:  # one asks for a blank, and the other admits it
        return Presence(first.feature, True)
    for one, other in ((first, second), (second, first)):
        if one == Presence(one.feature, False) and other != Presence(one.feature, True):
            return attrs.evolve(other, missing=False)
    return Membership(first.feature, ())  # which nothing meets


def _overlap(first: Interval, second: Interval, missing: bool) -> Condition:
    low, high = first.low, first.high
    if low is None or (second.low is not None and second.low > low):
        low = second.low
    if high is None or (second.high is not None and second.high < high):
        high = second.high
    if missing and low is not None and high is not None and low >= high:
        return Presence(first.feature, True)
    return Interval(first.feature, low, high, missing)


def _common(first: Membership, second: Membership, missing: bool) -> Condition:
    if first.negated and second.negated:
        excluded: set[Any] = {*first.values, *second.values}
        return Membership(first.feature, tuple(sorted(excluded)), True, missing)
    listing, other = (second, first) if first.negated else (first, second)
    named = set(other.values)
    values = tuple([value for value in listing.values if (value in named) != other.negated])
    if missing and not values:
        return Presence(first.feature, True)
    return Membership(first.feature, values, False, missing)
