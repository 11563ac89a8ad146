"""Whatever a public function is given, it works or raises a TreeRulesError."""

import datetime
import inspect
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.tree import DecisionTreeClassifier

import treerules as tr

X, Y = {"x": [1.0, 2.0, None, 4.0], "c": ["p", "q", "p", None]}, ["a", "b", "b", "a"]
TREE, LEAF = tr.build(X, Y), tr.Leaf({"a": 1})
GOOD = {
    "tree": TREE,
    "X": X,
    "y": Y,
    "row": {"x": 1, "c": "p"},
    "path": "L",
    "alpha": 0.1,
    "max_leaves": 2,
    "prediction": "b",
    "reason": "why",
    "dialect": "sqlite",
    "feature": "x",
    "split": tr.InSet("c", ["p"]),  # at "L", x is always missing
    "text": tr.to_json(TREE),
    "curve": tr.pruning_curve(TREE),
    "estimator": DecisionTreeClassifier().fit([[0], [1]], [0, 1]),
    "leaf": id,
    "value": 1,
    "branch": lambda *parts: 0,
    "left": LEAF,
    "right": LEAF,
    "root": LEAF,
    "values": ["p"],
    "summary": 1.5,
    "name": "f",
    "features": [],
    "labels": ["a"],
    "weights": [1],
    "mean": 0,
    "at": "",
    "rate": 0.3,
    "columns": {"x": "z"},
    "conditions": [tr.Interval("x", 1)],
    "missing": True,
    "levels": [1, 2],
    "old": TREE,
    "new": TREE,
    "rules": {"x < 2": "a"},
    "otherwise": "b",
}
SCALARS = [
    *[None, True, 0, -1, 3, 2**53 + 1, 10**400, 0.5, 1e308, 1e-320, float("nan"), float("inf"), 1j],
    *["", "a", "x", "L", "\0", "\ud800", "balanced", "regression", b"\xff", Decimal("sNaN")],
    *[Decimal("1e999"), Fraction(1, 3), pd.NA, pd.NaT, np.float16(1), np.True_, np.str_("a")],
    *[
        np.timedelta64(1, "s"),
        np.ma.masked,
        datetime.date(2024, 1, 1),
        object(),
        int,
        Path("a"),
        ...,
    ],
]
CONTAINERS = [
    *[[], {}, set(), [[]], [{}], [[]] * 4, range(4), {"a", "b"}, {1: [1] * 4, "1": [1] * 4}, TREE],
    *[
        np.array(1),
        np.array("a"),
        np.zeros(4),
        np.zeros((4, 0)),
        np.zeros((4, 2)),
        np.zeros((4, 2, 2)),
    ],
    *[np.zeros((4, 2), kind) for kind in ("S1", "U1", "c8", "M8[s]", "V2", "?", "g", "u8", ">f8")],
    *[
        np.zeros(4, [("x", "f", 2), ("c", "O")]),
        np.ma.masked_all((4, 2)),
        np.ma.masked_all(4),
        LEAF,
    ],
    *[pd.DataFrame(), pd.DataFrame(index=range(4)), pd.Series([], dtype=float), pd.Series(Y)],
    *[
        pd.DataFrame(X).T,
        pd.cut([1, 2, 3, 4], 2),
        pd.MultiIndex.from_arrays([Y, Y]),
        pl.DataFrame(),
    ],
    *[pd.period_range("2024", periods=4), pl.Series([[1]] * 4), pl.Series([None] * 4), pa.nulls(4)],
    *[
        pl.DataFrame({"x": [{"a": 1}] * 4, "c": [b"a"] * 4}),
        pl.LazyFrame(X),
        pa.table({}),
        pa.scalar(1),
    ],
    *[
        pa.table([[1] * 4] * 2, ["x", "x"]),
        pa.chunked_array([], pa.string()),
        tr.build(X, [0.5] * 4),
    ],
    *[pd.Series([None] * 4, dtype="category"), pa.array([None] * 4, pa.string()), bytearray(4)],
]
ODD = SCALARS + CONTAINERS
DATA_RECORDS = {
    "Comparison",
    "Curve",
    "CurvePoint",
    "Explanation",
    "Report",
    "Rule",
    "Rules",
}  # made only by the library
PUBLIC = [name for name in tr.__all__ if not name.endswith("Error") and name not in DATA_RECORDS]


def parameters(name):
    found = dict(inspect.signature(getattr(tr, name)).parameters)
    if found.pop("diagram", None):
        found |= inspect.signature(tr.to_graphviz).parameters
    return found


def call(name, changes):
    needed = [
        key
        for key, each in parameters(name).items()
        if each.default is each.empty or key in ("X", "y", "reason")
    ]
    try:
        result = getattr(tr, name)(**{key: GOOD[key] for key in needed} | changes)
    except tr.TreeRulesError as fault:
        assert isinstance(fault, (ValueError, TypeError))
        return False
    if isinstance(result, tr.Tree):
        assert tr.from_json(tr.to_json(result)) == result
    return True


@pytest.mark.parametrize("name", [name for name in PUBLIC if name != "render"])
def test_each_argument_with_each_odd_value(name):
    assert call(name, {})
    for key in parameters(name):
        for value in ODD:
            if key not in ("progress", "leaf", "branch") or not callable(value):
                call(name, {key: value})


def test_render_with_each_odd_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not any(call("render", {"path": path}) for path in [*ODD, "\0.svg", "no/folder.svg"])
    assert not list(tmp_path.iterdir())


scalars = st.sampled_from(SCALARS)
columns = st.lists(scalars, min_size=4, max_size=4) | scalars.map(lambda value: [value] * 4)
nested = st.recursive(
    st.sampled_from(ODD) | columns,
    lambda inner: st.one_of(
        st.lists(inner, max_size=4),
        inner.map(lambda value: [value] * 4),
        st.fixed_dictionaries({"x": inner, "c": inner}),
        st.dictionaries(st.sampled_from(["a", "b", 0, None]), inner, max_size=2),
    ),
    max_leaves=4,
)


@settings(max_examples=settings().max_examples * 10)
@given(st.sampled_from([name for name in PUBLIC if name not in ("render", "fold")]), st.data())
def test_nested_odd_values(name, data):
    keys = st.sampled_from([key for key in parameters(name) if key != "progress"])
    call(name, data.draw(st.dictionaries(keys, nested, min_size=1, max_size=2)))
