"""Signs that a whole file was read wrongly: the wrong separator, or the wrong header row."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from treerules import options
from treerules.data.columns import Categories, Column, Times, missing_rows, text_levels
from treerules.data.leaks import UNNAMED
from treerules.data.text import looks_like_number
from treerules.errors import DataError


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
    fitting = sum(map(_could_be_a_value, names, columns))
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
