"""Fitting nodes that were made by hand to a schema, and inferring one if there is none."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from itertools import chain
from typing import Any, assert_never

import attrs

from treerules import options
from treerules.errors import InvalidTreeError
from treerules.model import Name, Value
from treerules.model.column_types import Bound, Clock, TypeName, from_iso, is_zoned
from treerules.model.conditions import Condition, Interval, Membership, Presence, bounds_of
from treerules.model.feature import Feature
from treerules.model.nodes import Branch, Leaf, Node, Override, heavier_side, preorder
from treerules.model.schema import Schema
from treerules.model.splits import AllOf, InSet, IsMissing, Side, Split, Threshold, UpTo
from treerules.model.summaries import ClassCounts
from treerules.model.target_types import Classes
from treerules.model.values import kind_of, of_one_kind


def infer_schema(parts: tuple[Split | Leaf, ...]) -> Schema:
    """The smallest schema that the splits and leaves need. Columns come in order of first use."""
    asked: dict[Name, list[Condition]] = {}
    orders = {part.feature: part.levels for part in parts if isinstance(part, UpTo)}
    labels: list[Value] = []
    for part in parts:
        if not isinstance(part, Leaf):
            for condition in part.side(True):
                asked.setdefault(condition.feature, []).append(condition)
        elif isinstance(part.summary, ClassCounts):
            labels += part.summary.labels
            labels += [part.override.prediction] if part.override else []
    features = [_infer_feature(name, each, orders.get(name)) for name, each in asked.items()]
    classes: set[Any] = set(of_one_kind("the labels", labels))
    return Schema(features, sorted(classes) or None)


def _infer_feature(name: Name, asked: list[Condition], order: tuple[Value, ...] | None) -> Feature:
    has_missing = any(isinstance(each, Presence) for each in asked)
    if order is not None:
        return Feature(name, order, has_missing, type="ordered")
    bounds = chain.from_iterable(map(bounds_of, asked))
    read = [from_iso(bound) if isinstance(bound, str) else bound for bound in bounds]
    if moments := [bound for bound in read if isinstance(bound, date)]:
        has_time = any(isinstance(moment, datetime) for moment in moments)
        type_name: TypeName = "timestamp" if has_time else "date"
        return Feature(name, None, has_missing, type=type_name, zoned=is_zoned(moments[0]))
    values = [value for each in asked if isinstance(each, Membership) for value in each.values]
    return Feature(name, values or None, has_missing)


def fitting_split(split: Split, schema: Schema, undeclared: Side | None) -> Split:
    """The split in the schema's own terms, or a refusal. An ordered cut needs `undeclared`."""
    if isinstance(split, AllOf):
        return AllOf([_fitting_condition(c, schema.feature(c.feature)) for c in split.conditions])
    feature = schema.feature(split.feature)
    if feature.name != split.feature:
        split = attrs.evolve(split, feature=feature.name)
    match split:
        case Threshold():
            bound = _fitting_bound(split.value, feature)
            if feature.categories is None:
                return split if bound is split.value else attrs.evolve(split, value=bound)
            if undeclared is None:
                raise InvalidTreeError("The object lacks 'undeclared'.")
            return UpTo(feature.name, bound, feature.categories, split.missing, undeclared)
        case InSet():
            values = _known_levels(split.values, feature)
            return split if values == split.values else attrs.evolve(split, values=values)
        case UpTo() if feature.scale is None or split.levels != feature.categories:
            levels = options.show(split.levels)
            raise InvalidTreeError(f"{feature.name!r} is not ordered as {levels}.")
        case UpTo() | IsMissing():
            return split
    assert_never(split)


def _fitting_condition(condition: Condition, feature: Feature) -> Condition:
    match condition:
        case Interval(_, low, high, missing):
            ends = [None if end is None else _fitting_bound(end, feature) for end in (low, high)]
            if feature.categories is None:
                return Interval(feature.name, ends[0], ends[1], missing)
            start, stop = (None if end is None else feature.codes[end] for end in ends)
            return Membership(feature.name, feature.categories[start:stop], False, missing)
        case Membership(_, values, negated, missing):
            return Membership(feature.name, _known_levels(values, feature), negated, missing)
        case Presence(_, missing):
            return Presence(feature.name, missing)
    assert_never(condition)


def _fitting_bound(bound: Bound, feature: Feature) -> Bound:
    if feature.scale is None:
        raise InvalidTreeError(f"{feature.name!r} is categorical: split it with InSet.")
    if feature.categories is not None:
        return _known_level(bound, feature)
    if (fitting := feature.scale.fitted(bound)) is None:
        holds = f"{feature.name!r} holds {feature.type}s"
        if isinstance(feature.column_type, Clock):
            holds += " with a time zone" if feature.zoned else " without a time zone"
        raise InvalidTreeError(f"{holds}, so it cannot be cut at {options.show(bound)}.")
    return fitting


def _known_levels(values: Iterable[Value], feature: Feature) -> tuple[Value, ...]:
    if feature.categories is None:
        kind = "numeric" if feature.type == "number" else f"a {feature.type}"
        raise InvalidTreeError(f"{feature.name!r} is {kind}: split it with Threshold.")
    return tuple([_known_level(value, feature) for value in values])


def _known_level(value: Any, feature: Feature) -> Value:
    level = feature.by_key.get(feature.key(value))
    if level is None or kind_of(value) != feature.kind:
        raise InvalidTreeError(
            f"{feature.name!r} has no category {options.show(value)}. "
            f"It has {options.show_some(feature.categories or ())}."
        )
    return level


def check_leaf(leaf: Leaf, schema: Schema) -> None:
    if isinstance(leaf.summary, ClassCounts) != (schema.classes is not None):
        raise InvalidTreeError(f"A {schema.task} tree cannot hold {options.show(leaf.summary)}.")
    for label in getattr(leaf.summary, "labels", ()):
        schema.known_class(label)
    if leaf.override is not None:
        fitting_override(leaf.override, schema)


def fitting_override(override: Override, schema: Schema) -> Override:
    """The override, with its prediction in the type that the tree predicts."""
    target = schema.target_type
    checked = schema.known_class if isinstance(target, Classes) else target.checked_prediction
    return Override(checked(override.prediction), override.reason)


def fitting_root(root: Node, schema: Schema) -> Node:
    """The nodes in the schema's own terms. Those that already are come back as they are."""
    has_orders = any(feature.scale and feature.categories for feature in schema.features)
    made: list[Node] = []
    for node in reversed(preorder(root)):
        if isinstance(node, Leaf):
            check_leaf(node, schema)
        else:
            left, right = made.pop(), made.pop()
            heavier = heavier_side(left, right) if has_orders else None
            split = fitting_split(node.split, schema, heavier)
            if left is not node.left or right is not node.right or split != node.split:
                node = Branch(split, left, right)
        made.append(node)
    return made[0]


def with_positive(schema: Schema, counts: Callable[[], Mapping[Any, float]]) -> Schema:
    """The schema with the rarer of two classes as positive, if it has no positive class yet."""
    if schema.positive is not None or len(schema.class_codes) != 2:
        return schema
    weights = counts()
    rarer = min(reversed(schema.class_codes), key=lambda label: weights.get(label, 0))
    return attrs.evolve(schema, positive=rarer)
