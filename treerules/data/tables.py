"""Any supported table as names and columns. Columns are read only when they are asked for."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from treerules import options
from treerules.data import columns, frames
from treerules.errors import ColumnError, DataError, TreeRulesError, WrongTypeError
from treerules.model import Array, Name
from treerules.model.values import are_distinct, plain_name

MOST_ROWS = 100_000_000
MOST_FAULTS_SHOWN = 40


class Table(NamedTuple):
    names: list[Name] | None  # None if the columns are known only by position
    n_columns: int
    n_rows: int
    column: Callable[[int], columns.Column]
    row_index: Any = None  # a pandas index, to check against the target's
    matrix: Array | None = None  # the whole table, if it is one plain array


def read_table(table: Any, *, whole: bool = False) -> Table:
    """Recognise a table. With `whole`, every column matters, so no row may have extra keys."""
    found = _recognise(frames.unwrapped(table), whole)
    if found.n_rows == 0:
        raise DataError("The table has no rows.")
    if found.n_rows > MOST_ROWS:
        raise DataError(f"The table has more than {MOST_ROWS:,} rows. Use a sample, or batches.")
    if found.names is not None:
        refuse_duplicates(found.names)
    return found


def refuse_duplicates(names: Sequence[Name]) -> None:
    """Columns are matched by name, so names must differ."""
    if not are_distinct(names):
        repeated = [name for name, count in Counter(map(str, names)).items() if count > 1]
        raise DataError(f"Rename the duplicate column names: {options.show_some(repeated)}.")


def column_name(key: object) -> Name:
    """A table's name for a column. One that JSON and generated code cannot hold becomes text."""
    try:
        return plain_name(key)
    except TreeRulesError:
        return str(key)


def _recognise(table: Any, whole: bool) -> Table:
    if isinstance(table, np.ndarray):
        return _from_array(table)
    if frames.is_pandas(table, "DataFrame"):
        return _from_pandas(table, whole)
    if hasattr(table, "toarray"):
        raise WrongTypeError("The table is a sparse matrix. Call .toarray() on it first.")
    if isinstance(table, Mapping):
        return _from_columns(table)
    if _is_list(table):
        return _from_rows(table, whole)
    if (frame := frames.as_narwhals(table, "DataFrame")) is not None:
        names = frame.columns
        read = lambda index: frames.from_series(frame.get_column(names[index]))  # noqa: E731
        return Table(list(map(column_name, names)), len(names), len(frame), read)
    if hasattr(table, "__array__") and not isinstance(table, type):
        return _from_array(np.asarray(table))
    mend = "Call list() on it first. " if isinstance(table, Iterable) else ""
    if isinstance(table, str):
        mend = "To use a file, read it first, for example with pandas.read_csv. "
    raise WrongTypeError(
        f"X is {options.show(table)}, which is not a table. {mend}Pass a data frame, a 2-D array, "
        "a list of rows, a list of dicts or a dict of columns."
    )


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes))


