"""New rows, matched to the columns that a tree asks about."""

from collections.abc import Mapping
from typing import Any, NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.data import columns, misreading, targets
from treerules.data.columns import Categories, Column, Times, length, text_levels
from treerules.data.tables import Table, each_column, read_table
from treerules.data.targets import Outcomes
from treerules.errors import ColumnError, DataError
from treerules.model.column_types import timestamp_at
from treerules.model.feature import Feature, Input
from treerules.model.schema import Schema
from treerules.model.spelling import gist
from treerules.model.values import Flags, Floats, Name, Value, as_category, kind_of

Inputs = Mapping[Name, Input]

_KIND_WORDS = {"text": "text", "number": "numbers", "boolean": "Booleans"}


class Rows(NamedTuple):
    """Checked columns: numbers, times, or codes for the levels of a feature that has them."""

    columns: dict[int, NDArray[Any] | Times]  # by position in the schema
    n_rows: int
    # The whole table, if it is float64 stored row by row and the needed features are all numeric.
    matrix: Floats | None = None


def read_rows(X: object, schema: Schema, needed: Inputs) -> Rows:
    """The `needed` features of a table."""
    return encode_rows(read_table(X), schema, needed, None)


def read_labelled_rows(
    X: object, y: object, sample_weight: object, schema: Schema, needed: Inputs
) -> tuple[Rows, Outcomes]:
    """The `needed` features and the true targets of the rows of non-zero weight."""
    table = read_table(X)
    keep, weight = targets.read_weights(table, sample_weight)
    rows = encode_rows(table, schema, needed, keep)
    target = targets.known_target(targets.read_target(table, y, keep), schema)
    return rows, Outcomes(target, weight)


def encode_rows(table: Table, schema: Schema, needed: Inputs, keep: Flags | None) -> Rows:
    """The `needed` features of the rows that `keep` marks."""
    found = matched_columns(table, schema, needed, keep)
    arrays = {
        schema.positions[name]: _encode(column, needed[name].feature)
        for name, column in zip(needed, found, strict=True)
    }
    if keep is not None:
        return Rows(arrays, int(keep.sum()))
    matrix = table.matrix
    is_plain = matrix is not None and matrix.dtype == np.float64 and matrix.flags.c_contiguous
    is_plain = is_plain and all(each.feature.type == "number" for each in needed.values())
    return Rows(arrays, table.n_rows, matrix if is_plain else None)


def column_positions(table: Table, schema: Schema) -> dict[str, int]:
    """Where the table has each column, by its name as text."""
    if table.names is None:
        if table.n_columns != len(schema.features):
            raise DataError(
                f"X has {table.n_columns} unnamed columns, but the tree was built on "
                f"{len(schema.features)}: {options.show_some(list(schema.positions))}. "
                "Pass them all in that order, or pass named columns."
            )
        return {str(name): at for name, at in schema.positions.items()}
    position = {str(name): at for at, name in enumerate(table.names)}
    is_numbered = all(str(at) == name for name, at in position.items())
    if is_numbered and table.n_columns == len(schema.features):
        # A frame that was made from an array numbers its columns, and stands for that array.
        position |= {f"x{at}": at for at in position.values()}
    return position


def matched_columns(
    table: Table, schema: Schema, needed: Inputs, keep: Flags | None = None
) -> list[Column]:
    """The table's columns for the `needed` features, each checked and spelt as in training."""
    position = column_positions(table, schema)

    def read(asked: Input) -> Column:
        if (at := position.get(str(asked.feature.name))) is None:
            raise ColumnError(_absence(str(asked.feature.name), table))
        return _matched(columns.keep_rows(table.column(at), keep), asked)

    return each_column(read, needed.items())


def _absence(name: str, table: Table) -> str:
    present = list(map(str, table.names or ()))
    is_unsplit = len(present) == 1 and name in present[0]
    if is_unsplit and (fault := misreading.wrong_separator(present, [table.column(0)], 1)):
        raise DataError(fault)
    for other in present:
        if gist(other) == gist(name):
            return f"is absent, but there is {options.show(other)}. Rename it."
    given = options.show_some(present) or "none"
    return f"is absent; the columns given are {given}. Add it, with None for missing values."


def _matched(column: Column, asked: Input) -> Column:
    feature = asked.feature
    match feature.type:
        case "number":
            _check_kind(column, feature)
            return column
        case "category" | "ordered":
            _check_kind(column, feature)
            codes, levels, _ = columns.as_categories(column)
            return Categories(codes, [category_of(level, asked) for level in levels])
        case "date" | "timestamp":
            return _as_times(column, feature)
    assert_never(feature.type)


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
    if (said := gist(value)) not in asked.watched:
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
        if isinstance(read := columns.from_text(column.codes, column.levels), str):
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


def _encode(column: Column, feature: Feature) -> NDArray[Any] | Times:
    if feature.categories is None or not isinstance(column, Categories):
        return column if isinstance(column, Times) else columns.as_numbers(column)
    new = len(feature.categories) + 1
    recoded = [0 if level is None else feature.codes.get(level, new) for level in column.levels]
    return np.array([0, *recoded], np.int32).take(column.codes)


def only_value(column: Column, feature: Feature) -> Any:
    """One row's value in a matched column: a float, category or moment, or None for missing."""
    if isinstance(column, Times):
        count = column[:][0]
        if np.isnan(count):
            return None
        moment = timestamp_at(min(max(count, columns.FIRST), columns.LAST - 64), feature.zoned)
        return moment.date() if feature.type == "date" else moment
    level = next(iter(columns.as_categories(column).levels), None)
    return float(level) if level is not None and feature.categories is None else level
