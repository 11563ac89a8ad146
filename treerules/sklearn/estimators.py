"""`fit` and `fit_rules` as scikit-learn estimators."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from treerules.arrays.flat import flatten
from treerules.arrays.stats import label_array
from treerules.data.tables import read_table
from treerules.data.targets import known_target, read_target
from treerules.data.training import chosen_names
from treerules.editing.policies import Policy
from treerules.errors import missing_extra
from treerules.model import Array, Direction, Floats, Ints, Name, Task, Value, WeightsAre
from treerules.model.criteria import Criterion, Loss
from treerules.model.tree import Tree
from treerules.reading.explaining import feature_importance
from treerules.routing.predicting import apply, predict, predict_proba
from treerules.selection.fit import fit
from treerules.selection.lists.fit_rules import fit_rules

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.metrics import accuracy_score
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError:
    raise missing_extra("sklearn", "The estimators need scikit-learn 1.10 or later") from None


@dataclass(kw_only=True, repr=False, eq=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """What all the estimators share. A dataclass has the `__init__` that scikit-learn reads."""

    first: Policy | None = None
    cv: Any = 5
    seed: int = 0
    min_samples_split: float = 2
    min_samples_leaf: float | None = None
    weights_are: WeightsAre | None = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    positive: Value | None = None
    categorical: Iterable[Name] | None = None
    ordered: Mapping[Any, Iterable[Value]] | None = None
    monotone: Mapping[Any, Direction] | None = None
    threads: int | None = None

    def _learn(self, X: Any, y: Any, **given: Any) -> Tree:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the tree. `groups` is as for `treerules.fit`, and also goes to a `cv` splitter."""
        if len(getattr(y, "shape", ())) == 2:
            column_or_1d(y, warn=True)  # only for its warning: the result has lost any index
        self._check_target(y)
        given = self.get_params(deep=False)
        folds = given.pop("cv")
        folds = folds.split(X, y, groups) if hasattr(folds, "get_n_splits") else folds
        given["folds"] = 5 if folds is None else folds
        tree = self._learn(X, y, sample_weight=sample_weight, groups=groups, **given)
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "shape"):
            validate_data(self, X, skip_check_array=True)
        self.tree_, self.n_features_in_ = tree, len(tree.schema.features)
        if tree.schema.classes is not None:
            typed = _as_typed(label_array(tree.schema.classes), y)
            # scikit-learn's scorers take classes_ to be sorted, and spaces can change the order.
            self._class_order = typed.argsort()
            self.classes_ = typed[self._class_order]
        return self

    def _check_target(self, y: Any) -> None:
        pass

    def _checked(self, X: Any) -> Any:
        """`X`, held to scikit-learn's rules on the names and number of columns."""
        check_is_fitted(self, "tree_")
        names = list(self.tree_.schema.positions)
        is_named = names != chosen_names(None, len(names), None)
        if is_named and hasattr(X, "columns") and not hasattr(self, "feature_names_in_"):
            return X  # it was fitted on dicts, whose names scikit-learn does not know
        if len(getattr(X, "shape", ())) == 2:
            validate_data(self, X, reset=False, skip_check_array=True)
        is_positional = not is_named and not hasattr(self, "feature_names_in_")
        return np.asarray(X) if is_positional and hasattr(X, "columns") else X

    def predict(self, X: Any) -> Array:
        """The tree's prediction for each row."""
        rows = self._checked(X)
        return predict(self.tree_, rows, threads=self.threads)

    def apply(self, X: Any) -> Ints:
        """The number of the rule that each row meets."""
        rows = self._checked(X)
        return apply(self.tree_, rows, threads=self.threads)

    @property
    def feature_importances_(self) -> Floats:
        """`feature_importance`, in the order of the columns."""
        check_is_fitted(self, "tree_")
        shares = feature_importance(self.tree_)
        return np.array([shares[name] for name in self.tree_.schema.positions])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _as_typed(classes: Array, y: Any) -> Array:
    """The classes with any spaces that `y` has around them, as scikit-learn compares with `y`."""
    if classes.dtype != object:
        return classes
    counts = Counter(each for each in np.ravel(np.asarray(y, object)) if isinstance(each, str))
    commonest = {label.strip(" "): str(label) for label, _ in reversed(counts.most_common())}
    typed = [label if label in counts else commonest.get(label, label) for label in classes]
    return np.array(typed, object)


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def _check_target(self, y: Any) -> None:
        # scikit-learn holds fractions to be a mistake here. `fit` has better words for blanks.
        labels = np.asarray(y if hasattr(y, "__array__") or isinstance(y, list) else ())
        if labels.dtype.kind == "f" and labels.size and np.isfinite(labels).all():
            check_classification_targets(labels.ravel())

    def predict(self, X: Any) -> Array:
        """The tree's label for each row."""
        codes = self._class_codes(X)
        return np.take(self.classes_.take(self._class_order.argsort()), codes)

    def _class_codes(self, X: Any) -> Ints:
        numbers = self.apply(X)
        return flatten(self.tree_).leaf_stats.prediction.astype(np.int64).take(numbers - 1)

    def predict_proba(self, X: Any) -> Floats:
        """The class shares in each row's leaf, in the order of `classes_`."""
        rows = self._checked(X)
        return predict_proba(self.tree_, rows, threads=self.threads)[:, self._class_order]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Labels are read as `fit` reads them, whatever their case and spaces."""
        predicted = self._class_codes(X)
        labels = read_target(read_table(X), y, None)
        # An unshuffled fold can hold only a class that training lacked, and then scores 0.
        actual = known_target(labels, self.tree_.schema, may_know_none=True)
        return float(accuracy_score(actual, predicted, sample_weight=sample_weight))


@dataclass(kw_only=True, repr=False, eq=False)
class _TreeEstimator(_Estimator):
    _task: ClassVar[Task]
    max_leaves: int | None = None
    loss: Loss | None = None
    criterion: Criterion | None = None
    max_depth: int | None = None
    min_gain: float = 0.0

    def _learn(self, X: Any, y: Any, **given: Any) -> Tree:
        return fit(X, y, task=self._task, **given)


class TreeClassifier(_Classifier, _TreeEstimator):
    """`treerules.fit` for classes. The fitted `Tree` is `tree_`.

    It takes `fit`'s options, with `folds` named `cv`: a number, a splitter or index pairs.

    >>> from treerules.sklearn import TreeClassifier
    >>> TreeClassifier().fit([[x] for x in range(40)], ["a"] * 20 + ["b"] * 20).tree_
    <Tree for classification: 2 leaves, depth 1>
    """

    _task = "classification"


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """`treerules.fit` for numbers. The fitted `Tree` is `tree_`.

    It takes `fit`'s options, with `folds` named `cv`: a number, a splitter or index pairs.

    >>> from treerules.sklearn import TreeRegressor
    >>> TreeRegressor().fit([[x] for x in range(40)], [1] * 20 + [5] * 20).predict([[30]])
    array([5.])
    """

    _task = "regression"


@dataclass(kw_only=True, repr=False, eq=False)
class RuleListClassifier(_Classifier):
    """`treerules.fit_rules`, with its options, and `folds` named `cv`. The fitted list is `tree_`.

    >>> from treerules.sklearn import RuleListClassifier
    >>> RuleListClassifier().fit([[x] for x in range(40)], ["a"] * 20 + ["b"] * 20).tree_
    <Tree for classification: a list of 2 rules>
    """

    max_rules: int | None = None
    max_conditions: int | None = None
    max_flagged: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None

    def _learn(self, X: Any, y: Any, **given: Any) -> Tree:
        return fit_rules(X, y, task="classification", **given)