def _from_array(array: Array) -> Table:
    if array.dtype.names and array.ndim == 1:
        return _from_columns({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise DataError(
            f"X must have two dimensions, rows and columns, but its shape is {array.shape}. "
            "Reshape your data: .reshape(-1, 1) makes one column, and .reshape(1, -1) one row."
        )
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    matrix = array if type(array) is np.ndarray and array.dtype.kind == "f" else None
    n_rows, n_columns = array.shape
    return Table(None, n_columns, n_rows, lambda i: columns.from_array(array[:, i]), None, matrix)


def _from_pandas(frame: Any, whole: bool) -> Table:
    keys = frame.columns.tolist()
    series = [each for _, each in frame.items()] if whole else None

    def read(index: int) -> columns.Column:
        return frames.from_pandas(series[index] if series else frame[keys[index]])

    return Table(list(map(column_name, keys)), len(keys), len(frame), read, frame.index)


def _from_columns(by_name: Mapping[Any, Any]) -> Table:
    names, values = list(map(column_name, by_name)), list(by_name.values())
    lengths = [_length(name, column) for name, column in zip(names, values, strict=True)]
    row_index = None
    for name, column, length in zip(names, values, lengths, strict=True):
        if length != lengths[0]:
            raise DataError(
                f"Column lengths differ: {names[0]!r} has {lengths[0]:,} rows "
                f"and {name!r} has {length:,}."
            )
        check_aligned(row_index, column, f"column {name!r}")
        row_index = frames.pandas_index(column) if row_index is None else row_index
    n_rows = lengths[0] if lengths else 0
    return Table(names, len(names), n_rows, lambda index: read_column(values[index]), row_index)


def _length(name: Name, column: Any) -> int:
    try:
        if not isinstance(column, (str, bytes)):
            return len(column)
    except TypeError:
        pass
    raise DataError(
        f"Column {name!r} is {options.show(column)}, not a list of values. "
        "For a single row use predict_one, or put the dict in a list."
    )


def _from_rows(rows: Sequence[Any], whole: bool) -> Table:
    first = rows[0] if len(rows) else ()
    kinds = set(map(type, rows))
    if all(hasattr(kind, "keys") and hasattr(kind, "__len__") for kind in kinds):
        return _from_records([row if type(row) is dict else _as_dict(row) for row in rows], whole)
    one_of_each_kind = {type(row): row for row in rows} if len(kinds) > 1 else {type(first): first}
    for row in one_of_each_kind.values():
        if not (_is_list(row) or (isinstance(row, np.ndarray) and row.ndim == 1)):
            raise DataError(
                f"The rows of X must all be lists or all be dicts, but one is {options.show(row)}. "
                "Reshape your data: one column is [[1], [2]], and one row is [[1, 2]]."
            )
    if len(set(map(len, rows))) > 1:
        odd = next(index for index, row in enumerate(rows) if len(row) != len(first))
        lengths = f"row 0 has {len(first)} values and row {odd} has {len(rows[odd])}"
        raise DataError(f"Row lengths differ: {lengths}.")
    names = list(first._fields) if len(kinds) == 1 and hasattr(first, "_fields") else None
    return Table(names, len(first), len(rows), partial(_cells_at, rows))


def _cells_at(rows: Sequence[Any], key: object) -> columns.Column:
    return columns.from_values(list(map(itemgetter(key), rows)))


def _as_dict(row: Any) -> dict[Any, Any]:
    keys = list(row.keys())
    refuse_duplicates(list(map(str, keys)))
    return {key: row[key] for key in keys}


def _from_records(rows: list[dict[Any, Any]], whole: bool) -> Table:
    keys = list(rows[0]) if rows else []
    if whole and len(set(map(len, rows))) > 1:
        keys = list({key: None for row in rows for key in row})

    def read(index: int) -> columns.Column:
        try:
            return _cells_at(rows, keys[index])
        except KeyError:
            row = next(row for row, record in enumerate(rows) if keys[index] not in record)
            raise ColumnError(f"is absent from row {row}. Give None for a missing value.") from None

    return Table(list(map(column_name, keys)), len(keys), len(rows), read)


def read_column(values: Any) -> columns.Column:
    """Read a column that stands alone: a target, weights, or one entry of a dict."""
    values = frames.unwrapped(values)
    if hasattr(values, "factorize") and hasattr(values, "dtype"):  # any column of pandas
        return frames.from_pandas(values)
    if _is_list(values):
        if len(values) and all(isinstance(row, list) and len(row) == 1 for row in values):
            values = [row[0] for row in values]
        return columns.from_values(values)
    series = None if isinstance(values, np.ndarray) else frames.as_narwhals(values, "Series")
    if series is not None:
        return frames.from_series(series)
    if not hasattr(values, "__array__") or isinstance(values, type):
        raise ColumnError(
            f"is {options.show(values)}, but must be a list, array or series with one value a row."
        )
    if len(shape := getattr(values, "shape", None) or np.asarray(values).shape) == 1:
        return columns.from_array(np.asanyarray(values))
    if len(shape) == 2 and shape[1] == 1:
        return _recognise(values, False).column(0)
    raise ColumnError(f"must be a single column, but its shape is {shape}.")


def check_aligned(row_index: Any, values: object, what: str) -> None:
    """Rows are paired by position, so two pandas indexes must agree."""
    other = frames.pandas_index(values)
    if row_index is not None and other is not None and not row_index.equals(other):
        raise DataError(
            f"The pandas index of {what} differs from that of X, so rows could be paired wrongly. "
            "Align it with .loc[X.index], or call .to_numpy() on it to pair rows by position."
        )


def each_column[Item, Read](
    read: Callable[[Item], Read], items: Iterable[tuple[Name, Item]]
) -> list[Read]:
    """Apply `read` to each (name, item), and report every faulty column in one error."""
    found, faults = [], []
    for name, item in items:
        try:
            found.append(read(item))
        except ColumnError as fault:
            faults.append(f"Column {options.show(name)} {fault}")
    if len(faults) > 1:
        more = len(faults) - MOST_FAULTS_SHOWN
        shown = faults[:MOST_FAULTS_SHOWN] + [f"{more:,} more columns have faults."] * (more > 0)
        faults = ["\n- ".join([f"{len(faults):,} columns cannot be used as they are:", *shown])]
    if faults:
        raise DataError(faults[0])
    return found
