"""Typed text gives the tree and the answers of clean text, and near misses are refused alike."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from support.engines import ENGINES
from support.jobs import Job

import treerules as tr

ways_to_type = st.sampled_from([str.upper, str.title, " {}".format, "{}  ".format])


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["free", "pro", "team", None]),
            st.sampled_from(["yes", "nay"]),
            ways_to_type,
        ),
        min_size=1,
    )
)
def test_a_typed_table_gives_the_clean_tree(rows):
    plans, y, ways = map(list, zip(*rows, strict=True))
    typed = [way(plan or "") for plan, way in zip(plans, ways, strict=True)]
    typed_y = [way(label) for label, way in zip(y, ways, strict=True)]
    tree = tr.build({"plan": plans * 3}, y * 3)
    assert tr.build({"plan": typed + plans * 2}, typed_y + y * 2) == tree
    assert tr.apply(tree, {"plan": typed}).tolist() == tr.apply(tree, {"plan": plans}).tolist()
    assert [tr.explain(tree, [each]) for each in typed] == [
        tr.explain(tree, [each]) for each in plans
    ]
    assert tr.error(tree, {"plan": typed}, typed_y) == tr.error(tree, {"plan": plans}, y)


def test_clashing_categories_are_matched_exactly():
    tree = tr.build({"gene": ["Aa", "AA", "aa", "aa"]}, list("xyzz"), categorical=["gene"])
    assert tr.from_json(tr.to_json(tree)).schema.feature("gene").exact
    assert tr.predict(tree, {"gene": ["Aa", "AA", "aa"]}).tolist() == list("xyz")


NEAR_MISSES = [
    "cafe\u0301",
    "CAFÉ",
    "café\t",
    "ca\u200bfé",
    "\xa0",
    "2134",
    "2134.0",
    "NA",
    "null",
    "İzmir",
]


@pytest.mark.parametrize("language", ["python", "javascript", "java"])
def test_near_misses_are_refused_alike(language, tmp_path):
    values = ["café", "02134", "izmir", *["tea"] * 5, None]
    tree = tr.build({"c": values}, list("aaabbbbbb"), categorical=["c"])
    with ENGINES[language](tmp_path) as run:
        assert run([Job(tree, [{"c": each} for each in (" CAFé", "te\ta", "nap")])]) == [
            list("abb")
        ]
        for text in NEAR_MISSES:
            with pytest.raises(tr.DataError, match="'c'"):
                tr.predict(tree, {"c": [text]})
            with pytest.raises((ValueError, RuntimeError), match="misspells"):
                run([Job(tree, [{"c": text}])])


def test_a_stored_form_that_is_a_category_of_its_own_stays_apart():
    for values in (["(0, 25]", "(0.0, 25.0]"], [0.1, float(np.float32(0.1))], [2**24, 2**24 + 1]):
        tree = tr.build({"x": values}, list("ab"), categorical=["x"])
        with ENGINES["python"](None) as run:
            assert run([Job(tree, [{"x": each} for each in values])]) == [list("ab")]
        assert tr.predict(tree, {"x": values}).tolist() == list("ab")


def test_a_stored_form_that_two_categories_share_is_neither():
    values = [1 / 3, 1 / 3 + 1e-12, 1e-60, *[5.0] * 4]
    tree = tr.build({"x": values}, list("abcdddd"), categorical=["x"])
    assert tr.predict(tree, {"x": np.float32(values)}).tolist() == ["d"] * 7
