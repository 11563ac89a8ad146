"""The scalars that a tree holds: names, class labels and categories."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from treerules import options
from treerules.errors import InvalidTreeError, WrongTypeError
from treerules.model import Name, Value

ValueKind = Literal["text", "boolean", "number"]

# Sums that differ by less than this share of their size differ only by rounding, and are tied.
ROUNDING = 1e-12
LARGEST_EXACT_INTEGER = 2**53
# Targets and weights stay below this, so that weighted sums of squares cannot overflow.
LARGEST_MAGNITUDE = 1e90


def plain(name: str, value: object) -> Value:
    """`value` as an exact built-in type, so that its repr is a literal."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if options.is_whole(value):
        if abs(int(value)) > LARGEST_EXACT_INTEGER:
            raise InvalidTreeError(f"{name} is beyond 2**53: {options.show(value)}.")
        return int(value)
    if isinstance(value, (float, numbers.Number)):
        return options.finite_number(name, value)
    if is_bin(value):
        return str(value)
    raise WrongTypeError(f"{name} must be text, a number or a Boolean, not {options.show(value)}.")


def is_bin(value: object) -> bool:
    """Whether a value is from `pandas.cut`. To a tree it is the text that pandas gives it."""
    return type(value).__name__ == "Interval" and hasattr(value, "closed")


def kind_of(value: Value) -> ValueKind:
    """Which of the three kinds of value this is. One column never mixes them."""
    return "text" if isinstance(value, str) else "boolean" if isinstance(value, bool) else "number"


def as_category(value: Value) -> Value:
    """The one spelling of a numeric code: 2.0 is the category 2."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= LARGEST_EXACT_INTEGER:
        return int(value)
    return value


def of_one_kind(name: str, values: object) -> list[Any]:
    """Plain values that can be sorted together."""
    found = [plain(f"each of {name}", value) for value in options.items(name, values)]
    if len({kind_of(value) for value in found}) > 1:
        raise InvalidTreeError(f"{name} mix kinds of value: {options.show_some(found)}.")
    return found


def ordered_levels(values: Iterable[Value]) -> tuple[Value, ...]:
    return tuple(map(as_category, of_one_kind("the levels", values)))


def sorted_categories(values: Iterable[Value]) -> tuple[Value, ...]:
    distinct: set[Any] = set(map(as_category, of_one_kind("the categories", values)))
    return tuple(sorted(distinct))


def are_distinct(names: Sequence[Name]) -> bool:
    """Whether columns' names differ, both as they are and as text."""
    return len(set(names)) == len(set(map(str, names))) == len(names)


def plain_name(name: object) -> Name:
    """A column's name: text, a number, a Boolean, or a tuple of those."""
    if isinstance(name, tuple):
        return tuple([plain("Each part of a column's name", part) for part in name])
    return plain("feature, a column's name,", name)
