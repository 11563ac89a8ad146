"""The helpers that a generated Python module may need. Each takes the usual case first."""

import json
from collections.abc import Iterable

from treerules.model.column_types import ISO_FORM
from treerules.model.spelling import NULL_WORDS, NUMBER_FORM

_TIME = f'''
def _moment(row: Mapping[Any, Any], name: Any, zoned: bool) -> datetime | None:
    """A date, a timestamp or ISO text, to the microsecond, or None if it is missing."""
    value = row[name]
    if type(value).__name__ == "datetime64":
        value = (value.astype("M8[us]") if value.dtype == "M8[ns]" else value).item()
    if isinstance(value, str):
        text = value.strip(" ")
        iso = r"{ISO_FORM}"
        if text and not re.fullmatch(iso, text, re.ASCII):
            raise ValueError(f"{{name!r}}: expected YYYY-MM-DD, got {{value!r}}")
        value = datetime.fromisoformat(text) if text else None
    if _is_missing(value):
        return None
    if not isinstance(value, date):
        raise TypeError(f"{{name!r}}: expected a date, got {{value!r}}")
    moment = datetime.combine(value, value.timetz() if isinstance(value, datetime) else time())
    if (moment.tzinfo is not None) != zoned:
        raise ValueError(f"{{name!r}}: expected {{'a' if zoned else 'no'}} time zone, got {{value!r}}")
    return moment
'''

HELPERS = {
    "_number": '''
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
''',
    "_flag": '''
def _flag(row: Mapping[Any, Any], name: Any) -> float:
    """A number, where True is 1 and False is 0."""
    is_boolean = type(row[name]).__name__ in ("bool", "bool_")
    return float(row[name]) if is_boolean else _number(row, name)
''',
    "_boolean": '''
def _boolean(row: Mapping[Any, Any], name: Any) -> bool | None:
    """True or False, or None if the value is missing."""
    value = row[name]
    if type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    if _is_missing(value):
        return None
    raise TypeError(f"{name!r}: expected True or False, got {value!r}")
''',
    "_exact": '''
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
''',
    "_text": rf'''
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
        if _folded(value) == _folded(text):
            return value
    blanks = ("", {", ".join(map(json.dumps, NULL_WORDS))}) if had_blanks else ("",)
    if _gist(text) in map(_gist, known + blanks):
        raise ValueError(f"{{name!r}}: {{text!a}} misspells a blank or one of {{known}}")
    return text


def _folded(text: str) -> bytes:
    return text.encode(errors="surrogatepass").strip(b" ").lower()


def _gist(text: str) -> str | float:
    text = unicodedata.normalize("NFKC", text).upper().lower().replace("\u0307", "")
    text = "".join(filter(str.isprintable, " ".join(text.split()))).strip()
    return float(text) if re.fullmatch(r"{NUMBER_FORM}", text) else text
''',
    "_date": """
def _date(row: Mapping[Any, Any], name: Any) -> date | None:
    moment = _moment(row, name, zoned=False)
    return None if moment is None else moment.date()
""",
    "_moment": _TIME,
    "_is_missing": """
def _is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, (Real, Decimal)) and math.isnan(value)
""",
}

# What each helper needs: other helpers, and then imports.
_NEEDS = {
    "_number": ["_is_missing"],
    "_flag": ["_number"],
    "_boolean": ["_is_missing"],
    "_exact": ["_is_missing"],
    "_text": ["_exact", "import re", "import unicodedata", "from functools import lru_cache"],
    "_date": ["_moment"],
    "_moment": ["_is_missing", "import re", "from datetime import date, datetime, time"],
    "_is_missing": ["import math", "from decimal import Decimal", "from numbers import Real"],
}


def imports_and_helpers(called: Iterable[str], *, takes_a_row: bool) -> tuple[list[str], list[str]]:
    """What a module needs above and below a function that calls these helpers."""
    needed = list(called)
    for name in needed:  # which grows as it goes
        needed += _NEEDS.get(name, ())
    if needed or takes_a_row:
        needed += ["from collections.abc import Mapping", "from typing import Any"]
    imports = sorted(
        {each for each in needed if each not in HELPERS}, key=lambda line: (line[0] == "f", line)
    )
    return imports, [source for name, source in HELPERS.items() if name in needed]
