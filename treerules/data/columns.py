"""One column of plain Python values or a NumPy array, read as numbers, categories or times."""

import math
import numbers
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn, cast

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.arrays import gather
from treerules.errors import ColumnError
from treerules.model import Array, Flags, Floats, Ints, Value
from treerules.model.column_types import MICROS_A_DAY, from_iso, is_zoned, micros
from treerules.model.values import LARGEST_EXACT_INTEGER, is_bin, plain

NOT_A_TIME = np.iinfo(np.int64).min  # as NumPy holds it

_MICROS = {"D": MICROS_A_DAY, "s": 10**6, "ms": 1000, "us": 1}
FIRST_TIME, LAST_TIME = micros(date.min), micros(datetime.max)
OUT_OF_RANGE = "holds a date outside the years 1 to 9999."


@attrs.frozen(eq=False)
class Times:
    """Counts of a unit since 1970. Indexing gives microseconds as float64, with NaN for missing.

    Converting a block at a time, as it is needed, keeps `predict` nearly as fast as on numbers.
    """

    ticks: Ints
    unit: str  # "D", "s", "ms", "us" or "ns"
    zoned: bool

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, rows: slice) -> Floats:
        ticks = self.ticks[rows]
        if self.unit == "ns":
            values = (ticks // 1000).astype(np.float64)
        else:
            values = np.multiply(ticks, float(_MICROS[self.unit]))
        if self.unit == "us" and (is_far := np.abs(values) > LARGEST_EXACT_INTEGER).any():
            values[is_far] = ticks[is_far] & ~63  # rounded down, so never across a whole second
        if len(ticks) and ticks.min() == NOT_A_TIME:
            values[ticks == NOT_A_TIME] = np.nan
        return values


def from_datetime64(array: Array, *, zoned: bool) -> Times:
    """Read NumPy's type, in any unit. Zoned values are in UTC."""
    array = _in_a_usual_unit(array)
    unit, _ = np.datetime_data(array.dtype)
    return Times(array.astype(f"M8[{unit}]", copy=False).view(np.int64), unit, zoned)


def _in_a_usual_unit(moments: Array) -> Array:
    unit, count = np.datetime_data(moments.dtype)
    if count == 1 and unit in (*_MICROS, "ns"):
        return moments
    try:
        converted = moments.astype("M8[us]")
    except OverflowError:
        raise ColumnError(OUT_OF_RANGE) from None
    is_far = (converted < np.datetime64(date.min)) | (converted > np.datetime64(datetime.max))
    if np.can_cast(moments.dtype, converted.dtype):  # NumPy wraps far years and months round
        is_far |= converted.astype(moments.dtype).astype(np.int64) != moments.astype(np.int64)
    if is_far.any():
        raise ColumnError(OUT_OF_RANGE)
    return converted


def plain_moment(value: Any) -> date | None:
    """A date or timestamp of any library as Python's own, to the microsecond."""
    if isinstance(value, np.datetime64):
        value = _in_a_usual_unit(np.array([value]))[0]
        moment = (value.astype("M8[us]") if value.dtype == "M8[ns]" else value).item()
        if isinstance(moment, int):
            raise ColumnError(OUT_OF_RANGE)
        return cast("date | None", moment)
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    return date.fromordinal(value.toordinal())


def from_moments(moments: Sequence[date | None]) -> Times:
    by_zoning = {is_zoned(moment): moment for moment in moments if moment is not None}
    if len(by_zoning) > 1:
        raise ColumnError(
            f"mixes times with a zone, such as {by_zoning[True].isoformat()}, and without one, "
            f"such as {by_zoning[False].isoformat()}. Give them all a zone."
        )
    ticks = [NOT_A_TIME if moment is None else micros(moment) for moment in moments]
    return Times(np.array(ticks, np.int64), "us", True in by_zoning)


def times_from_text(codes: Array, levels: list[str]) -> Times | str:
    """Read text that is all ISO dates or blank. Otherwise this gives a value that is neither."""
    moments: list[date | None] = [None]
    for level in levels:
        moments.append(from_iso(level))
        if moments[-1] is None and level.strip(" "):
            return level
    read = from_moments(moments)
    return attrs.evolve(read, ticks=read.ticks[codes])


class Categories(NamedTuple):
    """Row `i` holds `levels[codes[i] - 1]`, or is missing if its code is 0. Every level is used."""

    codes: NDArray[np.integer[Any]]
    levels: list[Any]  # of one kind of `Value`
    order: list[Any] | None = None  # for an ordered type: every declared level, used or not


# A numeric column is an array of floats or integers, with NaN for missing. It may be a view of the
# user's own data, so it is never written to, and it is converted to float64 where it is compared.
Column = Array | Categories | Times


def _refuse_objects(example: object, n_keys: int = 0) -> NoReturn:
    mend = "Decode it to text" if isinstance(example, bytes) else "Convert it to one of those"
    if isinstance(example, numbers.Complex):
        mend = "Complex data not supported: use its real part or its size"
    raise ColumnError(
        f"holds {options.show(example)} ({type(example).__name__}), which is not text, a real "
        f"number or a Boolean. {mend}, or drop the column.",
        n_keys,
    )


def _refuse_large_integer(example: object, values: Iterable[object]) -> NoReturn:
    raise ColumnError(
        f"holds the integer {options.show(example)}, which is beyond 2**53 and so cannot be "
        "compared exactly. If it is an identifier, drop it; otherwise convert it to floats.",
        len(set(values)),
    )


def length(column: Column) -> int:
    return len(column.codes if isinstance(column, Categories) else column)


def missing_rows(column: Column) -> Flags:
    return np.asarray(column.codes == 0 if isinstance(column, Categories) else np.isnan(column[:]))


def is_binary(numbers: Array) -> bool:
    """Whether there are only zeros, ones and blanks. The first few nearly always settle it."""
    parts = numbers[:64], numbers
    return all(((each == 0) | (each == 1) | np.isnan(each)).all() for each in parts)


def keep_rows(column: Column, keep: Array | None) -> Column:
    """The rows that `keep` marks or lists, or all of them."""
    if keep is None:
        return column
    if isinstance(column, Categories):
        return from_codes(column.codes[keep], column.levels, column.order)
    if isinstance(column, Times):
        return attrs.evolve(column, ticks=column.ticks[keep])
    return np.asarray(column[keep])


def text_levels(column: Column) -> list[str]:
    """The distinct values of a column of text, and none of any other."""
    levels = column.levels if isinstance(column, Categories) else []
    return levels if levels and isinstance(levels[0], str) else []


def _without_times(column: Column) -> Array | Categories:
    if isinstance(column, Times):
        raise ColumnError("holds dates or times, which cannot serve here. Use numbers or text.")
    return column


def as_categories(column: Column) -> Categories:
    """The column with each distinct number as a category."""
    if isinstance(column := _without_times(column), Categories):
        return column
    present = ~np.isnan(column)
    wide = column[present].astype(np.float64 if column.dtype.kind == "f" else np.int64)
    levels, inverse = np.unique(wide, return_inverse=True)
    codes = np.zeros(len(column), np.int64)
    codes[present] = inverse + 1
    return Categories(codes, levels.tolist())


def as_numbers(column: Column) -> Array:
    """The values of a column whose categories, if it has any, are numbers or Booleans."""
    if isinstance(column := _without_times(column), Categories):
        return gather(np.array([math.nan, *column.levels], np.float64), column.codes)
    return column


def from_codes(codes: Array, levels: Sequence[object], order: list[Any] | None) -> Column:
    """Categories from another library's encoding, whose levels may be unused or missing."""
    used = np.flatnonzero(np.bincount(codes, minlength=1)[1:])
    if len(used) == len(levels) and set(map(type, levels)) == {str}:
        return Categories(codes, list(levels), order)
    inner = from_values([levels[index] for index in used.tolist()])
    recoded = np.zeros(len(levels) + 1, np.int64)
    recoded[used + 1] = np.arange(1, len(used) + 1)
    inner = inner if isinstance(inner, Times) else as_categories(inner)
    inner = with_gaps(inner, np.arange(len(used) + 1) == 0)
    if not isinstance(inner, Categories):
        return keep_rows(inner, recoded.take(codes))
    order = order and [level for level in map(_plain_cell, order) if level is not None]
    return Categories(inner.codes.take(recoded).take(codes), inner.levels, order)


def from_array(array: Array) -> Column:
    if type(array) is not np.ndarray and hasattr(array, "mask"):
        masked: Any = array
        return with_gaps(from_array(np.asarray(masked.compressed())), np.ma.getmaskarray(array))
    array = np.asarray(array)
    kind = array.dtype.kind
    if kind in "iu" and array.itemsize == 8 and len(array):
        for extreme in (int(array.min()), int(array.max())):
            if abs(extreme) > LARGEST_EXACT_INTEGER:
                _refuse_large_integer(extreme, array.tolist())
    if kind in "fiu":
        return array if array.itemsize <= 8 else array.astype(np.float64)
    if kind == "b":
        has_both = array.any() and not array.all()
        codes = array.astype(np.int8) + np.int8(1) if has_both else np.ones(len(array), np.int8)
        return Categories(codes, [False, True] if has_both else array[:1].tolist())
    if kind == "M":
        return from_datetime64(array, zoned=False)
    return from_values(list(array) if kind == "m" else array.tolist())


def with_gaps(present: Column, missing: Flags) -> Column:
    """Spread the values that are present over the rows that are not `missing`."""
    if not missing.any():
        return present
    if isinstance(present, Categories):
        codes = np.zeros(len(missing), np.int64)
        codes[~missing] = present.codes
        return Categories(codes, present.levels)
    if isinstance(present, Times):
        ticks = np.full(len(missing), NOT_A_TIME)
        ticks[~missing] = present.ticks
        return attrs.evolve(present, ticks=ticks)
    values = np.full(len(missing), np.nan)
    values[~missing] = present
    return values


def from_values(values: Sequence[Any]) -> Column:
    """Read a list. Its kind comes from all of its values, never from a sample."""
    types = set(map(type, values))
    if types <= {float, type(None)}:
        return np.array(values, np.float64)
    if types <= {float, int, type(None)}:
        return _from_numbers(values, types)
    if types <= {str, type(None)} or types <= {bool, type(None)}:
        levels = [level for level in dict.fromkeys(values) if level is not None]
        code_of = {level: code for code, level in enumerate([None, *levels])}
        return Categories(np.fromiter(map(code_of.get, values), np.int64, len(values)), levels)
    if types <= {date, datetime, type(None)}:
        return from_moments(values)
    if {each.__name__ for each in types} <= {"UUID", "bytes", "NoneType"}:
        _refuse_objects(next(each for each in values if each is not None), len(set(values)))
    cleaned = [value if type(value) is str else _plain_cell(value) for value in values]
    _refuse_mixture(cleaned)
    return from_values(cleaned)


def _from_numbers(values: Sequence[Any], types: set[type]) -> Array:
    try:
        floats = np.array(values, np.float64)
        suspects = np.flatnonzero(np.abs(floats) >= LARGEST_EXACT_INTEGER).tolist()
    except OverflowError:
        suspects = list(range(len(values)))
    for row in suspects:
        if type(values[row]) is int and abs(values[row]) > LARGEST_EXACT_INTEGER:
            _refuse_large_integer(values[row], values)
    return floats.astype(np.int64) if types == {int} else floats


def _plain_cell(value: object) -> Value | date | None:
    """A built-in value, or None for anything that means missing."""
    if isinstance(value, (float, np.floating)):
        return None if math.isnan(value) else float(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, (str, bool, np.bool_)) or is_bin(value):
        return plain("a value", value)
    if isinstance(value, (date, np.datetime64)):
        return plain_moment(value)
    if isinstance(value, (time, timedelta, np.timedelta64)):
        raise ColumnError(
            f"holds durations or times of day, such as {options.show(value)}, and not dates. "
            "Turn them into numbers, such as hours or days."
        )
    if isinstance(value, (int, numbers.Integral)):
        return int(value)
    if isinstance(value, Decimal):
        return None if value.is_nan() else float(value)
    if isinstance(value, numbers.Real):
        fraction: Any = value
        return float(fraction) if abs(fraction) < 1e308 else -math.inf if value < 0 else math.inf
    _refuse_objects(value)


def _refuse_mixture(values: list[Any]) -> None:
    types = set(map(type, values)) - {type(None)}
    if len(types) < 2 or types in ({int, float}, {date, datetime}):
        return
    first, *_ = (cls for cls in (str, bool, date, datetime) if cls in types)
    one = next(value for value in values if type(value) is first)
    other = next(value for value in values if value is not None and type(value) is not first)
    words = {str: "text", bool: "Booleans", date: "dates", datetime: "dates"}
    raise ColumnError(
        f"mixes {words[first]} and {words.get(type(other), 'numbers')}, such as "
        f"{options.show(one)} and {options.show(other)}. Make them all one kind, "
        "with None for blanks."
    )
