"""The same data gives the same tree, whatever holds it."""

import copy
from collections import namedtuple
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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
DECIMALS = [None if price is None else Decimal(str(price)) for price in COLUMNS["price"]]


def arrow(**changed):
    return pa.table(COLUMNS | changed)


def in_two_chunks(values):
    return pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (values[:5], values[5:])]
    )


def masked(values):
    filler = next(value for value in values if value is not None)
    return np.ma.array(
        [filler if v is None else v for v in values], mask=[v is None for v in values]
    )


def with_blanks_as(blank):
    return {name: [blank if v is None else v for v in values] for name, values in COLUMNS.items()}


TABLES = {
    "dicts": lambda: [dict(zip(NAMES, row, strict=True)) for row in ROWS],
    "rows": lambda: ROWS,
    "named tuples": lambda: list(map(namedtuple("Row", NAMES)._make, ROWS)),
    "NaN": lambda: with_blanks_as(np.nan),
    "pd.NA": lambda: with_blanks_as(pd.NA),
    "decimals": lambda: COLUMNS | {"price": DECIMALS},
    "object array": lambda: np.array(ROWS, dtype=object),
    "structured": lambda: np.array(ROWS, dtype=list(zip(NAMES, "ddOO", strict=True))),
    "masked": lambda: {name: masked(values) for name, values in COLUMNS.items()},
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas object": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas category": lambda: pd.DataFrame(COLUMNS).astype(
        {"color": pd.CategoricalDtype(["unused", "red", "green", "blue"]), "member": "category"}
    ),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas sparse": lambda: pd.DataFrame(COLUMNS).astype({"price": "Sparse[float]"}),
    "pandas arrow": lambda: arrow(price=DECIMALS).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas series": lambda: dict(pd.DataFrame(COLUMNS).items()),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars narrow": lambda: pl.DataFrame(COLUMNS | {"price": DECIMALS}).cast(
        {"count": pl.Int8, "color": pl.Categorical}
    ),
    "narwhals": lambda: nw.from_native(pd.DataFrame(COLUMNS)),
    "arrow null category": lambda: arrow(
        color=pa.chunked_array(
            [
                pa.array(part, pa.string()).dictionary_encode("encode")
                for part in (COLUMNS["color"][:5], COLUMNS["color"][5:])
            ]
        )
    ),
    "arrow": arrow,
    "arrow batch": lambda: arrow().to_batches()[0],
    "arrow encoded": lambda: arrow(price=DECIMALS, color=in_two_chunks(COLUMNS["color"])),
    "arrow large": lambda: arrow(color=pa.array(COLUMNS["color"], pa.large_string())),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table(kind):
    tree, X = tr.build(COLUMNS, Y), TABLES[kind]()
    before = repr(copy.deepcopy(X))
    assert tr.build(X, Y, feature_names=NAMES) == tree
    assert tr.fit(X, Y, feature_names=NAMES) == tr.fit(COLUMNS, Y)
    assert tr.predict(tree, X).tolist() == Y
    assert tr.prune(tree, X, Y) is tr.refit(tree, X, Y) is tree
    assert repr(X) == before
    for name in NAMES:  # a tree on one column checks every value in it
        alone = tr.build(dict.fromkeys(NAMES, [None] * len(Y)) | {name: COLUMNS[name]}, Y)
        assert tr.apply(alone, X).tolist() == tr.apply(alone, COLUMNS).tolist()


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


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [3, 7], [0.0, 1.0]])
@pytest.mark.parametrize(
    "holder", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array, pd.DataFrame]
)
def test_labels_keep_their_type(labels, holder):
    tree = tr.build([[0], [1]], holder(labels))
    assert repr(tr.predict(tree, [[0], [1]]).tolist()) == repr(labels)
    assert repr(tr.predict_one(tree, [1])) == repr(labels[1])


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


def test_tables_that_must_be_loaded_say_how():
    from scipy import sparse

    for X, call in [
        (sparse.eye(2, format="csr"), "toarray"),
        (pl.LazyFrame({"x": [1, 2]}), "collect"),
        ("a.csv", "read_csv"),
    ]:
        with pytest.raises(tr.WrongTypeError, match=call):
            tr.build(X, ["a", "b"])


def test_pandas_bins_are_categories():
    X = pd.DataFrame({"age": pd.cut([5, 15, 25, np.nan], [0, 10, 20, 30])})
    tree = tr.build(X, list("abab"))
    assert tree.schema.features[0].categories == ("(0, 10]", "(10, 20]", "(20, 30]")
    assert [tr.predict_one(tree, row) for row in X.to_dict("records")] == list("abab")
