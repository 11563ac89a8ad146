"""A fitted scikit-learn tree as a `Tree` that sends every row to the same leaf."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from typing import Any, get_args

import attrs
import numpy as np

from treerules import options
from treerules.data.training import chosen_names
from treerules.errors import InvalidTreeError, OptionError, WrongTypeError
from treerules.model import Floats, Name, Value
from treerules.model.conditions import Condition, Presence, bounds_of
from treerules.model.criteria import Criterion, MeanCriterion
from treerules.model.feature import Feature
from treerules.model.nodes import Branch, Leaf, Node
from treerules.model.schema import Schema
from treerules.model.splits import InSet, Split
from treerules.model.summaries import ClassCounts, Moments
from treerules.model.target_types import Classes
from treerules.model.tree import Tree
from treerules.sklearn.pipelines import Prober, Tracer, known_values, refuse

_CRITERIA: dict[str, Criterion] = {name: name for name in get_args(Criterion)}
_CRITERIA |= {"log_loss": "entropy", "friedman_mse": "squared_error"}
_BITSET_SPLIT = 1


def from_sklearn(
    estimator: Any, *, feature_names: Iterable[Name] | None = None, index: int | None = None
) -> Tree:
    """A fitted scikit-learn decision tree, a pipeline that ends in one, or a search over either.

    The result asks about the raw columns, and gives the model's own labels, numbers and
    probabilities. For one tree of a forest, pass the forest and the tree's `index`.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2]], ["a", "b"])
    >>> predict_one(from_sklearn(model, feature_names=["age"]), {"age": 2})
    'b'
    """
    *steps, model = _steps(estimator)
    member = _member(model, index)
    _check_representable(member)
    first = steps[0] if steps else model
    own_names = list(getattr(first, "feature_names_in_", ())) or None
    names = chosen_names(feature_names, first.n_features_in_, own_names)
    native = _native_categories(model, member)
    if steps and native:
        refuse("a tree's own categorical features after other steps. Encode them in the pipeline")
    tracer = Tracer(steps, len(names))
    features = _raw_features(tracer, names, native)
    records = member.tree_.__getstate__()["nodes"]
    branches = np.flatnonzero(records["left_child"] >= 0)
    probed = branches[~np.isin(records["feature"][branches], list(native))]
    source = np.array([origin.raw for origin in tracer.origins])[records["feature"][probed]]
    try:
        found = list(Prober(tracer, features, records[probed], source).splits())
    except ValueError as fault:
        refuse(f"steps that refuse some of each other's categories ({fault}). Let them share those")
    splits = dict(zip(probed.tolist(), found, strict=True))
    for node in set(branches.tolist()) - set(splits):
        column = int(records["feature"][node])
        splits[node] = _native_split(records[node], names[column], native[column])
    asked = defaultdict(list)
    for condition in chain.from_iterable(split.side(True) for split, _ in splits.values()):
        asked[condition.feature].append(condition)
    features = [_as_cuts_show(each, asked[each.name], member.splitter) for each in features]
    classes = model.classes_.tolist() if hasattr(member, "classes_") else None
    schema = Schema(features, classes, criterion=_CRITERIA[member.criterion])
    return Tree(_root(member, records, splits, schema), schema)


def _steps(estimator: Any) -> list[Any]:
    """The fitted steps that a row passes through, ending with the model."""
    if hasattr(estimator, "best_estimator_"):
        return _steps(estimator.best_estimator_)
    searches = sys.modules.get("sklearn.model_selection._search")
    if searches is not None and isinstance(estimator, searches.BaseSearchCV):
        raise InvalidTreeError(
            "The search is not fitted yet, or has refit=False. Fit it with refit=True."
        )
    if type(estimator).__name__ in ("TunedThresholdClassifierCV", "FixedThresholdClassifier"):
        refuse(
            f"a {type(estimator).__name__}. Import its estimator_, and give its threshold to "
            "with_cutoff, as a rate of the tree's schema.positive"
        )
    pipelines = sys.modules.get("sklearn.pipeline")
    if pipelines is None or not isinstance(estimator, pipelines.Pipeline):
        return [estimator]
    steps = [step for _, step in estimator.steps if step is not None and not isinstance(step, str)]
    return [each for step in steps for each in _steps(step)] or [None]


def _raw_features(tracer: Tracer, names: list[Name], native: dict[int, list[Any]]) -> list[Feature]:
    for origin in tracer.origins:
        name = names[origin.raw]
        if origin.state != "coded" and origin.raw in tracer.categories:
            refuse(f"{name!r} both as a number and as categories. Use it in one way")
        if origin.raw in tracer.blank_is_none & tracer.blank_is_nan:
            refuse(f"None as a value that differs from NaN, in {name!r}. Use one for every blank")
    features = []
    for column, name in enumerate(names):
        levels = tracer.categories.get(column, native.get(column))
        features.append(Feature(name, levels, exact=str in map(type, levels or ())))
    return features


def _as_cuts_show(feature: Feature, asked: list[Condition], splitter: str) -> Feature:
    """scikit-learn forgets which columns were Boolean, so any that is cut as one may be."""
    reach = 0.5 if splitter == "random" else 1e-3
    are_halves = all(abs(cut - 0.5) < reach for each in asked for cut in bounds_of(each))
    takes_booleans = feature.categories is None and bool(asked) and are_halves
    has_missing = any(isinstance(each, Presence) for each in asked)
    return attrs.evolve(feature, has_missing=has_missing, takes_booleans=takes_booleans)


def _root(member: Any, records: Any, splits: dict[int, tuple[Split, bool]], schema: Schema) -> Node:
    nodes: dict[int, Node] = {}
    target = schema.target_type
    for node in reversed(range(len(records))):  # children come after their parents
        record, value = records[node], member.tree_.value[node, 0]
        if node in splits:
            split, is_swapped = splits[node]
            left, right = nodes.pop(record["left_child"]), nodes.pop(record["right_child"])
            nodes[node] = Branch(split, right, left) if is_swapped else Branch(split, left, right)
        elif isinstance(target, Classes):
            nodes[node] = _class_leaf(record, value, target.labels)
        else:
            nodes[node] = _number_leaf(record, value[0], target.criterion)
    return nodes[0]


def _member(estimator: Any, index: object) -> Any:
    """The single fitted tree that is meant."""
    trees, ensemble = sys.modules.get("sklearn.tree"), sys.modules.get("sklearn.ensemble._forest")
    is_forest = ensemble is not None and isinstance(estimator, ensemble.BaseForest)
    if not (is_forest or (trees is not None and isinstance(estimator, trees.BaseDecisionTree))):
        raise WrongTypeError(
            "estimator must be a scikit-learn decision tree or forest, or a pipeline or search "
            f"that ends in one, not {options.show(estimator)}."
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
        mend = f"Pick one with index= from 0 to {count - 1}."
        raise OptionError(f"The {kind} has {count} trees. {mend}")
    return estimator.estimators_[index]


def _check_representable(member: Any) -> None:
    if member.n_outputs_ > 1:
        refuse(f"a multi-output tree: it has {member.n_outputs_} targets. Fit one tree for each")
    if member.criterion not in _CRITERIA:
        refuse(
            f"criterion={options.show(member.criterion)}: its leaves do not record a mean and "
            'squared error. Fit with criterion="squared_error"'
        )
    if np.any(getattr(member, "monotonic_cst", None)):
        refuse("monotonic_cst: its leaves hold clipped values, not what their rows showed")


def _native_categories(estimator: Any, member: Any) -> dict[int, list[Any]]:
    """Each categorical column's values, in the order of their codes."""
    is_categorical = getattr(member, "is_categorical_", None)
    if is_categorical is None:
        return {}
    if estimator._categorical_encoder is None:
        refuse("a forest's categorical features from one tree. Pass the forest, with index=")
    columns = np.flatnonzero(is_categorical).tolist()
    found = {}
    for column, values in zip(columns, estimator._categorical_encoder.categories_, strict=True):
        own = values[: estimator._categorical_counts[column]].tolist()
        if any(each is None for each in own):
            refuse("None as a category that differs from NaN. Fit with NaN for every blank")
        found[column] = list(known_values(own))
    return found


