"""Columns that would let a tree memorise its training rows: identifiers, and the target itself."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from treerules import options
from treerules.data.columns import Categories, Column, Times, as_categories, length, text_levels
from treerules.errors import DataError
from treerules.model import Array, Floats, Name
from treerules.model.column_types import Number
from treerules.model.feature import Feature
from treerules.model.schema import Schema
from treerules.model.values import kind_of

LEAST_ROWS_TO_JUDGE = 4  # for one category
MANY_NAMES = 50  # more values than a list of choices has
# In a small table, or as its only column, one can match an unnamed target by chance or by design.
_FEWEST_ROWS_TO_TELL = 50

UNNAMED = r"Unnamed: \d+|_duplicated_\d+|"
# `week_no` and `price_index` are quantities, so those endings count only after a kind of record.
_NAME_OF_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|guid|pk|key)$|^id[\W_]|^(row|rownames?|(row_?)?(index|idx))$|(^|[\W_])"
    r"(row|record|case|serial|policy|account|invoice|order|customer)[\W_]?(id|no|nr|num|number)$)"
    r"|[a-z](Id|ID|Key)$"
)


def is_named_as_identifier(name: Name) -> bool:
    """Whether a column's name says that it is one, as `txn_id` and `PassengerId` do."""
    return isinstance(name, str) and bool(_NAME_OF_IDENTIFIER.search(name.strip()))


def is_saved_index(name: Name, column: Column) -> bool:
    """Whether this is the unnamed column of row numbers that a frame is saved with."""
    return bool(re.fullmatch(UNNAMED, str(name))) and length(column) > 10 and is_numbering(column)


def is_numbering(column: Column, counts: Floats | None = None) -> bool:
    """Whether the values, as numbers or as digits, are whole and seldom repeat."""
    if isinstance(column, Times):
        return False
    codes, levels, _ = as_categories(column)
    is_whole = all(str(level).lstrip("-").removesuffix(".0").isdigit() for level in levels)
    return is_whole and seldom_repeat(len(levels), int(np.bincount(codes, counts)[1:].sum()))


def seldom_repeat(n_values: int, n_rows: int) -> bool:
    """Whether most rows bring a new value."""
    return n_values > max(1, n_rows / 2)


def is_varied(n_values: int, n_rows: int) -> bool:
    """Whether categories are many, and seldom repeat."""
    return n_values > MANY_NAMES and seldom_repeat(n_values, n_rows)


def is_identifying_text(column: Categories, counts: Floats | None) -> bool:
    """Whether text is varied, and none of its values has enough rows to judge."""
    rows = np.bincount(column.codes, counts)[1:]
    is_many = is_varied(len(text_levels(column)), int(rows.sum()))
    return is_many and bool(rows.max() < LEAST_ROWS_TO_JUDGE)


def refuse_target_among_columns(
    schema: Schema, columns: Mapping[int, Array], target: Array, y_name: object
) -> None:
    """Refuse a column that is the target, under its name or with its very values."""
    can_tell = len(columns) > 1 and len(target) >= _FEWEST_ROWS_TO_TELL and np.ptp(target) > 0
    for position, column in columns.items():
        feature = schema.features[position]
        if y_name is not None and str(feature.name) == str(y_name):
            is_target = _is_made_from(column, target)
        else:
            is_target = can_tell and _has_its_values(feature, column, schema, target)
        if is_target:
            raise DataError(
                f"The target is among the columns, as {options.show(feature.name)}, so a rule "
                "would only repeat it. Drop that column from X or, if you mean it, use build."
            )


def is_recoding(one: Array, other: Array) -> bool:
    """Whether each value of one column stands for one value of the other, and the reverse."""
    first, second = (np.unique(each, return_inverse=True)[1] for each in (one, other))
    return bool(len(np.unique(first * len(other) + second)) == first.max() + 1 == second.max() + 1)


def _is_made_from(column: Array, target: Array) -> bool:
    """Whether the target is the column again: as it is, relabelled, or on another scale."""
    if not (np.ptp(target) and is_recoding(column, target)):
        return False
    if not seldom_repeat(len(np.unique(target)), len(target)) or np.array_equal(column, target):
        return True
    # Any two columns without repeats pair off. A new scale keeps their order and makes new values,
    # where a shift in time, as for tomorrow's price, reuses the old ones.
    steps = np.diff(target[column.argsort()])
    return bool((steps.min() >= 0 or steps.max() <= 0) and np.isin(target, column).mean() < 0.5)


def _has_its_values(feature: Feature, column: Any, schema: Schema, target: Array) -> bool:
    is_number = isinstance(feature.column_type, Number)
    if schema.classes is None:
        return is_number and np.array_equal(column, target)
    if is_number and kind_of(schema.classes[0]) != "text":
        labels = np.array(schema.classes)
    elif not feature.scale and feature.categories == schema.classes:
        labels = np.arange(1, len(schema.classes) + 1)
    else:
        return False
    stops = (_FEWEST_ROWS_TO_TELL, None)  # the first few rows nearly always settle it
    return all(np.array_equal(column[:stop], labels.take(target[:stop])) for stop in stops)
