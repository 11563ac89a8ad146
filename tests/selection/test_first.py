"""`first=`, and the cross-validated figures of every fitted tree."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import treerules as tr

LEARNERS = pytest.mark.parametrize("learn", [tr.fit, tr.fit_rules])


def cases(seed=0, n_rows=3000):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.random((n_rows, 3)).round(3), columns=list("abc"))
    risk = 0.03 + 0.7 * (X["a"] > 0.85) + 0.3 * (X["b"] > 0.9) + 0.1 * (X["c"] < 0.04)
    return X, pd.Series(np.where(random.random(n_rows) < risk, "yes", "no"))


def steps(n_rows=600):
    """A table whose one cut every fold finds, so that the folds' answers can be foretold."""
    random = np.random.default_rng(1)
    X = pd.DataFrame({"x": random.integers(2, size=n_rows), "z": random.integers(9, size=n_rows)})
    third = np.arange(n_rows) % 3
    folds = [(np.flatnonzero(third != k), np.flatnonzero(third == k)) for k in range(3)]
    return X, random.random(n_rows) < 0.1 + 0.7 * X["x"], random.random(n_rows) + 0.5, folds


@LEARNERS
def test_figures_are_those_of_the_folds_answers(learn):
    X, y, weight, folds = steps()
    folds = folds[:2]  # so they differ from those of all the rows
    tree = learn(X[["x"]], y, folds=folds, sample_weight=weight, class_weight={True: 1.5})
    rows = np.concatenate([test for _, test in folds])
    truth, said, by = y[rows], X["x"][rows] == 1, {"sample_weight": weight[rows]}
    areas = [metrics.roc_auc_score(y[t], X["x"][t], sample_weight=weight[t]) for _, t in folds]
    assert dict(tree.cross_validated) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, said, **by),
            "recall": metrics.recall_score(truth, said, **by),
            "specificity": metrics.recall_score(~truth, ~said, **by),
            "precision": metrics.precision_score(truth, said, **by),
            "npv": metrics.precision_score(~truth, ~said, **by),
            "flagged": np.average(said, weights=weight[rows]),
            "auc": np.mean(areas),
        }
    )


@pytest.mark.parametrize("first", [None, {"x == 1": None}])
def test_figures_of_numbers_are_from_each_folds_own_means(first):
    X, y, _, folds = steps()
    y, said = y + 5.5 * X["x"], np.zeros(len(X))
    for train, test in folds:
        said[test] = y[train].groupby(X["x"]).mean()[X["x"][test]]
    assert dict(tr.fit(X[["x"]], y, folds=folds, first=first).cross_validated) == pytest.approx(
        {
            "r2": metrics.r2_score(y, said),
            "rmse": metrics.root_mean_squared_error(y, said),
            "mae": metrics.mean_absolute_error(y, said),
        }
    )


def test_the_deviance_of_a_table_of_cells_is_that_of_another_such_table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(np.indices((2, 20, 20)).reshape(3, -1).T, columns=list("abc"))
    years = np.full(len(X), 100.0)
    rates, later = (random.poisson(years * (0.1 + 0.2 * X["a"])) / years for _ in range(2))
    curve = tr.cross_validate(X, rates, criterion="poisson", sample_weight=years)
    tree = curve.tree_at(curve.chosen)
    actual = tr.error(tree, X, later, sample_weight=years)
    assert tree.cross_validated == {"deviance": pytest.approx(actual, rel=0.2)}
    assert curve[curve.chosen].validation_loss == pytest.approx(tree.cross_validated["deviance"])


@pytest.mark.parametrize("cross_validate", [tr.cross_validate, tr.cross_validate_rules])
def test_each_tree_of_a_curve_has_its_own_figures(cross_validate):
    curve = pickle.loads(pickle.dumps(cross_validate(*cases(), first={"c < 0.01": "yes"})))
    trees = list(map(curve.tree_at, range(len(curve))))
    assert [tree.n_leaves for tree in trees] == [point.leaves for point in curve]
    assert trees[curve.chosen].cross_validated["recall"] > 0.4 > trees[-1].cross_validated["recall"]


def test_the_accuracy_of_a_list_for_one_of_three_classes_counts_all_three():
    X, y = cases()
    y = y.mask((y == "no") & (X.index % 2 == 0), "maybe")
    tree = tr.fit_rules(X, y, positive="yes", max_flagged=0.15)
    actual = np.mean(tr.predict(tree, X) == y)
    assert tree.cross_validated["accuracy"] == pytest.approx(actual, abs=0.03)


