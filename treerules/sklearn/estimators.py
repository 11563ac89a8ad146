"""`fit` as scikit-learn estimators."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from treerules.arrays.basics import Floats, Ints
from treerules.arrays.stats import label_array
from treerules.data.training import chosen_names
from treerules.errors import MissingExtraError
from treerules.model.schema import Criterion, Loss, Task
from treerules.model.tree import Tree
from treerules.reading.importance import feature_importance
from treerules.routing.predicting import apply, predict, predict_proba
from treerules.selection.fit import fit

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError:
    raise MissingExtraError.naming(
        "sklearn", "The estimators need scikit-learn 1.6 or later"
    ) from None


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[Task]
    tree_: Tree

    def __init__(
        self,
        *,
        max_leaves: int | None = None,
        loss: Loss | None = None,
        cv: Any = 5,
        seed: int = 0,
        criterion: Criterion | None = None,
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int | None = None,
        min_gain: float = 0.0,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        categorical: Iterable[str | int] | None = None,
        threads: int | None = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.loss = loss
        self.cv = cv
        self.seed = seed
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_gain = min_gain
        self.class_weight = class_weight
        self.categorical = categorical
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the tree. `groups` is for a `cv` splitter that needs them."""
        settings = self.get_params(deep=False)
        folds = settings.pop("cv")
        if len(getattr(y, "shape", ())) == 2:
            column_or_1d(y, warn=True)  # only for its warning: the result has lost any index
        if hasattr(folds, "get_n_splits"):
            folds = folds.split(X, y, groups)
        folds = 5 if folds is None else folds
        self._check_target(y)
        tree = fit(X, y, task=self._task, folds=folds, sample_weight=sample_weight, **settings)
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "shape"):
            validate_data(self, X, skip_check_array=True)
        self.tree_, self.n_features_in_ = tree, len(tree.schema.features)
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

    def predict(self, X: Any) -> NDArray[Any]:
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


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """`treerules.fit` for classes. The fitted `Tree` is `tree_`.

    It takes `fit`'s options, with `folds` named `cv`: a number, a splitter or index pairs.

    >>> from treerules.sklearn import TreeClassifier
    >>> TreeClassifier().fit([[x] for x in range(40)], ["a"] * 20 + ["b"] * 20).tree_
    <Tree for classification: 2 leaves, depth 1>
    """

    _task = "classification"

    def _check_target(self, y: Any) -> None:
        # scikit-learn holds fractions to be a mistake here. `fit` has better words for blanks.
        labels = np.asarray(y if hasattr(y, "__array__") or isinstance(y, list) else ())
        if labels.dtype.kind == "f" and labels.size and np.isfinite(labels).all():
            check_classification_targets(labels.ravel())

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of `predict_proba`'s columns."""
        check_is_fitted(self, "tree_")
        return label_array(self.tree_.schema)

    def predict_proba(self, X: Any) -> Floats:
        """The class shares in each row's leaf."""
        rows = self._checked(X)
        return predict_proba(self.tree_, rows, threads=self.threads)


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """`treerules.fit` for numbers. The fitted `Tree` is `tree_`.

    It takes `fit`'s options, with `folds` named `cv`: a number, a splitter or index pairs.

    >>> from treerules.sklearn import TreeRegressor
    >>> TreeRegressor().fit([[x] for x in range(40)], [1] * 20 + [5] * 20).predict([[30]])
    array([5.])
    """

    _task = "regression"
