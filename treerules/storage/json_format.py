"""A tree as JSON, and back. docs/json.md defines the format.

Nothing in a file is ever run, and every fault says where it is.
"""

import json
from collections.abc import Callable, Collection, Sequence
from typing import Any, assert_never

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.to_nodes import rooted
from treerules.errors import ExportError, InvalidTreeError, TreeRulesError, WrongTypeError
from treerules.model.column_types import scale_of
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.feature import Feature
from treerules.model.nodes import Branch, Leaf, Node, Override, from_parts
from treerules.model.schema import Schema
from treerules.model.splits import SIDES, AllOf, InSet, IsMissing, Split, Threshold, UpTo
from treerules.model.summaries import ClassCounts, Moments, Summary
from treerules.model.tree import Tree, checked_figures
from treerules.model.validation import check_leaf, fitting_override, fitting_split, with_positive

FORMAT = "treerules"
VERSION = 3
MOST_CHARACTERS = 2**28

SCHEMA_KEYS = ("target", "criterion", "classes", "class_weight", "weights_are")
FEATURE_KEYS = ("name", "type", "categories", "has_missing")
# These are written only where they are set. A positive class may be 0, False or empty text.
SCHEMA_EXTRAS = ("positive", "ranks_risk", "cutoff", "class_order", "from_training")
FEATURE_EXTRAS = ("takes_booleans", "zoned", "exact", "monotone", "left_out", "is_binary")
_encode = json.JSONEncoder(allow_nan=False, default=lambda end: scale_of(end).saved(end)).encode
_TOP_KEYS = {"format", "version", "features", "nodes", *SCHEMA_KEYS}
_COUNTS_KEYS = {"depth", "rows", "labels", "weights"}
_MOMENTS_KEYS = {"depth", "rows", "mean", "weight", "squared_error"}
_OVERRIDE_KEYS = {"override", "reason"}


def to_json(tree: Tree) -> str:
    """The whole tree as strict JSON, with one column or node a line so that diffs read well.

    >>> tree = build({"x": [1, 2]}, ["a", "b"])
    >>> from_json(to_json(tree)) == tree
    True
    """
    flat, schema = flatten(tree), tree.schema
    header = {"format": FORMAT, "version": VERSION, **_record(schema, SCHEMA_KEYS, SCHEMA_EXTRAS)}
    if tree.cross_validated is not None:
        header["cross_validated"] = dict(tree.cross_validated)
    features = [_record(feature, FEATURE_KEYS, FEATURE_EXTRAS) for feature in schema.features]
    nodes = list(map(_node_record, flat.nodes, flat.shape.depth.tolist(), strict=True))
    fields = [f'  "{key}": {_encode(value)}' for key, value in header.items()]
    for key, records in (("features", features), ("nodes", nodes)):
        lines = ",".join([f"\n    {_encode(record)}" for record in records])
        fields.append(f'  "{key}": [{lines}\n  ]')
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    if len(text) > MOST_CHARACTERS:
        raise ExportError(f"The JSON would be over {MOST_CHARACTERS:,} characters. Prune the tree.")
    return text


def _record(holder: Schema | Feature, keys: Sequence[str], extras: Sequence[str]) -> dict[str, Any]:
    record = {key: getattr(holder, key) for key in keys}
    for key in extras:
        if (value := getattr(holder, key)) or (key == "positive" and value is not None):
            record[key] = value
    return record


def _condition_record(condition: Condition) -> dict[str, Any]:
    test: dict[str, Any]
    match condition:
        case Interval():
            test = {"above": condition.low, "up_to": condition.high}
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
            return {"feature": split.feature, "threshold": split.value, "missing": split.missing}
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


