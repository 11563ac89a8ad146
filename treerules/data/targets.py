"""Targets and weights: the values that stand beside each row of a table."""

from collections.abc import Collection, Mapping
from itertools import compress
from typing import Any, NamedTuple, get_args

import numpy as np

from treerules import options
from treerules.arrays import gather, sum_by
from treerules.arrays.stats import UNKNOWN_CLASS
from treerules.data import columns
from treerules.data.columns import Categories, Column, Times, text_levels
from treerules.data.tables import Table, check_aligned, read_column
from treerules.data.text import numbers_as_text, spelling_fault, tidied, tidied_unless_codes
from treerules.errors import ColumnError, DataError, OptionError
from treerules.model import Array, Flags, Floats, Task, Value
from treerules.model.criteria import DEVIANCES
from treerules.model.schema import MOST_CLASSES, Schema
from treerules.model.summaries import MOST_ROWS
from treerules.model.target_types import Rate
from treerules.model.values import LARGEST_MAGNITUDE, kind_of, normalized, plain, plain_form

_LARGEST_WEIGHT = 1e60


class Outcomes(NamedTuple):
    """True targets, in a tree's terms."""

    target: Array  # class positions, or float64
    weight: Floats | None  # without class weights

    def cost(self, schema: Schema) -> Floats | None:
        """What each row counts for: its weight times its class's."""
        if schema.costs is None:
            return self.weight
        by_class = np.array([*schema.costs, 1.0])  # the last is for unknown classes
        cost: Floats = by_class.take(self.target)
        return cost if self.weight is None else cost * self.weight

    def cost_or_ones(self, schema: Schema) -> Floats:
        """`cost`, as an array even where all rows count alike."""
        cost = self.cost(schema)
        return np.ones(len(self.target)) if cost is None else cost

    def independent_counts(self, schema: Schema) -> Floats | None:
        """The weights, if they count cases that each have their row's target.

        A rate with a fraction is not one case's events, but the mean of a cell.
        """
        is_cell = isinstance(schema.target_type, Rate) and (self.target % 1).any()
        return None if is_cell else schema.counts(self.weight)

    def take(self, rows: Array) -> Outcomes:
        return Outcomes(self.target[rows], None if self.weight is None else self.weight[rows])


def read_beside(table: Table, name: str, values: object) -> Column:
    """Read a column that has one value for each row of the table."""
    try:
        column = read_column(values)
    except ColumnError as fault:
        raise DataError(f"{name} {fault}") from None
    if (length := columns.length(column)) != table.n_rows:
        raise DataError(f"Lengths differ: X has {table.n_rows:,} rows and {name} has {length:,}.")
    check_aligned(table.row_index, values, name)
    return column


def read_weights(
    table: Table, sample_weight: object, weights_are: object = None
) -> tuple[Flags | None, Floats | None]:
    """Which rows have any weight, and their weights. None stands for all rows, and for all ones."""
    if sample_weight is None:
        return None, None
    column = read_beside(table, "sample_weight", sample_weight)
    if text_levels(column) or isinstance(column, Times):
        raise DataError("sample_weight holds text or dates. Convert it to numbers.")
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
    if weights_are == "counts":
        weights = _as_counts(weights)
    weights = weights[keep]
    return None if keep.all() else keep, None if (weights == 1).all() else weights


def _as_counts(weights: Floats) -> Floats:
    counts = np.rint(weights)
    if (is_fraction := np.abs(weights - counts) > 1e-9 * counts).any():
        raise DataError(
            f"sample_weight is {weights[is_fraction][0]} in row {is_fraction.argmax()}, and "
            'weights_are="counts" needs whole numbers of cases. For other weights, learn the tree '
            'with weights_are="importance".'
        )
    if counts.sum() > MOST_ROWS:
        raise DataError(f"sample_weight counts {counts.sum():g} cases, and the limit is 2**40.")
    return counts


def refuse_events_without_exposure(table: Table, y: object, keep: Flags | None) -> None:
    """Events divided by no exposure are an infinite rate. Dropping that row would lose them."""
    if keep is not None:
        rates = columns.keep_rows(read_beside(table, "y", y), ~keep)
        if not text_levels(rates) and (is_lost := np.isinf(columns.as_numbers(rates))).any():
            raise DataError(
                f"Row {np.flatnonzero(~keep)[is_lost][0]} has events but no exposure: y is "
                "infinite and sample_weight is zero. Give such rows their exposure, or drop them."
            )


def read_target(table: Table, y: object, keep: Flags | None) -> Column:
    """The targets of the kept rows, none of them missing or infinite."""
    if y is None:
        raise DataError("This requires y to be passed, but the target y is None.")
    column = read_beside(table, "y", y)
    if isinstance(column, Times):
        raise DataError("The target y holds dates or times. Convert it to numbers or text.")
    missing = columns.missing_rows(tidied(column) if isinstance(column, Categories) else column)
    missing &= True if keep is None else keep
    if missing.any():
        raise DataError(
            f"The target y is missing (None, NaN or blank) in {missing.sum():,} of "
            f"{table.n_rows:,} rows, first in row {missing.argmax()}. Drop those rows from both X "
            "and y; they may be empty rows or notes in a file."
        )
    column = columns.keep_rows(column, keep)
    if not text_levels(column) and np.isinf(columns.as_numbers(column)).any():
        raise DataError("The target y holds infinity. Drop those rows, or give them finite values.")
    return column


