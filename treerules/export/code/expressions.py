"""A guard as a small Boolean expression. What happens to missing values is settled here.

A language says only how its blanks behave when they are compared. The expression then names a
blank exactly where it would otherwise go the wrong way. "Not" is part of each simple test, so no
printer ever negates a comparison, which in SQL may be NULL.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple, assert_never

from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.schema import Feature
from treerules.model.values import Value

Sign = Literal["<=", ">"]


class Compare(NamedTuple):
    """`feature sign bound`."""

    feature: Feature
    sign: Sign
    bound: float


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

    form: str
    passes_greater: bool | None = False
    passes_none_of: bool | None = True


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
        case Interval(_, low, high, _):
            ends: list[tuple[Sign, float | None]] = [(">", low), ("<=", high)]
            tests = [Compare(feature, sign, end) for sign, end in ends if end is not None]
            passes = [blank.passes_greater and high is None for blank in blanks]
        case Membership(_, values, negated, _):
            tests = [OneOf(feature, values, negated)]
            passes = [blank.passes_none_of and negated for blank in blanks]
        case Presence():
            tests, passes = [], [None] * len(blanks)
        case _:
            assert_never(condition)
    named = [
        IsBlank(feature, blank.form, negated=not condition.missing)
        for blank, does_pass in zip(blanks, passes, strict=True)
        if does_pass is not condition.missing
    ]
    if not condition.missing:
        return joined("and", [*tests, *named])
    return joined("or", [joined("and", tests), *named] if tests else named)
