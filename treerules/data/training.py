"""A user's table, target and weights as a schema and checked columns, ready to grow from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.arrays.basics import Flags
from treerules.data import columns, targets
from treerules.data.checks import misreading, screening
from treerules.data.columns import Categories, Column, ColumnError
from treerules.data.tables import Table, each_column, read_table, refuse_duplicates
from treerules.data.targets import Outcomes
from treerules.errors import DataError, OptionError
from treerules.model.schema import Feature, Schema
from treerules.model.values import as_category


class TrainingSet(NamedTuple):
    """The rows of non-zero weight."""

    schema: Schema
    columns: dict[int, NDArray[Any]]  # by feature: numbers, or the feature's category codes
    outcomes: Outcomes
    keep: Flags | None  # which of the user's rows these are; None for all


def read_training_set(
    X: object,
    y: object,
    *,
    task: object,
    criterion: Any,
    sample_weight: object,
    class_weight: object,
    categorical: object,
    feature_names: object,
) -> TrainingSet:
    """Check everything that `build` is given about the data."""
    table = read_table(X, whole=True)
    names = _names(table, feature_names)
    declared = _declared_categorical(categorical, names)
    keep, weight = targets.read_weights(table, sample_weight)
    features, arrays = _read_features(table, names, declared, keep)
    classes, target = targets.classes_and_target(targets.read_target(table, y, keep), task)
    outcomes = Outcomes(target, weight)
    costs = targets.class_costs(class_weight, classes, outcomes)
    name = getattr(y, "name", None)
    given: dict[str, Any] = {} if criterion is None else {"criterion": criterion}
    target_name = str(name) if isinstance(name, str) and name else None
    schema = Schema(features, classes, costs, target=target_name, **given)
    return TrainingSet(schema, dict(enumerate(arrays)), outcomes, keep)


def _names(table: Table, feature_names: object) -> list[str]:
    if not table.n_columns:
        raise DataError(
            f"X has no columns: 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is "
            "required."
        )
    return chosen_names(feature_names, table.n_columns, table.names)


def chosen_names(feature_names: object, n_columns: int, own: list[str] | None) -> list[str]:
    """The names that a `feature_names` option gives to columns that may have their `own`."""
    if feature_names is None:
        return own or [f"x{position}" for position in range(n_columns)]
    given = options.items("feature_names", feature_names)
    names = [options.text("Each of feature_names", name) for name in given]
    if len(names) != n_columns:
        raise OptionError(f"feature_names has {len(names)} names, for {n_columns} columns.")
    if own is not None and names != own:
        raise OptionError(
            f"feature_names differs from the columns' own names ({options.show_some(own)}). "
            "Rename the columns instead, so that later tables match too."
        )
    refuse_duplicates(names)
    return names


def _declared_categorical(categorical: object, names: list[str]) -> set[int]:
    if categorical is None:
        return set()
    position = {name: at for at, name in enumerate(names)}
    declared = set()
    for key in options.items(
        "categorical", [categorical] if isinstance(categorical, str) else categorical
    ):
        is_position = options.is_whole(key)
        if (is_position or isinstance(key, str)) and str(key) in position:
            declared.add(position[str(key)])
        elif is_position and 0 <= key < len(names):
            declared.add(int(key))
        else:
            raise OptionError(
                f"categorical names {options.show(key)}, which is not a column. "
                f"The columns are {options.show_some(names)}."
            )
    return declared


def _read_features(
    table: Table, names: list[str], declared: set[int], keep: Flags | None
) -> tuple[list[Feature], list[NDArray[Any]]]:
    # One pass over a whole array is far quicker than one strided pass for each of its columns.
    all_finite = table.matrix is not None and bool(np.isfinite(table.matrix).all())
    found: list[Column] = []

    def read(position: int) -> tuple[Feature, NDArray[Any]]:
        name, column = names[position], columns.keep_rows(table.column(position), keep)
        found.append(column)
        if position in declared:
            return _categorical_feature(name, columns.as_categories(column))
        if isinstance(column, Categories) and column.levels:
            if fault := screening.text_fault(column):
                raise ColumnError(f"{fault}; or, to keep it as it is, name it in categorical=.")
            return _categorical_feature(name, column)
        if table.names and misreading.is_saved_index(name, column):
            raise ColumnError(
                "is the row numbers that a frame was saved with. Drop it (index_col=0 in "
                "pandas.read_csv), or rename it to keep it."
            )
        values = columns.as_numbers(column)
        has_missing = not all_finite and _has_missing(values)
        return Feature(name, None, has_missing), values

    try:
        pairs = each_column(read, zip(names, range(len(names)), strict=True))
    finally:
        # A misread file is the cause of its columns' faults, so it is what the user should hear of.
        if table.names and len(found) == len(names) > len(declared):
            misreading.refuse_misread_file(names, found)
    return [feature for feature, _ in pairs], [array for _, array in pairs]


def _has_missing(values: NDArray[Any]) -> bool:
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return False
    if (infinite := np.isinf(values)).any():
        _refuse_infinite(values[infinite][0])
    return True


def _refuse_infinite(value: object) -> None:
    raise ColumnError(f"holds the infinite value {value}. Replace it with NaN or a finite number.")


def _categorical_feature(name: str, column: Categories) -> tuple[Feature, NDArray[Any]]:
    levels: list[Any] = list(map(as_category, column.levels))
    categories = tuple(sorted(levels))
    for extreme in categories[:1] + categories[-1:]:
        if extreme in (np.inf, -np.inf):
            _refuse_infinite(extreme)
    has_missing = not column.codes.all()
    feature = Feature(name, categories, has_missing)
    recoded = np.array([0, *map(feature.codes.get, levels)], np.int32)
    return feature, recoded.take(column.codes)
