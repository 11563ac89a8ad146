"""`fit` and `fit_rules` as scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import treerules as tr
from treerules.sklearn import RuleListClassifier, TreeClassifier, TreeRegressor


@parametrize_with_checks([TreeClassifier(), TreeRegressor(), RuleListClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_estimators_take_text_and_blanks(penguins):
    X, y = penguins
    assert TreeClassifier().fit(X, y).tree_ == tr.fit(X, y)
    assert (
        cross_val_score(make_pipeline(FunctionTransformer(), TreeClassifier()), X, y).mean() > 0.85
    )
    search = GridSearchCV(TreeClassifier(), {"max_leaves": [2, 6]})
    assert search.fit(X, y).best_params_ == {"max_leaves": 6}
    X = X.dropna(subset="body_mass_g")
    mass = X.pop("body_mass_g")
    assert TreeRegressor(cv=GroupKFold(3)).fit(X, mass, groups=X["year"]).score(X, mass) > 0.75


def test_estimators_keep_names_and_indexes_straight(penguins):
    X, y = penguins
    for table in (X.to_dict("records"), X.to_dict("list")):
        model = TreeClassifier().fit(table, y)
        assert model.score(X[X.columns[::-1]], y) == model.score(table, y) > 0.95
    with (
        pytest.warns(UserWarning, match="column-vector"),
        pytest.raises(tr.DataError, match="index"),
    ):
        TreeClassifier().fit(X, y[::-1].to_frame())


classifiers = pytest.mark.parametrize("kind", [TreeClassifier, RuleListClassifier])
STEPS = np.arange(90.0)[:, None]


@classifiers
def test_bins_as_the_target(kind):
    y = pd.cut(pd.Series(STEPS[:, 0]), [-1, 29, 59, np.inf])
    model = kind().fit(STEPS, y)
    assert model.predict(STEPS).tolist() == list(map(str, y))
    assert model.score(STEPS, y) == 1


@classifiers
def test_scorers_see_typed_labels_as_the_tree_does(kind):
    y = np.where(STEPS[:, 0] < 30, " yes", "no")
    model = kind().fit(STEPS, y)
    assert model.classes_.tolist() == [" yes", "no"]
    assert get_scorer("roc_auc")(model, STEPS, y) == get_scorer("accuracy")(model, STEPS, y) == 1
    three = np.repeat(["b", "c", " d"], 30)
    assert kind().fit(STEPS, three).predict(STEPS).tolist() == three.tolist()
    typed = ["yes"] * 20 + ["Yes"] * 10 + ["no"] * 60
    assert kind().fit(STEPS, typed).score(STEPS, typed) == 1
    assert model.score(STEPS[:3], ["YES", "no", "maybe"], sample_weight=[2, 1, 1]) == 0.5
    assert model.score(STEPS[:1], ["maybe"]) == 0
    with pytest.raises(tr.DataError, match="Spell"):
        model.score(STEPS[:1], [1])
