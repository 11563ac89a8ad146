"""A user's table, target and weights as a schema and checked columns, ready to grow from."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, get_args

import attrs
import numpy as np

from treerules import options
from treerules.arrays import sum_by
from treerules.data import columns, leaks, targets
from treerules.data.columns import Column, Times
from treerules.data.encoding import encoded
from treerules.data.screening import Declared, screen
from treerules.data.tables import Table, column_name, each_column, read_table, refuse_duplicates
from treerules.data.targets import Labels, Outcomes
from treerules.data.text import tidied_unless_codes
from treerules.errors import ColumnError, DataError, OptionError, TreeRulesError
from treerules.model import Array, Flags, Floats, Ints, Name, WeightsAre
from treerules.model.feature import DIRECTIONS, Feature
from treerules.model.schema import Schema
from treerules.model.target_types import Rate
from treerules.model.validation import with_positive
from treerules.model.values import plain_name


class Request(SimpleNamespace):
    """The arguments of `build`, `fit` or their kin, unchecked. Not all of them have these five."""

    criterion: Any = None
    groups: Any = None
    monotone: Any = None
    max_depth: Any = None
    min_gain: Any = 0.0

    @property
    def limits(self) -> tuple[object, object, object, object]:
        """The options that stop a tree from growing."""
        return self.max_depth, self.min_samples_split, self.min_samples_leaf, self.min_gain


class TrainingSet(NamedTuple):
    """The rows of non-zero weight."""

    schema: Schema
    columns: dict[int, Array]  # by position in the schema, as each column's type holds it
    outcomes: Outcomes
    keep: Flags | None = None  # which of the user's rows these are; None for all
    groups: Ints | None = None  # by row: rows with one number are not independent

    @property
    def n_rows(self) -> int:
        return len(self.outcomes.target)

    @property
    def n_cases(self) -> int:
        """The rows or, where weights are counts, the cases that they stand for."""
        counts = self.schema.counts(self.outcomes.weight)
        return self.n_rows if counts is None else int(counts.sum())

    @property
    def independent_counts(self) -> Floats | None:
        return self.outcomes.independent_counts(self.schema)

    @property
    def weight_of_a_case(self) -> float:
        weight = self.outcomes.weight
        return 1.0 if weight is None else float(weight.sum()) / self.n_cases

    def where(self, chosen: Flags) -> TrainingSet:
        """Some of the rows, with the schema of them all."""
        kept = {position: column[chosen] for position, column in self.columns.items()}
        groups = None if self.groups is None else self.groups[chosen]
        return TrainingSet(self.schema, kept, self.outcomes.take(chosen), None, groups)


def read_training_set(
    request: Request, *, drops_identifiers: bool = False, refuses_leaks: bool = False
) -> TrainingSet:
    """Check all that is given about the data. `fit` takes both precautions, and `build` neither."""
    table = read_table(request.X, whole=True)
    if not table.n_columns:
        found_shape = f"0 feature(s) (shape=({table.n_rows}, 0))"  # in scikit-learn's words
        raise DataError(f"X has no columns: {found_shape} while a minimum of 1 is required.")
    names = chosen_names(request.feature_names, table.n_columns, table.names)
    if request.weights_are is not None:
        options.one_of("weights_are", request.weights_are, get_args(WeightsAre))
    keep, weight = targets.read_weights(table, request.sample_weight, request.weights_are)
    counts = weight if request.weights_are == "counts" else None
    groups, groups_column = _read_groups(request.groups, table, names, keep)
    declared = _declared(request, table, names, groups_column, drops_identifiers)
    declared = declared._replace(counts=counts)
    try:
        y = targets.read_target(table, request.y, keep)
        labels = targets.training_target(y, request.task, request.criterion)
    except TreeRulesError:
        screen(table, keep, declared, None)  # a misread file would be the cause of this fault too
        raise
    screened = screen(table, keep, declared, labels.target)
    arrays = {
        position: encoded(column, feature)[:]
        for position, (feature, column) in enumerate(screened)
        if column is not None
    }
    features = with_monotone([feature for feature, _ in screened], request.monotone)
    outcomes = Outcomes(labels.target, weight)
    schema = _schema(request, features, labels, outcomes)
    if isinstance(schema.target_type, Rate):
        targets.refuse_events_without_exposure(table, request.y, keep)
    if refuses_leaks and table.names is not None:
        leaks.refuse_target_among_columns(schema, arrays, labels.target, _name_of(request.y))
    # With every column left out, a constant one gives the single leaf.
    return TrainingSet(schema, arrays or {0: np.zeros(len(labels.target))}, outcomes, keep, groups)


def _declared(
    request: Request, table: Table, names: list[Name], groups: int | None, drops_identifiers: bool
) -> Declared:
    listed = [request.categorical] if isinstance(request.categorical, str) else request.categorical
    listed = () if listed is None else options.items("categorical", listed)
    categorical = {position_of("categorical", key, names) for key in listed}
    orders = _by_position("ordered", request.ordered, names)
    if both := categorical & orders.keys():
        name = options.show(names[min(both)])
        raise OptionError(f"{name} is named in both categorical and ordered.")
    directions = _by_position("monotone", request.monotone, names)
    is_as_read = bool(table.names) and request.feature_names is None
    return Declared(names, categorical, orders, directions, groups, drops_identifiers, is_as_read)


def _name_of(values: object) -> object:
    return getattr(values, "name", None)


def _schema(request: Request, found: list[Feature], labels: Labels, outcomes: Outcomes) -> Schema:
    classes, name = labels.classes, _name_of(request.y)
    given: dict[str, Any] = {} if request.criterion is None else {"criterion": request.criterion}
    costs = targets.class_costs(request.class_weight, classes, outcomes)
    if request.positive is not None:
        given |= {"positive": targets.named_class(request.positive, classes), "ranks_risk": True}
    if request.weights_are is not None:
        given["weights_are"] = request.weights_are
    if isinstance(name, str) and name:
        given["target"] = str(name)
    schema = Schema(found, classes, costs, class_order=labels.order, from_training=True, **given)
    check_target(schema, outcomes.target)
    if classes and schema.positive is None and any(feature.monotone for feature in found):
        raise OptionError(
            "monotone says which way the rate of the positive class moves, and the labels "
            f"{options.show_some(classes)} do not say which that is. Name it with positive=."
        )
    counts = partial(sum_by, *outcomes, 2)
    return with_positive(schema, lambda: dict(zip(classes or (), counts(), strict=True)))


def check_target(schema: Schema, target: Array) -> None:
    """Refuse a target that the schema's criterion or constraints cannot work with."""
    if len(schema.class_codes) > 2 and any(feature.monotone for feature in schema.features):
        raise OptionError(
            f"monotone is for numbers or two classes, and y has {len(schema.class_codes)} classes."
        )
    schema.target_type.check_training(target)


