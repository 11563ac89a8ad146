"""A guard as a small Boolean expression. What happens to missing values is settled here.

A language says only how its blanks behave when they are compared. The expression then names a
blank exactly where it would otherwise go the wrong way. "Not" is part of each simple test, so no
printer ever negates a comparison, which in SQL may be NULL.
"""

from collections.abc import Sequence
from datetime import date
from itertools import chain, compress
from typing import Literal, NamedTuple, assert_never

from treerules.model.column_types import Bound, iso_text, micros, next_after, timestamp_at
from treerules.model.conditions import Condition, Interval, Membership, Presence, comparisons
from treerules.model.feature import Feature
from treerules.model.values import Value


class Compare(NamedTuple):
    """`feature sign bound`."""

    feature: Feature
    sign: str  # "<=" or ">" and, for times, "<" or ">="
    bound: Bound


class OneOf(NamedTuple):
    """The value is one of `values` or, when `negated`, none of them."""

    feature: Feature
    values: tuple[Value, ...]
    negated: bool


class IsBlank(NamedTuple):
    """The value is a blank of this `form` or, when `negated`, is not."""

    feature: Feature
    form: str
    negated: bool


class Joined(NamedTuple):
    """All of the parts hold, or any of them."""

    word: Literal["and", "or"]
    parts: tuple["Expression", ...]


Expression = Compare | OneOf | IsBlank | Joined


class Blank(NamedTuple):
    """One form that a missing value takes in a language, and the tests that it passes.

    It never passes "at most" or "one of". None means that nothing can be relied on.
    """

    form: str = "missing"
    passes_greater: bool | None = False
    passes_none_of: bool | None = True
    value: Value | None = None  # if it can be listed like any other value


def joined(word: Literal["and", "or"], parts: Sequence[Expression]) -> Expression:
    """The parts joined by a word, without needless brackets."""
    if len(parts) == 1:
        return parts[0]
    nested = [p.parts if isinstance(p, Joined) and p.word == word else (p,) for p in parts]
    return Joined(word, tuple(chain.from_iterable(nested)))


def expression(condition: Condition, feature: Feature, blanks: Sequence[Blank]) -> Expression:
    """The test of a condition, in a language where this column has these `blanks`."""
    tests: list[Expression]
    match condition:
        case Interval(high=high):
            tests = [Compare(feature, sign, bound) for sign, bound in comparisons(condition)]
            passes = [blank.passes_greater and high is None for blank in blanks]
        case Membership(_, values, negated, missing):
            in_order = sorted(values, key=feature.codes.__getitem__)
            listed = list(chain.from_iterable(map(feature.forms, in_order)))
            if missing != negated:
                listed += [blank.value for blank in blanks if blank.value is not None]
            tests = [OneOf(feature, tuple(listed), negated)]
            passes = [b.passes_none_of and negated if b.value is None else missing for b in blanks]
        case Presence():
            tests, passes = [], [None] * len(blanks)
        case _:
            assert_never(condition)

    def named(does_pass: bool | None) -> list[Expression]:
        forms = compress(blanks, [each is does_pass for each in passes])
        return [IsBlank(feature, blank.form, negated=not condition.missing) for blank in forms]

    # A blank that cannot even be compared is tested for first.
    first, last = named(None), named(not condition.missing)
    if not condition.missing:
        return joined("and", [*first, *tests, *last])
    return joined("or", [*first, *([joined("and", tests)] if tests else []), *last])


def as_sortable_text(sign: str, bound: date) -> tuple[str, str]:
    """A comparison with a moment, as one with ISO text that has a space before its time.

    The shortest text of a moment sorts before all its other forms, so only "<" and ">=" are safe.
    """
    if sign in ("<=", ">"):
        sign, bound = "<" if sign == "<=" else ">=", next_after(bound)
    text = iso_text(timestamp_at(micros(bound), zoned=False)).replace("T", " ")
    return sign, text.rstrip("0") if "." in text else text
