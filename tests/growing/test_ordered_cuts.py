"""Where ordered categories and dates are cut."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from support.languages import load_python

import treerules as tr

LEVELS = ["low", "mid", "high", "top", "beyond"]


def labelled(values):
    return st.lists(st.tuples(values | st.none(), st.sampled_from("abc")), min_size=1, max_size=30)


@given(labelled(st.integers(0, 4)))
def test_an_ordered_column_divides_as_its_ranks_would(rows):
    ranks, y = zip(*rows, strict=True)
    tree = tr.build(
        {"x": [None if r is None else LEVELS[r] for r in ranks]}, y, ordered={"x": LEVELS}
    )
    assert (
        tr.apply(tree, {"x": [*LEVELS, None]}).tolist()
        == tr.apply(tr.build({"x": ranks}, y), {"x": [*range(5), None]}).tolist()
    )
    assert tr.from_json(tr.to_json(tree)) == tree == tr.Tree(tree.root, tree.schema)


@given(labelled(st.integers(-400, 400) | st.integers(-719_000, 2_900_000)))
def test_a_date_divides_as_its_day_numbers_would(rows):
    days, y = zip(*rows, strict=True)
    X = {
        "x": [
            None if d is None else datetime.date(1970, 1, 1) + datetime.timedelta(d) for d in days
        ]
    }
    assert (
        tr.apply(tr.build(X, y), X).tolist()
        == tr.apply(tr.build({"x": days}, y), {"x": days}).tolist()
    )


GRADES = list("AAABBBCCC") * 10
ORDERED = {
    "pandas": lambda: pd.Categorical(GRADES, list("ABCD"), ordered=True),
    "polars": lambda: pl.Series(GRADES, dtype=pl.Enum(list("ABCD"))),
    "arrow": lambda: pa.array(pd.Categorical(GRADES, list("ABCD"), ordered=True)),
}


@pytest.mark.parametrize("learn", [tr.build, tr.fit, tr.fit_rules])
@pytest.mark.parametrize("holder", ORDERED)
def test_an_unseen_worst_grade_goes_with_its_neighbours(holder, learn):
    X, y = {"grade": ORDERED[holder]()}, ["b" if grade == "C" else "a" for grade in GRADES]
    tree = learn(X, y)
    assert tr.predict(tree, {"grade": ["D", " d", "undeclared"]}).tolist() == ["b", "b", "a"]
    assert "grade >= C" in tr.to_text(tree)
    assert learn(X, y, categorical=["grade"]).schema.feature("grade").type == "category"


DAYS = [datetime.date(2024, 1, 3) + datetime.timedelta(5 * step) for step in range(40)] + [None]
DATED = {
    "python": lambda: DAYS,
    "text": lambda: [f" {day}" if day else "" for day in DAYS],
    "numpy": lambda: np.array(DAYS, "M8[D]"),
    "pandas ns": lambda: pd.Series(np.array(DAYS, "M8[ns]")),
    "pandas s": lambda: pd.Series(np.array(DAYS, "M8[s]")),
    "pandas objects": lambda: pd.Series(pd.to_datetime(DAYS)).astype(object),
    "pandas category": lambda: pd.Categorical(DAYS),
    "polars": lambda: pl.Series(DAYS),
    "polars ms": lambda: pl.Series(DAYS).cast(pl.Datetime("ms")),
    "arrow": lambda: pa.array(DAYS),
    "arrow date64": lambda: pa.array(DAYS, pa.date64()),
}


@pytest.mark.parametrize("learn", [tr.build, tr.fit, tr.fit_rules])
@pytest.mark.parametrize("holder", DATED)
def test_dates_are_cut_at_a_months_edge(holder, learn):
    X, y = {"signed_up": DATED[holder]()}, [bool(day and day.month < 3) for day in DAYS]
    tree = learn(X, y)
    assert tree == learn({"signed_up": DAYS}, y)
    assert "signed_up < 2024-03-01" in tr.to_text(tree) or "signed_up >= 2024-03-01" in tr.to_text(
        tree
    )
    assert tr.predict(tree, X).tolist() == y
    forms = [
        "2024-02-29 23:59:59.999999999",
        pd.Timestamp("2024-02-29 23:59:59.999999999"),
        np.datetime64("2024-03-01"),
        pd.NaT,
    ]
    for answer in (load_python(tr.to_python(tree)), lambda row: tr.predict_one(tree, row)):
        assert [answer({"signed_up": form}) for form in forms] == [True, True, False, False]
