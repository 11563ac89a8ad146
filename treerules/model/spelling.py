"""The one rule by which categories are matched, and the near misses that it does not cover."""

import re
import string
import unicodedata

import numpy as np

from treerules.model import Value

# What readers of files turn into blanks, or leave as text, each by its own habit.
NULL_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none")
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]*)?")
_BIN_END = r"(-?(?:inf|[0-9]{1,19}(?:\.[0-9]+)?(?:e[-+][0-9]+)?))"
_BIN = re.compile(rf"([(\[]){_BIN_END}, {_BIN_END}([)\]])")


def trimmed_lower(text: str) -> str:
    """Text without the spaces around it, and with A to Z in lower case.

    These are the only two things that every language and SQL engine does alike.
    """
    text = text.strip(" ")
    return text.lower() if text.isascii() else text.translate(_LOWER_CASE)


def stored_forms(value: Value) -> tuple[Value, ...]:
    """The forms that storage gives to one category, or none if it leaves the category as it is.

    pandas writes one bin as (0, 25] or as (0.0, 25.0], by the call and by whether the column has a
    blank. A four-byte float holds 0.1 as 0.10000000149011612, and prints that as 0.1.
    """
    if isinstance(value, str) and (match := _BIN.fullmatch(value)):
        opening, *ends, closing = match.groups()
        as_floats = [repr(float(end)) for end in ends]
        as_integers = [end.removesuffix(".0") for end in as_floats]
        if all(end in forms for end, *forms in zip(ends, as_floats, as_integers, strict=True)):
            return tuple(opening + ", ".join(each) + closing for each in (as_integers, as_floats))
    if isinstance(value, float) and not value.is_integer():
        single = np.float32(value)
        if not single.is_integer():  # which could be another code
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
