"""The scalars that a tree holds, and the one rule by which text is matched to a category."""

import numbers
import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from treerules import options
from treerules.errors import InvalidTreeError, WrongTypeError
from treerules.model import Name, Value

ValueKind = Literal["text", "boolean", "number"]

LARGEST_EXACT_INTEGER = 2**53
# Targets and weights stay below this, so that weighted sums of squares cannot overflow.
LARGEST_MAGNITUDE = 1e90

# What readers of files turn into blanks, or leave as text, each by its own habit.
NULL_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none")
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]*)?")
_BIN_END = r"(-?(?:inf|[0-9]{1,19}(?:\.[0-9]+)?(?:e[-+][0-9]+)?))"
_BIN = re.compile(rf"([(\[]){_BIN_END}, {_BIN_END}([)\]])")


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


def trimmed_lower(text: str) -> str:
    """Text without the spaces around it, and with A to Z in lower case.

    These are the only two things that every language and SQL engine does alike.
    """
    text = text.strip(" ")
    return text.lower() if text.isascii() else text.translate(_LOWER_CASE)


def stored_forms(value: Value) -> tuple[Value, ...]:
    """The forms that storage gives to one category, or none if it is not a bin or a fraction.

    pandas writes one bin as (0, 25] or as (0.0, 25.0], by the call and by whether the column has a
    blank. A four-byte float holds 0.1 as 0.10000000149011612, and prints that as 0.1.
    """
    if isinstance(value, str) and (match := _BIN.fullmatch(value)):
        opening, *ends, closing = match.groups()
        as_floats = [repr(float(end)) for end in ends]
        as_integers = [end.removesuffix(".0") for end in as_floats]
        if all(ends[i] in (as_floats[i], as_integers[i]) for i in (0, 1)):  # as pandas spells it
            return tuple(opening + ", ".join(each) + closing for each in (as_integers, as_floats))
    if isinstance(value, float) and not value.is_integer():
        single = np.float32(value)
        if not single.is_integer():  # or it could collide with a whole-number category
            return float(str(single)), float(single)
    return ()


def plain_form(text: str) -> str:
    """What all the spellings of one category have in common."""
    key = trimmed_lower(text)
    return str((stored_forms(key) or [key])[0]) if key.endswith(("]", ")")) else key


def normalized(text: str) -> str | float:
    """What text says, whatever its case, Unicode form, spacing, unseen characters or notation."""
    # The dot is what Turkish İ leaves behind in lower case.
    text = unicodedata.normalize("NFKC", text).upper().lower().replace("\u0307", "")
    text = "".join(filter(str.isprintable, " ".join(text.split()))).strip()
    return float(text) if _NUMBER.fullmatch(text) else text
