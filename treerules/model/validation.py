"""Checking that nodes fit a schema, and inferring the schema of a tree made by hand."""

from typing import Any, assert_never

from treerules import options
from treerules.errors import InvalidTreeError
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.nodes import Leaf, Override
from treerules.model.schema import Feature, Schema
from treerules.model.splits import Split
from treerules.model.summaries import ClassCounts, Moments
from treerules.model.values import Value, kind_of, of_one_kind


def infer_schema(parts: tuple[Split | Leaf, ...]) -> Schema:
    """The smallest schema that the splits and leaves need. Columns come in order of first use."""
    listed: dict[str, list[Value]] = {}
    labels: list[Value] = []
    tested: set[str] = set()
    for part in parts:
        if not isinstance(part, Leaf):
            for condition in part.side(True):
                values = condition.values if isinstance(condition, Membership) else ()
                listed.setdefault(condition.feature, []).extend(values)
                if isinstance(condition, Presence):
                    tested.add(condition.feature)
        elif isinstance(part.summary, ClassCounts):
            labels += part.summary.labels
            labels += [part.override.prediction] if part.override else []
    features = [Feature(name, values or None, name in tested) for name, values in listed.items()]
    classes: set[Any] = set(of_one_kind("the labels", labels))
    return Schema(features, sorted(classes) or None)


def check_part(part: Split | Leaf, schema: Schema) -> None:
    """Refuse a split or a leaf that does not fit the schema."""
    if isinstance(part, Leaf):
        _check_leaf(part, schema)
    else:
        for condition in part.side(True):
            _check_condition(condition, schema.feature(condition.feature))


def _check_condition(condition: Condition, feature: Feature) -> None:
    match condition:
        case Interval():
            if feature.categories is not None:
                raise InvalidTreeError(f"{feature.name!r} is categorical: split it with InSet.")
        case Membership():
            if feature.categories is None:
                raise InvalidTreeError(f"{feature.name!r} is numeric: split it with Threshold.")
            for value in condition.values:
                if value not in feature.codes or kind_of(value) != feature.kind:
                    raise InvalidTreeError(
                        f"{feature.name!r} has no category {options.show(value)}. "
                        f"It has {options.show_some(feature.categories)}."
                    )
        case Presence():
            pass
        case _:
            assert_never(condition)


def _check_leaf(leaf: Leaf, schema: Schema) -> None:
    if isinstance(leaf.summary, ClassCounts) != (schema.classes is not None):
        raise InvalidTreeError(f"A {schema.task} tree cannot hold {options.show(leaf.summary)}.")
    for label in getattr(leaf.summary, "labels", ()):
        known_class(label, schema)
    if leaf.override is not None:
        fitting_override(leaf.override, schema)


def known_class(label: Value, schema: Schema) -> Value:
    """The schema's own spelling of a class."""
    classes = schema.classes or ()
    if label not in schema.class_codes or kind_of(label) != kind_of(classes[0]):
        raise InvalidTreeError(
            f"{options.show(label)} is not one of the tree's classes: {options.show_some(classes)}."
        )
    return classes[schema.class_codes[label]]


def fitting_override(override: Override, schema: Schema) -> Override:
    """The override, with its prediction in the type that the tree predicts."""
    if schema.classes is not None:
        return Override(known_class(override.prediction, schema), override.reason)
    number = options.finite_number("A regression tree's prediction", override.prediction)
    return Override(Moments(number).mean, override.reason)
