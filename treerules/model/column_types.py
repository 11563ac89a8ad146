"""The types of column: how each is held in arrays, cut, and written.

A new type is a class, which joins the names and tables below. The type checker then lists
where it must say how it is read: from a table in `data/`, and by generated code in `export/code/`.
"""

import math
import re
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

import numpy as np

from treerules import options
from treerules.errors import InvalidTreeError
from treerules.formatting import number_text, value_text
from treerules.model import Floats
from treerules.model.thresholds import short_decimals

EPOCH = datetime(1970, 1, 1)
MICROSECOND, DAY = timedelta(microseconds=1), timedelta(days=1)
MICROS_A_DAY = DAY // MICROSECOND

# The helpers of generated code hold the same pattern. Its first group is the time.
ISO_FORM = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(?::\d\d(\.\d{1,9})?)?(Z|[-+]\d\d(?::?\d\d)?)?)?"
_ISO = re.compile(ISO_FORM, re.ASCII)

TypeName = Literal["number", "category", "ordered", "date", "timestamp"]
# The last value that goes left. Text, as an ordered level or ISO date, lasts only until a schema
# settles its meaning.
Bound = Any


class Category:
    """Values from a list. Arrays hold codes from 1, with 0 for missing and one more for new."""


class Scale:
    """Values in order, which are cut at a bound. Arrays hold floats, with NaN for missing."""

    # A cut that reads well in each gap between two of the array's values.
    thresholds = staticmethod(short_decimals)

    def rounded_down(self, values: Floats) -> Floats:
        """An array's values, without any detail that no bound can tell apart."""
        return values

    def fitted(self, bound: Bound) -> Bound | None:
        """A bound in this type's own form, or None if it is of another kind."""
        return bound if isinstance(bound, float) else None

    def threshold_of(self, bound: Bound) -> float:
        """The greatest of the array's values that a bound sends left."""
        return float(bound)

    def bound_at(self, threshold: float) -> Bound:
        """The inverse of `threshold_of`."""
        return threshold

    def around(self, bound: Bound) -> list[Bound]:
        """A value that is plainly lower than a bound, the bound, and those just above it."""
        written, above = self.comparison(bound, is_upper=True)[1], math.nextafter(bound, math.inf)
        lower = min(written - 1, math.nextafter(bound, -math.inf))
        # Code may name the float just above a bound, and then one beyond that matters too.
        beyond = [max(above + 1, math.nextafter(above, math.inf))] * (written == above)
        return [lower, bound, above, *beyond]

    def comparison(self, bound: Bound, *, is_upper: bool) -> tuple[str, Bound]:
        """The sign and value of one end of an interval, in the form that reads best."""
        # "At most 0.9999999999999999" is "below 1", which takes far fewer digits.
        above = math.nextafter(bound, math.inf) + 0.0 if isinstance(bound, float) else bound
        if above != math.inf and len(repr(above)) < len(repr(bound)) - 1:
            return ("<" if is_upper else ">="), above
        return ("<=" if is_upper else ">"), bound

    def text(self, bound: Bound) -> str:
        """A bound, or a row's value, in a form that reads back exactly."""
        return number_text(bound) if isinstance(bound, float) else value_text(bound)

    def saved(self, bound: Bound) -> object:
        """A bound in a form that JSON has, if it has none of its own. `fitted` reads it back."""
        return bound


class Number(Scale):
    """Arrays hold the values themselves."""


class Ordered(Scale):
    """Levels in a declared order. Arrays hold their ranks from 0, and one more for any other."""


class Clock(Scale):
    """Arrays hold microseconds since 1970, in UTC if they are `zoned`."""

    def __init__(self, zoned: bool = False) -> None:
        self.zoned = zoned

    @staticmethod
    def thresholds(low: Floats, high: Floats) -> Floats:
        """Just before the roundest moment above `low` and up to `high`, nearest their middle."""
        middle = np.floor(low / 2 + high / 2).astype(np.int64).view("M8[us]")
        cuts = high
        for unit in ("us", "ms", "s", "m", "h", "D", "M"):  # each that fits replaces the last
            edges = middle.astype(f"M8[{unit}]") + np.arange(2)[:, None].astype(f"m8[{unit}]")
            moments = edges.astype("M8[us]").view(np.int64).astype(np.float64)
            fits = (low < moments) & (moments <= high)
            distance = np.where(fits, np.abs(2 * moments - low - high), np.inf)
            cuts = np.where(fits.any(axis=0), np.choose(distance.argmin(axis=0), moments), cuts)
        return np.nextafter(cuts, -np.inf)

    def threshold_of(self, bound: Bound) -> float:
        return math.nextafter(micros(next_after(bound)), -math.inf)

    def bound_at(self, threshold: float) -> Bound:
        return timestamp_at(int(math.nextafter(threshold, math.inf)) - 1, self.zoned)

    def around(self, bound: Bound) -> list[Bound]:
        # Code may name the moment just after a bound, so one beyond that matters too.
        return [bound - DAY, bound, next_after(bound), next_after(bound) + DAY]

    def comparison(self, bound: Bound, *, is_upper: bool) -> tuple[str, Bound]:
        if isinstance(bound, datetime) and bound.microsecond % 1000 != 999:
            return ("<=" if is_upper else ">"), bound
        return ("<" if is_upper else ">="), next_after(bound)

    def text(self, bound: Bound) -> str:
        return iso_text(bound)

    def saved(self, bound: Bound) -> object:
        return bound.isoformat()

    def _moment(self, bound: Bound) -> date | None:
        moment = from_iso(bound) if isinstance(bound, str) else bound
        return moment if isinstance(moment, date) and is_zoned(moment) == self.zoned else None


class Date(Clock):
    def rounded_down(self, values: Floats) -> Floats:
        return np.floor(values / MICROS_A_DAY) * MICROS_A_DAY

    def fitted(self, bound: Bound) -> Bound | None:
        moment = self._moment(bound)
        return moment and plain_bound(date.fromordinal(moment.toordinal()))

    def bound_at(self, threshold: float) -> Bound:
        return super().bound_at(threshold).date()


class Timestamp(Clock):
    def fitted(self, bound: Bound) -> Bound | None:
        moment = self._moment(bound)
        if moment is None or isinstance(moment, datetime):
            return moment and plain_bound(moment)
        return timestamp_at(micros(next_after(moment)) - 1, self.zoned)  # all of that day


ColumnType = Category | Ordered | Number | Date | Timestamp
_NUMBER, _CLOCK = Number(), Clock()
COLUMN_TYPES: dict[TypeName, ColumnType] = {
    "number": _NUMBER,
    "category": Category(),
    "ordered": Ordered(),
    "date": Date(),
    "timestamp": Timestamp(),
}


def scale_of(bound: Bound) -> Scale:
    """The scale that can compare and write a bound. A condition does not know its column's."""
    return _CLOCK if isinstance(bound, date) else _NUMBER


def bound_text(bound: Bound) -> str:
    return scale_of(bound).text(bound)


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
    if not isinstance(moment, datetime):
        return moment.isoformat()
    precision = "auto" if moment.second or moment.microsecond else "minutes"
    text = moment.replace(tzinfo=None).isoformat(timespec=precision)
    return f"{text}Z" if is_zoned(moment) else text.removesuffix("T00:00")
