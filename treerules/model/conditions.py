"""Conditions on one column: what each side of a split means.

Prediction, rules, diagrams and generated code all read these. A missing value is None here.
"""

from typing import Any, NamedTuple, assert_never

from treerules import options
from treerules.errors import InvalidTreeError, WrongTypeError
from treerules.formatting import value_text
from treerules.model.column_types import Bound, bound_text, comparison, plain_bound
from treerules.model.values import Name, Value, plain_name, sorted_categories


def _or_missing(wording: str, missing: bool) -> str:
    return f"{wording} or missing" if missing else wording


class Interval(NamedTuple):
    """`low < x <= high`, where None leaves an end open. `missing` admits missing values.

    >>> str(Interval("age", 18, 65)), str(Interval("age", high=9.5, missing=True))
    ('18 < age <= 65', 'age <= 9.5 or missing')
    """

    feature: Name
    low: Bound | None = None
    high: Bound | None = None
    missing: bool = False

    def holds(self, value: Any) -> bool:
        """Whether a number or date, or None for missing, meets the condition."""
        if value is None:
            return self.missing
        return (self.low is None or value > self.low) and (self.high is None or value <= self.high)

    def __str__(self) -> str:
        wording = value_text(self.feature)
        if self.high is not None:
            sign, high = comparison(self.high, is_upper=True)
            wording = f"{wording} {sign} {bound_text(high)}"
        if self.low is not None:
            sign, low = comparison(self.low, is_upper=False)
            mirrored = f"{bound_text(low)} {sign.replace('>', '<')} {wording}"
            wording = f"{wording} {sign} {bound_text(low)}" if self.high is None else mirrored
        return _or_missing(wording, self.missing)


class Membership(NamedTuple):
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
        listed = ", ".join(map(value_text, self.values))
        if len(self.values) == 1:
            wording = f"!= {listed}" if self.negated else f"= {listed}"
        else:
            wording = f"not in {{{listed}}}" if self.negated else f"in {{{listed}}}"
        return _or_missing(f"{value_text(self.feature)} {wording}", self.missing)


class Presence(NamedTuple):
    """`x` is missing or, when `missing` is false, has any value."""

    feature: Name
    missing: bool

    def holds(self, value: Any) -> bool:
        """Whether a value, or None for missing, meets the condition."""
        return (value is None) == self.missing

    def __str__(self) -> str:
        return f"{value_text(self.feature)} is {'' if self.missing else 'not '}missing"


Condition = Interval | Membership | Presence


def checked_condition(condition: object) -> Condition:
    """A condition that was made by hand, with its parts checked and as built-in types."""
    if not isinstance(condition, (Interval, Membership, Presence)):
        raise WrongTypeError(
            "A condition must be an Interval, Membership or Presence, "
            f"not {options.show(condition)}."
        )
    name, missing = plain_name(condition.feature), options.flag("missing", condition.missing)
    match condition:
        case Interval():
            low, high = (None if end is None else plain_bound(end) for end in condition[1:3])
            if low is None and high is None:
                raise InvalidTreeError("An Interval needs low or high. For blanks, use Presence.")
            return Interval(name, low, high, missing)
        case Membership():
            values = sorted_categories(condition.values)
            if not values:
                raise InvalidTreeError("A Membership needs a value. For blanks, use Presence.")
            return Membership(name, values, options.flag("negated", condition.negated), missing)
        case Presence():
            return Presence(name, missing)
    assert_never(condition)


def both(first: Condition, second: Condition) -> Condition:
    """The one condition that two conditions on the same column amount to."""
    missing = first.missing and second.missing
    match first:
        case Presence(missing=True):
            return first if missing else _never(first.feature)
        case Presence():
            is_opposite = isinstance(second, Presence) and second.missing
            return _never(first.feature) if is_opposite else second._replace(missing=False)
        case Interval() | Membership() if isinstance(second, Presence):
            return both(second, first)
        case Interval():  # only `_never` is of the other kind
            return _overlap(first, second, missing) if isinstance(second, Interval) else second
        case Membership():
            return _common(first, second, missing) if isinstance(second, Membership) else first
    assert_never(first)


def _never(feature: Name) -> Condition:
    return Membership(feature, (), negated=False, missing=False)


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


def narrowed(known: dict[Name, Condition], condition: Condition) -> dict[Name, Condition]:
    """Conditions by column, with one more merged in."""
    name = condition.feature
    merged = known.copy()
    merged[name] = both(known[name], condition) if name in known else condition
    return merged
