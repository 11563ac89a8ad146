"""Columns as the arrays that are cut and routed, and new rows matched to a tree's columns."""

from collections.abc import Mapping
from typing import Any, NamedTuple, assert_never

import numpy as np

from treerules import options
from treerules.arrays import gather
from treerules.data import columns
from treerules.data.columns import Categories, Column, Times, length, text_levels
from treerules.data.screening import wrong_separator
from treerules.data.tables import Table, each_column
from treerules.errors import ColumnError, DataError
from treerules.model import Array, Flags, Floats, Name, Value
from treerules.model.column_types import Category, Date, Number, Ordered, Timestamp, timestamp_at
from treerules.model.feature import Feature, Input
from treerules.model.schema import Schema
from treerules.model.values import as_category, kind_of, normalized

Inputs = dict[Name, Input]

_KIND_WORDS = {"text": "text", "number": "numbers", "boolean": "Booleans"}


class Rows(NamedTuple):
    """Checked columns, each as its type holds it."""

    columns: Mapping[int, Array | Times]  # by position in the schema
    n_rows: int
    # The whole table, if it is float64 stored row by row and the needed features are all numeric.
    matrix: Floats | None = None


def encode_rows(table: Table, schema: Schema, needed: Inputs, keep: Flags | None) -> Rows:
    """The `needed` features of the rows that `keep` marks."""
    arrays = {}
    for name, column in matched_columns(table, schema, needed, keep).items():
        arrays[schema.positions[name]] = encoded(column, needed[name].feature)
    if keep is not None:
        return Rows(arrays, int(keep.sum()))
    matrix = table.matrix
    is_plain = matrix is not None and matrix.dtype == np.float64 and matrix.flags.c_contiguous
    is_plain = is_plain and all(isinstance(n.feature.column_type, Number) for n in needed.values())
    return Rows(arrays, table.n_rows, matrix if is_plain else None)


def column_positions(table: Table, schema: Schema) -> dict[str, int]:
    """Where the table has each column, by its name as text."""
    is_as_wide = table.n_columns == len(schema.features)
    if table.names is None and not is_as_wide:
        raise DataError(
            f"X has {table.n_columns} unnamed columns, but the tree was built on "
            f"{len(schema.features)}: {options.show_some(list(schema.positions))}. "
            "Pass them all in that order, or pass named columns."
        )
    names = schema.positions if table.names is None else table.names
    positions = {str(name): position for position, name in enumerate(names)}
    # A frame that was made from an array numbers its columns, and stands for that array.
    if is_as_wide and all(name == str(position) for name, position in positions.items()):
        positions |= {f"x{position}": position for position in positions.values()}
    return positions


def matched_columns(
    table: Table, schema: Schema, needed: Inputs, keep: Flags | None = None
) -> dict[Name, Column]:
    """The table's columns for the `needed` features, each checked and spelt as in training."""
    positions = column_positions(table, schema)

    def read(asked: Input) -> Column:
        if (position := positions.get(str(asked.feature.name))) is None:
            raise ColumnError(_absence(str(asked.feature.name), table))
        return _matched(columns.keep_rows(table.column(position), keep), asked)

    return dict(zip(needed, each_column(read, needed.items()), strict=True))


def _absence(name: str, table: Table) -> str:
    present = list(map(str, table.names or ()))
    is_unsplit = len(present) == 1 and name in present[0]
    if is_unsplit and (fault := wrong_separator(present, [table.column(0)], 1)):
        raise DataError(fault)
    for other in present:
        if normalized(other) == normalized(name):
            return f"is absent, but there is {options.show(other)}. Rename it."
    given = options.show_some(present) or "none"
    return f"is absent; the columns given are {given}. Add it, with None for missing values."


def _matched(column: Column, asked: Input) -> Column:
    feature = asked.feature
    match feature.column_type:
        case Number():
            _check_kind(column, feature)
            return column
        case Category() | Ordered():
            _check_kind(column, feature)
            codes, levels, _ = columns.as_categories(column)
            return Categories(codes, [category_of(level, asked) for level in levels])
        case Date() | Timestamp():
            return _as_times(column, feature)
    assert_never(feature.column_type)


