"""Targets and weights: the values that stand beside each row of a table."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.arrays.basics import Flags, Floats, sum_by
from treerules.arrays.stats import UNKNOWN_CLASS
from treerules.data import columns
from treerules.data.checks import screening
from treerules.data.columns import Categories, Column, ColumnError
from treerules.data.tables import Table, check_aligned, read_column
from treerules.errors import DataError, OptionError
from treerules.model.schema import CRITERIA, MOST_CLASSES, Schema
from treerules.model.values import LARGEST_MAGNITUDE, Value, kind_of, spelling

_LARGEST_WEIGHT = 1e60


class Weights(NamedTuple):
    """Sample weights, after the rows of zero weight are dropped."""

    keep: Flags | None  # by original row; None keeps all
    values: Floats | None  # by kept row; None is 1 for all


class Outcomes(NamedTuple):
    """True targets, in a tree's terms."""

    target: NDArray[Any]  # class positions, or float64
    weight: Floats | None  # without class weights

    def cost(self, schema: Schema) -> Floats | None:
        """What each row counts for: its weight times its class's."""
        if schema.class_weight is None:
            return self.weight
        by_class = np.array([*schema.class_weight, 1.0])  # the last is for unknown classes
        cost: Floats = by_class.take(self.target)
        return cost if self.weight is None else cost * self.weight

    def cost_or_ones(self, schema: Schema) -> Floats:
        """`cost`, as an array even where all rows count alike."""
        cost = self.cost(schema)
        return np.ones(len(self.target)) if cost is None else cost

    def take(self, rows: NDArray[Any]) -> "Outcomes":
        """The outcomes of some rows."""
        return Outcomes(self.target[rows], None if self.weight is None else self.weight[rows])


def _read_beside(table: Table, name: str, values: object) -> Column:
    try:
        column = read_column(values)
    except ColumnError as fault:
        raise DataError(f"{name} {fault}") from None
    if (length := columns.length(column)) != table.n_rows:
        raise DataError(f"Lengths differ: X has {table.n_rows:,} rows and {name} has {length:,}.")
    check_aligned(table.row_index, values, name)
    return column


def _is_text(column: Column) -> bool:
    return isinstance(column, Categories) and any(isinstance(v, str) for v in column.levels[:1])


def read_weights(table: Table, sample_weight: object) -> Weights:
    """Check `sample_weight`."""
    if sample_weight is None:
        return Weights(None, None)
    column = _read_beside(table, "sample_weight", sample_weight)
    if _is_text(column):
        raise DataError("sample_weight holds text. Convert it to numbers.")
    weights = np.asarray(columns.as_numbers(column), np.float64)
    keep = weights != 0
    bad = keep & ~((weights >= 1 / _LARGEST_WEIGHT) & (weights <= _LARGEST_WEIGHT))
    if bad.any():
        raise DataError(
            f"sample_weight is {weights[bad][0]} in row {bad.argmax()}. "
            "Each weight must be zero or a positive number from 1e-60 to 1e60."
        )
    if not keep.any():
        raise DataError("Every sample_weight is zero, which leaves no rows.")
    weights = weights[keep]
    return Weights(None if keep.all() else keep, None if (weights == 1).all() else weights)


def read_target(table: Table, y: object, keep: Flags | None) -> Column:
    """The targets of the kept rows, none of them missing or infinite."""
    if y is None:
        raise DataError("This requires y to be passed, but the target y is None.")
    column = _read_beside(table, "y", y)
    missing = columns.missing_rows(column) & (True if keep is None else keep)
    if missing.any():
        raise DataError(
            f"The target y is missing (None or NaN) in {missing.sum():,} of {table.n_rows:,} rows, "
            f"first in row {missing.argmax()}. Drop those rows from both X and y; "
            "they may be empty rows or notes in a file."
        )
    column = columns.keep_rows(column, keep)
    if not _is_text(column) and np.isinf(columns.as_numbers(column)).any():
        raise DataError("The target y holds infinity. Drop those rows, or give them finite values.")
    return column


def numeric_target(column: Column) -> Floats:
    """The targets of a regression."""
    if isinstance(column, Categories) and _is_text(column):
        fault = screening.numbers_as_text(column) or f"is text, such as {column.levels[0]!r}"
        raise DataError(f"Regression needs numbers, but the target y {fault}.")
    values = np.asarray(columns.as_numbers(column), np.float64)
    if (largest := np.abs(values).max()) > LARGEST_MAGNITUDE:
        raise DataError(f"The target y reaches {largest:g}, and the limit is 1e90. Rescale it.")
    return values


