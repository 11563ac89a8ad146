"""Monotone constraints."""

import numpy as np
from hypothesis import given, strategies as st

import treerules as tr


def assert_monotone(tree, sign):
    grid = np.stack(np.meshgrid(*[np.arange(-1, 6)] * 3, indexing="ij"), axis=-1).reshape(-1, 3)
    rates = (
        tr.predict(tree, grid)
        if tree.schema.classes is None
        else tr.predict_proba(tree, grid)[:, -1]
    )
    assert (sign * np.diff(rates.reshape(7, 7, 7), axis=0) >= 0).all()
    assert (sign * np.diff(rates.reshape(7, 7, 7), axis=1) <= 0).all()
    assert not tr.report(tree).broken


@given(
    st.integers(0, 999),
    st.sampled_from(["gini", "entropy", "squared_error", "poisson"]),
    st.sampled_from([1, -1]),
    st.booleans(),
)
def test_monotone_holds_in_every_pruning(seed, criterion, sign, is_weighted):
    random = np.random.default_rng(seed)
    X = random.integers(0, 5, (150, 3)).astype(float)
    y = np.exp(sign * (X[:, 0] - X[:, 1]) / 4 + np.sin(X[:, 2]) + random.normal(size=150))
    X[random.random(X.shape) < 0.1] = np.nan
    is_classes = criterion in ("gini", "entropy")
    y = y > 1.5 if is_classes else y
    options = {
        "criterion": criterion,
        "monotone": dict(zip(["x0", "x1"], ["up", "down"][::sign], strict=True)),
    }
    weights = random.random(150) + 0.1 if is_weighted else None
    options |= {
        "sample_weight": weights,
        "class_weight": {True: 3} if is_classes and is_weighted else None,
    }
    tree = tr.build(X, y, **options)
    branches = [path for path, node in tr.walk(tree) if isinstance(node, tr.Branch)]
    trees = [tree, tr.fit(X, y, **options), tr.fit(X, y, max_leaves=6, **options)]
    for path in branches[::3]:
        trees += [
            pruned := tr.collapse(tree, path),
            tr.regrow(pruned, path, X, y, sample_weight=weights),
        ]
    for each in trees:
        assert_monotone(each, sign)


def test_folds_that_grow_one_at_a_time_keep_their_own_targets(monkeypatch):
    random = np.random.default_rng(0)
    X = random.integers(0, 8, (300, 2))
    y = X[:, 0] + 3 * np.sin(X[:, 1]) + random.normal(size=300)
    y[0] = 1e4  # with an outlier, the target that is bounded is not the one that is split on
    together = tr.cross_validate(X, y, monotone={"x0": "up"})
    monkeypatch.setattr("treerules.growing.forest._BATCH_SAMPLES", 1)
    apart = tr.cross_validate(X, y, monotone={"x0": "up"})
    losses = [[point.validation_loss for point in curve] for curve in (together, apart)]
    np.testing.assert_allclose(*losses)
