"""Columns that would let a tree memorise its training rows: identifiers, and the target itself."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.data.columns import Categories, Column, length, text_levels
from treerules.data.times import Times
from treerules.errors import DataError
from treerules.model.feature import Feature
from treerules.model.schema import Schema
from treerules.model.values import Name, kind_of

_IDENTIFIER_LEVELS = 50
# In a small table, or as its only column, one can match an unnamed target by chance or by design.
_FEWEST_ROWS_TO_TELL = 50

UNNAMED = r"Unnamed: \d+|_duplicated_\d+|"
_NAME_OF_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|guid|pk|key|idx|index|rownames?)$|^id[\W_]|^row$|\w[\W_]n[or]$"
    r"|(^|[\W_])(row|record|case|serial|policy|account|invoice|order)[\W_]?(id|no|nr|num|number)$)"
    r"|[a-z](Id|ID|Key)$"
)


def is_named_as_identifier(name: Name) -> bool:
    """Whether a column's name says that it is one, as `txn_id` and `PassengerId` do."""
    return isinstance(name, str) and bool(_NAME_OF_IDENTIFIER.search(name.strip()))


def is_saved_index(name: Name, column: Column) -> bool:
    """Whether this is the unnamed column of row numbers that a frame is saved with."""
    return (
        bool(re.fullmatch(UNNAMED, str(name)))
        and length(column) > 10
        and are_distinct_whole_numbers(column)
    )


def are_distinct_whole_numbers(column: Column) -> bool:
    """Whether the values that are present, as numbers or as digits, are whole and all differ."""
    if isinstance(column, Times):
        return False
    if isinstance(column, Categories):
        is_whole = all(str(level).removesuffix(".0").isdigit() for level in column.levels)
        return is_whole and len(column.levels) == int(np.count_nonzero(column.codes)) > 1
    values = column[~np.isnan(column)]
    return bool((values == np.rint(values)).all() and len(np.unique(values)) == len(values) > 1)


def is_identifying_text(column: Categories) -> bool:
    """Whether text has many values, and a new one in most of its filled rows."""
    n_levels = len(text_levels(column))
    return n_levels > _IDENTIFIER_LEVELS and 2 * n_levels > int(np.count_nonzero(column.codes))


def refuse_target_among_columns(
    schema: Schema, columns: Mapping[int, NDArray[Any]], target: NDArray[Any], y_name: object
) -> None:
    """Refuse a column that is the target, under its name or with its very values."""
    for at, column in columns.items():
        feature = schema.features[at]
        is_namesake = y_name is not None and str(feature.name) == str(y_name)
        if is_namesake:
            is_target = _is_recoding(column, target)
        else:
            can_tell = len(columns) > 1 and len(target) >= _FEWEST_ROWS_TO_TELL
            is_target = (
                can_tell
                and _has_its_values(feature, column, schema, target)
                and bool(np.ptp(target))
            )
        if is_target:
            raise DataError(
                f"The target is among the columns, as {options.show(feature.name)}, "
                "so a rule would "
                "only repeat it. Drop that column from X or, if it is meant to be there, use build."
            )


def _is_recoding(column: NDArray[Any], target: NDArray[Any]) -> bool:
    """Whether each value of the column stands for one value of the target, and the reverse."""
    values, targets = (np.unique(each, return_inverse=True)[1] for each in (column, target))
    n_pairs = len(np.unique(values * len(target) + targets))
    return bool(n_pairs == values.max() + 1 == targets.max() + 1 > 1)


def _has_its_values(
    feature: Feature, column: NDArray[Any], schema: Schema, target: NDArray[Any]
) -> bool:
    if schema.classes is None:
        return (
            feature.type == "number" and column[0] == target[0] and np.array_equal(column, target)
        )
    if feature.type == "number" and kind_of(schema.classes[0]) != "text":
        labels = np.array(schema.classes)
    elif feature.type == "category" and feature.categories == schema.classes:
        labels = np.arange(1, len(schema.classes) + 1)
    else:
        return False
    return all(
        np.array_equal(column[:n], labels.take(target[:n])) for n in (_FEWEST_ROWS_TO_TELL, None)
    )