def test_figures_last_as_long_as_the_answers_do():
    X, y, *_ = steps()
    tree = tr.fit(X, y)
    assert tr.from_json(tr.to_json(tree)).cross_validated == tree.cross_validated is not None
    for same in (
        tr.with_cutoff(tree, 0.4),
        tr.override(tree, 2, True, reason="r"),
        tr.refit(tree, X, y),
    ):
        assert same.cross_validated == tree.cross_validated
    changed = [tr.with_cutoff(tree, 0.01), tr.override(tree, 2, False, reason="r")]
    for other in (*changed, tr.collapse(tree, ""), tr.refit(tree, X, ~y), tr.build(X, y)):
        assert other.cross_validated is None
    risk = tr.fit(*cases(), positive="yes")
    assert {*risk.cross_validated} - {*tr.simplify(risk).cross_validated} == {"auc"}


@LEARNERS
def test_first_rules_stand_ahead_and_the_rest_is_learned_without_their_rows(learn):
    X, y = cases()
    y = y.mask(X["c"] > 0.5, np.where(X["b"] > 0.5, "yes", "no"))  # which must not be learned
    tree = learn(X, y, first={"c > 0.5": "no"})
    first, *learned = tr.rules(tree)
    assert (first.when, first.prediction, first.rows) == ("c > 0.5", "no", (X["c"] > 0.5).sum())
    assert [rule.rows for rule in learned] == np.bincount(tr.apply(tree, X))[2:].tolist()
    assert tr.predict(tree, {"a": [0.95, 0.1], "b": [0.1, 0.7], "c": [0.2] * 2}).tolist() == [
        "yes",
        "no",
    ]
    actual = np.mean(tr.predict(tree, X) == y)
    assert tree.cross_validated["accuracy"] == pytest.approx(actual, abs=0.02)
    assert tr.from_json(tr.to_json(tree)) == tree


@LEARNERS
def test_a_special_code_is_kept_out_of_a_monotone_column(learn):
    X, y = cases()
    X.loc[:199, "a"], y[:200] = 9999, "no"
    tree = learn(X, y, first={"a == 9999": None}, monotone={"a": "up"})
    probes = {"a": [0.1, 0.95, 9999], "b": [0] * 3, "c": [1] * 3}
    assert tr.predict(tree, probes).tolist() == ["no", "yes", "no"]
    assert tr.report(tree).broken == {}


@pytest.mark.parametrize(
    ("goal", "level", "figure"),
    [
        ("max_flagged", 0.1, "flagged"),
        ("min_recall", 0.6, "recall"),
        ("min_precision", 0.6, "precision"),
    ],
)
def test_a_goal_covers_the_first_rules_too(goal, level, figure):
    tree = tr.fit_rules(*cases(n_rows=6000), first={"b > 0.95": "yes"}, **{goal: level})
    reached = tr.report(tree, *cases(1, 50_000)).overall[figure].value
    assert reached == pytest.approx(level, rel=0.08)
    assert tree.cross_validated[figure] == pytest.approx(reached, rel=0.08)


def test_a_goal_that_the_first_rules_settle():
    X, y = cases()
    policy = {"a > 0.85": "yes"}
    alone = tr.write_rules(policy, X, y, otherwise="no")
    assert tr.fit_rules(X, y, first=policy, min_recall=0.3).root == alone.root
    assert tr.fit_rules(X, y, first=policy, max_flagged=0.5, max_rules=2).root == alone.root
    with pytest.raises(tr.DataError, match=r"share flagged of 0\.1\d+ at best"):
        tr.fit_rules(X, y, first=policy, max_flagged=0.05)
    with pytest.raises(
        tr.DataError, match=f"recall of {np.mean(X['a'][y == 'yes'] <= 0.85):.3g} at"
    ):
        tr.fit_rules(X, y, first={"a > 0.85": "no"}, min_recall=0.9)


@pytest.mark.parametrize(("learn", "limit"), [(tr.fit, "max_leaves"), (tr.fit_rules, "max_rules")])
def test_a_budget_counts_the_first_rules(learn, limit):
    X, y = cases()
    assert learn(X, y, first={"c < 0.01": "yes"}, positive="yes", **{limit: 3}).n_leaves == 3
    with pytest.raises(tr.OptionError, match="must be over 1"):
        learn(X, y, first={"c < 0.01": "yes"}, **{limit: 1})
    with pytest.raises(tr.DataError, match="no row to learn from"):
        learn(X, y, first={"c <= 1": "yes"})


