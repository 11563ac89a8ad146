"""Text as people type it: tidied, or refused where categories would give a wrong tree.

Each check returns the fault, worded to follow the column's name, or None.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from treerules import options
from treerules.data.columns import Categories, text_levels
from treerules.data.leaks import LEAST_ROWS_TO_JUDGE, MANY_NAMES
from treerules.model import Array
from treerules.model.column_types import from_iso
from treerules.model.criteria import likelihood_ratio
from treerules.model.values import NULL_WORDS, normalized, plain_form, trimmed_lower

# Case may carry meaning in a short code that is not a word (mW, MW), a genotype or a rating (Aaa).
_CODE = re.compile(r"(?!no$|ok$)..?|(([a-z])\2++\W?)+")
# How far a G statistic must pass twice its degrees of freedom. Chance does so once in a million.
_BEYOND_CHANCE = 22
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
_LOOSE_DATE = (
    r"([^:]+\s)?\d+:\d\d(:\d\d)?([^:\d].*)?|(19|20)\d{6}[t\s_]\d{4}.*"
    r"|(\w+,\s|q)?\d\d?(\W|\D{5,16})(19|20)\d\d(:.*)?|(19|20)\d\d\D{1,12}\d\d?(\D{1,2}\d\d?\D?)?"
)
_FEW_UNITS = 6  # as from bytes to petabytes
# What stands for a blank among numbers or dates. There, "none" may be an amount.
_PLACEHOLDERS = {*NULL_WORDS, "n.a.", "nd", "missing", "unknown", "#div/0!", "#value!"} - {"none"}
_PLACEHOLDERS |= {"", "?", "-", "--", "–", "—", ".", "..", "*", "\\n"}


def tidied(column: Categories) -> Categories:
    """One level, in its commonest spelling, for all that differ only as `plain_form` allows."""
    levels = text_levels(column)
    keys = list(map(plain_form, levels))
    if len(set(keys) - {""}) == len(keys) and all(each == each.strip(" ") for each in levels):
        return column
    counts: Counter[str] = Counter()
    for level, count in zip(levels, np.bincount(column.codes)[1:].tolist(), strict=True):
        counts[level.strip(" ")] += count
    commonest: dict[str, str] = {}
    for spelling in sorted(counts.keys() - {""}, key=lambda each: (-counts[each], each)):
        commonest.setdefault(plain_form(spelling), spelling)
    code_of = {key: code for code, key in enumerate(["", *commonest])}
    recoded = np.array([0, *map(code_of.get, keys)]).take(column.codes)
    return Categories(recoded, list(commonest.values()), column.order)


def tidied_unless_codes(column: Categories) -> Categories:
    """`tidied`, but values that may be meant to differ all stay as they are."""
    return column if _clashing_codes(column) else tidied(column)


def _clashes(column: Categories) -> dict[str, dict[str, list[int]]]:
    """Each text that comes in several letter cases, and the codes of each of those."""
    spellings: dict[str, dict[str, list[int]]] = {}
    for code, level in enumerate(text_levels(column), 1):
        spellings.setdefault(trimmed_lower(level), {}).setdefault(level.strip(" "), []).append(code)
    return {key: each for key, each in spellings.items() if len(each) > 1}


def _clash_fault(spellings: Iterable[str], why: str) -> str:
    return (
        f"has {options.show_some(sorted(spellings))}, which differ only by letter case, and {why}. "
        "If they are the same, spell them one way, or list the levels in ordered="
    )


def _clashing_codes(column: Categories) -> str | None:
    """The fault, if values that differ only by case look like codes."""
    codes = next((each for key, each in _clashes(column).items() if _CODE.fullmatch(key)), None)
    return _clash_fault(codes, "in such codes case may carry meaning") if codes else None


def telling_case(column: Categories, target: Array) -> str | None:
    """The fault, if values differ only by case, and their rows plainly differ in their target."""
    if not (clashes := _clashes(column)):
        return None
    is_amount = target.dtype.kind == "f"
    classes = np.quantile(target, [0.25, 0.5, 0.75]).searchsorted(target) if is_amount else target
    by_code = np.split(classes[column.codes.argsort()], np.bincount(column.codes).cumsum())
    count = partial(np.bincount, minlength=classes.max() + 1)
    for spellings in clashes.values():
        table = [sum(count(by_code[code]) for code in codes) for codes in spellings.values()]
        statistic, freedom = likelihood_ratio(np.array(table, np.float64))
        if statistic > _BEYOND_CHANCE + 2 * freedom:
            return _clash_fault(spellings, "their targets differ")
    return None


def looks_like_number(text: str) -> bool:
    """Whether text is a number in some notation, such as "1,5", "1,200" or "$3"."""
    return len(text) <= LONGEST_NUMBER_OR_DATE and bool(re.fullmatch(_NUMBER, text.strip().lower()))


def _is_placeholder(text: str) -> bool:
    return trimmed_lower(text) in _PLACEHOLDERS


def _is_mostly(column: Categories, passing: Sequence[str]) -> bool:
    """Whether some values fill most of the rows, or are many and nearly all of the values."""
    counts = dict(zip(column.levels, np.bincount(column.codes)[1:].tolist(), strict=True))
    filled = sum(count for level, count in counts.items() if not _is_placeholder(level))
    is_nearly_all = len(passing) > max(MANY_LEVELS, 4 * (len(counts) - len(passing)))
    return is_nearly_all or 2 * sum(map(counts.__getitem__, passing)) > filled


def numbers_as_text(column: Categories) -> str | None:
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
    is_date = re.compile(f"{_DATE}|{_LOOSE_DATE}" if loosely else _DATE).fullmatch
    dates = [level for level in levels if is_date(level.strip()[:LONGEST_NUMBER_OR_DATE].lower())]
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


def spelling_fault(typed: Categories, tidy: Categories) -> str | None:
    """The fault, if tidying a column merged values that may differ, or left some that may not."""
    return (None if tidy is typed else _clashing_codes(typed)) or _near_misses(tidy)


def _near_misses(column: Categories) -> str | None:
    """The fault, if two tidied values are one but for something that no output folds."""
    levels = text_levels(column)
    if not re.search(r"[^ -~]|\.|  ", "".join(levels)):
        return None
    counts = np.bincount(column.codes)[1:]
    commonest: dict[object, int] = {}
    for level in np.argsort(-counts, kind="stable").tolist():
        usual = commonest.setdefault(normalized(levels[level].removesuffix(".")), level)
        if len(levels) > MANY_NAMES and counts[usual] < LEAST_ROWS_TO_JUDGE:
            continue  # free text is full of these, and none is common enough to matter
        # If a value is common both with and without a full stop, they are meant to differ.
        is_stray = counts[usual] >= STRAY_RATIO * counts[level]
        if usual != level and (is_stray or normalized(levels[level]) == normalized(levels[usual])):
            return (
                f"has {levels[level][:60]!a} beside {levels[usual][:60]!a}, from which it differs "
                "only by letter case, spacing, a full stop, an unseen character or its encoding. "
                "Spell them one way"
            )
    return None
