"""`fit` and `fit_rules` as scikit-learn estimators."""

from itertools import product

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
from sklearn.utils.estimator_checks import estimator_checks_generator

import treerules as tr
from treerules.sklearn import RuleListClassifier, TreeClassifier, TreeRegressor

KINDS = TreeClassifier, TreeRegressor, RuleListClassifier


def own_checks():
    for kind, weights_are in product(KINDS, ["counts", "importance"]):
        for estimator, check in estimator_checks_generator(kind(weights_are=weights_are)):
            name = check.func.__name__
            # Only counts stand for repeated rows.
            if weights_are == "counts" or "weight_equivalence" not in name:
                yield pytest.param(estimator, check, id=f"{estimator}-{name}")


@pytest.mark.parametrize(("estimator", "check"), list(own_checks()))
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


@classifiers
def test_probabilities_follow_classes_whatever_their_spaces(kind):
    y = np.repeat(["b", "c", " d"], 30)
    model = kind().fit(STEPS, y)
    assert model.predict_proba(STEPS).tolist() == (y[:, None] == model.classes_).tolist()


def test_importances_are_in_the_order_of_the_columns():
    X = np.hstack([STEPS % 2, STEPS, STEPS % 3])
    assert TreeClassifier().fit(X, STEPS[:, 0] < 30).feature_importances_.tolist() == [0, 1, 0]


@classifiers
def test_groups_reach_the_learner(kind):
    X = pd.DataFrame({"who": STEPS[:, 0] // 3, "x": STEPS[:, 0] % 7})
    model = kind().fit(X, X["x"] > 2, groups="who")
    assert model.tree_.schema.feature("who").left_out == "groups"


def test_cv_decides_the_folds():
    random = np.random.default_rng(0)
    X, groups = random.random((300, 3)), np.arange(300) // 2
    y = X.sum(axis=1) + random.normal(size=300) / 5
    pairs, trees = list(GroupKFold(3).split(X, y, groups)), set()
    for cv, folds in [(None, 5), (2, 2), (10, 10), (pairs, pairs), (GroupKFold(3), pairs)]:
        trees.add(tree := TreeRegressor(cv=cv).fit(X, y, groups=groups).tree_)
        assert tree == tr.fit(X, y, folds=folds, groups=groups)
    assert len(trees) > 1


@pytest.mark.parametrize(
    ("kind", "budget"), [(TreeClassifier, "max_leaves"), (RuleListClassifier, "max_rules")]
)
def test_options_reach_the_learner(kind, budget):
    y = np.repeat(list("abc"), 30)
    assert [kind(**{budget: most}).fit(STEPS, y).tree_.n_leaves for most in (2, 3)] == [2, 3]