@LEARNERS
@pytest.mark.parametrize("n_left", [1, 2, 50])
def test_few_rows_of_one_class_may_be_left(learn, n_left):
    X, y = {"x": range(100)}, ["no"] * n_left + ["yes"] * (100 - n_left)
    tree = learn(X, y, first={f"x >= {n_left}": "yes"})
    assert tr.predict(tree, X).tolist() == y


@LEARNERS
def test_a_rare_category_that_a_first_rule_names_stays_known(learn):
    X, y = cases(n_rows=600)
    X["shop"] = ["main"] * 200 + [f"shop {chr(97 + n // 20)}{chr(97 + n % 20)}" for n in range(400)]
    tree = learn(X, y, first={"shop == 'shop ab'": "yes"})
    assert tree.schema.feature("shop").categories == ("main", "shop ab")
    assert np.flatnonzero(tr.apply(tree, X) == 1).tolist() == [201]


@LEARNERS
def test_training_figures_never_pass_for_cross_validated_ones(learn):
    X, y = cases()
    groups = np.where(X["a"] < 0.5, 1 + X.index % 7, 0)
    with pytest.raises(tr.DataError, match="no fold"):
        learn(X, y, first={"a < 0.5": "no"}, groups=groups)
    assert learn({"x": [1]}, ["a"]).cross_validated is None
    assert learn({"x": range(9)}, list("abbbbbbbb"), first={"x > 0": "b"}).cross_validated is None


@pytest.mark.parametrize("goal", [{"max_flagged": 0.3}, {"min_precision": 0.5}, {"min_recall": 1}])
def test_all_the_rows_left_are_flagged_where_that_meets_the_goal_best(goal):
    X, y = cases()
    y[X["a"] <= 0.85] = "no"
    curve = tr.cross_validate_rules(X, y, first={"a <= 0.85": "no"}, **goal)
    tree = curve.tree_at(curve.chosen)
    assert [rule.prediction for rule in tr.rules(tree)] == ["no", "yes"]
    assert tree.cross_validated["recall"] == 1


def test_a_first_rule_with_no_rows_to_learn_from_in_a_fold_still_answers():
    X, y, _, folds = steps()
    y, said = 100 + y + 5.5 * X["x"], np.zeros(len(X))
    X.loc[0, "x"], y[0] = 2, y.mean()  # its one row is typical, so any fair answer is near
    for train, test in folds:
        said[test] = y[train].groupby(X["x"]).mean().reindex(X["x"][test]).fillna(y.mean())
    tree = tr.fit(X[["x"]], y, folds=folds, first={"x == 2": None})
    expected = metrics.root_mean_squared_error(y, said)
    assert tree.cross_validated["rmse"] == pytest.approx(expected, rel=0.01)


def test_the_best_figure_within_reach_is_of_all_the_rows():
    X, y, *_ = steps()
    X["z"] %= 2
    with pytest.raises(tr.DataError, match="within reach is about") as refusal:
        tr.fit_rules(X, y, first={"z == 0": False}, max_flagged=0.01)
    only_rule = np.mean((X["z"] == 1) & (X["x"] == 1))
    best = float(str(refusal.value).split()[-1].rstrip("."))
    assert best == pytest.approx(only_rule, abs=0.04)


def test_a_tree_with_class_weights_shows_what_it_flags():
    X, y, _, folds = steps()
    text = tr.to_text(tr.fit(X[["x"]], y, folds=folds, class_weight={True: 1.5}))
    said = X["x"] == 1
    recall, precision = metrics.recall_score(y, said), metrics.precision_score(y, said)
    assert f"recall {recall:.0%}, precision {precision:.0%}, {said.mean():.0%} flagged" in text


def test_a_precise_first_rule_leaves_room_for_less_precise_ones():
    X, y = cases(n_rows=6000)
    tree = tr.fit_rules(X, y, first={"a > 0.85": "yes"}, min_precision=0.65)
    flagged = tr.predict(tree, X) == "yes"
    assert np.mean(y[flagged] == "yes") == pytest.approx(0.65, abs=0.04)
    assert np.mean(y[flagged & (X["a"] <= 0.85)] == "yes") < 0.5


def test_a_first_rule_of_one_row_does_not_score_itself():
    X, y = {"x": range(100)}, ["yes"] * 20 + ["no"] * 80
    tree = tr.fit(X, y, first={f"x == {n}": None for n in range(20)})
    assert (tr.predict(tree, X).tolist(), tree.cross_validated["accuracy"]) == (y, 0.8)