def classes_and_target(column: Column, task: object) -> tuple[list[Value] | None, NDArray[Any]]:
    """The sorted classes (None for regression) and each row's class position or number."""
    task = _infer_task(column) if task is None else options.one_of("task", task, list(CRITERIA))
    if task == "regression":
        return None, numeric_target(column)
    codes, levels = columns.as_categories(column)
    if len(levels) > MOST_CLASSES:
        raise DataError(
            f"The target y has {len(levels):,} classes, and the limit is {MOST_CLASSES:,}. "
            'Group rare classes or, if it is a quantity, use task="regression".'
        )
    classes = sorted(levels)
    position = {label: at for at, label in enumerate(classes)}
    return classes, np.array([0, *map(position.get, levels)]).take(codes)


def _infer_task(column: Column) -> str:
    if isinstance(column, Categories):
        fault = screening.numbers_as_text(column) or screening.rival_spellings(column)
        if any(isinstance(label, str) and not label.strip() for label in column.levels):
            fault = fault or "has blank labels, which are probably missing. Drop those rows"
        if fault:
            raise DataError(
                f'The target y {fault}. To take each value as a class, pass task="classification".'
            )
        return "classification"
    if column.dtype.kind == "f" and (column != np.rint(column)).any():
        return "regression"
    low, high = column.min(), column.max()
    if ((column == low) | (column == high)).all():
        return "classification"
    raise DataError(
        f"The target y holds whole numbers from {low:g} to {high:g}, which could be classes or "
        'amounts. Pass task="classification" or task="regression".'
    )


def class_costs(
    class_weight: object, classes: list[Value] | None, outcomes: Outcomes
) -> list[float] | None:
    """The cost of each class, from a mapping or "balanced"."""
    if class_weight is None:
        return None
    if classes is None:
        raise OptionError("class_weight is for classification, and this is regression.")
    if not isinstance(class_weight, Mapping):
        if not (isinstance(class_weight, str) and class_weight == "balanced"):
            shown = options.show(class_weight)
            raise OptionError(f'class_weight must be a mapping or "balanced", not {shown}.')
        totals = sum_by(outcomes.target, outcomes.weight, len(classes))
        return list(totals.sum() / (len(classes) * totals))
    known = set(classes)
    unknown = [label for label in class_weight if label not in known]
    # A full mapping may name a class that this sample happens to lack. Anything else is a slip.
    if unknown and not known <= set(class_weight):
        raise OptionError(
            f"class_weight names {options.show_some(unknown)}, but the classes are "
            f"{options.show_some(classes)}."
        )
    return [class_weight.get(label, 1.0) for label in classes]


def known_target(column: Column, schema: Schema) -> NDArray[Any]:
    """Targets to score a tree against. A class that it has never seen is always a mistake."""
    if schema.classes is None:
        return numeric_target(column)
    codes, levels = columns.as_categories(column)
    same_kind = kind_of(levels[0]) == kind_of(schema.classes[0])
    position = [schema.class_codes.get(label, UNKNOWN_CLASS) for label in levels]
    if not same_kind or max(position) == UNKNOWN_CLASS:
        raise DataError(
            f"The tree knows none of the labels in y ({options.show_some(levels)}). "
            f"Spell them as its classes are spelt: {options.show_some(schema.classes)}."
        )
    spelt = {_gist(label): label for label in schema.classes if isinstance(label, str)}
    for label in levels:
        if isinstance(label, str) and label not in schema.class_codes:
            if (meant := spelt.get(_gist(label))) is not None:
                raise DataError(
                    f"y holds {label!r}, but the tree's class is {meant!r}. Spell it so."
                )
            if not label.strip():
                raise DataError("y has blank labels, which are probably missing. Drop those rows.")
    return np.array([0, *position]).take(codes)


def _gist(label: str) -> str | float:
    """What a label says, apart from case, spaces, stray punctuation and a number's notation."""
    text = spelling(label).rstrip(".,;:").strip("'\" ")
    return float(text) if re.fullmatch(r"[-+]?\d+\.?\d*", text) else text
