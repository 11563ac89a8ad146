"""`regrow` and `best_splits`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import strategies

import treerules as tr


@given(strategies.training_sets())
def test_regrowing_and_best_splits_are_the_builders(training):
    data, weights = (
        (training.rows, training.y),
        {"sample_weight": training.options.get("sample_weight")},
    )
    full, stump = training.build(), training.build(max_depth=1)
    regrown = stump
    for path in ("L", "R") if stump.n_leaves > 1 else ():
        regrown = tr.regrow(regrown, path, *data, **weights)
    assert tr.apply(regrown, training.rows).tolist() == tr.apply(full, training.rows).tolist()
    if stump.n_leaves > 1:
        found = tr.best_splits(full, "", *data, **weights)
        (own,) = (each for each in found if each.feature == stump.root.split.feature)
        assert (own.split, own.gain) == (stump.root.split, pytest.approx(found[0].gain, abs=1e-9))
        assert tr.split_at(tr.collapse(stump, ""), 1, own.feature, *data, **weights) == stump


def table():
    """300 rows. A stump divides them by `side`, and sends the 120 that are flagged to the right."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((300, 3), np.float32), columns=list("abc"), dtype=float)
    here = np.arange(300) % 5 < 2
    y = np.exp(X["a"] + np.sin(6 * X["b"]) + random.normal(size=300) / 2) + 20 * ~here
    return X.assign(side=here.astype(float)), y, here


def groups(numbers):
    """Which rows share a leaf, whatever the leaves are called."""
    return pd.factorize(numbers)[0].tolist()


def assert_regrows_as(model, columns=("a", "b", "c"), **options):
    X, y, here = table()
    stump = tr.build(X, y, max_depth=1)
    tree = tr.regrow(stump, "R", X, y, columns=columns, **options)
    rows = X.loc[here, list(columns)]
    assert groups(tr.apply(tree, X[here])) == groups(model.fit(rows, y[here]).apply(rows))
    assert 2 < model.get_n_leaves() < 100
    assert tree.root.left == stump.root.left


@pytest.mark.parametrize("columns", [["a"], ["c"], ["c", "b"]])
def test_regrow_asks_only_about_the_given_columns(columns):
    assert_regrows_as(DecisionTreeRegressor(max_depth=3), columns, max_depth=3)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 2}, {"max_depth": 2}),
        ({"min_samples_split": 25}, {"min_samples_split": 25}),
        ({"min_samples_leaf": 7}, {"min_samples_leaf": 7}),
        # Shares and gains are those of the 300 rows, and scikit-learn is given only the 120.
        ({"min_samples_split": 0.1}, {"min_samples_split": 30}),
        ({"min_samples_leaf": 0.04}, {"min_samples_leaf": 12}),
        ({"min_gain": 0.02}, {"min_impurity_decrease": 0.02 * 300 / 120}),
    ],
    ids=str,
)
def test_regrow_keeps_each_limit(ours, theirs):
    assert_regrows_as(DecisionTreeRegressor(random_state=0, **theirs), **ours)


def test_regrow_can_judge_numbers_as_rates():
    options = {"criterion": "poisson", "min_samples_leaf": 5}
    assert_regrows_as(DecisionTreeRegressor(random_state=0, **options), **options)


@pytest.mark.parametrize("own", ["gini", "entropy"])
@pytest.mark.parametrize("given", ["gini", "entropy", None])
def test_regrow_takes_the_given_criterion_or_else_the_trees(own, given):
    X, y, _ = table()
    y, weights = np.digitize(y % 20, [1, 2, 4]).astype(str), np.random.default_rng(1).random(300)
    leaf = tr.build(X, y, task="classification", criterion=own, max_depth=0, sample_weight=weights)
    tree = tr.regrow(leaf, "", X, y, criterion=given, max_depth=3, sample_weight=weights)
    for criterion in ("gini", "entropy"):
        model = DecisionTreeClassifier(criterion=criterion, max_depth=3).fit(X, y, weights)
        is_alike = groups(tr.apply(tree, X)) == groups(model.apply(X))
        assert is_alike == (criterion == (given or own))
    assert tree.schema.criterion == own


def moves(tree, X, column):
    """The ways that predictions move as one column rises, with the others held."""
    answers = [tr.predict(tree, X.assign(**{column: x})) for x in np.linspace(0, 1, 40)]
    steps = np.diff(answers, axis=0)
    return {way for way, found in (("up", steps > 0), ("down", steps < 0)) if found.any()}


@pytest.mark.parametrize("own", [{}, {"a": "up"}], ids=str)
@pytest.mark.parametrize("added", [{}, {"b": "down"}], ids=str)
def test_regrow_keeps_the_trees_monotone_columns_and_those_added(own, added):
    X, y, here = table()
    stump = tr.build(X, y, max_depth=1, monotone=own)
    tree = tr.regrow(stump, "R", X, y, monotone=added)
    for column in "ab":
        way = (own | added).get(column)
        assert moves(tree, X[here], column) == ({way} if way else {"up", "down"})


def test_regrow_stays_on_its_side_of_a_monotone_cut_above():
    X, y = {"x": [0, 0, 1, 1], "z": [0, 1, 0, 1]}, [4.5, 4.5, 1.5, 20.5]
    for monotone, low in (({}, 1.5), ({"x": "up"}, 11)):
        leaf = tr.build(X, y, max_depth=0, monotone=monotone)
        tree = tr.regrow(tr.split_at(leaf, "", "x", X, y), "R", X, y)
        assert tr.predict_one(tree, {"x": 1, "z": 0}) == low


@pytest.mark.parametrize(("least", "rows"), [(1, 1), (50, 50), (0.15, 45)])
def test_best_splits_gives_each_columns_fall_in_the_whole_trees_impurity(least, rows):
    X, y, here = table()
    gains = {}
    for column in "abc":
        model = DecisionTreeRegressor(max_depth=1, min_samples_leaf=rows)
        nodes = model.fit(X.loc[here, [column]], y[here]).tree_
        gains[column] = nodes.impurity * nodes.n_node_samples @ [1, -1, -1] / 300
    found = tr.best_splits(tr.build(X, y, max_depth=1), "R", X, y, min_samples_leaf=least)
    assert [each.feature for each in found] == sorted(gains, key=gains.get, reverse=True)
    assert {each.feature: each.gain for each in found} == pytest.approx(gains)


@pytest.mark.parametrize("y", [list("aabb"), [1.5, 1.5, 2.5, 2.5]])
def test_regrow_refuses_rows_that_the_tree_did_not_count(y):
    X = {"x": [1, 2, 3, 4]}
    leaf = tr.build(X, y, max_depth=0)
    with pytest.raises(tr.DataError, match="3 rows reach '', which holds 4"):
        tr.regrow(leaf, "", {"x": [1, 2, 3]}, y[:3])
    with pytest.raises(tr.DataError, match="targets or weights"):
        tr.regrow(leaf, "", X, [y[-1], *y[1:]])
