"""Text that should not be taken for categories without asking.

Read as categories, each of these would give a tree that looks fine and is wrong.
"""

import re
from collections.abc import Sequence

import numpy as np

from treerules import options
from treerules.data.columns import Categories, text_levels
from treerules.data.leaks import LEAST_ROWS_TO_JUDGE, MANY_NAMES
from treerules.model.column_types import from_iso
from treerules.model.spelling import folded, gist

# "36 months" and "60 months" are categories; this many values with one unit are measurements.
MANY_LEVELS = 20
STRAY_RATIO = 4
LONGEST_NUMBER_OR_DATE = 48

_DIGITS = r"(?:\d+(?:[.,]\d*)?|[.,]\d+|\d{1,3}(?:[\s,.'’_]\d{2,3})+(?:[.,]\d+)?)"
_CURRENCY = r"(?:[a-z]{0,2}\$|[€£¥₹₩]|usd|eur|gbp|chf)"
_NUMBER = rf"'?\(?[-+−]?\s?{_CURRENCY}?\s?[-+−]?{_DIGITS}(?:e[-+]?\d+)?\s?(?:%|{_CURRENCY})?\)?"
_MEASUREMENT = (
    rf"[-+−]?{_CURRENCY}?{_DIGITS}\s?(?!(?:st|nd|rd|th)$)([^\W\d_][^\d]{{0,11}}[23]?|°[cf]?)"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}"
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]m)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    r"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|\d\d?/(?:19|20)\d\d"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[-\s]?{_MONTH}[-\s,]*\d{{2,4}}"
    rf"|{_MONTH}[-\s](?:\d\d?(?:st|nd|rd|th)?,?\s)?\d{{4}}"
    rf"|{_MONTH}[-\s']+\d\d?|\d\d?[-\s]{_MONTH}"
)
_DATE = rf"(?:{_WEEKDAY},?\s)?(?:{_DAY})(?:[-t\s,:]+\d\d?[:.]\d\d.*)?|{_TIME}"
# Looser signs, for text that would otherwise pass for an identifier: a time of day, or a year with
# a day, month or quarter in any language.
_LOOSE_DATE = re.compile(
    r"(?i)([^:]+\s)?\d+:\d\d(:\d\d)?([^:\d].*)?|(19|20)\d{6}[t\s_]\d{4}.*"
    r"|(\w+,\s|q)?\d\d?(\W|\D{5,16})(19|20)\d\d(:.*)?|(19|20)\d\d\D{1,12}\d\d?(\D{1,2}\d\d?\D?)?"
)
_FEW_UNITS = 6  # as from bytes to petabytes
_PLACEHOLDERS = frozenset(
    ["", "?", "-", "--", "–", "—", ".", "..", "*", "\\n", "<na>", "#n/a", "#div/0!", "#value!"]
    + ["n/a", "n.a.", "na", "nan", "nd", "null", "missing", "unknown"]
)


def looks_like_number(text: str) -> bool:
    """Whether text is a number in some notation, such as "1,5", "1,200" or "$3"."""
    return len(text) <= LONGEST_NUMBER_OR_DATE and bool(re.fullmatch(_NUMBER, text.strip().lower()))


def _looks_like_date(text: str, loosely: bool) -> bool:
    start = text.strip()[:LONGEST_NUMBER_OR_DATE].lower()
    return bool(re.fullmatch(_DATE, start) or (loosely and _LOOSE_DATE.fullmatch(start)))


def _is_placeholder(text: str) -> bool:
    return folded(text) in _PLACEHOLDERS


def _is_mostly(column: Categories, passing: Sequence[str]) -> bool:
    """Whether some values fill most of the rows, or are many and nearly all of the values."""
    counts = dict(zip(column.levels, np.bincount(column.codes)[1:].tolist(), strict=True))
    filled = sum(count for level, count in counts.items() if not _is_placeholder(level))
    is_nearly_all = len(passing) > max(MANY_LEVELS, 4 * (len(counts) - len(passing)))
    return is_nearly_all or 2 * sum(map(counts.__getitem__, passing)) > filled


