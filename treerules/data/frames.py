"""Columns of data frames. No frame library is imported here unless the user already has."""

import sys
from typing import Any, Literal

import numpy as np
lazy import narwhals as nw

from treerules.data import columns
from treerules.errors import DataError, WrongTypeError


def is_pandas(value: object, *classes: str) -> bool:
    """Whether `value` is an instance of one of the named pandas classes."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, c) for c in classes))


def unwrapped(value: Any) -> Any:
    """The frame or series inside a narwhals wrapper, or else `value` itself."""
    is_wrapped = type(value).__module__.startswith("narwhals") and hasattr(type(value), "to_native")
    return value.to_native() if is_wrapped else value


def pandas_index(value: Any) -> Any:
    """The row index of a pandas object, or None."""
    value = unwrapped(value)
    return value.index if is_pandas(value, "Series", "DataFrame") else None


def from_pandas(series: Any) -> columns.Column:
    """Read a pandas column. Its own encoder is several times as fast as going through narwhals."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return columns.from_array(np.asarray(series))
    series = series.to_series() if hasattr(series, "to_series") else series  # an index
    array = getattr(series, "array", series)
    if getattr(dtype, "tz", None) is not None:
        return columns.from_datetime64(np.asarray(array.tz_convert(None)), zoned=True)
    if dtype.name == "category":
        levels = array.categories.tolist()
        order = levels if dtype.ordered else None
        return columns.from_codes(array.codes.astype(np.int64) + 1, levels, order)
    if hasattr(dtype, "pyarrow_dtype"):
        return from_series(as_narwhals(array.__arrow_array__(), "Series"))
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow_text(array.__arrow_array__())
    if dtype.kind in "biuf":
        missing = np.asarray(array.isna())
        present = array[~missing].to_numpy(getattr(dtype, "numpy_dtype", None))
        return columns.with_gaps(columns.from_array(present), missing)
    try:
        codes, distinct = array.factorize()
        levels = distinct.tolist()
    except TypeError, UnicodeError:  # cells that cannot be hashed
        levels = []
    # Only text is safe to take from an object column: its encoder merges 1, 1.0 and True, and cuts
    # text short at a NUL.
    if set(map(type, levels)) == {str}:
        present = codes >= 0
        if (np.asarray(distinct)[codes[present]] == np.asarray(array)[present]).all():
            return columns.Categories(codes + 1, levels)
    return columns.from_values(array.tolist())


def as_narwhals(value: Any, kind: Literal["Series", "DataFrame"]) -> Any:
    """A column or a table of any frame library as narwhals holds it, or else None."""
    pyarrow = sys.modules.get("pyarrow")
    if pyarrow is not None and isinstance(value, pyarrow.Array):
        value = pyarrow.chunked_array([value])
    if pyarrow is not None and isinstance(value, pyarrow.RecordBatch):
        value = pyarrow.Table.from_batches([value])
    try:
        wrapped = nw.from_native(value, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise DataError(f"The table has duplicate column names. Rename them. {error}") from None
    if kind == "DataFrame" and isinstance(wrapped, nw.LazyFrame):
        raise WrongTypeError(
            "The table is lazy. Load it first: call .collect() in polars, "
            ".pl() or .df() in DuckDB, .compute() in Dask or .toPandas() in Spark."
        )
    return wrapped if isinstance(wrapped, getattr(nw, kind)) else None


def from_series(series: Any) -> columns.Column:
    dtype = series.dtype
    fits_numpy = dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)
    if fits_numpy or dtype.is_float() or dtype == nw.Boolean:
        if not series.null_count():
            return columns.from_array(series.to_numpy())
        # Converting nulls would let the library pick the type, and polars picks float32.
        present = columns.from_array(series.drop_nulls().to_numpy())
        return columns.with_gaps(present, series.is_null().to_numpy())
    if dtype in (nw.Date, nw.Datetime):
        zoned = getattr(dtype, "time_zone", None) is not None
        return columns.from_datetime64(series.to_native().to_numpy(), zoned=zoned)
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return columns.from_values(_cells(series.to_native()))
    if series.implementation.is_pyarrow():
        read = _from_arrow_text if dtype == nw.String else _from_arrow_dictionaries
        return read(series.to_native())
    text = series.cast(nw.String)
    levels = text.drop_nulls().unique(maintain_order=True).to_list()
    if not levels:
        return np.full(len(series), np.nan)
    coded = text.replace_strict(levels, range(1, len(levels) + 1), return_dtype=nw.Int32)
    order = list(dtype.categories) if dtype == nw.Enum else None
    return columns.Categories(coded.fill_null(0).to_numpy(), levels, order)


def _cells(native: Any) -> list[Any]:
    """A column's values. Arrow holds the bins of pandas as records, which only pandas can read."""
    if getattr(getattr(native, "type", None), "extension_name", None) == "pandas.interval":
        return list(native.to_pandas())
    return list(as_narwhals(native, "Series").to_list())


def _from_arrow_text(chunks: Any) -> columns.Column:
    encoded = chunks.dictionary_encode().combine_chunks()
    return columns.Categories(_arrow_codes(encoded), encoded.dictionary.to_pylist())


def _from_arrow_dictionaries(chunks: Any) -> columns.Column:
    """Each chunk may have a dictionary of its own, and nulls may stand in that too."""
    code_of: dict[Any, int] = {None: 0}
    codes = []
    for chunk in chunks.chunks:
        own = [code_of.setdefault(level, len(code_of)) for level in _cells(chunk.dictionary)]
        codes.append(np.array([0, *own]).take(_arrow_codes(chunk)))
    levels = list(code_of)[1:]
    order = levels if chunks.type.ordered else None
    return columns.from_codes(np.concatenate(codes), levels, order)


def _arrow_codes(encoded: Any) -> Any:
    """Codes from 1, with 0 for null."""
    indices = encoded.indices
    if indices.null_count:  # `to_numpy` would turn them into values
        indices = indices.cast("int64").fill_null(-1)
    return np.add(indices.to_numpy(), 1, dtype=np.int64)