def _check_kind(column: Column, feature: Feature) -> None:
    wanted = _KIND_WORDS[feature.kind]
    if isinstance(column, Times):
        raise ColumnError(f"holds dates or times, but the tree was built on {wanted}.")
    if isinstance(column, Categories):
        values = column.levels
    else:
        values = [] if feature.kind == "number" else column[~np.isnan(column)][:1].tolist()
    if feature.takes_booleans and values and isinstance(values[0], bool):
        return
    if values and kind_of(values[0]) != feature.kind and feature.categories != ():
        known = f", such as {options.show(feature.categories[0])}" if feature.categories else ""
        raise ColumnError(
            f"holds {_KIND_WORDS[kind_of(values[0])]}, such as {options.show(values[0])}, but the "
            f"tree was built on {wanted}{known}. Convert it to {wanted}, with None for blanks."
        )


def category_of(value: Value, asked: Input) -> Value | None:
    """The category that a value spells, None if it is blank, or else the new value itself."""
    feature = asked.feature
    if (known := feature.by_key.get(key := feature.key(value))) is not None:
        return known
    if not isinstance(value, str) or feature.exact:
        return as_category(value)
    if not key:
        return None
    if (said := normalized(value)) not in asked.watched:
        return value
    if (meant := asked.watched[said]) is None:
        raise ColumnError(
            f"holds {value!r}, which training never saw and which may stand for a blank. "
            "Use None for a missing value."
        )
    raise ColumnError(
        f"holds {value[:60]!a}, which differs from the known {meant[:60]!a} only by an unseen "
        "character, spacing, notation, or the case or encoding of an accent. "
        "Spell it as in training."
    )


def _as_times(column: Column, feature: Feature) -> Column:
    if isinstance(column, Categories) and text_levels(column):
        if isinstance(read := columns.times_from_text(column.codes, column.levels), str):
            raise ColumnError(f"holds {options.show(read)}, which is not a date as YYYY-MM-DD.")
        column = read
    if isinstance(column, Times) and column.zoned == feature.zoned:
        return column
    if columns.missing_rows(column).all():
        return np.full(length(column), np.nan)
    if isinstance(column, Times):
        has, had = ("a", "none") if column.zoned else ("no", "one")
        raise ColumnError(f"has {has} time zone, but in training it had {had}. Make them match.")
    raise ColumnError(f"holds numbers or Booleans, but the tree was built on {feature.type}s.")


def encoded(column: Column, feature: Feature) -> Array | Times:
    """A column that is spelt as its feature is, as the array that is cut and routed."""
    if feature.categories is None:
        return column if isinstance(column, Times) else columns.as_numbers(column)
    rows, levels, _ = columns.as_categories(column)
    new = len(feature.codes) + 1
    codes = [0 if level is None else feature.codes.get(level, new) for level in [None, *levels]]
    by_level = np.array(codes, np.int32)
    return gather(np.where(by_level, by_level - 1, np.nan) if feature.scale else by_level, rows)


def missing_and_new(matched: Column, feature: Feature) -> tuple[Flags, Flags]:
    """Which rows of a column are missing, and which hold a level that its feature lacks."""
    if feature.categories is None or not isinstance(matched, Categories):
        missing = columns.missing_rows(matched)
        return missing, np.zeros_like(missing)
    levels = [None, *matched.levels]
    is_missing = np.array([level is None for level in levels])
    is_new = ~is_missing & [level not in feature.codes for level in levels]
    return is_missing.take(matched.codes), is_new.take(matched.codes)


def only_value(column: Column, feature: Feature) -> Any:
    """One row's value in a matched column: a float, category or moment, or None for missing."""
    if not isinstance(column, Times):
        level = next(iter(columns.as_categories(column).levels), None)
        return float(level) if level is not None and feature.categories is None else level
    if np.isnan(count := column[:][0]):
        return None
    moment = timestamp_at(min(max(count, columns.FIRST_TIME), columns.LAST_TIME - 64), column.zoned)
    return moment.date() if isinstance(feature.column_type, Date) else moment
