"""A tree as source code. `lowering.py` makes it blocks, and each language spells these tests."""

from typing import Literal, NamedTuple

from treerules.model import Value
from treerules.model.column_types import Bound
from treerules.model.feature import Feature


class Compare(NamedTuple):
    feature: Feature
    sign: str  # "<", "<=", ">" or ">="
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
    parts: tuple[Expression, ...]


Expression = Compare | OneOf | IsBlank | Joined


class Blank(NamedTuple):
    """One form that a missing value takes in a language, and the tests that it passes.

    It never passes "at most" or "one of". None means that nothing can be relied on.
    """

    form: str = "missing"
    passes_greater: bool | None = False
    passes_none_of: bool | None = True
    value: Value | None = None  # if it can be listed like any other value