def numeric_target(column: Column) -> Floats:
    if isinstance(column, Categories) and text_levels(column):
        fault = numbers_as_text(column) or f"is text, such as {column.levels[0]!r}"
        raise DataError(f"Regression needs numbers, but the target y {fault}.")
    values = np.asarray(columns.as_numbers(column), np.float64)
    if (largest := np.abs(values).max()) > LARGEST_MAGNITUDE:
        raise DataError(f"The target y reaches {largest:g}, and the limit is 1e90. Rescale it.")
    return values


class Labels(NamedTuple):
    target: Array  # each row's position in `classes`, or its number
    classes: list[Value] | None = None  # sorted
    order: tuple[Value, ...] | None = None  # the classes as they are shown, if that differs


def training_target(column: Column, task: object, criterion: object) -> Labels:
    """Decide between classes and numbers, and read the target as that."""
    if task is None:
        is_deviance = isinstance(criterion, str) and criterion in DEVIANCES
        task = "regression" if is_deviance else _infer_task(column)
    if options.one_of("task", task, get_args(Task)) == "regression":
        return Labels(numeric_target(column))
    codes, levels, order = tidied_unless_codes(columns.as_categories(column))
    if len(levels) > MOST_CLASSES:
        raise DataError(
            f"The target y has {len(levels):,} classes, and the limit is {MOST_CLASSES:,}. "
            'Group rare classes or, if it is a quantity, use task="regression".'
        )
    classes = sorted(levels)
    position = {label: code for code, label in enumerate(classes)}
    declared = [spelt_as(each, position) for each in order or ()]
    shown = tuple(dict.fromkeys(each for each in declared if each is not None))
    return Labels(np.array([0, *map(position.get, levels)]).take(codes), classes, shown or None)


def _infer_task(column: Column) -> str:
    if isinstance(column, Categories):
        tidy = tidied(column)
        if fault := (not column.order and numbers_as_text(tidy)) or spelling_fault(column, tidy):
            raise DataError(
                f'The target y {fault}. To take each value as a class, pass task="classification".'
            )
        return "classification"
    values = columns.as_numbers(column)
    if values.dtype.kind == "f" and (values != np.rint(values)).any():
        return "regression"
    low, high = values.min(), values.max()
    if ((values == low) | (values == high)).all():
        return "classification"
    raise DataError(
        f"The target y holds whole numbers from {low:g} to {high:g}, which could be classes or "
        'amounts. Pass task="classification" or task="regression".'
    )


def spelt_as(label: Any, classes: Collection[Value]) -> Value | None:
    """The class that a label names, whatever its case and outer spaces."""
    if label in classes or not isinstance(label, str):
        return label if label in classes else None
    key = plain_form(label)
    alike = [each for each in classes if isinstance(each, str) and plain_form(each) == key]
    return alike[0] if len(alike) == 1 else None


def named_class(positive: object, classes: list[Value] | None) -> Value:
    if classes is None:
        raise OptionError("positive is for classification, and this is regression.")
    if (found := spelt_as(plain("positive", positive), classes)) is None:
        known = options.show_some(classes)
        raise OptionError(f"positive is {options.show(positive)}, but the classes are {known}.")
    return classes[classes.index(found)]


def class_costs(class_weight: object, classes: list[Value] | None, outcomes: Outcomes) -> Any:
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
    class_weight = {spelt_as(label, known) or label: cost for label, cost in class_weight.items()}
    unknown = [label for label in class_weight if label not in known]
    # A full mapping may name a class that this sample happens to lack. Anything else is a slip.
    if unknown and not known <= set(class_weight):
        raise OptionError(
            f"class_weight names {options.show_some(unknown)}, but the classes are "
            f"{options.show_some(classes)}."
        )
    return [class_weight.get(label, 1.0) for label in classes]


def known_target(column: Column, schema: Schema, *, may_know_none: bool = False) -> Array:
    """Targets to score a tree against. A class that it has never seen is always a mistake."""
    if (classes := schema.classes) is None:
        return numeric_target(column)
    codes, levels, _ = columns.as_categories(column)
    spelt = [spelt_as(label, schema.class_codes) for label in levels]
    if kind_of(levels[0]) != kind_of(classes[0]) or (set(spelt) == {None} and not may_know_none):
        raise DataError(
            f"The tree knows none of the labels in y ({options.show_some(levels)}). "
            f"Spell them as its classes are spelt: {options.show_some(classes)}."
        )
    by_form = {_unpunctuated(label): label for label in classes if isinstance(label, str)}
    for label in compress(levels, [known is None for known in spelt]):
        if isinstance(label, str) and (meant := by_form.get(_unpunctuated(label))):
            raise DataError(f"y holds {label!r}, but the tree's class is {meant!r}. Spell it so.")
    position = [UNKNOWN_CLASS if known is None else schema.class_codes[known] for known in spelt]
    return gather(np.array([0, *position]), codes)


def _unpunctuated(label: str) -> str | float:
    """What a label says, apart from stray punctuation as well."""
    return normalized(label.strip().rstrip(".,;:").strip("'\" "))
