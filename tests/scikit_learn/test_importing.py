"""`from_sklearn` on trees and forests."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import (
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

import treerules as tr

HAS_CATEGORIES = "categorical_features" in DecisionTreeClassifier().get_params()


def two_decimal_rows(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4)).round(2)
    score = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=n_rows)
    X[(random.random(n_rows) < 0.5) & (score > 1), 3] = np.nan
    X[random.random(n_rows) < 0.1, 0] = np.nan
    return X, score


def assert_same_partition(ours, theirs):
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))


def assert_imported(model, X, **options):
    tree = tr.from_sklearn(model, **options)
    assert_same_partition(tr.apply(tree, X), model.apply(X))
    assert tr.predict(tree, X).tolist() == model.predict(X).tolist()
    if tree.schema.classes:
        np.testing.assert_allclose(tr.predict_proba(tree, X), model.predict_proba(X), atol=1e-10)
    return tree


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(random_state=0),
        DecisionTreeClassifier(
            random_state=0, criterion="log_loss", class_weight="balanced", max_leaf_nodes=60
        ),
        DecisionTreeRegressor(random_state=0, min_samples_leaf=3),
        ExtraTreeRegressor(random_state=0, max_depth=8),
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_an_imported_tree_reaches_the_same_leaves(model, is_weighted):
    X, score = two_decimal_rows(1500, 0)
    y = (
        np.array(["low", "mid", "top"])[np.digitize(score, [-1, 1])]
        if hasattr(model, "predict_proba")
        else score
    )
    weights = np.random.default_rng(0).random(1500) if is_weighted else None
    model.fit(X, y, sample_weight=weights)
    tree = assert_imported(model, two_decimal_rows(20_000, 1)[0])
    assert tree.root.summary.rows == 1500
    importance = tr.feature_importance(tree)
    np.testing.assert_allclose(
        [importance[f"x{at}"] for at in range(4)], model.feature_importances_
    )


def test_imported_thresholds_are_exact_to_the_last_bit():
    X = (
        np.random.default_rng(0).normal(size=(400, 1))
        * 10.0 ** np.arange(-4, 16).repeat(20)[:, None]
    )
    model = DecisionTreeRegressor().fit(X, np.arange(400))
    cuts = np.array(
        [
            node.split.value
            for _, node in tr.walk(tr.from_sklearn(model))
            if isinstance(node, tr.Branch)
        ]
    )
    assert_imported(model, np.concatenate([cuts, np.nextafter(cuts, np.inf)])[:, None])


def test_a_tree_of_a_forest_keeps_the_forests_names_and_labels():
    X, score = two_decimal_rows(500, 0)
    forest = RandomForestClassifier(3, random_state=0).fit(
        pd.DataFrame(X, columns=list("abcd")), np.where(score > 0, "up", "down")
    )
    alone = assert_imported(forest.estimators_[1], X)
    named = tr.from_sklearn(forest, index=1)
    assert (list(named.schema.positions), named.schema.classes) == (list("abcd"), ("down", "up"))
    assert (tr.apply(named, X) == tr.apply(alone, X)).all()


if HAS_CATEGORIES:

    @pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
    def test_native_categories(kind):
        def table(n_levels):
            random = np.random.default_rng(n_levels)
            level, x = random.integers(0, n_levels, 3000), random.random(3000)
            text = pd.Series([f"v{each}" for each in level]).where(random.random(3000) > 0.1)
            return pd.DataFrame({"x": x, "text": text, "code": level % 7}), np.sin(
                level
            ) + x > random.random(3000)

        model = kind(categorical_features=["text", "code"], max_depth=7, random_state=0).fit(
            *table(70)
        )
        tree = assert_imported(model, table(80)[0])
        assert isinstance(tree.root.split, tr.InSet)


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (DecisionTreeRegressor(), [[0, 1], [1, 0]], "multi-output"),
        (DecisionTreeRegressor(criterion="absolute_error"), [0, 1], "absolute_error"),
        (DecisionTreeRegressor(monotonic_cst=[1]), [0, 1], "monotonic_cst"),
        (RandomForestRegressor(2), [0, 1], "index="),
        (
            make_pipeline(FunctionTransformer(np.exp), DecisionTreeRegressor()),
            [0, 1],
            "FunctionTransformer",
        ),
        (DecisionTreeRegressor(), None, "not fitted"),
    ],
)
def test_what_cannot_be_imported_is_named(model, y, cause):
    with pytest.raises(tr.TreeRulesError, match=cause):
        tr.from_sklearn(model if y is None else model.fit([[0], [1]], y))


@pytest.mark.parametrize("class_weight", ["balanced", {True: 5}])
def test_imported_class_weights_give_the_models_probabilities(class_weight):
    X, score = two_decimal_rows(1000, 0)
    y = score > 1.5
    tree = assert_imported(
        DecisionTreeClassifier(class_weight=class_weight, max_depth=2, random_state=0).fit(X, y), X
    )
    assert "by weight" in tr.to_text(tree)


def test_an_imported_tree_takes_the_frame_that_it_was_fitted_on(penguins):
    X, y = penguins
    dummies = pd.get_dummies(X[["island", "sex", "year"]])
    for frame in (dummies, dummies.astype(int), pd.DataFrame(dummies.to_numpy(float))):
        assert_imported(DecisionTreeClassifier(random_state=0).fit(frame, y), frame)


STEPS = np.arange(90.0)[:, None]


def test_a_tuned_threshold_is_refused_with_the_way_through():
    model = TunedThresholdClassifierCV(DecisionTreeClassifier()).fit(STEPS, STEPS[:, 0] > 30)
    with pytest.raises(tr.InvalidTreeError, match="TunedThresholdClassifierCV.*with_cutoff"):
        tr.from_sklearn(model)
    with pytest.raises(tr.InvalidTreeError, match="search is not fitted"):
        tr.from_sklearn(GridSearchCV(DecisionTreeClassifier(), {}))
