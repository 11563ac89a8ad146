"""A fitted scikit-learn tree as a `Tree` that sends every row to the same leaf."""

import math
import sys
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from treerules import options
from treerules.arrays.basics import Floats
from treerules.data.training import chosen_names
from treerules.errors import InvalidTreeError, OptionError, WrongTypeError
from treerules.model.nodes import Branch, Leaf, Node
from treerules.model.schema import Criterion, Feature, Schema
from treerules.model.splits import InSet, IsMissing, Split, Threshold
from treerules.model.summaries import ClassCounts, Moments
from treerules.model.tree import Tree

_CRITERIA: dict[str, Criterion] = {
    "gini": "gini",
    "entropy": "entropy",
    "log_loss": "entropy",
    "squared_error": "squared_error",
    "friedman_mse": "squared_error",
}
_BITSET_SPLIT = 1


def from_sklearn(
    estimator: Any, *, feature_names: Iterable[str] | None = None, index: int | None = None
) -> Tree:
    """A fitted scikit-learn decision tree as a `Tree`, to prune, draw or export.

    Every row reaches the same leaf and gets the same label or number. For one tree of a forest,
    pass the forest and the tree's `index`: the forest alone knows the names and labels.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2]], ["a", "b"])
    >>> predict_one(from_sklearn(model, feature_names=["age"]), {"age": 2})
    'b'
    """
    member = _member(estimator, index)
    _check_representable(member)
    own_names = getattr(estimator, "feature_names_in_", None)
    own_names = None if own_names is None else list(own_names)
    names = chosen_names(feature_names, member.n_features_in_, own_names)
    categories = _categories(estimator, member)
    classes = estimator.classes_.tolist() if hasattr(member, "classes_") else None

    records = member.tree_.__getstate__()["nodes"]
    costs = None if classes is None else _class_costs(member, records)
    nodes: dict[int, Node] = {}
    for at in reversed(range(len(records))):  # children come after their parents
        record, value = records[at], member.tree_.value[at, 0]
        if record["left_child"] < 0:
            nodes[at] = (
                _number_leaf(record, value)
                if classes is None
                else _class_leaf(record, value, classes, costs)
            )
            continue
        column = int(record["feature"])
        split, is_swapped = _split(record, names[column], categories.get(column))
        sides = [nodes.pop(record["left_child"]), nodes.pop(record["right_child"])]
        nodes[at] = Branch(split, *(sides[::-1] if is_swapped else sides))
    features = [
        _feature(name, categories.get(at), records["threshold"][records["feature"] == at], member)
        for at, name in enumerate(names)
    ]
    return Tree(nodes[0], Schema(features, classes, costs, _CRITERIA[member.criterion]))


def _feature(name: str, categories: list[Any] | None, thresholds: Floats, member: Any) -> Feature:
    """scikit-learn forgets which columns were Boolean, so any that is cut as one may be."""
    cuts = thresholds[np.isfinite(thresholds)]
    fits = (cuts >= 0) & (cuts < 1) if member.splitter == "random" else cuts == 0.5
    takes_booleans = categories is None and len(thresholds) > 0 and bool(fits.all())
    return Feature(name, categories, len(cuts) < len(thresholds), takes_booleans)


def _class_costs(member: Any, records: Any) -> Floats | None:
    """The class weights that are folded into the counts, if they can be told from them."""
    if member.class_weight is None:
        return None
    if isinstance(member.class_weight, dict):
        return np.array([member.class_weight.get(label) or 1.0 for label in member.classes_], float)
    # "balanced" weights are not kept. Without sample weights, they turn counts back into rows.
    counts = member.tree_.value[:, 0] * records["weighted_n_node_samples"][:, None]
    per_row = np.linalg.lstsq(counts, records["n_node_samples"])[0]
    rows = counts * per_row
    if (per_row <= 0).any() or np.abs(rows - np.rint(rows)).max() > 1e-6:
        return None
    class_rows = np.rint(rows[0])
    costs: Floats = class_rows.sum() / (len(class_rows) * class_rows)
    return costs


