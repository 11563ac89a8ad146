"""Text as people type it, made into the text of a clean table."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.data.columns import Categories, Column, text_levels
from treerules.errors import ColumnError
from treerules.model.criteria import likelihood_ratio
from treerules.model.spelling import folded, plain_form

WAY_THROUGH = "; or, to keep it as it is, name it in categorical=."
# Case may carry meaning in a short code that is not a word (mW, MW), a genotype or a rating (Aaa).
_CODE = re.compile(r"(?!no$|ok$)..?|(([a-z])\2++\W?)+")
# How far a G statistic must pass twice its degrees of freedom. Chance does so once in a million.
_BEYOND_CHANCE = 22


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
    return column if clashing_codes(column) else tidied(column)


def _clashes(column: Categories) -> dict[str, dict[str, list[int]]]:
    """Each text that comes in several letter cases, and the codes of each of those."""
    spellings: dict[str, dict[str, list[int]]] = {}
    for code, level in enumerate(text_levels(column), 1):
        spellings.setdefault(folded(level), {}).setdefault(level.strip(" "), []).append(code)
    return {key: each for key, each in spellings.items() if len(each) > 1}


def _clash_fault(spellings: Iterable[str], why: str) -> str:
    return (
        f"has {options.show_some(sorted(spellings))}, which differ only by letter case, and {why}. "
        "If they are the same, spell them one way, or list the levels in ordered="
    )


def clashing_codes(column: Categories) -> str | None:
    """The fault, if values that differ only by case look like codes."""
    codes = next((each for key, each in _clashes(column).items() if _CODE.fullmatch(key)), None)
    return _clash_fault(codes, "in such codes case may carry meaning") if codes else None


def refuse_telling_case(target: NDArray[Any], column: Column) -> None:
    """Refuse values that differ only by case, if their rows plainly differ in their target."""
    if not isinstance(column, Categories) or not (clashes := _clashes(column)):
        return
    is_amount = target.dtype.kind == "f"
    classes = np.quantile(target, [0.25, 0.5, 0.75]).searchsorted(target) if is_amount else target
    by_code = np.split(classes[column.codes.argsort()], np.bincount(column.codes).cumsum())
    count = partial(np.bincount, minlength=classes.max() + 1)
    for spellings in clashes.values():
        table = [sum(count(by_code[code]) for code in codes) for codes in spellings.values()]
        statistic, freedom = likelihood_ratio(np.array(table, np.float64))
        if statistic > _BEYOND_CHANCE + 2 * freedom:
            raise ColumnError(_clash_fault(spellings, "their targets differ") + WAY_THROUGH)
