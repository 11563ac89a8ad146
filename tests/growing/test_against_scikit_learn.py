"""Grown trees, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.metrics import mean_poisson_deviance
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import oracles

import treerules as tr


def claims(n_rows=2000, seed=0):
    random = np.random.default_rng(seed)
    X, exposure = random.random((n_rows, 3), np.float32).astype(float), random.random(n_rows) + 0.1
    return X, random.poisson(exposure * np.exp(X[:, 0] - X[:, 1])) / exposure, exposure


@pytest.mark.parametrize("seed", range(3))
def test_poisson_is_scikit_learns(seed):
    X, rate, exposure = claims(seed=seed)
    model = DecisionTreeRegressor(criterion="poisson", min_samples_leaf=20, random_state=0).fit(
        X, rate, exposure
    )
    tree = tr.build(X, rate, criterion="poisson", min_samples_leaf=20, sample_weight=exposure)
    deviance = mean_poisson_deviance(rate, model.predict(X), sample_weight=exposure)
    for each in (tree, tr.from_sklearn(model)):
        np.testing.assert_allclose(tr.predict(each, X), model.predict(X))
        assert tr.error(each, X, rate, sample_weight=exposure) == pytest.approx(deviance)
        assert tr.pruning_curve(each)[0].training_loss == pytest.approx(deviance)
    pruned = model.set_params(ccp_alpha=0.002).fit(X, rate, exposure)
    assert tr.prune_cost_complexity(tree, 0.002).n_leaves == pruned.get_n_leaves()
    assert 1 < tr.fit(X, rate, criterion="poisson", sample_weight=exposure).n_leaves < 12


def compare_down_to_ties(tree, model, X):
    """How many splits divide the rows alike. Where two differ, their gains must be tied."""
    theirs, paths, n_alike = model.tree_, model.decision_path(X).tocsc(), 0
    cost = theirs.impurity * theirs.weighted_n_node_samples
    pending = [(tree.root, 0)]
    while pending:
        node, at = pending.pop()
        left, right = theirs.children_left[at], theirs.children_right[at]
        assert isinstance(node, tr.Leaf) == (left < 0)
        if left < 0:
            continue
        rows = paths[:, at].indices
        ours = set(
            rows[
                X[rows, tree.schema.positions[node.split.feature]].astype(float) <= node.split.value
            ]
        )
        if ours == set(paths[:, right].indices):
            left, right = right, left
        if ours == set(paths[:, left].indices):
            pending += (node.left, left), (node.right, right)
            n_alike += 1
        else:
            after = sum(
                oracles.node_impurity(side, tree.schema) for side in (node.left, node.right)
            )
            assert after == pytest.approx(cost[left] + cost[right])
    return n_alike


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(4))
def test_growing_and_pruning_match_scikit_learn(criterion, seed):
    random = np.random.default_rng(seed)
    X, weights = random.random((1000, 5), np.float32), random.integers(1, 2 + 3 * (seed > 1), 1000)
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.random(1000)
    kind, task = DecisionTreeRegressor, "regression"
    if criterion != "squared_error":
        kind, task, y = (
            DecisionTreeClassifier,
            "classification",
            np.digitize(y, [1.2, 1.5][: 1 + seed % 2]),
        )

    def theirs(**options):
        return kind(criterion=criterion, random_state=0, **options).fit(X, y, weights)

    def ours(**options):
        return tr.build(X, y, task=task, criterion=criterion, sample_weight=weights, **options)

    assert compare_down_to_ties(ours(), theirs(), X) > 80
    assert compare_down_to_ties(ours(min_samples_leaf=9), theirs(min_samples_leaf=9), X) > 25
    for alpha in (0.002, 0.005):
        pruned = tr.prune_cost_complexity(ours(min_samples_leaf=9), alpha)
        assert compare_down_to_ties(pruned, theirs(ccp_alpha=alpha, min_samples_leaf=9), X) > 1
        assert (
            compare_down_to_ties(ours(min_gain=alpha), theirs(min_impurity_decrease=alpha), X) > 1
        )
