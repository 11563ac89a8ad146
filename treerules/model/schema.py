"""What a tree knows about its columns and its target."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import attrs

from treerules import options
from treerules.errors import InvalidTreeError, WrongTypeError
from treerules.model.values import (
    LARGEST_MAGNITUDE,
    Value,
    ValueKind,
    kind_of,
    of_one_kind,
    sorted_categories,
    spelling,
)

ColumnType = Literal["number", "category"]
Task = Literal["classification", "regression"]
Criterion = Literal["gini", "entropy", "squared_error"]
Loss = Literal["mistakes", "brier", "squared_error"]

MOST_CLASSES = 1000
# The first of each is the default.
CRITERIA: dict[Task, tuple[Criterion, ...]] = {
    "classification": ("gini", "entropy"),
    "regression": ("squared_error",),
}
LOSSES: dict[Task, tuple[Loss, ...]] = {
    "classification": ("mistakes", "brier"),
    "regression": ("squared_error",),
}


def _name(name: str) -> str:
    return options.text("name", name)


def _categories(values: Iterable[Value] | None) -> tuple[Value, ...] | None:
    return None if values is None else sorted_categories(values)


@attrs.frozen
class Feature:
    """A column. It is numeric when `categories` is None.

    `categories` are the values seen in training, and `has_missing` says whether blanks were.
    A numeric column that `takes_booleans` also accepts True and False, as 1 and 0.
    """

    name: str = attrs.field(converter=_name)
    categories: tuple[Value, ...] | None = attrs.field(default=None, converter=_categories)
    has_missing: bool = False
    takes_booleans: bool = False

    def __attrs_post_init__(self) -> None:
        options.flag("has_missing", self.has_missing)
        if options.flag("takes_booleans", self.takes_booleans) and self.categories is not None:
            raise InvalidTreeError("takes_booleans is for numeric columns.")

    @property
    def type(self) -> ColumnType:
        """What the column is, which decides how it is read, cut, shown and saved."""
        return "number" if self.categories is None else "category"

    @cached_property
    def kind(self) -> ValueKind:
        """The kind of value that the column holds."""
        if self.categories is None:
            return "number"
        return kind_of(self.categories[0]) if self.categories else "text"

    @cached_property
    def codes(self) -> dict[Value, int]:
        """Each category's code, from 1. Code 0 is missing, and the code after the last is new."""
        return {value: code for code, value in enumerate(self.categories or (), 1)}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The text categories, by what is left of them without case and stray spaces."""
        return {spelling(value): value for value in self.codes if isinstance(value, str)}


def _features(features: Iterable[Feature]) -> tuple[Feature, ...]:
    found = options.items("features", features)
    if not all(isinstance(feature, Feature) for feature in found):
        raise WrongTypeError(f"features must be Feature objects, not {options.show(found)}.")
    if len({feature.name for feature in found}) < len(found):
        raise InvalidTreeError("Two features have the same name.")
    return found


def _classes(classes: Iterable[Value] | None) -> tuple[Value, ...] | None:
    if classes is None:
        return None
    labels = of_one_kind("the classes", classes)
    if not 0 < len(labels) <= MOST_CLASSES or labels != sorted(set(labels)):
        raise InvalidTreeError(
            f"classes must be 1 to {MOST_CLASSES:,} distinct labels in sorted order, "
            f"not {options.show(labels)}."
        )
    return tuple(map(float, labels) if float in set(map(type, labels)) else labels)


def _class_weight(weights: Iterable[float] | None) -> tuple[float, ...] | None:
    if weights is None:
        return None
    costs = [
        options.finite_number("class_weight", w) for w in options.items("class_weight", weights)
    ]
    most = LARGEST_MAGNITUDE ** (1 / 3)
    if not all(1 / most <= cost <= most for cost in costs):
        raise InvalidTreeError(
            f"Each class_weight must be above zero (from 1e-30 to 1e30), not {options.show(costs)}."
        )
    return tuple(costs)


@attrs.frozen
class Schema:
    """A tree's columns in training order, and its target.

    `classes` is None for regression. `class_weight` has one cost for each class, `criterion` is the
    impurity that the tree was grown by, and `target` is the target's name, if it had one.
    """

    features: tuple[Feature, ...] = attrs.field(converter=_features)
    classes: tuple[Value, ...] | None = attrs.field(default=None, converter=_classes)
    class_weight: tuple[float, ...] | None = attrs.field(default=None, converter=_class_weight)
    criterion: Criterion = attrs.field()
    target: str | None = None

    @criterion.default
    def _default_criterion(self) -> Criterion:
        return CRITERIA[self.task][0]

    def __attrs_post_init__(self) -> None:
        options.one_of(f"criterion, for {self.task},", self.criterion, CRITERIA[self.task])
        if self.target is not None:
            options.text("target", self.target)
        if self.class_weight is not None and len(self.class_weight) != len(self.classes or ()):
            raise InvalidTreeError("class_weight must have one cost for each class.")

    @property
    def task(self) -> Task:
        """Either "classification" or "regression"."""
        return "regression" if self.classes is None else "classification"

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each feature's position, by name."""
        return {feature.name: position for position, feature in enumerate(self.features)}

    @cached_property
    def class_codes(self) -> dict[Value, int]:
        """Each class's position, by label."""
        return {label: code for code, label in enumerate(self.classes or ())}

    def feature(self, name: str) -> Feature:
        """The feature called `name`."""
        if name not in self.positions:
            raise InvalidTreeError(
                f"The tree has no column {options.show(name)}. "
                f"Its columns are {options.show_some(list(self.positions))}."
            )
        return self.features[self.positions[name]]

    def loss(self, loss: object) -> Loss:
        """The loss that a `loss` option names, or this task's default for None."""
        allowed = LOSSES[self.task]
        return (
            allowed[0] if loss is None else options.one_of(f"loss, for {self.task},", loss, allowed)
        )