def chosen_names(feature_names: object, n_columns: int, own: list[Name] | None) -> list[Name]:
    """The names that a `feature_names` option gives to columns that may have their `own`."""
    if feature_names is None:
        return own or [f"x{position}" for position in range(n_columns)]
    given = options.items("feature_names", feature_names)
    names = list(map(plain_name, given))
    if len(names) != n_columns:
        raise OptionError(f"feature_names has {len(names)} names, for {n_columns} columns.")
    if own is not None and list(map(str, names)) != list(map(str, own)):
        raise OptionError(
            f"feature_names differs from the columns' own names ({options.show_some(own)}). "
            "Rename the columns instead, so that later tables match too."
        )
    refuse_duplicates(names)
    return own or names


def position_of(option: str, key: object, names: Sequence[Name]) -> int:
    """The column that an option means by a name or a position."""
    texts = list(map(str, names))
    if isinstance(key, (str, tuple, float)) or options.is_whole(key):
        if (text := str(column_name(key))) in texts:
            return texts.index(text)
        if options.is_whole(key) and 0 <= int(key) < len(names):
            return int(key)
    raise OptionError(
        f"{option} names {options.show(key)}, which is not a column. "
        f"The columns are {options.show_some(names)}."
    )


def _by_position(option: str, mapping: Any, names: Sequence[Name]) -> dict[int, Any]:
    options.of_type(option, mapping, Mapping | None, "a dict by column")
    return {position_of(option, key, names): value for key, value in (mapping or {}).items()}


def with_monotone(found: Sequence[Feature], monotone: object) -> list[Feature]:
    """The features with the directions that a `monotone` option gives them."""
    features = list(found)
    for position, direction in _by_position("monotone", monotone, [f.name for f in found]).items():
        feature = found[position]
        named = f"monotone names {options.show(feature.name)}"
        if feature.left_out:
            raise OptionError(f"{named}, which is left out of the tree.")
        if feature.scale is None:
            raise OptionError(f"{named}, whose categories have no order. Give one with ordered=.")
        direction = options.one_of("monotone", direction, DIRECTIONS)
        features[position] = attrs.evolve(feature, monotone=direction)
    return features


def _read_groups(groups: object, table: Table, names: list[Name], keep: Any) -> tuple[Any, Any]:
    """Each row's group, and the position of the column that holds them. Either may be None."""
    if groups is None:
        return None, None

    def codes_of(column: Column) -> Array:
        kept = columns.keep_rows(column[:] if isinstance(column, Times) else column, keep)
        return tidied_unless_codes(columns.as_categories(kept)).codes

    is_key = isinstance(groups, str) or options.is_whole(groups)
    if is_key or (isinstance(groups, tuple) and groups in names):
        position: Any = position_of("groups", groups, names)
        codes = codes_of(*each_column(table.column, [(names[position], position)]))
    else:
        codes, position = codes_of(targets.read_beside(table, "groups", groups)), None
        if (name := _name_of(groups)) in names:
            position = position_of("groups", name, names)
            # A series that is derived from a column keeps its name, as X["date"].dt.month does.
            with suppress(ColumnError):  # such as UUIDs, which were given as text
                is_same = leaks.is_recoding(codes, codes_of(table.column(position)))
                position = position if is_same else None
    # A row with no group stands alone.
    return np.where(codes > 0, codes, codes.max() + 1 + np.arange(len(codes))), position
