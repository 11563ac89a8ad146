"""The helpers that a generated Python module may need. They are copied, and never imported."""

import math
import re
import unicodedata
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any


def _number(row: Mapping[Any, Any], name: Any) -> float:
    """A number, or NaN if the value is missing."""
    value = row[name]
    if type(value) is float:
        return value
    if isinstance(value, (int, Real, Decimal)) and not isinstance(value, bool):
        return float(value)
    if _is_missing(value):
        return math.nan
    raise TypeError(f"{name!r}: expected a number, got {value!r}")


def _flag(row: Mapping[Any, Any], name: Any) -> float:
    """A number, where True is 1 and False is 0."""
    is_boolean = type(row[name]).__name__ in ("bool", "bool_")
    return float(row[name]) if is_boolean else _number(row, name)


def _boolean(row: Mapping[Any, Any], name: Any) -> bool | None:
    """True or False, or None if the value is missing."""
    value = row[name]
    if type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    if _is_missing(value):
        return None
    raise TypeError(f"{name!r}: expected True or False, got {value!r}")


def _exact(row: Mapping[Any, Any], name: Any) -> str | None:
    """Text just as it is, or None if the value is missing."""
    value = row[name]
    if isinstance(value, str):
        return value
    if type(value).__name__ == "Interval":  # a bin from pandas.cut
        return str(value)
    if _is_missing(value):
        return None
    raise TypeError(f"{name!r}: expected text, got {value!r}")


def _text(
    row: Mapping[Any, Any], name: Any, known: tuple[str, ...], had_blanks: bool = False
) -> str | None:
    """Text as training spelt it, or None if the value is missing."""
    value = row[name]
    if type(value) is not str:
        value = _exact(row, name)
    return None if value is None else _spelt(value, name, known, had_blanks)


@lru_cache(maxsize=4096)
def _spelt(text: str, name: Any, known: tuple[str, ...], had_blanks: bool) -> str | None:
    """Outer spaces and the case of A to Z do not count. Other near misses are refused."""
    if not text.strip(" "):
        return None
    for value in known:
        if _trimmed_lower(value) == _trimmed_lower(text):
            return value
    blanks = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none") if had_blanks else ("",)
    if _normalized(text) in map(_normalized, known + blanks):
        raise ValueError(f"{name!r}: {text!a} misspells a blank or one of {known}")
    return text


def _trimmed_lower(text: str) -> bytes:
    return text.encode(errors="surrogatepass").strip(b" ").lower()


def _normalized(text: str) -> str | float:
    text = unicodedata.normalize("NFKC", text).upper().lower().replace("\u0307", "")
    text = "".join(filter(str.isprintable, " ".join(text.split()))).strip()
    return float(text) if re.fullmatch(r"[-+]?[0-9]{1,15}(\.[0-9]*)?", text) else text


def _date(row: Mapping[Any, Any], name: Any) -> date | None:
    moment = _moment(row, name, zoned=False)
    return None if moment is None else moment.date()


def _moment(row: Mapping[Any, Any], name: Any, zoned: bool) -> datetime | None:
    """A date, a timestamp or ISO text, to the microsecond, or None if it is missing."""
    value = row[name]
    if type(value).__name__ == "datetime64":
        value = (value.astype("M8[us]") if value.dtype == "M8[ns]" else value).item()
    if isinstance(value, str):
        text = value.strip(" ")
        iso = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(?::\d\d(\.\d{1,9})?)?(Z|[-+]\d\d(?::?\d\d)?)?)?"
        if text and not re.fullmatch(iso, text, re.ASCII):
            raise ValueError(f"{name!r}: expected YYYY-MM-DD, got {value!r}")
        value = datetime.fromisoformat(text) if text else None
    if _is_missing(value):
        return None
    if not isinstance(value, date):
        raise TypeError(f"{name!r}: expected a date, got {value!r}")
    moment = datetime.combine(value, value.timetz() if isinstance(value, datetime) else time())
    if (moment.tzinfo is not None) != zoned:
        raise ValueError(f"{name!r}: expected {'a' if zoned else 'no'} time zone, got {value!r}")
    return moment


def _is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, (Real, Decimal)) and math.isnan(value)
