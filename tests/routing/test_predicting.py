"""Rows to leaves, predictions and errors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import treerules as tr

COLUMNS = {
    "price": [0.35, 1.15, None, 2.25, 0.07, 4.35, 8.2, None, 0.57, 1.1, 0.14, 5.0],
    "count": [1, None, 3, 4, 1, 2, None, 4, 1, 2, 3, 100],
    "color": [
        "red",
        None,
        "blue",
        "red",
        "green",
        "blue",
        None,
        "red",
        "blue",
        "red",
        "green",
        "red",
    ],
    "member": [True, False, None, True, False, True, False, None, True, True, False, False],
}
NAMES, ROWS = list(COLUMNS), list(zip(*COLUMNS.values(), strict=True))
Y = [at + 0.5 for at in range(len(ROWS))]


@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("n_rows", [20, 5000])
def test_float32_is_compared_as_float64(layout, n_rows):
    X = np.full((n_rows, 2), 0.1, np.float32, order=layout)
    X.flags.writeable = False
    tree = tr.Tree(
        tr.Branch(tr.Threshold("x0", 0.1), tr.Leaf(0.0), tr.Leaf(1.0)),
        tr.Schema([tr.Feature("x0"), tr.Feature("x1")]),
    )
    assert tr.predict(tree, X).min() == tr.predict_one(tree, X[0]) == 1
    X = np.random.default_rng(0).random((n_rows, 2), np.float32).copy(layout)
    assert tr.build(X, X[:, 0] + X[:, 1], max_depth=5) == tr.build(
        X.tolist(), (X[:, 0] + X[:, 1]).tolist(), max_depth=5
    )


def test_one_row_in_any_form():
    tree, frame = tr.build(COLUMNS, Y), pd.DataFrame(COLUMNS)
    for at, answer in enumerate(Y):
        forms = [
            ROWS[at],
            frame.iloc[at],
            frame.iloc[[at]],
            frame.iloc[at].to_dict(),
            pl.DataFrame(COLUMNS)[at],
            list(frame.itertuples())[at],
        ]
        assert [tr.predict_one(tree, row) for row in forms] == [answer] * len(forms)


def test_named_columns_are_matched_by_name_and_only_if_asked_about():
    tree = tr.build({"unused": [0, 0], "x": [1, 2]}, ["a", "b"])
    assert tr.predict(tree, {"other": [object(), 1], "x": [2, 1]}).tolist() == ["b", "a"]
    assert tr.predict(tree, {"x": pd.Series([None], dtype="string")}).tolist() == ["b"]
    assert tr.predict(tree, {"x": [-np.inf, np.inf]}).tolist() == ["a", "b"]


@pytest.mark.parametrize("rates", [[0.0, 2.5, 1.0, 4.0], [0.0, 2.0, 1.0, 4.0]])
def test_the_error_of_rates_needs_their_exposure(rates):
    X, years = {"x": [1, 1, 2, 2]}, [0.5, 2, 1, 0.25]
    tree = tr.build(X, rates, criterion="poisson", sample_weight=years)
    with pytest.raises(tr.DataError, match="exposure"):
        tr.error(tree, X, rates)
    assert tr.error(tree, X, rates, sample_weight=years) > 0
