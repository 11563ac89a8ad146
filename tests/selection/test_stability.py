"""Changes to a table that say nothing new leave the held-out error of `fit` about the same."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import treerules as tr

N_ROWS = 1500
tables = given(st.integers(0, 999), st.sampled_from(["classification", "regression"]))
few = settings(max_examples=8)


def table(seed, task):
    """Training rows, and a function that scores a tree on others."""
    random, n_rows = np.random.default_rng(seed), N_ROWS + 5000
    X = pd.DataFrame(
        {"age": random.integers(18, 40, n_rows), "plan": random.choice(list("abcd"), n_rows)}
    )
    X["visits"] = random.integers(0, 6, n_rows)
    y = 2 * (X["age"] > 28) + 1.5 * X["plan"].isin(["a", "c"]) + random.normal(size=n_rows)
    y = y.round() if task == "regression" else y > 2.2
    return X[:N_ROWS], y[:N_ROWS], lambda tree: tr.error(tree, X[N_ROWS:], y[N_ROWS:])


@few
@tables
def test_shuffling_the_rows(seed, task):
    X, y, error = table(seed, task)
    order = np.random.default_rng(seed).permutation(N_ROWS)
    shuffled = tr.fit(X.iloc[order], y.iloc[order], task=task)
    assert error(shuffled) == pytest.approx(error(tr.fit(X, y, task=task)), rel=0.05)


@few
@tables
def test_renaming_a_column(seed, task):
    X, y, _ = table(seed, task)
    names = {"age": "week_no", "plan": "weight", "visits": "count"}
    assert tr.fit(X.rename(columns=names), y, task=task) == tr.rename(
        tr.fit(X, y, task=task), names
    )


@few
@tables
def test_scaling_importance_weights(seed, task):
    X, y, _ = table(seed, task)
    weights = np.random.default_rng(seed).integers(1, 9, N_ROWS)
    options = {"task": task, "weights_are": "importance"}
    trees = [tr.fit(X, y, sample_weight=weights * scale, **options) for scale in (1, 1e-7, 3000)]
    assert len({tuple(rule.when for rule in tr.rules(tree)) for tree in trees}) == 1


@few
@tables
def test_gathering_rows_into_counts_and_splitting_those_in_two(seed, task):
    X, y, error = table(seed, task)
    whole = X.assign(y=y).value_counts().reset_index()
    halves = pd.concat(
        [whole.assign(count=(whole["count"] + extra) // 2) for extra in (0, 1)], ignore_index=True
    )
    expected = error(tr.fit(X, y, task=task))
    for rows in (whole, halves):
        tree = tr.fit(
            rows[X.columns], rows["y"], task=task, sample_weight=rows["count"], weights_are="counts"
        )
        assert error(tree) == pytest.approx(expected, rel=0.05)


@few
@given(st.integers(0, 999))
def test_changing_the_targets_unit(seed):
    X, y, _ = table(seed, "regression")
    trees = [tr.fit(X, each, task="regression") for each in (y, y * 1e-9, y * 1e9 + 1e12)]
    assert len({tuple(rule.when for rule in tr.rules(tree)) for tree in trees}) == 1
