"""Text that should not be taken for categories without asking.

Read as categories, each of these would give a tree that looks fine and is wrong.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from treerules import options
from treerules.data.columns import Categories
from treerules.model.values import spelling, without_case_and_spaces

IDENTIFIER_LEVELS = 50
# "36 months" and "60 months" are categories; this many values with one unit are measurements.
MEASUREMENT_LEVELS = 20
SCALE_LEVELS = 12
STRAY_RATIO = 4
LONGEST_NUMBER_OR_DATE = 48

_DIGITS = r"(?:\d+(?:[.,]\d*)?|[.,]\d+|\d{1,3}(?:[\s,.'’_]\d{2,3})+(?:[.,]\d+)?)"
_CURRENCY = r"(?:[a-z]{0,2}\$|[€£¥₹₩]|usd|eur|gbp|chf)"
_NUMBER = rf"'?\(?[-+−]?\s?{_CURRENCY}?\s?[-+−]?{_DIGITS}(?:e[-+]?\d+)?\s?(?:%|{_CURRENCY})?\)?"
_MEASUREMENT = (
    rf"[-+−]?{_CURRENCY}?{_DIGITS}\s?(?!(?:st|nd|rd|th)$)([^\W\d_][^\d]{{0,11}}[23]?|°[cf]?)"
)
# The open end of a short scale, as in 0, 1, 2, 3+.
_OPEN_END = r"[<>≤≥]=?\s?\d+|\d+\s?\+|(?:\d+\s?)?(?:or )?(?:more|less|plus)|\d+\s?-\s?\d+"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]m)?"
_ZONE = r"\s?(?:z|utc|gmt|[-+]\d\d:?\d\d)"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    r"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|\d\d?/(?:19|20)\d\d"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-\s]?{_MONTH}[-\s,]*\d{{2,4}}"
    rf"|{_MONTH}[-\s](?:\d\d?(?:st|nd|rd|th)?,?\s)?\d{{4}}"
    rf"|{_MONTH}[-\s']+\d\d?|\d\d?[-\s]{_MONTH}"
)
_DATE = rf"(?:{_WEEKDAY},?\s)?(?:{_DAY})(?:[t\s,]+{_TIME}(?:{_ZONE})?)?|{_TIME}"
_PLACEHOLDERS = frozenset(
    ["", "?", "-", "--", "–", "—", ".", "..", "*", "\\n", "<na>", "#n/a", "#div/0!", "#value!"]
    + ["n/a", "n.a.", "na", "nan", "nd", "none", "null", "nil", "missing", "unknown", "inf", "-inf"]
)


def looks_like_number(text: str) -> bool:
    """Whether text is a number in some notation, such as "1,5", "1,200" or "$3"."""
    return len(text) <= LONGEST_NUMBER_OR_DATE and bool(re.fullmatch(_NUMBER, spelling(text)))


def _looks_like_date(text: str) -> bool:
    return len(text) <= LONGEST_NUMBER_OR_DATE and bool(re.fullmatch(_DATE, spelling(text)))


def _text_levels(column: Categories) -> list[str]:
    levels: list[Any] = column.levels
    return levels if levels and isinstance(levels[0], str) else []


def _commonest_if_mostly(column: Categories, test: Callable[[str], bool]) -> str | None:
    """An example, if most of the column passes `test`. Placeholders for blanks do not count."""
    levels = _text_levels(column)
    passes = np.fromiter(map(test, levels), np.bool_, len(levels))
    if not passes.any():
        return None
    counts = np.bincount(column.codes)[1:]
    counts[[spelling(level) in _PLACEHOLDERS for level in levels]] = 0
    most_rows = 2 * counts[passes].sum() > counts.sum()
    most_levels = passes.sum() > max(MEASUREMENT_LEVELS, 4 * int((~passes).sum()))
    return levels[int((counts * passes).argmax())] if most_rows or most_levels else None


def numbers_as_text(column: Categories) -> str | None:
    """The fault, if the text is mostly numbers."""
    example = _commonest_if_mostly(column, looks_like_number)
    if example is None:
        return None
    levels = sorted(_text_levels(column))
    strays = [level for level in levels if not looks_like_number(level)]
    if _is_short_scale(levels, strays):
        return None
    dressed = [level for level in levels if re.search(r"[^-+\de.\s]|\d\s\d", level, re.IGNORECASE)]
    dressed = [level for level in dressed if looks_like_number(level)]
    mends = []
    if strays:
        mends.append(
            f"make {options.show_some(strays, 3)} missing (na_values= in pandas.read_csv, "
            "null_values= in polars)"
        )
    if dressed:
        example = dressed[0]
        mends.append(
            "remove any symbols, and tell the reader of decimal commas or thousands separators "
            '(decimal="," or thousands="," in pandas.read_csv, decimal_comma=True in polars)'
        )
    how = ": " + "; ".join(mends) if mends else ""
    return (
        f"is text that is mostly numbers, such as {options.show(example)}. "
        f"Convert it to numbers{how}"
    )


def _is_short_scale(levels: list[str], strays: list[str]) -> bool:
    is_open = bool(strays) and all(re.fullmatch(_OPEN_END, spelling(each)) for each in strays)
    n_whole = sum(level.isdigit() for level in levels)
    return is_open and n_whole + len(strays) == len(levels) <= SCALE_LEVELS


def _measurements_as_text(column: Categories) -> str | None:
    levels = _text_levels(column)
    if len(levels) <= MEASUREMENT_LEVELS:
        return None
    matches = [
        re.fullmatch(_MEASUREMENT, spelling(level[:LONGEST_NUMBER_OR_DATE])) for level in levels
    ]
    found = [match for match in matches if match]
    if len(found) < 0.9 * len(levels) or len({match[1].rstrip("s") for match in found}) > 1:
        return None
    return (
        f"is numbers with a unit, such as {found[0][0]!r}. "
        "Remove the unit and convert it to numbers"
    )


def _dates_as_text(column: Categories) -> str | None:
    example = _commonest_if_mostly(column, _looks_like_date)
    return example and (
        f"is text that is mostly dates or times, such as {options.show(example)}. "
        "Turn them into numbers that matter, such as the year or days since a date"
    )


def _identifiers(column: Categories) -> str | None:
    levels = _text_levels(column)
    if len(levels) <= IDENTIFIER_LEVELS or 2 * len(levels) <= np.count_nonzero(column.codes):
        return None
    return (
        f"looks like an identifier: it has {len(levels):,} distinct values, such as "
        f"{options.show(levels[0])}. Drop it"
    )


def _padding(column: Categories) -> str | None:
    padded = next((level for level in _text_levels(column) if level != level.strip()), None)
    return padded and (
        f"has values padded with spaces, such as {options.show(padded)}. Strip them "
        "(.str.strip() or skipinitialspace=True in pandas, .str.strip_chars() in polars)"
    )


def rival_spellings(column: Categories) -> str | None:
    """The fault, if two values differ only by case or spaces."""
    first_seen: dict[str, str] = {}
    for level in _text_levels(column):
        rival = first_seen.setdefault(without_case_and_spaces(level), level)
        if rival != level:
            return (
                f"has values that differ only by letter case or spaces, such as "
                f"{options.show(rival)} and {options.show(level)}. Spell them one way"
            )
    return None


def _stray_variants(column: Categories) -> str | None:
    """A rare value that looks like a common one. If both are common, they are meant to differ."""
    levels = _text_levels(column)
    joined = "".join(levels)
    if joined.isascii() and joined.isprintable() and "." not in joined:
        return None
    counts = np.bincount(column.codes)[1:]
    commonest: dict[str, int] = {}
    for at in np.argsort(-counts, kind="stable").tolist():
        visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", levels[at])))
        usual = commonest.setdefault(visible.removesuffix("."), at)
        if counts[usual] >= STRAY_RATIO * counts[at]:
            return (
                f"has {levels[at][:60]!a} beside the commoner {levels[usual][:60]!a}, "
                "from which it differs only by a full stop, an unseen character or its encoding. "
                "Spell them one way"
            )
    return None


def text_fault(column: Categories) -> str | None:
    """The first reason not to take a column's text as categories, if there is one."""
    checks = [_identifiers, _padding, rival_spellings, _stray_variants]
    if re.search(r"\d", "".join(_text_levels(column))):
        checks = [numbers_as_text, _dates_as_text, _measurements_as_text, *checks]
    return next(filter(None, (check(column) for check in checks)), None)
