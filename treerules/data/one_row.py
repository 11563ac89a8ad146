"""A single row as plain values, without the cost of making arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treerules.data import frames
from treerules.data.matching import matched_columns, only_value
from treerules.data.tables import Table, read_table
from treerules.errors import DataError
from treerules.model.schema import Schema
from treerules.model.values import LARGEST_EXACT_INTEGER, Value


class RowReader:
    """Reads the `needed` features of one row: floats, categories, and None for missing.

    Ordinary values are taken as they are. Anything else goes the way of a whole table, so a row
    is accepted or refused exactly as `predict` would.
    """

    def __init__(self, schema: Schema, needed: Sequence[int]) -> None:
        self._schema = schema
        self._needed = needed
        self._width = len(schema.features)
        # For each feature: its name, its position, and the type of each category (None if numeric).
        self._plan = [
            (feature.name, at, None if feature.categories is None else _types(feature.categories))
            for at, feature in ((at, schema.features[at]) for at in needed)
        ]

    def __call__(self, row: Any) -> dict[str, Value | None]:
        if type(row) is np.ndarray and row.ndim == 1 and row.dtype.kind in "fiu":
            row = row.tolist()
        by_name = type(row) is dict
        if not (by_name or (type(row) in (list, tuple) and len(row) == self._width)):
            return self._carefully(row)
        values = {}
        try:
            for name, at, types in self._plan:
                value = row[name if by_name else at]
                if types is not None:
                    if types.get(value) is not type(value):
                        value = self._unusual(name, value)
                elif type(value) is not float or value != value:  # noqa: PLR0124
                    is_small = type(value) is int and abs(value) <= LARGEST_EXACT_INTEGER
                    value = float(value) if is_small else self._unusual(name, value)
                values[name] = value
        except (KeyError, TypeError, DataError):
            return self._carefully(row)
        return values

    def _unusual(self, name: str, value: object) -> Value | None:
        if value is None or (type(value) is float and value != value):  # noqa: PLR0124
            return None
        position = self._schema.positions[name]
        (column,) = matched_columns(read_table([{name: value}]), self._schema, [position])
        return only_value(column, self._schema.features[position])

    def _carefully(self, row: object) -> dict[str, Value | None]:
        found = matched_columns(_as_table(row), self._schema, self._needed)
        features = [self._schema.features[at] for at in self._needed]
        return {f.name: only_value(column, f) for f, column in zip(features, found, strict=True)}


def _types(categories: tuple[Value, ...]) -> dict[Value, type]:
    return {value: type(value) for value in categories}


def _as_table(row: Any) -> Table:
    if isinstance(row, np.void):
        return read_table(np.array([row]))
    is_frame = frames.is_pandas(row, "DataFrame") or hasattr(type(row), "schema")
    table = read_table(row if is_frame or getattr(row, "ndim", 1) == 2 else [row])
    if table.n_rows != 1:
        raise DataError(
            f"Expected one row, but got a table of {table.n_rows:,}. Use predict for many."
        )
    return table
