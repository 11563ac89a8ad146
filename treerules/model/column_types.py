"""The types of column, and the bounds by which those with a scale are cut.

Each step that differs by type matches on `ColumnType` exhaustively, so the type checker lists what
a new one must say: reading in `data/`, cutting in `growing/`, and readers in `export/code/`.
"""

import math
from datetime import date, datetime
from typing import Any, Literal, assert_never, get_args

import numpy as np

from treerules import options
from treerules.errors import InvalidTreeError
from treerules.model.times import from_iso, is_zoned, iso_text, micros, next_after, timestamp_at
from treerules.model.values import number_text, value_text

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