def from_json(text: str | bytes) -> Tree:
    """The tree that `to_json` wrote, in this release or any earlier one.

    >>> from_json(to_json(build({"x": [1, 2]}, ["a", "b"])))
    <Tree for classification: 2 leaves, depth 1>
    """
    document = _parse(text)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        lack = f'its top level lacks "format": "{FORMAT}"'
        raise InvalidTreeError(f"This is not a saved tree: {lack}.")
    version = document.get("version")
    if type(version) is not int or not 1 <= version <= VERSION:
        raise InvalidTreeError(
            f"The file has format version {options.show(version)}, and this release reads up to "
            f"version {VERSION}. If it was saved by a newer release, upgrade treerules."
        )
    for earlier in range(version, VERSION):
        _MIGRATIONS[earlier](document)
    try:
        _check_keys(document, _TOP_KEYS, (*SCHEMA_EXTRAS, "cross_validated"))
        features = _each("features", document["features"], _feature)
        given = document.keys() & {*SCHEMA_KEYS, *SCHEMA_EXTRAS}
        schema = Schema(features, **{key: document[key] for key in given})
        root = from_parts(_parts(document["nodes"], schema))
        schema = with_positive(schema, lambda: getattr(root.summary, "counts", {}))
        return rooted(root, schema, checked_figures(document.get("cross_validated")))
    except TreeRulesError as fault:
        raise InvalidTreeError(f"The saved tree is damaged. {fault}") from None


def _parse(text: object) -> Any:
    if not isinstance(text, (str, bytes)):
        mend = "For a file, pass path.read_text()."
        raise WrongTypeError(f"from_json takes JSON text, not {options.show(text)}. {mend}")
    if len(text) > MOST_CHARACTERS:
        raise InvalidTreeError(f"The text is over the limit of {MOST_CHARACTERS:,} characters.")
    try:
        return json.loads(text, object_pairs_hook=_object)
    except RecursionError:
        raise InvalidTreeError("The JSON is nested too deeply to be a saved tree.") from None
    except ValueError as fault:
        raise InvalidTreeError(f"The text is not valid JSON: {fault}") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError(f"a key is repeated among {options.show(pairs)}")
    return record


def _check_keys(record: object, keys: set[str], optional: Collection[str] = ()) -> None:
    if not isinstance(record, dict):
        raise InvalidTreeError(f"Expected an object, not {options.show(record)}.")
    if record.keys() != keys and record.keys() - optional != keys:
        absent, extra = sorted(keys - record.keys()), sorted(record.keys() - keys - {*optional})
        faults = [f"lacks {options.show_some(absent)}"] if absent else []
        faults += [f"has the unknown {options.show_some(extra)}"] if extra else []
        raise InvalidTreeError(f"The object {' and '.join(faults)}.")


def _each[Item](name: str, records: object, read: Callable[[Any], Item]) -> list[Item]:
    items: list[Item] = []
    for record in _list(name, records):
        try:
            items.append(read(record))
        except TreeRulesError as fault:
            raise InvalidTreeError(f"In {name}[{len(items)}]: {fault}") from None
    return items


def _list(name: str, value: object) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidTreeError(f'"{name}" must be a list, not {options.show(value)}.')
    return value


def _feature(record: Any) -> Feature:
    _check_keys(record, {*FEATURE_KEYS}, FEATURE_EXTRAS)
    if record["categories"] is not None:
        _list("categories", record["categories"])
    return Feature(**record | {"name": _name(record["name"])})


def _name(name: Any) -> Any:
    return tuple(name) if isinstance(name, list) else name


def _parts(records: object, schema: Schema) -> list[Split | Leaf]:
    expected_depths = [0]

    # Most leaves of a large tree repeat a few sets of counts. The repr tells 1, 1.0 and True apart.
    summaries: dict[str, Summary] = {}

    def read(record: Any) -> Split | Leaf:
        is_split = isinstance(record, dict) and ("feature" in record or "all_of" in record)
        part = _split(record, schema) if is_split else _leaf(record, schema, summaries)
        if not expected_depths:
            raise InvalidTreeError("The tree is already complete before this node.")
        depth = expected_depths.pop()
        if type(record["depth"]) is not int or record["depth"] != depth:
            raise InvalidTreeError(
                f"The depth is {options.show(record['depth'])} where {depth} is due: "
                "a line may have been lost, repeated or moved."
            )
        if not isinstance(part, Leaf):
            expected_depths.extend((depth + 1, depth + 1))
        return part

    parts = _each("nodes", records, read)
    if expected_depths:
        fault = "the list ends before the tree is complete"
        raise InvalidTreeError(f"In nodes[{len(parts)}]: {fault}.")
    return parts