def _member(estimator: Any, index: object) -> Any:
    """The single fitted tree that is meant."""
    trees, ensemble = sys.modules.get("sklearn.tree"), sys.modules.get("sklearn.ensemble._forest")
    is_forest = ensemble is not None and isinstance(estimator, ensemble.BaseForest)
    if not (is_forest or (trees is not None and isinstance(estimator, trees.BaseDecisionTree))):
        raise WrongTypeError(
            "estimator must be a scikit-learn decision tree or forest, "
            f"not {options.show(estimator)}. "
            "From a pipeline pass pipeline[-1], and from a search its best_estimator_."
        )
    kind = type(estimator).__name__
    if not hasattr(estimator, "estimators_" if is_forest else "tree_"):
        raise InvalidTreeError(f"The {kind} is not fitted yet. Call its fit method first.")
    if not is_forest:
        if index is not None:
            raise OptionError(f"index picks a tree of a forest, and this is a {kind}.")
        return estimator
    count = len(estimator.estimators_)
    if index is None or options.whole_number("index", index, 0) >= count:
        raise OptionError(
            f"The {kind} has {count} trees. Pick one with index= from 0 to {count - 1}."
        )
    return estimator.estimators_[index]


def _refuse(what: str) -> NoReturn:
    raise InvalidTreeError(f"from_sklearn cannot represent {what}.")


def _check_representable(member: Any) -> None:
    if member.n_outputs_ > 1:
        _refuse(f"a multi-output tree: it has {member.n_outputs_} targets. Fit one tree for each")
    if member.criterion not in _CRITERIA:
        _refuse(
            f"criterion={options.show(member.criterion)}: its leaves do not record a mean and "
            'squared error. Fit with criterion="squared_error"'
        )
    if np.any(getattr(member, "monotonic_cst", None)):
        _refuse("monotonic_cst: its leaves hold clipped values, not what their rows showed")


def _categories(estimator: Any, member: Any) -> dict[int, list[Any]]:
    """Each categorical column's values, in the order of their codes."""
    is_categorical = getattr(member, "is_categorical_", None)
    if is_categorical is None:
        return {}
    if estimator._categorical_encoder is None:
        _refuse("a forest's categorical features from one tree. Pass the forest, with index=")
    columns = np.flatnonzero(is_categorical).tolist()
    found = {}
    for column, values in zip(columns, estimator._categorical_encoder.categories_, strict=True):
        found[column] = values[: estimator._categorical_counts[column]].tolist()
        if None in found[column]:
            _refuse("None as a category that differs from NaN. Fit with NaN for every blank")
    return found


def _split(record: Any, name: str, categories: list[Any] | None) -> tuple[Split, bool]:
    """A node's split, and whether its left side is scikit-learn's right."""
    missing_left = bool(record["missing_go_to_left"])
    if categories is not None:
        if record["split_kind"] != _BITSET_SPLIT:
            _refuse('the hashed categorical splits of splitter="random". Fit with splitter="best"')
        # New categories go with blanks there, so the list names the other side.
        words = record["left_cat_bitset"].tolist()
        goes_left = [bool(words[code // 32] >> code % 32 & 1) for code in range(len(categories))]
        listed = [
            value for value, left in zip(categories, goes_left, strict=True) if left != missing_left
        ]
        return InSet(name, listed, "right"), missing_left
    if math.isinf(record["threshold"]):
        return IsMissing(name), True
    boundary = _rounding_boundary(float(record["threshold"]))
    return Threshold(name, boundary, "left" if missing_left else "right"), False


def _rounding_boundary(threshold: float) -> float:
    """The largest float64 that is at most `threshold` once it is rounded to float32."""
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    middle = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return middle if np.float32(middle) == below else math.nextafter(middle, -math.inf)


def _number_leaf(record: Any, value: Floats) -> Leaf:
    weight, rows = record["weighted_n_node_samples"], record["n_node_samples"]
    return Leaf(Moments(value[0], weight, max(record["impurity"], 0) * weight * (rows > 1), rows))


def _class_leaf(record: Any, value: Floats, classes: list[Any], costs: Floats | None) -> Leaf:
    counts = value * record["weighted_n_node_samples"] / (1.0 if costs is None else costs)
    whole = np.rint(counts)
    counts = np.where(np.abs(counts - whole) < 1e-10 * counts, whole, counts)
    # Where rounding alone broke a tie, scikit-learn's choice must still win.
    winner = value.argmax()
    if (value[:winner] > value[winner] * (1 - 1e-9)).any():
        counts[winner] *= 1 + 2e-9
    present = np.flatnonzero(counts).tolist()
    labels = [classes[at] for at in present]
    return Leaf(ClassCounts(labels, counts[present].tolist(), record["n_node_samples"]))
