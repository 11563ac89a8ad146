"""The one pass over a training table, which makes each column a feature or refuses it."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import attrs
import numpy as np

from treerules import options
from treerules.data import columns, leaks, text
from treerules.data.columns import Categories, Column, Times, is_binary, missing_rows, text_levels
from treerules.data.leaks import UNNAMED
from treerules.data.tables import Table, each_column
from treerules.data.text import looks_like_number
from treerules.errors import ColumnError, DataError
from treerules.model import Array, Flags, Floats, Name, Value
from treerules.model.column_types import MICROS_A_DAY, TypeName
from treerules.model.feature import Feature

_WAY_THROUGH = "; or, to keep it as it is, name it in categorical=."


class Declared(NamedTuple):
    """What the options say about the columns. They are known by position."""

    names: list[Name]
    categorical: set[int]
    orders: dict[int, Any]
    directions: dict[int, Any]
    groups: int | None
    drops_identifiers: bool  # and does not refuse them
    is_as_read: bool  # whether the names are the table's own, and so may show a misread file
    counts: Floats | None = None  # by kept row, if weights are counts of cases


# A feature, and its column in that feature's own spelling. One that is left out has none.
Screened = tuple[Feature, Column | None]


def screen(
    table: Table, keep: Flags | None, declared: Declared, target: Array | None
) -> list[Screened]:
    """Each column as a feature. Every faulty column is named in one error."""
    names = declared.names
    spoken_for = {*declared.categorical, *declared.orders, *declared.directions}
    found: list[Column] = []

    def screened(position: int) -> Screened:
        name = names[position]
        if position == declared.groups:
            return Feature(name, left_out="groups"), None
        is_free = position not in spoken_for
        may_drop = is_free and declared.drops_identifiers
        is_named_so = may_drop and leaks.is_named_as_identifier(name)
        try:
            found.append(column := columns.keep_rows(table.column(position), keep))
        except ColumnError as fault:
            if is_named_so and leaks.seldom_repeat(fault.n_keys, table.n_rows):
                return Feature(name, left_out="identifier"), None
            raise
        is_saved_index = is_free and leaks.is_saved_index(name, column)
        is_identifier = is_named_so and leaks.is_numbering(column, declared.counts)
        if is_identifier or (is_saved_index and may_drop):
            return Feature(name, left_out="identifier"), None
        if is_saved_index:
            raise ColumnError(
                "is the row numbers that a frame was saved with. Drop it (index_col=0 in "
                "pandas.read_csv), or rename it to keep it."
            )
        if position in declared.categorical:
            return _as_categories(name, column)
        if position in declared.orders:
            return _as_ordered(name, column, declared.orders[position])
        return _as_it_appears(name, column, target, may_drop, declared.counts)

    try:
        return each_column(screened, zip(names, range(len(names)), strict=True))
    finally:
        # A misread file is the cause of its columns' faults, so it is what the user should hear of.
        if declared.is_as_read and len(found) == len(names) > len(declared.categorical):
            refuse_misread_file(list(map(str, names)), found)


def _as_it_appears(
    name: Name, column: Column, target: Array | None, may_drop: bool, counts: Floats | None
) -> Screened:
    if isinstance(column, Times):
        return _as_times(name, column)
    if not isinstance(column, Categories):
        is_flag = is_binary(column) and 0 in column and 1 in column
        return Feature(name, None, _has_missing(column), is_binary=is_flag), column
    if column.order:
        return _as_ordered(name, column, column.order)
    if not (tidy := text.tidied(column)).levels:
        return Feature(name, None, True), np.full(len(tidy.codes), np.nan)
    levels = columns.text_levels(tidy)
    if levels and isinstance(dates := columns.times_from_text(tidy.codes, levels), Times):
        return _as_times(name, dates)
    is_identifier = leaks.is_identifying_text(tidy, counts)
    fault = text.amounts_as_text(tidy, is_identifier)
    if is_identifier and not fault:
        if may_drop:
            return Feature(name, left_out="identifier"), None
        fault = (
            f"looks like an identifier: it has {len(levels):,} distinct values, such as "
            f"{options.show(levels[0])}. Drop it"
        )
    fault = fault or text.spelling_fault(column, tidy)
    if not fault and target is not None and tidy is not column:
        fault = text.telling_case(column, target)
    if fault:
        raise ColumnError(fault + _WAY_THROUGH)
    return _as_categories(name, tidy)


def _as_times(name: Name, column: Times) -> Screened:
    """Naive times that are all midnight are dates."""
    values = column[:]
    if (values < columns.FIRST_TIME).any() or (values > columns.LAST_TIME).any():
        raise ColumnError(columns.OUT_OF_RANGE)
    days = values / MICROS_A_DAY
    type_name: TypeName = "timestamp" if column.zoned or (days > np.floor(days)).any() else "date"
    return Feature(name, None, _has_missing(values), type=type_name, zoned=column.zoned), values


def _as_categories(name: Name, column: Column) -> Screened:
    column = columns.as_categories(column)
    if not (texts := columns.text_levels(column)):
        _has_missing(np.array(column.levels, np.float64))
    feature = Feature(name, column.levels, not column.codes.all())
    if not feature.exact and any(each != each.strip(" ") for each in texts):
        return _as_categories(name, text.tidied(column))
    return feature, column


def _as_ordered(name: Name, column: Column, order: object) -> Screened:
    order = options.items("Each of ordered", order)
    codes, levels, _ = columns.as_categories(column)
    feature = Feature(name, order, type="ordered")
    level_of: dict[Value, Value | None] = {"": None, **feature.by_key}
    if undeclared := [level for level in levels if feature.key(level) not in level_of]:
        raise ColumnError(
            f"holds {options.show_some(undeclared)}, which its order does not name. "
            f"The order is {options.show_some(feature.categories or ())}."
        )
    levels = [level_of[feature.key(level)] for level in levels]
    has_missing = None in levels or not codes.all()
    return attrs.evolve(feature, has_missing=has_missing), Categories(codes, levels)


def _has_missing(values: Array) -> bool:
    """Whether there is a NaN. Infinity is refused."""
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return False
    if (infinite := np.isinf(values)).any():
        value = values[infinite][0]
        raise ColumnError(f"holds the infinite value {value}. Make it NaN or a finite number.")
    return True


def refuse_misread_file(names: list[str], columns: Sequence[Column]) -> None:
    """Name the cause if the table is a file that was split into columns wrongly."""
    for cause in (wrong_separator, _title_row, _no_header, _header_among_rows):
        if message := cause(names, columns):
            raise DataError(
                f"{message} If the table is as you mean it, pass feature_names= with its names."
            )


def wrong_separator(names: list[str], columns: Sequence[Column], fewest: int = 2) -> str | None:
    """The fault, if the file's rows were not split at all."""
    for separator in ";\t|,":
        if len(names) == 1 and names[0].count(separator) >= fewest:
            levels = text_levels(columns[0])
            if 2 * sum(separator in level for level in levels) > len(levels):
                return (
                    f"The table's only column is {options.show(names[0])}: the file was read with "
                    f"the wrong separator. Read it with sep={separator!r} in pandas, or "
                    f'separator={separator!r} in polars (and decimal="," if it has decimal commas).'
                )
    return None


