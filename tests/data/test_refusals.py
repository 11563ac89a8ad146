"""Data that would give a wrong tree is refused, with its cause."""

import datetime

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest

import treerules as tr


def build_on(values, **options):
    return tr.build({"col": values}, ["ab"[at % 2] for at in range(len(values))], **options)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1,5", "2,25"], "mostly numbers"),
        (["1,200", "980"], "mostly numbers"),
        (["$3", "$4.50"], "mostly numbers"),
        (["12%", "7%"], "mostly numbers"),
        (["1", "2", " ", "?", "n/a"], "mostly numbers"),
        ([f"{n} kg" for n in range(30)] * 3, "unit"),
        (["2024-01-05", "2024-02-31"], "dates"),
        (["5/1/2024", "11/2/2024"], "dates"),
        ([f"C-{n}" for n in range(60)], "identifier"),
        (["Jan-20", "Feb-20"], "dates"),
        (["Wed Jan 01 2020", "Thu Jan 02 2020"], "dates"),
        ([f"${n}K" for n in range(30)] * 3, "unit"),
        (["caf\xe9"] * 9 + ["cafe\u0301"], "encoding"),
        (["Dream"] * 9 + ["Dream."], "full stop"),
        (["Dream"] * 9 + ["\ufeffDream"], "unseen"),
        (["Aa", "AA", "aa"], "case may carry meaning"),
        (["École", "école"], "letter case"),
    ],
)
def test_suspect_text_needs_declaring(values, cause):
    with pytest.raises(tr.DataError, match=f"'col'.*{cause}.*categorical="):
        build_on(values)
    assert build_on(values, categorical=["col"]).schema.features[0].categories == tuple(
        sorted(set(values))
    )


@pytest.mark.parametrize(
    "values",
    [
        ["10-24", "25-49", "50+"],
        ["1st", "2nd", "3rd"],
        ["A1", "B2", "1A", "E1"],
        ["36 months", "60 months"],
        ["<5", "5-10", ">10"],
        ["0", "1", "2", "3+"],
        ["08:00-12:00", "12:00-16:00"],
        ["May", "June", "?"],
        ["K", "1", "2", "3"],
        [*map(str, range(2, 11)), *"JQKA"],
        ["none", "NA", "unknown"],
    ],
)
def test_ordinary_categories_are_accepted(values):
    assert build_on(values * 5).schema.features[0].categories == tuple(sorted(values))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (pl.Series([datetime.timedelta(1)] * 2), "durations"),
        (["2024-01-05T10:00Z", "2024-01-05T11:00"], "zone"),
        ([datetime.date(2024, 1, 5), 3], "mixes dates and numbers"),
        ([1, 2**53 + 1], r"2\*\*53"),
        (pl.Series([None, 2**53 + 1]), r"2\*\*53"),
        (pd.Series([None, 2**53 + 1], dtype="Int64"), r"2\*\*53"),
        (pd.Series(["a"] * 300 + [1], dtype=object), "mixes text and numbers"),
        (pd.Series([True, 1], dtype=object), "mixes Booleans and numbers"),
        ([1.0, np.inf], "infinite"),
        ([b"a", b"b"], "Decode"),
        ([[1, 2], [3]], "list"),
    ],
)
def test_unusable_columns(values, cause):
    with pytest.raises(tr.DataError, match=f"'col'.*{cause}"):
        build_on(values)


def test_all_bad_columns_are_reported_at_once():
    with pytest.raises(tr.DataError, match=r"(?s)'a'.*'c'.*'d'") as caught:
        tr.build({"a": ["1,5", "2"], "b": [1, 2], "c": ["x", "X"], "d": [1, "x"]}, [0, 1])
    assert "'b'" not in str(caught.value)


X = pd.DataFrame({"x": [1, 2, 3]})


