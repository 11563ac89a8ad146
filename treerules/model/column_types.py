"""The types of column, and the bounds by which those with a scale are cut."""

import math
import re
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal, assert_never, get_args

import numpy as np

from treerules import options
from treerules.errors import InvalidTreeError
from treerules.formatting import number_text, value_text

EPOCH = datetime(1970, 1, 1)
MICROSECOND, DAY = timedelta(microseconds=1), timedelta(days=1)
MICROS_A_DAY = DAY // MICROSECOND

# Generated code holds the same pattern. Its groups are the time, the fraction and the offset.
ISO_FORM = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(?::\d\d(\.\d{1,9})?)?(Z|[-+]\d\d(?::?\d\d)?)?)?"
_ISO = re.compile(ISO_FORM, re.ASCII)


def from_iso(text: str) -> date | None:
    """The date or timestamp that text spells in ISO form, or None if it does not."""
    match = _ISO.fullmatch(text := text.strip(" "))
    try:
        return match and (datetime if match[1] else date).fromisoformat(text)
    except ValueError:
        return None


def is_zoned(moment: date) -> bool:
    """Whether a moment is an instant, and not a reading of some clock."""
    return isinstance(moment, datetime) and moment.utcoffset() is not None


def micros(moment: date) -> int:
    """A moment as microseconds since 1970. A date is its first midnight."""
    days = moment.toordinal() - EPOCH.toordinal()
    if not isinstance(moment, datetime):
        return days * MICROS_A_DAY
    seconds = ((days * 24 + moment.hour) * 60 + moment.minute) * 60 + moment.second
    return seconds * 10**6 + moment.microsecond - (moment.utcoffset() or 0 * DAY) // MICROSECOND


def timestamp_at(count: float, zoned: bool) -> datetime:
    """The inverse of `micros`."""
    return (EPOCH + int(count) * MICROSECOND).replace(tzinfo=UTC if zoned else None)


def next_after(moment: date) -> date:
    """The next day or microsecond. "Up to and including" a moment is "before" this."""
    return moment + (MICROSECOND if isinstance(moment, datetime) else DAY)


def iso_text(moment: date) -> str:
    """The shortest ISO form of a moment."""
    if not isinstance(moment, datetime):
        return moment.isoformat()
    precision = "auto" if moment.second or moment.microsecond else "minutes"
    text = moment.replace(tzinfo=None).isoformat(timespec=precision)
    return f"{text}Z" if is_zoned(moment) else text.removesuffix("T00:00")


ColumnType = Literal["number", "category", "ordered", "date", "timestamp"]
COLUMN_TYPES: tuple[ColumnType, ...] = get_args(ColumnType)

# The last value that goes left. Text, as an ordered level or ISO date, lasts only until a schema
# settles its meaning.
Bound = Any


def has_levels(column_type: ColumnType) -> bool:
    """Whether a column's values come from a list, and not from a scale."""
    match column_type:
        case "category" | "ordered":
            return True
        case "number" | "date" | "timestamp":
            return False
    assert_never(column_type)


def is_time(column_type: ColumnType) -> bool:
    """Whether a column holds moments."""
    match column_type:
        case "date" | "timestamp":
            return True
        case "number" | "ordered" | "category":
            return False
    assert_never(column_type)


def plain_bound(value: object) -> Bound:
    """A threshold as an exact built-in type."""
    if isinstance(value, np.datetime64):
        value = value.astype("M8[D]" if value.dtype == "M8[D]" else "M8[us]").item()
    if isinstance(value, str):
        return str.__str__(value)
    if not isinstance(value, date):
        return options.finite_number("A threshold", value)
    if value != value or not date.min.toordinal() < value.toordinal() < date.max.toordinal():  # noqa: PLR0124
        raise InvalidTreeError(f"A threshold cannot be {options.show(value)}.")
    if isinstance(value, datetime):
        return timestamp_at(micros(value), is_zoned(value))
    return date.fromordinal(value.toordinal())


def fitting_bound(bound: Bound, column_type: ColumnType, zoned: bool) -> Bound | None:
    """A bound in the form that a column with a scale holds it, or None if it is of another kind."""
    moment: Any = from_iso(bound) if isinstance(bound, str) else bound
    is_moment = isinstance(moment, date) and is_zoned(moment) == zoned
    match column_type:
        case "number":
            return bound if isinstance(bound, float) else None
        case "date":
            return plain_bound(date.fromordinal(moment.toordinal())) if is_moment else None
        case "timestamp":
            if is_moment and not isinstance(moment, datetime):  # up to a date includes all its day
                return timestamp_at(micros(next_after(moment)) - 1, zoned)
            return plain_bound(moment) if is_moment else None
        case "category" | "ordered":
            return None
    assert_never(column_type)


def bound_number(bound: Bound) -> float:
    """The greatest number that goes left, in the arrays that hold a column."""
    if isinstance(bound, date):
        return math.nextafter(micros(next_after(bound)), -math.inf)
    return float(bound)


def bound_at(number: float, column_type: ColumnType, zoned: bool) -> Bound:
    """The inverse of `bound_number`, for a date or a timestamp."""
    last = timestamp_at(int(math.nextafter(number, math.inf)) - 1, zoned)
    return last.date() if column_type == "date" else last


def comparison(bound: Bound, *, is_upper: bool) -> tuple[str, Bound]:
    """The sign and value of one end of an interval, in the form that reads best."""
    is_round = isinstance(bound, datetime) and bound.microsecond % 1000 != 999
    if isinstance(bound, date) and not is_round:
        return ("<" if is_upper else ">="), next_after(bound)
    return ("<=" if is_upper else ">"), bound


def bound_text(bound: Bound) -> str:
    """A bound, or a row's value, in a form that reads back exactly."""
    if isinstance(bound, date):
        return iso_text(bound)
    return number_text(bound) if isinstance(bound, float) else value_text(bound)


def saved_bound(bound: Bound) -> object:
    """A bound as JSON holds it. `fitting_bound` reads it back."""
    return bound.isoformat() if isinstance(bound, date) else bound
