"""The one pass over a training table's columns, which makes each a feature or refuses it."""

from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.data import columns, leaks, misreading, text
from treerules.data.columns import Categories, Column, Times
from treerules.data.tables import Table, each_column
from treerules.errors import ColumnError
from treerules.model.column_types import MICROS_A_DAY, TypeName
from treerules.model.feature import Feature
from treerules.model.values import Flags, Name, Value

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


# A feature, and its column in that feature's own spelling. One that is left out has none.
Screened = tuple[Feature, Column | None]


def screen(
    table: Table, keep: Flags | None, declared: Declared, target: NDArray[Any] | None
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
        if (is_saved_index and may_drop) or (is_named_so and leaks.is_numbering(column)):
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
        return _as_it_appears(name, column, target, may_drop)

    try:
        return each_column(screened, zip(names, range(len(names)), strict=True))
    finally:
        # A misread file is the cause of its columns' faults, so it is what the user should hear of.
        if declared.is_as_read and len(found) == len(names) > len(declared.categorical):
            misreading.refuse_misread_file(list(map(str, names)), found)


def _as_it_appears(
    name: Name, column: Column, target: NDArray[Any] | None, may_drop: bool
) -> Screened:
    if isinstance(column, Times):
        return _as_times(name, column)
    if not isinstance(column, Categories):
        return Feature(name, None, _has_missing(column)), column
    if column.order:
        return _as_ordered(name, column, column.order)
    if not (tidy := text.tidied(column)).levels:
        return Feature(name, None, True), np.full(len(tidy.codes), np.nan)
    levels = columns.text_levels(tidy)
    if levels and isinstance(dates := columns.times_from_text(tidy.codes, levels), Times):
        return _as_times(name, dates)
    is_identifier = leaks.is_identifying_text(tidy)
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


def _has_missing(values: NDArray[Any]) -> bool:
    """Whether there is a NaN. Infinity is refused."""
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return False
    if (infinite := np.isinf(values)).any():
        value = values[infinite][0]
        raise ColumnError(f"holds the infinite value {value}. Make it NaN or a finite number.")
    return True
