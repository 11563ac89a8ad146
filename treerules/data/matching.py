"""New rows, matched to the columns that a tree asks about."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.arrays.basics import Flags, Floats
from treerules.data import columns, targets
from treerules.data.columns import Categories, Column, ColumnError
from treerules.data.tables import Table, each_column, read_table
from treerules.data.targets import Outcomes
from treerules.errors import DataError
from treerules.model.schema import Feature, Schema
from treerules.model.values import Value, as_category, kind_of, slight_difference, spelling

_KIND_WORDS = {"text": "text", "number": "numbers", "boolean": "Booleans"}


class Rows(NamedTuple):
    """Checked columns, as in training: numbers, or the feature's category codes."""

    columns: dict[int, NDArray[Any]]  # by position in the schema
    n_rows: int
    # The whole table, if it is float64 stored row by row and the needed features are all numeric.
    matrix: Floats | None = None


def read_rows(X: object, schema: Schema, needed: Sequence[int]) -> Rows:
    """The `needed` features of a table."""
    return _encode_rows(read_table(X), schema, needed, None)


def read_labelled_rows(
    X: object, y: object, sample_weight: object, schema: Schema, needed: Sequence[int]
) -> tuple[Rows, Outcomes]:
    """The `needed` features and the true targets of the rows of non-zero weight."""
    table = read_table(X)
    keep, weight = targets.read_weights(table, sample_weight)
    rows = _encode_rows(table, schema, needed, keep)
    target = targets.known_target(targets.read_target(table, y, keep), schema)
    return rows, Outcomes(target, weight)


def _encode_rows(table: Table, schema: Schema, needed: Sequence[int], keep: Flags | None) -> Rows:
    found = matched_columns(table, schema, needed, keep)
    arrays = {
        at: _encode(column, schema.features[at]) for at, column in zip(needed, found, strict=True)
    }
    if keep is not None:
        return Rows(arrays, int(keep.sum()))
    matrix = table.matrix
    is_plain = matrix is not None and matrix.dtype == np.float64 and matrix.flags.c_contiguous
    is_plain = is_plain and all(schema.features[at].categories is None for at in needed)
    return Rows(arrays, table.n_rows, matrix if is_plain else None)


def matched_columns(
    table: Table, schema: Schema, needed: Sequence[int], keep: Flags | None = None
) -> list[Column]:
    """The table's columns for the `needed` features, each checked against its feature."""
    if table.names is None and table.n_columns != len(schema.features):
        raise DataError(
            f"X has {table.n_columns} unnamed columns, but the tree was built on "
            f"{len(schema.features)}: {options.show_some(list(schema.positions))}. "
            "Pass them all in that order, or pass named columns."
        )
    position = {name: at for at, name in enumerate(table.names or ())}
    if table.n_columns == len(schema.features) and all(
        str(at) == name for name, at in position.items()
    ):
        # A frame that was made from an array numbers its columns, and stands for that array.
        position |= {f"x{at}": at for at in position.values()}

    def read(at: int) -> Column:
        feature = schema.features[at]
        if table.names is not None and feature.name not in position:
            raise ColumnError(_absence(feature.name, table.names))
        column = columns.keep_rows(table.column(position.get(feature.name, at)), keep)
        _check_kind(column, feature)
        return column

    return each_column(read, [(schema.features[at].name, at) for at in needed])


def _absence(name: str, present: list[str]) -> str:
    for other in present:
        if spelling(other) == spelling(name):
            return f"is absent, but there is {options.show(other)}. Rename it."
    given = options.show_some(present) or "none"
    return f"is absent; the columns given are {given}. Add it, with None for missing values."


def _check_kind(column: Column, feature: Feature) -> None:
    if isinstance(column, Categories):
        values = column.levels
    else:
        values = [] if feature.kind == "number" else column[~np.isnan(column)][:1].tolist()
    if feature.takes_booleans and values and isinstance(values[0], bool):
        return
    if values and kind_of(values[0]) != feature.kind and feature.categories != ():
        wanted = _KIND_WORDS[feature.kind]
        known = f", such as {options.show(feature.categories[0])}" if feature.categories else ""
        raise ColumnError(
            f"holds {_KIND_WORDS[kind_of(values[0])]}, such as {options.show(values[0])}, but the "
            f"tree was built on {wanted}{known}. Convert it to {wanted}, with None for blanks."
        )
    for value in values:
        if isinstance(value, str) and value not in feature.codes:
            _check_new_text(value, feature)


def _check_new_text(value: str, feature: Feature) -> None:
    if not value.strip():
        raise ColumnError(
            f"holds the blank text {value!r}, which training never saw. "
            "Use None for a missing value."
        )
    if (meant := feature.spellings.get(spelling(value))) is not None:
        raise ColumnError(
            f"holds {options.show(value)}, which differs from the known {options.show(meant)} only "
            f"by {slight_difference(value, meant)}. Spell it as in training."
        )


def _encode(column: Column, feature: Feature) -> NDArray[Any]:
    if feature.categories is None:
        return columns.as_numbers(column)
    codes, levels = columns.as_categories(column)
    new = len(feature.categories) + 1
    recoded = np.array([0, *[feature.codes.get(level, new) for level in levels]], np.int32)
    return recoded.take(codes)


def only_value(column: Column, feature: Feature) -> Value | None:
    """The value in a column of one row: a float, a category, or None for missing."""
    levels = columns.as_categories(column).levels
    if not levels:
        return None
    return float(levels[0]) if feature.categories is None else as_category(levels[0])