@pytest.mark.parametrize(
    ("X", "y", "options", "cause"),
    [
        (X[:0], [], {}, "no rows"),
        (X, [0, 1], {}, "Lengths differ"),
        ({"a": [1], "b": [1, 2]}, [0], {}, "lengths differ"),
        ([{"a": 1}, {"a": 1, "b": 2}], [0, 1], {}, "'b' is absent from row 0"),
        (pd.concat([X, X], axis=1), [0, 1, 1], {}, "duplicate"),
        (X, pd.Series([0, 1, 1], index=[2, 1, 0]), {}, "index"),
        (X, ["a", None, "b"], {}, "missing"),
        (X, [0.5, np.inf, 1], {}, "infinity"),
        (X, [1, 2, 3], {}, "task="),
        (X, ["1,5", "2,5", "3"], {}, "mostly numbers"),
        (X, ["Y", "y", "n"], {}, "letter case"),
        (X, [0, 1, 1], {"sample_weight": [1, -1, 1]}, "sample_weight"),
        (X, [0, 1, 1], {"sample_weight": [1, np.nan, 1]}, "sample_weight"),
        (X, [0, 1, 1], {"sample_weight": [0, 0, 0]}, "sample_weight"),
        (X, [0, 1, 1], {"class_weight": {"1": 2}}, "class_weight"),
        (X, [0, 1, 1], {"categorical": ["z"]}, "categorical"),
        ({"x": range(1001)}, range(1001), {"task": "classification"}, "1,001 classes"),
        (np.broadcast_to(0.0, (10**8 + 1, 1)), [0], {}, "100,000,000 rows"),
    ],
)
def test_bad_training_data(X, y, options, cause):
    with pytest.raises(tr.TreeRulesError, match=cause):
        tr.build(X, y, **options)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"age": 1, "plan": "pro"}, "'income' is absent"),
        ({"age": 1, "plan": "pro", "Income": 1}, "there is 'Income'"),
        ({"age": "1", "plan": "pro", "income": 1}, "'age' holds text"),
        ({"age": 1, "plan": 2, "income": 1}, "'plan' holds numbers"),
        ({"age": 1, "plan": "NA", "income": 1}, "blank"),
        ({"age": 1, "plan": "free\t", "income": 1}, "known 'free'"),
        ([1, "pro"], "built on 3"),
    ],
)
def test_bad_rows_are_refused_alike_everywhere(loans, row, cause):
    for use in (tr.predict_one, tr.explain, lambda tree, row: tr.predict(tree, [row])):
        with pytest.raises(tr.DataError, match=cause):
            use(loans, row)


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        ([0, 1], ["0", "1"]),
        (["no", "sí"], ["no", "SÍ"]),
        (["no", "yes"], ["n", "y"]),
        (["no", "yes"], ["no", "yes."]),
        (["a", "2"], ["a", "2.0"]),
    ],
)
@pytest.mark.parametrize("use", [tr.prune, tr.error, tr.rules, tr.refit, tr.pruning_curve])
def test_labels_in_another_spelling(classes, labels, use):
    with pytest.raises(tr.DataError, match="Spell"):
        use(tr.build([[0], [1]], classes), [[0], [1]], labels)


@pytest.mark.parametrize(
    "use",
    [tr.refit, tr.prune, tr.report, lambda tree, *rows, **w: tr.best_splits(tree, "", *rows, **w)],
)
def test_rates_without_their_exposure_are_refused(use):
    X, rates, years = {"age": [20, 21, 50, 51]}, [2.5, 1.25, 0.0, 0.5], [0.4, 0.8, 1.0, 2.0]
    tree = tr.build(X, rates, criterion="poisson", sample_weight=years, max_depth=1)
    with pytest.raises(tr.DataError, match="exposures"):
        use(tree, X, rates)
    use(tree, X, rates, sample_weight=years)  # which is not refused
    with pytest.raises(tr.OptionError, match="A rate"):
        tr.override(tree, 1, -1, reason="policy")


learners = pytest.mark.parametrize("learn", [tr.fit, tr.fit_rules])
draws = np.random.default_rng


@learners
def test_the_target_is_not_among_the_columns(learn):
    frame = pd.DataFrame({"x": range(60), "churn": ["y", "n", "n"] * 20})
    for y in (frame["churn"], frame["churn"] == "y", frame["churn"].tolist()):
        with pytest.raises(tr.DataError, match="target is among the columns"):
            learn(frame, y)


def test_years_as_column_names_are_a_header():
    values = draws(0).integers(900, 3300, (3, 40))
    X = {"region": ["north", "south"] * 20, "2021": values[0], "2022": values[1], "2023": values[2]}
    assert tr.build(X, values[0] > 2000).n_leaves == 2
    odd = {"1000": values[0], "2.5e3": values[1], "1500.5": values[2], "2000": values[0]}
    with pytest.raises(tr.DataError, match="no header.*feature_names"):
        tr.build(odd, values[0] > 2000)
    assert tr.build(odd, values[0] > 2000, feature_names=list(odd)).n_leaves == 2


def test_a_wrapped_frame_is_still_held_to_its_index():
    frame = pd.DataFrame({"x": [1, 2, 3]})
    with pytest.raises(tr.DataError, match="index"):
        tr.build(nw.from_native(frame), pd.Series(list("abb"))[::-1])


def test_predict_names_a_wrong_separator():
    tree = tr.build({"a": [1, 2], "b": [1, 1]}, ["x", "y"])
    with pytest.raises(tr.DataError, match="separator"):
        tr.predict(tree, {"a;b": ["1;1", "2;1"]})
