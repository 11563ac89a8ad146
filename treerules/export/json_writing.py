"""A tree as JSON. docs/json.md defines the format."""

import json
from typing import Any

from treerules.errors import ExportError
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Feature
from treerules.model.splits import InSet, Threshold
from treerules.model.summaries import ClassCounts
from treerules.model.tree import Tree, layout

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
    numbered, schema = layout(tree), tree.schema
    header = {
        "format": FORMAT,
        "version": VERSION,
        "target": schema.target,
        "criterion": schema.criterion,
        "classes": schema.classes,
        "class_weight": schema.class_weight,
    }
    features = list(map(_feature_record, schema.features))
    nodes = list(map(_node_record, numbered.nodes, numbered.shape.depth.tolist()))
    fields = [f'  "{key}": {_encode(value)}' for key, value in header.items()]
    fields += [_listing("features", features), _listing("nodes", nodes)]
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    if len(text) > MOST_CHARACTERS:
        raise ExportError(f"The JSON would be over {MOST_CHARACTERS:,} characters. Prune the tree.")
    return text


def _listing(key: str, records: list[dict[str, Any]]) -> str:
    if not records:
        return f'  "{key}": []'
    # One call is several times as fast as one per record. A quote inside text is always escaped,
    # so the separator and the records' common first key can only be found between records.
    start = "{" + _encode(next(iter(records[0]))) + ": "
    lines = _encode(records)[1:-1].replace(f", {start}", f",\n    {start}")
    return f'  "{key}": [\n    {lines}\n  ]'


def _feature_record(feature: Feature) -> dict[str, Any]:
    record = {
        "name": feature.name,
        "categories": feature.categories,
        "has_missing": feature.has_missing,
    }
    return record | {"takes_booleans": True} if feature.takes_booleans else record


def _node_record(node: Node, depth: int) -> dict[str, Any]:
    if isinstance(node, Branch):
        split = node.split
        if isinstance(split, Threshold):
            return {
                "depth": depth,
                "feature": split.feature,
                "threshold": split.value,
                "missing": split.missing,
            }
        if isinstance(split, InSet):
            return {
                "depth": depth,
                "feature": split.feature,
                "in": split.values,
                "missing": split.missing,
            }
        return {"depth": depth, "feature": split.feature, "is_missing": True}
    summary = node.summary
    record: dict[str, Any] = {"depth": depth, "rows": summary.rows}
    if isinstance(summary, ClassCounts):
        record["labels"], record["weights"] = summary.labels, summary.weights
    else:
        record.update(mean=summary.mean, weight=summary.weight, squared_error=summary.squared_error)
    if node.override is not None:
        record.update(override=node.override.prediction, reason=node.override.reason)
    return record