def _title_row(names: list[str], columns: Sequence[Column]) -> str | None:
    are_text = [isinstance(column, Categories) for column in columns]
    unnamed = [name for name in compress(names, are_text) if re.fullmatch(UNNAMED, name)]
    if len(unnamed) < max(2, len(names) - 1):
        return None
    return (
        f"The columns have no names ({options.show_some(unnamed, 2)}): a title or an empty row was "
        "read as the header. Skip the rows above the real header, with skiprows= in pandas or "
        "skip_rows= in polars."
    )


def _could_be_a_value(name: str, column: Column) -> bool:
    if isinstance(column, Categories):
        return name in column.levels or (looks_like_number(name) and name.startswith(" "))
    # Readers tell repeated names apart with a suffix.
    number = re.fullmatch(r"\s*(-?\d*\.?\d+)(\.\d+|_duplicated_\d+)?", name)
    if number is None or isinstance(column, Times) or missing_rows(column).all():
        return False
    return bool(np.nanmin(column) <= float(number[1]) <= np.nanmax(column))


def _no_header(names: list[str], columns: Sequence[Column]) -> str | None:
    numeric = [name for name in names if name[-1:].isdigit() and looks_like_number(name)]
    if len(names) < 3 or not numeric or all(name.isdigit() for name in names):
        return None  # columns that are numbered, or named by year, are fine
    fitting = sum(map(_could_be_a_value, names, columns, strict=True))
    if fitting < 0.7 * len(names) or _is_a_scale(numeric):
        return None
    return (
        f"The column names look like a row of data ({options.show_some(names, 3)}): the file has "
        "no header row. Read it with header=None and names=[...] in pandas, or has_header=False "
        "in polars."
    )


def _is_a_scale(numeric: list[str]) -> bool:
    """Whether names are a run of years, or many numbers that rise steadily, such as wavelengths."""
    keys = [float(match[0]) for name in numeric if (match := re.search(r"-?\d*\.?\d+", name))]
    are_years = all(re.fullmatch(r"(1[89]|20)\d\d", name) for name in numeric)
    return len(keys) > (1 if are_years else 8) and keys in (sorted(keys), sorted(keys)[::-1])


def _header_among_rows(names: list[str], columns: Sequence[Column]) -> str | None:
    repeats = None
    for name, column in zip(names, columns, strict=True):
        if not isinstance(column, Categories) or name not in column.levels:
            return None
        here = column.codes == column.levels.index(name) + 1
        repeats = here if repeats is None else repeats & here
    if repeats is None or len(names) < 3 or not repeats.any():
        return None
    return (
        f"Row {int(repeats.argmax())} repeats the column names, as when files are joined end to "
        "end. Remove the repeated header from the file and read it again."
    )
