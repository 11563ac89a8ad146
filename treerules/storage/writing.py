"""A tree as JSON. docs/json.md defines the format."""

import json
from typing import Any, assert_never

from treerules.arrays.flat import flatten
from treerules.errors import ExportError
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Feature
from treerules.model.splits import InSet, IsMissing, Split, Threshold
from treerules.model.summaries import ClassCounts
from treerules.model.tree import Tree

FORMAT = "treerules"
VERSION = 1
MOST_CHARACTERS = 2**28

_encode = json.JSONEncoder(allow_nan=False).encode


def to_json(tree: Tree) -> str:
    """The whole tree as strict JSON, with one column or node a line so that diffs read well.

    >>> tree = build({"x": [1, 2]}, ["a", "b"])
    >>> from_json(to_json(tree)) == tree
    True
    """
    flat, schema = flatten(tree), tree.schema
    header = {
        "format": FORMAT,
        "version": VERSION,
        "target": schema.target,
        "criterion": schema.criterion,
        "classes": schema.classes,
        "class_weight": schema.class_weight,
    }
    features = list(map(_feature_record, schema.features))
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


def _feature_record(feature: Feature) -> dict[str, Any]:
    record = {
        "name": feature.name,
        "categories": feature.categories,
        "has_missing": feature.has_missing,
    }
    return record | {"takes_booleans": True} if feature.takes_booleans else record


def _split_record(split: Split) -> dict[str, Any]:
    match split:
        case Threshold():
            return {"feature": split.feature, "threshold": split.value, "missing": split.missing}
        case InSet():
            return {"feature": split.feature, "in": split.values, "missing": split.missing}
        case IsMissing():
            return {"feature": split.feature, "is_missing": True}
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
    if node.override is not None:
        record.update(override=node.override.prediction, reason=node.override.reason)
    return record