def numbers_as_text(column: Categories) -> str | None:
    """The fault, if the text is mostly numbers."""
    levels = sorted(text_levels(column))
    numbers = list(filter(looks_like_number, levels))
    others = sorted(set(levels).difference(numbers))
    words = [level for level in others if not _is_placeholder(level)]
    # A few whole numbers beside words are a scale, such as K, 1, 2, 3.
    are_whole = all(each.lstrip("-+").isdigit() for each in numbers)
    is_scale = words and len(numbers) <= MANY_LEVELS and are_whole
    if not numbers or is_scale or not _is_mostly(column, numbers):
        return None
    dressed = [each for each in numbers if re.search(r"[^-+\de.\s]|\d\s\d", each, re.IGNORECASE)]
    mends = []
    if blanks := list(filter(_is_placeholder, others)):
        mends.append(
            f"make {options.show_some(blanks, 3)} missing (na_values= in pandas.read_csv, "
            "null_values= in polars)"
        )
    if words:
        mends.append(f"decide which number {options.show_some(words, 3)} should be")
    if dressed:
        mends.append(
            "remove any symbols, and tell the reader of decimal commas or thousands separators "
            '(decimal="," or thousands="," in pandas.read_csv, decimal_comma=True in polars)'
        )
    how = ": " + "; ".join(mends) if mends else ""
    return (
        f"is text that is mostly numbers, such as {options.show((dressed or numbers)[0])}. "
        f"If they are amounts and not codes, convert it to numbers{how}"
    )


def _measurements_as_text(column: Categories, most_units: int) -> str | None:
    levels = text_levels(column)
    if len(levels) <= MANY_LEVELS:
        return None
    starts = [level[:LONGEST_NUMBER_OR_DATE].lower() for level in levels]
    found = [match for each in starts if (match := re.fullmatch(_MEASUREMENT, each))]
    units = {match[1].rstrip("s") for match in found}
    if len(found) < 0.9 * len(levels) or len(units) > most_units:
        return None
    return f"is numbers with a unit, such as {found[0][0]!r}. Remove the unit, and convert it"


def _dates_as_text(column: Categories, loosely: bool) -> str | None:
    levels = sorted(text_levels(column))
    dates = [level for level in levels if _looks_like_date(level, loosely)]
    if not dates or not _is_mostly(column, dates):
        return None
    stray = next((level for level in levels if from_iso(level) is None), dates[0])
    return (
        f"is text that is mostly dates or times, but {options.show(stray)} is not a date in the "
        "one form that cannot be misread, YYYY-MM-DD. Convert it to dates (pandas.to_datetime with "
        "format=), with None for blanks"
    )


def amounts_as_text(column: Categories, seldom_repeats: bool) -> str | None:
    """The fault, if tidied text is mostly dates, numbers or measurements."""
    if not re.search(r"\d", "".join(text_levels(column))):
        return None
    fault = _dates_as_text(column, seldom_repeats) or numbers_as_text(column)
    return fault or _measurements_as_text(column, _FEW_UNITS if seldom_repeats else 1)


def near_misses(column: Categories) -> str | None:
    """The fault, if two tidied values are one but for something that no output folds."""
    levels = text_levels(column)
    if not re.search(r"[^ -~]|\.|  ", "".join(levels)):
        return None
    counts = np.bincount(column.codes)[1:]
    commonest: dict[object, int] = {}
    for at in np.argsort(-counts, kind="stable").tolist():
        usual = commonest.setdefault(gist(levels[at].removesuffix(".")), at)
        if len(levels) > MANY_NAMES and counts[usual] < LEAST_ROWS_TO_JUDGE:
            continue  # free text is full of these, and none is common enough to matter
        # If a value is common both with and without a full stop, they are meant to differ.
        is_stray = counts[usual] >= STRAY_RATIO * counts[at]
        if usual != at and (is_stray or gist(levels[at]) == gist(levels[usual])):
            return (
                f"has {levels[at][:60]!a} beside {levels[usual][:60]!a}, from which it differs "
                "only by letter case, spacing, a full stop, an unseen character or its encoding. "
                "Spell them one way"
            )
    return None
