"""The tables, folds and scikit-learn recipes that the benchmarks share."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


class Table(NamedTuple):
    name: str
    X: pd.DataFrame
    y: pd.Series
    task: str


def read_tables(folder=None):
    """The tables that `index.json` lists, in `folder` or in $TREERULES_TABLES."""
    folder = Path(folder or os.environ["TREERULES_TABLES"])
    for entry in json.loads((folder / "index.json").read_text()):
        X = pd.read_csv(folder / entry["file"], keep_default_na=False, na_values=[""])
        y = X.pop(entry["target"])
        yield Table(entry["name"], X, y, entry["task"])


def outer_folds(n_rows, seed=0):
    """Three (train, test) pairs."""
    fold = np.random.RandomState(seed).permutation(n_rows) % 3
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)]


def relative_error(task, y_train, y_test, predicted):
    """Test error as a share of the error of always giving the training majority or mean."""
    truth = np.asarray(y_test)
    if task == "regression":
        return np.mean((predicted - truth) ** 2) / np.mean((y_train.mean() - truth) ** 2)
    return np.mean(predicted != truth) / np.mean(y_train.mode()[0] != truth)


def one_hot(X):
    """What scikit-learn needs, if the frame holds text."""
    has_text = isinstance(X, pd.DataFrame) and any(dtype.kind == "O" for dtype in X.dtypes)
    return pd.get_dummies(X) if has_text else X


def sklearn_tree(task, **options):
    kind = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
    return kind(random_state=0, **options)


def sklearn_cv(task, X, y):
    """The usual recipe: a grid search over up to 20 alphas, spaced geometrically by rank."""
    alphas = np.unique(sklearn_tree(task).cost_complexity_pruning_path(X, y).ccp_alphas.clip(0))
    ranks = np.unique(np.geomspace(1, len(alphas), 20).round().astype(int))
    search = GridSearchCV(
        sklearn_tree(task),
        {"ccp_alpha": alphas[len(alphas) - ranks]},
        cv=KFold(5, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error" if task == "regression" else "accuracy",
    )
    return search.fit(X, y).best_estimator_
