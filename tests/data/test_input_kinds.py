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


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [3, 7], [0.0, 1.0]])
@pytest.mark.parametrize(
    "holder", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array, pd.DataFrame]
)
def test_labels_keep_their_type(labels, holder):
    tree = tr.build([[0], [1]], holder(labels))
    assert repr(tr.predict(tree, [[0], [1]]).tolist()) == repr(labels)
    assert repr(tr.predict_one(tree, [1])) == repr(labels[1])


def test_tables_that_must_be_loaded_say_how():
    from scipy import sparse

    for X, call in [
        (sparse.eye(2, format="csr"), "toarray"),
        (pl.LazyFrame({"x": [1, 2]}), "collect"),
        ("a.csv", "read_csv"),
    ]:
        with pytest.raises(tr.WrongTypeError, match=call):
            tr.build(X, ["a", "b"])
