"""The bins of `pandas.cut`, in either spelling."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support.engines import ENGINES
from support.jobs import Job

import treerules as tr


def test_pandas_bins_are_categories():
    X = pd.DataFrame({"age": pd.cut([5, 15, 25, np.nan], [0, 10, 20, 30])})
    tree = tr.build(X, list("abab"))
    assert tree.schema.features[0].categories == ("(0, 10]", "(10, 20]", "(20, 30]")
    assert [tr.predict_one(tree, row) for row in X.to_dict("records")] == list("abab")


BINNED = {
    "cut": lambda x: pd.cut(x, [0, 25, 50, 75, np.inf]),
    "whole": lambda x: pd.cut(x, [0, 25, 50, 75, 100]),
    "qcut": lambda x: pd.qcut(x, 4),
    "include_lowest": lambda x: pd.cut(x, [1, 50, 100], include_lowest=True),
}


@pytest.mark.parametrize("has_blank", [False, True])
@pytest.mark.parametrize("way", BINNED)
def test_bins_keep_the_spelling_of_pandas(way, has_blank):
    x = BINNED[way](pd.Series([*range(1, 101), *[np.nan] * has_blank]))
    X, y = x.to_frame("x"), [f"c{code}" for code in x.cat.codes]
    tree = tr.build(X, y)
    assert tree.schema.features[0].categories == tuple(map(str, x.cat.categories))
    assert tr.build(pa.table(X), y) == tree
    assert tr.predict(tree, {"x": pa.array(pd.arrays.IntervalArray(x.tolist()))}).tolist() == y
    with ENGINES["python"](None) as run:
        assert run([Job(tree, X.to_dict("records"))]) == [y]


def test_two_spellings_of_a_bin_are_one_category_and_one_class():
    short, long = ["(0, 25]", "(25, inf]"], ["(0.0, 25.0]", "(25.0, inf]"]
    tree = tr.build({"x": short * 2 + long}, short * 2 + long)
    assert tree.schema.classes == tree.schema.features[0].categories == tuple(short)
    bins = pd.cut([1, 30], [0, 25, np.inf])  # older files spell these short
    assert tr.error(tr.from_json(tr.to_json(tree)), {"x": bins}, bins) == 0


def test_options_can_name_bins():
    x = pd.cut([1, 30, 60], [0, 25, 50, np.inf])
    tree = tr.build({"x": x.astype(str)}, x, positive=x[1], ordered={"x": x.categories})
    assert tree.schema.positive == tree.schema.features[0].categories[1] == "(25.0, 50.0]"


def test_a_near_miss_of_either_spelling_of_a_bin_is_refused():
    tree = tr.build({"x": ["(0.0, 25.0]", "(25.0, 50.0]", "(25.0, 50.0]"]}, list("abb"))
    with pytest.raises(tr.DataError, match="Spell it"):
        tr.predict(tree, {"x": ["(0,  25]"]})
