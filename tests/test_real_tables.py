"""`fit` and `fit_rules` on the kinds of table that people really bring."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support.languages import load_python

import treerules as tr

learners = pytest.mark.parametrize("learn", [tr.fit, tr.fit_rules])
draws = np.random.default_rng


def first_condition(tree):
    return tree.root.split.side(True)[0] if tree.n_leaves > 1 else tr.Presence(None, True)


@learners
def test_a_table_of_counts_gives_the_tree_of_its_rows(learn):
    assert (
        learn(
            {"plan": list("ppqq")},
            ["no", "yes"] * 2,
            sample_weight=[50, 450, 400, 100],
            weights_are="counts",
        ).n_leaves
        == 2
    )
    random = draws(0)
    rows = pd.DataFrame(random.integers(0, 4, (20_000, 3)), columns=list("abc"))
    rows["y"] = (rows["a"] + rows["b"] > 3) ^ (random.random(20_000) < 0.2)
    counts = rows.value_counts().reset_index()
    tree = learn(
        counts[list("abc")], counts["y"], sample_weight=counts["count"], weights_are="counts"
    )
    assert tr.error(tree, rows, rows["y"]) == tr.error(
        learn(rows[list("abc")], rows["y"]), rows, rows["y"]
    )
    assert tr.feature_importance(tree)["c"] == 0


@learners
@pytest.mark.parametrize("most", [5, 50_000])
def test_survey_weights_are_not_counts(learn, most):
    random = draws(0)
    X = random.random((3000, 5))
    y = (X[:, 0] > 0.5) ^ (random.random(3000) < 0.25)
    assert 1 < learn(X, y, sample_weight=random.integers(1, most, 3000)).n_leaves <= 3


@pytest.mark.parametrize("sigma", [1.5, 2])
def test_an_effect_under_log_normal_noise_is_found(sigma):
    found = 0
    for random in map(draws, range(10)):
        age = random.integers(18, 80, 10_000)
        y = np.exp(sigma * random.normal(size=10_000)) * np.where(age < 28, 3, 1)
        cut = first_condition(
            tr.fit({"age": age, "u": random.random(10_000), "v": random.random(10_000)}, y)
        )
        found += cut.feature == "age" and 25 <= cut.high <= 29
    assert found >= 9


@pytest.mark.parametrize("max_leaves", [None, 12])
def test_one_mistyped_target_leaves_about_the_clean_tree(max_leaves):
    random = draws(0)
    X = random.random((4000, 4))
    y = (
        10
        + 5 * (X[:, 0] > 0.5)
        + 3 * (X[:, 1] > 0.3)
        + 2 * (X[:, 2] > 0.6)
        + random.normal(size=4000)
    )
    typed = np.where(np.arange(2000) == 7, 10 * y.max(), y[:2000])
    clean, tree = (tr.fit(X[:2000], each, max_leaves=max_leaves) for each in (y[:2000], typed))
    assert tr.error(tree, X[2000:], y[2000:]) < 1.3 * tr.error(clean, X[2000:], y[2000:])
    numbers = tr.apply(tree, X[:2000])
    assert tr.predict(tree, X[7:8])[0] == pytest.approx(typed[numbers == numbers[7]].mean())


@learners
def test_a_doubled_rare_rate_is_found(learn):
    """The two rates are over 7 standard errors apart, so a miss is rare, and two are a fault."""
    found = 0
    for random in map(draws, range(6)):
        X = random.random((20_000, 10))
        tree = learn(X, random.random(20_000) < np.where(X[:, 0] < 0.25, 0.04, 0.02))
        cut = first_condition(tree)
        is_near = cut.feature == "x0" and 0.15 < (cut.high or cut.low) < 0.35
        found += is_near and tree.schema.ranks_risk
    assert found >= 5


@learners
def test_coin_flips_give_one_leaf(learn):
    sizes = [
        learn(random.random((300, 8)), random.random(300) < 0.5).n_leaves
        for random in map(draws, range(60))
    ]
    assert sizes.count(1) >= 54


def test_a_thousand_noisy_classes():
    random = draws(0)
    X = random.random((25_000, 5))
    y = np.rint(1000 * X[:, 0] + 10 * random.normal(size=25_000)).clip(0, 999)
    assert (
        tr.error(tr.fit(X[:20_000], y[:20_000], task="classification"), X[20_000:], y[20_000:])
        < 0.968
    )


@learners
def test_repeated_subjects(learn):
    sizes, subject = [], np.arange(300).repeat(6)
    for random in map(draws, range(6)):
        X = pd.DataFrame(random.random((300, 3))[subject], columns=list("abc")).assign(who=subject)
        y = (random.random(300) < 0.5)[subject]
        tree = learn(X, y, groups="who")
        assert tree == learn(X, y, groups=X["who"])
        assert tree.schema.feature("who").left_out == "groups"
        sizes.append(tree.n_leaves)
    assert sizes.count(1) >= 5


def test_memory_does_not_grow_with_the_depth_of_the_full_tree():
    day = np.arange(20_000)
    tracemalloc.start()
    tr.fit({"day": day}, day % 7 > 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * day.nbytes


@learners
def test_a_category_with_too_few_rows_is_never_listed(learn):
    devices = [f"d{at}" for at in range(200)] * 20 + [None] * 100 + ["one"]
    assert first_condition(learn({"device": devices}, [0] * 4000 + [1] * 101)) == tr.Presence(
        "device", True
    )


@learners
def test_numbered_identifiers_are_left_out_and_ages_are_not(learn):
    y = np.arange(400) >= 300
    assert learn({"txn_id": np.arange(5000, 5400), "x": draws(0).random(400)}, y).n_leaves == 1
    assert learn({"id": np.arange(400) + 2**60, "paid": np.arange(400)}, y).n_leaves == 2
    assert learn({"age": range(20, 70)}, np.arange(50) > 30).n_leaves == 2


def test_column_names_keep_their_type():
    from sklearn.tree import DecisionTreeClassifier

    frame, y = pd.DataFrame([[1, 5], [2, 5], [2, 6]]), ["a", "b", "c"]
    for tree in (tr.build(frame, y), tr.from_sklearn(DecisionTreeClassifier().fit(frame, y))):
        assert list(map(load_python(tr.to_python(tree)), frame.to_dict("records"))) == y
    assert list(tr.from_json(tr.to_json(tr.build(frame, y))).schema.positions) == [0, 1]
