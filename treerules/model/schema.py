"""What a tree knows about its columns and its target."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import get_args

import attrs

from treerules import options
from treerules.errors import InvalidTreeError, WrongTypeError
from treerules.model import Floats, Name, Task, Value, WeightsAre, values
from treerules.model.criteria import CLASS_CRITERIA, MEAN_CRITERIA, Criterion, Loss
from treerules.model.feature import Feature
from treerules.model.target_types import Amount, Classes, Rate, Risk, TargetType

MOST_CLASSES = 1000
# Pairs of labels whose second is the positive class, in any letter case. True equals 1.
_OPPOSITES: list[tuple[Value, Value]] = [(0, 1), (-1, 1), ("0", "1"), ("-1", "1"), ("no", "yes")]
_OPPOSITES += [("n", "y"), ("false", "true"), ("negative", "positive")]


def usual_positive(classes: Iterable[Value]) -> Value | None:
    """The positive class, if the labels leave no doubt of it."""
    labels = list(classes)
    keys = [values.trimmed_lower(label) if isinstance(label, str) else label for label in labels]
    for pair in _OPPOSITES:
        if len(keys) == 2 and set(keys) == set(pair):
            return labels[keys.index(pair[1])]
    return None


def _features(features: Iterable[Feature]) -> tuple[Feature, ...]:
    found = options.items("features", features)
    if not all(isinstance(feature, Feature) for feature in found):
        raise WrongTypeError(f"features must be Feature objects, not {options.show(found)}.")
    if not values.are_distinct([feature.name for feature in found]):
        raise InvalidTreeError("Two features have the same name.")
    return found


def _classes(classes: Iterable[Value] | None) -> tuple[Value, ...] | None:
    if classes is None:
        return None
    labels = values.of_one_kind("the classes", classes)
    if not 0 < len(labels) <= MOST_CLASSES or labels != sorted(set(labels)):
        raise InvalidTreeError(
            f"classes must be 1 to {MOST_CLASSES:,} distinct labels in sorted order, "
            f"not {options.show(labels)}."
        )
    return tuple(map(float, labels) if float in set(map(type, labels)) else labels)


def _class_weight(weights: Iterable[float] | None) -> tuple[float, ...] | None:
    if weights is None:
        return None
    given = options.items("class_weight", weights)
    costs = [options.finite_number("class_weight", cost) for cost in given]
    most = values.LARGEST_MAGNITUDE ** (1 / 3)
    if not all(1 / most <= cost <= most for cost in costs):
        raise InvalidTreeError(
            f"Each class_weight must be above zero (from 1e-30 to 1e30), not {options.show(costs)}."
        )
    return tuple(costs)


@attrs.frozen
class Schema:
    """A tree's columns in training order, and its target.

    Args:
        features: The columns.
        classes: The labels in sorted order, or None for regression.
        class_weight: One cost for each class. A cut-off takes its place until that is lifted.
        criterion: The impurity that the tree was grown by.
        target: The target's name, if it had one.
        positive: The class whose rate is quoted. A tree of two classes always has one.
        ranks_risk: Whether the tree is for its probabilities. Its rules then lead with that rate
            and, until it has a cut-off, its default loss is the Brier loss.
        cutoff: The rate from which a leaf is labelled positive. `with_cutoff` sets it.
        class_order: The classes in the order in which they are shown, if the target was ordered.
        from_training: Whether the features record all that training saw.
        weights_are: "counts" if a row's weight is its number of cases, and otherwise "importance".
    """

    features: tuple[Feature, ...] = attrs.field(converter=_features)
    classes: tuple[Value, ...] | None = attrs.field(default=None, converter=_classes)
    class_weight: tuple[float, ...] | None = attrs.field(default=None, converter=_class_weight)
    criterion: Criterion = attrs.field()
    target: str | None = None
    positive: Value | None = attrs.field(default=None, kw_only=True)
    ranks_risk: bool = attrs.field(default=False, kw_only=True)
    cutoff: float | None = attrs.field(default=None, kw_only=True)
    class_order: tuple[Value, ...] | None = attrs.field(default=None, kw_only=True)
    from_training: bool = attrs.field(default=False, kw_only=True)
    weights_are: WeightsAre = attrs.field(default="importance", kw_only=True)

    @criterion.default
    def _default_criterion(self) -> Criterion:
        return "squared_error" if self.classes is None else "gini"

    def __attrs_post_init__(self) -> None:
        criteria = MEAN_CRITERIA if self.classes is None else CLASS_CRITERIA
        options.one_of(f"criterion, for {self.task},", self.criterion, list(criteria))
        if self.target is not None:
            options.text("target", self.target)
        if self.class_weight is not None and len(self.class_weight) != len(self.classes or ()):
            raise InvalidTreeError("class_weight must have one cost for each class.")
        options.flag("from_training", self.from_training)
        options.one_of("weights_are", self.weights_are, get_args(WeightsAre))
        if self.class_order is not None:
            order = tuple(map(self.known_class, options.items("class_order", self.class_order)))
            if Counter(order) != Counter(self.classes) or not order:
                raise InvalidTreeError("class_order must name each class once.")
            object.__setattr__(self, "class_order", order)
        self._settle_risk()

    def _settle_risk(self) -> None:
        """Check the fields about risk, and fill in a positive class that goes without saying."""
        given, n_classes = self.positive, len(self.class_codes)
        positive = usual_positive(self.class_codes) if given is None else self.known_class(given)
        object.__setattr__(self, "positive", positive)
        if options.flag("ranks_risk", self.ranks_risk) and positive is None and n_classes <= 2:
            raise InvalidTreeError("ranks_risk needs a positive class, or over two classes.")
        if self.cutoff is not None:
            cutoff = options.finite_number("cutoff", self.cutoff)
            if n_classes != 2 or positive is None or not 0 < cutoff < 1:
                raise InvalidTreeError(
                    "A cutoff is above 0 and below 1, and needs two classes, one of them positive."
                )
            object.__setattr__(self, "cutoff", cutoff)

    def known_class(self, label: object) -> Value:
        """The schema's own spelling of a class."""
        classes, label = self.classes or (), values.plain("A class", label)
        if label not in self.class_codes or values.kind_of(label) != values.kind_of(classes[0]):
            raise InvalidTreeError(
                f"{options.show(label)} is not one of the tree's classes: "
                f"{options.show_some(classes) or 'it has none'}."
            )
        return classes[self.class_codes[label]]

    @property
    def task(self) -> Task:
        """Either "classification" or "regression"."""
        return "regression" if self.classes is None else "classification"

    @property
    def costs(self) -> tuple[float, ...] | None:
        """The cost of getting each class wrong: what the cut-off implies, or the class weights."""
        if (rate := self.cutoff) is None:
            return self.class_weight
        return tuple([1 - rate if label == self.positive else rate for label in self.class_codes])

    @property
    def leads_with_risk(self) -> bool:
        """Whether rules lead with the rate of the positive class."""
        return self.positive is not None and (self.ranks_risk or self.cutoff is not None)

    @cached_property
    def target_type(self) -> TargetType:
        """The object that the fields about the target describe. The library asks this, not them."""
        if self.classes is None:
            return (Rate if self.criterion == "poisson" else Amount)(self.target, self.criterion)
        positive = None if self.positive is None else self.class_codes[self.positive]
        kind = Risk if self.leads_with_risk else Classes
        return kind(self.target, self.criterion, self.classes, positive, self.costs, self.cutoff)

    @cached_property
    def positions(self) -> dict[Name, int]:
        """Each feature's position, by name."""
        return {feature.name: position for position, feature in enumerate(self.features)}

    @property
    def shown_classes(self) -> tuple[Value, ...]:
        """The classes in the order in which people see them."""
        return self.class_order or self.classes or ()

    @cached_property
    def class_codes(self) -> dict[Value, int]:
        """Each class's position, by label."""
        return {label: code for code, label in enumerate(self.classes or ())}

    def counts(self, weight: Floats | None) -> Floats | None:
        """How many cases each row of these weights stands for. None means one each."""
        return weight if self.weights_are == "counts" else None

    def feature(self, name: Name) -> Feature:
        """The feature called `name`. The text "0" also finds one that is named 0."""
        if (name := values.plain_name(name)) in self.positions:
            return self.features[self.positions[name]]
        for feature in self.features:
            if str(feature.name) == str(name):
                return feature
        raise InvalidTreeError(
            f"The tree has no column {options.show(name)}. "
            f"Its columns are {options.show_some(list(self.positions))}."
        )

    def loss(self, loss: object) -> Loss:
        """The loss that a `loss` option names, or this tree's default for None."""
        target = self.target_type
        if loss is None:
            loss = "brier" if self.ranks_risk and self.cutoff is None else target.default_loss
        return options.one_of(f"loss, for {self.task},", loss, target.losses)
