"""`fit` and `cross_validate`."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, strategies as st
from support import oracles, strategies

import treerules as tr

budgets = pytest.mark.parametrize("max_leaves", [None, 16])


def noisy_step(n_rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((n_rows, 5))
    return X, (X[:, 2] > 0.4) ^ (random.random(n_rows) < 0.15)


@given(
    strategies.training_sets(40),
    st.sampled_from([None, 1, 2, 5, 100]),
    st.sampled_from([None, 1, 2]),
)
def test_the_curve_describes_its_trees(training, max_leaves, max_depth):
    X, y, options = training
    options = options | {"max_leaves": max_leaves, "max_depth": max_depth}
    curve = tr.cross_validate(X, y, **options)
    assert tr.fit(X, y, **options) == pickle.loads(pickle.dumps(curve)).tree_at(curve.chosen)
    assert all(larger.leaves > smaller.leaves for larger, smaller in pairwise(curve))
    assert curve[-1].leaves == 1
    for index, point in enumerate(curve):
        tree = curve.tree_at(index)
        assert tree.n_leaves == point.leaves <= (max_leaves or len(y))
        assert tree.depth <= (max_depth or len(y))
        error = tr.error(tree, X, y, loss=curve.loss, sample_weight=options.get("sample_weight"))
        assert point.training_loss == pytest.approx(error)
        assert min(point.validation_loss, point.standard_error) >= 0


@budgets
@pytest.mark.parametrize("loss", ["mistakes", "brier"])
def test_held_out_losses_equal_those_of_separate_trees(max_leaves, loss):
    X, y = noisy_step(300)
    folds = [(np.arange(100), np.arange(100, 200)), (np.arange(200), np.arange(200, 300))]
    curve = tr.cross_validate(X, y, folds=folds, max_leaves=max_leaves, max_depth=1, loss=loss)
    for point in curve:
        losses = []
        for train, test in folds:
            tree = tr.build(X[train], y[train], max_depth=point.leaves - 1)
            losses += [tr.error(tree, X[[row]], y[[row]], loss=loss) for row in test]
        assert point.validation_loss == pytest.approx(np.mean(losses))
        assert point.standard_error == pytest.approx(np.std(losses) / np.sqrt(200))


@budgets
@pytest.mark.parametrize("n_rows", [400, 10_000])
def test_noise_is_not_fitted(max_leaves, n_rows):
    sizes = [tr.fit(*noisy_step(n_rows, seed), max_leaves=max_leaves).n_leaves for seed in range(6)]
    assert np.median(sizes) == 2
    assert max(sizes) <= 6
    X, y = noisy_step(n_rows)
    shuffles = [np.random.default_rng(seed).permutation(y) for seed in range(7)]
    assert np.median([tr.fit(X, each, max_leaves=max_leaves).n_leaves for each in shuffles]) == 1


@budgets
def test_an_exact_rule_is_found_whole(max_leaves):
    X = np.random.default_rng(0).integers(0, 10, (5000, 4))
    y = (X[:, 0] > 4) | ((X[:, 1] == 0) & (X[:, 2] == 9))
    tree = tr.fit(X, y, max_leaves=max_leaves)
    assert (tree.n_leaves, tr.error(tree, X, y)) == (4, 0)


def test_a_weak_but_certain_pattern_is_kept():
    random = np.random.default_rng(0)
    X = random.random((30_000, 3))
    assert tr.fit(X, 0.3 * (X[:, 1] > 0.5) + random.standard_normal(30_000)).n_leaves == 2


def test_a_budget_sees_past_the_greedy_choice():
    random = np.random.default_rng(0)
    a, b = random.random((2, 600)) < 0.5
    X, y = {"decoy": (a ^ b) ^ (random.random(600) < 0.3), "a": a, "b": b}, a ^ b
    assert tr.build(X, y).root.split.feature == "decoy"
    assert tr.error(tr.fit(X, y, max_leaves=4), X, y) == 0


@budgets
def test_brier_keeps_splits_that_only_separate_risk(max_leaves):
    random = np.random.default_rng(0)
    X = random.random((4000, 2))
    y = random.random(4000) < np.where(X[:, 0] > 0.5, 0.3, 0.03)
    assert tr.fit(X, y, max_leaves=max_leaves, loss="mistakes").n_leaves == 1
    assert tr.fit(X, y, max_leaves=max_leaves, loss="brier").root.split.feature == "x0"


@budgets
@pytest.mark.parametrize("y", ["a", "ab", "aab", "aabb", "aaaaaaaaab", "abcdefg"])
def test_tiny_tables_and_lone_rows(y, max_leaves):
    tree = tr.fit({"x": range(len(y))}, list(y), max_leaves=max_leaves)
    assert tree.root.summary.rows == len(y)


@budgets
def test_counts_are_repeated_rows_on_the_same_folds(max_leaves):
    X, y = noisy_step(150)
    y = y + X[:, 0]
    y[3] = 50
    weights = np.random.default_rng(1).integers(0, 4, 150)

    def curve(rows, **options):
        folds = [(np.flatnonzero(rows % 3 != k), np.flatnonzero(rows % 3 == k)) for k in range(3)]
        found = tr.cross_validate(X[rows], y[rows], folds=folds, max_leaves=max_leaves, **options)
        losses = [(point.leaves, round(point.validation_loss, 9)) for point in found]
        return losses, [(rule.when, rule.rows) for rule in tr.rules(found.tree_at(found.chosen))]

    every = np.arange(150)
    assert curve(every, sample_weight=weights, weights_are="counts") == curve(every.repeat(weights))


@budgets
def test_builds_limits_hold(max_leaves, penguins):
    for seed in range(5):
        options = {"seed": seed, "max_leaves": max_leaves}
        curve = tr.cross_validate(*penguins, min_samples_leaf=20, **options)
        assert min(rule.rows for rule in tr.rules(curve.tree_at(0))) >= 20
        tree = tr.cross_validate(*penguins, min_gain=0.02, **options).tree_at(0)
        for _, node in tr.walk(tree):
            if isinstance(node, tr.Branch):
                own, *sides = (
                    oracles.node_impurity(n, tree.schema) for n in (node, node.left, node.right)
                )
                assert (own - sum(sides)) / len(penguins[1]) >= 0.02


def test_the_seed_decides_the_folds():
    X, y = noisy_step(200)
    first, again, other = (tr.cross_validate(X, y, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "bad",
    [
        {"max_leaves": 0},
        {"max_leaves": 2.5},
        {"loss": "squared_error"},
        {"folds": 1},
        {"folds": []},
        {"folds": [([0, 1], [1, 2])]},
        {"folds": [([0], [999])]},
        {"seed": None},
        {"min_samples_leaf": 0},
        {"criterion": "mse"},
        {"progress": True},
        {"threads": 0},
    ],
)
def test_a_bad_option_is_named(bad):
    with pytest.raises(tr.TreeRulesError, match=next(iter(bad))):
        tr.fit(*noisy_step(20), **bad)


CALLS = [
    (tr.build, {}),
    (tr.fit, {}),
    (tr.fit, {"max_leaves": 8}),
    (tr.cross_validate, {}),
    (tr.fit_rules, {}),
    (tr.cross_validate_rules, {"min_recall": 0.6}),
]


@pytest.mark.parametrize(("call", "options"), CALLS)
def test_progress_rises_to_one(call, options):
    shares = []
    call(*noisy_step(500), progress=shares.append, **options)
    assert shares == sorted(shares)
    assert len(set(shares)) > 3
    assert (shares[0], shares[-1]) == (0, 1)


@pytest.mark.parametrize(("call", "options"), CALLS)
def test_an_interrupt_stops_the_work_and_its_threads(call, options):
    import threading

    shares, before = [], threading.active_count()

    def interrupt(share):
        shares.append(share)
        if len(shares) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        call(*noisy_step(70_000), progress=interrupt, **options)
    assert (len(shares), threading.active_count()) == (2, before)


@budgets
@pytest.mark.parametrize("loss", ["mistakes", "brier"])
def test_a_column_of_many_meaningless_levels_is_ignored(max_leaves, loss):
    random = np.random.default_rng(0)
    X = {"branch": random.integers(0, 300, 2000), "x": random.random(2000)}
    y = (X["x"] > 0.5) ^ (random.random(2000) < 0.35)
    tree = tr.fit(X, y, categorical=["branch"], max_leaves=max_leaves, loss=loss)
    assert tr.feature_importance(tree)["x"] == 1
    assert tr.fit(X, (X["branch"] % 2 == 0) & y, categorical=["branch"]).n_leaves > 1


@budgets
def test_one_wild_target_does_not_hide_the_pattern(max_leaves):
    X, _ = noisy_step(400)
    y = np.where(X[:, 0] > 0.5, 30.0, 15.0) + X[:, 1]
    y[5] *= 10
    split = tr.fit(X, y, max_leaves=max_leaves).root.split
    assert (split.feature, split.value) == ("x0", pytest.approx(0.5, abs=0.02))


def test_survey_weights_and_repeated_folds_add_no_evidence():
    X, y = noisy_step(300)
    weights = np.random.default_rng(0).integers(500, 3000, 300)
    folds = [(np.arange(150), np.arange(150, 300))]
    plain = tr.cross_validate(X, y, folds=folds, sample_weight=weights / weights.mean())
    other = tr.cross_validate(X, y, folds=folds * 10, sample_weight=weights)
    assert other[-1].standard_error == pytest.approx(plain[-1].standard_error)


def test_copied_rows_stay_in_one_fold():
    X, y = noisy_step(1000)
    for rows in (np.tile(np.arange(1000), 3), np.arange(1000).repeat(np.where(y, 1, 3))):
        assert 1 < tr.fit(X[rows], y[rows]).n_leaves < 8
