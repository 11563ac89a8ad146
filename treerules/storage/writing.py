"""A tree as JSON. docs/json.md defines the format."""

import json
from collections.abc import Sequence
from typing import Any, assert_never

from treerules.arrays.flat import flatten
from treerules.errors import ExportError
from treerules.model.column_types import Bound, scale_of
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.feature import Feature
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Schema
from treerules.model.splits import AllOf, InSet, IsMissing, Split, Threshold, UpTo
from treerules.model.summaries import ClassCounts
from treerules.model.tree import Tree

FORMAT = "treerules"
VERSION = 2
MOST_CHARACTERS = 2**28

SCHEMA_KEYS = ("target", "criterion", "classes", "class_weight")
FEATURE_KEYS = ("name", "type", "categories", "has_missing")
# These are written only where they are set. A positive class may be 0, False or empty text.
SCHEMA_EXTRAS = ("positive", "ranks_risk", "cutoff", "class_order", "from_training")
FEATURE_EXTRAS = ("takes_booleans", "zoned", "exact", "monotone", "left_out")
_encode = json.JSONEncoder(allow_nan=False).encode


def to_json(tree: Tree) -> str:
    """The whole tree as strict JSON, with one column or node a line so that diffs read well.

    >>> tree = build({"x": [1, 2]}, ["a", "b"])
    >>> from_json(to_json(tree)) == tree
    True
    """
    flat, schema = flatten(tree), tree.schema
    header = {"format": FORMAT, "version": VERSION, **_record(schema, SCHEMA_KEYS, SCHEMA_EXTRAS)}
    features = [_record(feature, FEATURE_KEYS, FEATURE_EXTRAS) for feature in schema.features]
    nodes = list(map(_node_record, flat.nodes, flat.shape.depth.tolist()))
    fields = [f'  "{key}": {_encode(value)}' for key, value in header.items()]
    fields += [_listing("features", features), _listing("nodes", nodes)]
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    if len(text) > MOST_CHARACTERS:
        raise ExportError(f"The JSON would be over {MOST_CHARACTERS:,} characters. Prune the tree.")
    return text


def _listing(key: str, records: list[dict[str, Any]]) -> str:
    lines = ",".join([f"\n    {_encode(record)}" for record in records])
    return f'  "{key}": [{lines}\n  ]'


def _record(holder: Schema | Feature, keys: Sequence[str], extras: Sequence[str]) -> dict[str, Any]:
    record = {key: getattr(holder, key) for key in keys}
    for key in extras:
        if (value := getattr(holder, key)) or (key == "positive" and value is not None):
            record[key] = value
    return record


def _saved(bound: Bound) -> object:
    return scale_of(bound).saved(bound)


def _condition_record(condition: Condition) -> dict[str, Any]:
    test: dict[str, Any]
    match condition:
        case Interval():
            test = {"above": _saved(condition.low), "up_to": _saved(condition.high)}
        case Membership():
            test = {"not_in" if condition.negated else "in": condition.values}
        case Presence():
            return {"feature": condition.feature, "is_missing": condition.missing}
        case _:
            assert_never(condition)
    return {"feature": condition.feature, **test, "or_missing": condition.missing}


def _split_record(split: Split) -> dict[str, Any]:
    match split:
        case Threshold():
            bound = _saved(split.value)
            return {"feature": split.feature, "threshold": bound, "missing": split.missing}
        case InSet():
            return {"feature": split.feature, "in": split.values, "missing": split.missing}
        case IsMissing():
            return {"feature": split.feature, "is_missing": True}
        case UpTo():
            sides = {"missing": split.missing, "undeclared": split.undeclared}
            return {"feature": split.feature, "threshold": split.value, **sides}
        case AllOf():
            return {"all_of": list(map(_condition_record, split.conditions))}
    assert_never(split)


def _node_record(node: Node, depth: int) -> dict[str, Any]:
    if isinstance(node, Branch):
        return {"depth": depth, **_split_record(node.split)}
    summary = node.summary
    record: dict[str, Any] = {"depth": depth, "rows": summary.rows}
    if isinstance(summary, ClassCounts):
        record["labels"], record["weights"] = summary.labels, summary.weights
    else:
        record.update(mean=summary.mean, weight=summary.weight, squared_error=summary.squared_error)
        if summary.log_sum is not None:
            record["log_sum"] = summary.log_sum
    if node.override is not None:
        record.update(override=node.override.prediction, reason=node.override.reason)
    return record