def _split(record: dict[str, Any], schema: Schema) -> Split:
    def has(*keys: str) -> bool:
        """Whether the record has the first key, in which case it must have just these."""
        if keys[0] in record:
            _check_keys(record, {"depth", *keys})
        return keys[0] in record

    name, missing = _name(record.get("feature")), record.get("missing", "left")
    options.one_of('"missing"', missing, SIDES)
    split: Split
    if has("all_of"):
        split = AllOf(_each("all_of", record["all_of"], _condition))
    elif has("is_missing", "feature") and record["is_missing"] is True:
        split = IsMissing(name)
    elif has("in", "feature", "missing"):
        split = InSet(name, _list("in", record["in"]), missing)
    elif has("undeclared", "feature", "threshold", "missing"):
        levels = schema.feature(name).categories or ()
        split = UpTo(name, record["threshold"], levels, missing, record["undeclared"])
    else:
        _check_keys(record, {"depth", "feature", "threshold", "missing"})
        split = Threshold(name, record["threshold"], missing)
    return fitting_split(split, schema, None)


def _condition(record: Any) -> Condition:
    keys = record if isinstance(record, dict) else ()
    key = next((each for each in ("is_missing", "in", "not_in") if each in keys), None)
    if key == "is_missing":
        _check_keys(record, {"feature", key})
        return Presence(_name(record["feature"]), record[key])
    _check_keys(record, {"feature", "or_missing", *([key] if key else ["above", "up_to"])})
    name, missing = _name(record["feature"]), record["or_missing"]
    if key is None:
        return Interval(name, record["above"], record["up_to"], missing)
    return Membership(name, tuple(_list(key, record[key])), key == "not_in", missing)


def _leaf(record: Any, schema: Schema, summaries: dict[str, Summary]) -> Leaf:
    keys = _MOMENTS_KEYS if schema.classes is None else _COUNTS_KEYS
    is_overridden = isinstance(record, dict) and "override" in record
    optional = ("log_sum",) if schema.classes is None else ()
    _check_keys(record, keys | _OVERRIDE_KEYS if is_overridden else keys, optional)
    policy = None
    if is_overridden:
        policy = fitting_override(Override(record["override"], record["reason"]), schema)
    if record["rows"] is None:
        raise InvalidTreeError('"rows" must be a whole number.')
    if schema.classes is None:
        moments = {key: record[key] for key in record.keys() - {"depth", *_OVERRIDE_KEYS}}
        return Leaf(Moments(**moments), policy)
    labels, weights = _list("labels", record["labels"]), _list("weights", record["weights"])
    if (key := repr((labels, weights, record["rows"]))) not in summaries:
        summaries[key] = ClassCounts(labels, weights, record["rows"])
        check_leaf(Leaf(summaries[key]), schema)
    return Leaf(summaries[key], policy)


def _from_version_1(document: dict[str, Any]) -> None:
    """Version 2 states each column's type. All its other new keys are optional."""
    features = document.get("features")
    for record in features if isinstance(features, list) else ():
        if isinstance(record, dict):
            record["type"] = "number" if record.get("categories") is None else "category"


def _from_version_2(document: dict[str, Any]) -> None:
    """Version 3 says what weights are, and never keeps a cut-off's costs as the class weights."""
    document["weights_are"] = "importance"
    cutoff, costs = document.get("cutoff"), document.get("class_weight")
    if isinstance(cutoff, float) and document.get("ranks_risk"):
        classes = document["classes"] if isinstance(document.get("classes"), list) else []
        positive = document.get("positive")
        if costs == [1 - cutoff if label == positive else cutoff for label in classes]:
            document["class_weight"] = None


# Each brings a document of its version up to the next, in place.
_MIGRATIONS = {1: _from_version_1, 2: _from_version_2}