def _native_split(record: Any, name: Name, categories: list[Any]) -> tuple[Split, bool]:
    """A split of scikit-learn's own on categories, and whether its left is scikit-learn's right."""
    if record["split_kind"] != _BITSET_SPLIT:
        refuse('the hashed categorical splits of splitter="random". Fit with splitter="best"')
    # New categories go with blanks there, so the list names the other side.
    missing_left, words = bool(record["missing_go_to_left"]), record["left_cat_bitset"].tolist()
    bits = [words[code // 32] >> code % 32 & 1 for code in range(len(categories))]
    listed = compress(categories, [bit != missing_left for bit in bits])
    return InSet(name, listed, "right"), missing_left


def _number_leaf(record: Any, mean: float, criterion: MeanCriterion) -> Leaf:
    weight, rows = record["weighted_n_node_samples"], record["n_node_samples"]
    impurity = max(record["impurity"], 0) * weight if rows > 1 else 0.0
    if term := criterion.term:  # such a tree keeps no squared error
        return Leaf(Moments(mean, weight, 0.0, rows, log_sum=impurity + weight * term(mean)))
    return Leaf(Moments(mean, weight, impurity, rows))


def _class_leaf(record: Any, value: Floats, classes: Sequence[Value]) -> Leaf:
    """Class weights stay folded into the counts, as the model's own probabilities need."""
    counts = value * record["weighted_n_node_samples"]
    whole = np.rint(counts)
    counts = np.where(np.abs(counts - whole) < 1e-10 * counts, whole, counts)
    # Where rounding alone broke a tie, scikit-learn's choice must still win.
    winner = value.argmax()
    if (value[:winner] > value[winner] * (1 - 1e-9)).any():
        counts[winner] *= 1 + 2e-9
    labels = compress(classes, counts)
    return Leaf(ClassCounts(labels, counts[counts > 0].tolist(), record["n_node_samples"]))
