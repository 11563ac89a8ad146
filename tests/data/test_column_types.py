"""Reading timestamps and dates."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.languages import load_python

import treerules as tr


def test_zoned_timestamps_are_instants():
    moments = pd.date_range("2024-03-10 00:00", periods=12, freq="30min", tz="America/New_York")
    tree = tr.build({"at": moments}, np.arange(12) > 4)
    assert tr.rules(tree)[0].when == "at < 2024-03-10T07:15Z"
    for same in (
        moments.tz_convert("Asia/Tokyo"),
        [each.isoformat() for each in moments],
        pl.Series(moments),
        pa.array(moments),
    ):
        assert tr.build({"at": same}, np.arange(12) > 4) == tree
    with pytest.raises(tr.DataError, match="time zone"):
        tr.predict(tree, {"at": moments.tz_localize(None)})


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_the_array_behind_a_datetime_index(zone):
    moments, y = pd.date_range("2024-01-01", periods=4, tz=zone), list("aabb")
    assert tr.build({"at": moments.array}, y) == tr.build({"at": moments}, y)


@pytest.mark.parametrize("unit", ["h", "m", "10s", "W", "Y"])
@pytest.mark.parametrize("count", [2**62, 5_124_095_576_503_831, 10**11, -(10**11)])
def test_a_far_date_never_wraps_round(unit, count):
    near = np.array([1, 2, "NaT"], f"M8[{unit}]")
    tree, far = tr.build({"at": near}, list("abb")), np.array([count]).view(near.dtype)
    assert tr.predict(tree, {"at": near}).tolist() == list("abb")
    for use in (lambda: tr.predict(tree, {"at": far}), lambda: tr.predict_one(tree, [far[0]])):
        with pytest.raises(tr.DataError, match="outside the years"):
            use()
    with pytest.raises((TypeError, OverflowError), match="expected a date|Overflow"):
        load_python(tr.to_python(tree))({"at": far[0]})


@pytest.mark.parametrize("blank", [None, "", " "])
def test_blank_text_in_an_ordered_column_is_missing(blank):
    tree = tr.build({"size": ["S", "M", "L", blank]}, list("aabb"), ordered={"size": list("SML")})
    assert tree.schema.feature("size").has_missing
    assert tr.rules(tree)[1].when == "size >= L or missing"
