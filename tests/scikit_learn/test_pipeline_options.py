"""`from_sklearn` against the pipeline itself, with every step's options drawn at random."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings, strategies as st
from sklearn import feature_selection, preprocessing as steps
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import treerules as tr
from treerules.sklearn.pipelines import KNOWN_OPTIONS

flags, one_of = st.booleans(), lambda *values: st.sampled_from(values)
RARE = {"min_frequency": one_of(None, None, 8, 0.2), "max_categories": one_of(None, None, 2, 3)}
OPTIONS = {
    steps.StandardScaler: {"with_mean": flags, "with_std": flags, "copy": flags},
    steps.MinMaxScaler: {"feature_range": one_of((0, 1), (-3, 2)), "clip": flags, "copy": flags},
    steps.MaxAbsScaler: {"clip": flags, "copy": flags},
    steps.RobustScaler: {
        **dict.fromkeys(["with_centering", "with_scaling", "unit_variance", "copy"], flags),
        "quantile_range": one_of((25, 75), (1, 60)),
    },
    SimpleImputer: dict.fromkeys(["add_indicator", "keep_empty_features", "copy"], flags),
    steps.OneHotEncoder: RARE
    | {
        "drop": one_of(None, "first", "if_binary"),
        "handle_unknown": one_of("ignore", "infrequent_if_exist", "warn", "error"),
        "dtype": one_of(np.float64, np.float32, np.int8, bool),
        "feature_name_combiner": one_of("concat", "{}={}".format),
        "sparse_output": flags,
    },
    steps.OrdinalEncoder: RARE
    | {"encoded_missing_value": one_of(np.nan, -2, 9), "dtype": one_of(np.float64, np.float32)},
}
SCALERS = list(OPTIONS)[:4]
# The values of each column, and some that training never sees.
VALUES = {
    "amount": ([-2.5, 0.0, 0.1, 3.0, 7.25, 1000.0], [-1e6, 0.05, 5.0, 1e9]),
    "job": (["chef", "clerk", "clerk", "Clerk", "pilot"], ["new", "CHEF", "?", ""]),
    "code": ([1.0, 2.0, 2.0, 5.0], [0.0, 3.0]),
    "flag": ([True, False], []),
}


def drawn(draw, kind, **more):
    has = inspect.signature(kind).parameters
    return kind(**{name: draw(each) for name, each in OPTIONS[kind].items() if name in has} | more)


def imputer(draw, marker, fills, strategies):
    options = {"strategy": draw(one_of("constant", *strategies)), "missing_values": marker}
    return drawn(draw, SimpleImputer, fill_value=draw(one_of(None, *fills)), **options)


def encoder(draw, values):
    more = {}
    if (kind := draw(one_of(steps.OneHotEncoder, steps.OrdinalEncoder))) is steps.OrdinalEncoder:
        unknown = draw(one_of(None, -1, 7, np.nan))
        if unknown is not None:
            more = {"handle_unknown": "use_encoded_value", "unknown_value": unknown}
    if values and draw(one_of(False, False, True)):
        more["categories"] = [sorted(set(values))[draw(one_of(0, 1)) :]]
    return drawn(draw, kind, **more)


def part(draw, name, blank):
    """Steps for one column, in an order that makes sense for it."""
    if name == "amount":
        fill = imputer(draw, np.nan, [-1.0, 0.1], ["mean", "median", "most_frequent", np.min])
        pool = [fill, *[drawn(draw, kind) for kind in SCALERS], steps.FunctionTransformer()]
        return draw(st.lists(st.sampled_from(pool), max_size=3, unique=True)) or ["passthrough"]
    fills = {"job": ["chef", "none given"], "code": [2.0, -1.0], "flag": []}[name]
    before = [imputer(draw, blank, fills, ["most_frequent"])] if fills and draw(flags) else []
    after = draw(one_of(None, None, steps.MaxAbsScaler, SimpleImputer))
    declared = None if before else VALUES[name][0]
    return [*before, encoder(draw, declared), *([drawn(draw, after)] if after else [])]


def table(random, n_rows, values):
    columns = {name: random.choice(np.array(each, object), n_rows) for name, each in values.items()}
    types = {"amount": float, "job": object, "code": float, "flag": bool}
    return pd.DataFrame({name: pd.Series(columns[name], dtype=types[name]) for name in values})


@st.composite
def pipelines(draw):
    blanks = {"amount": np.nan, "job": draw(one_of(np.nan, None, "?", "")), "code": np.nan}
    names = draw(st.lists(one_of(*VALUES), min_size=1, max_size=4, unique=True))
    parts = [(name, make_pipeline(*part(draw, name, blanks.get(name))), [name]) for name in names]
    columns = ColumnTransformer(
        parts,
        remainder=draw(one_of("drop", "passthrough")) if "job" in names else "drop",
        sparse_threshold=draw(one_of(0, 0, 1)),
        transformer_weights=draw(one_of(None, {names[0]: -2.0}, {names[0]: 0.5})),
        verbose_feature_names_out=draw(flags),
    )
    selector = draw(one_of("passthrough", "passthrough", feature_selection.VarianceThreshold(0.1)))
    model = draw(one_of(DecisionTreeClassifier, ExtraTreeClassifier))(
        random_state=0, class_weight=draw(one_of(None, "balanced")), max_depth=draw(one_of(None, 3))
    )
    seen = {name: each for name, (each, _) in VALUES.items()}
    seen |= {name: [*seen[name], blank] for name, blank in blanks.items() if draw(one_of(1, 1, 0))}
    new = {name: [*VALUES[name][1], *([blanks[name]] if name in blanks else [])] for name in VALUES}
    return clone(make_pipeline(columns, selector, model)), seen, new


def answers(model, rows):
    """The pipeline's probabilities, or None if it does not take these rows."""
    try:
        return model.predict_proba(rows.copy())
    except TypeError, ValueError:
        return None


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=settings().max_examples // 2)
@given(pipelines(), st.integers(0, 99))
def test_any_options_give_the_answers_of_the_pipeline(case, seed):
    (model, seen, new), random = case, np.random.default_rng(seed)
    X = table(random, 60, seen)
    try:
        model.fit(X.copy(), random.integers(0, 3, 60))
    except TypeError, ValueError:
        assume(False)
    tree = tr.from_sklearn(model)
    assert tr.predict(tree, X).tolist() == model.predict(X.copy()).tolist()
    odd = [seen | {name: [value]} for name, values in new.items() for value in values]
    for rows in (table(random, 30, values) for values in [seen, *odd]):
        # None is a blank to the tree. To steps that never met it, it is a new category.
        if (expected := answers(model, rows)) is not None and not is_unmet_none(model, rows, X):
            np.testing.assert_allclose(tr.predict_proba(tree, rows), expected, atol=1e-8)


def is_unmet_none(model, rows, X):
    imputes_none = any(
        name.endswith("missing_values") and value is None
        for name, value in model.get_params().items()
    )
    return rows["job"].iloc[0] is None and not imputes_none and X["job"].notna().all()


@pytest.mark.parametrize(
    ("marker", "frame"), [("?", pd.DataFrame), ("", pd.DataFrame), (None, pl.DataFrame)]
)
def test_an_imputer_with_a_marker(marker, frame):
    X, y = frame({"job": ["clerk", "clerk", "clerk", marker, "chef", "pilot"]}), list("aaaabb")
    fill = SimpleImputer(missing_values=marker, strategy="most_frequent")
    model = make_pipeline(fill, steps.OneHotEncoder(), DecisionTreeClassifier()).fit(X, y)
    assert tr.predict(tr.from_sklearn(model), X).tolist() == y


def test_a_marker_that_training_never_met():
    X = pd.DataFrame({"job": ["chef", "pilot", "pilot"], "shift": ["day", "day", "night"]})
    fill = SimpleImputer(missing_values="?", strategy="constant")
    model = make_pipeline(fill, steps.OneHotEncoder(), DecisionTreeClassifier()).fit(X, list("abc"))
    assert tr.predict(tr.from_sklearn(model), X).tolist() == list("abc")


def test_encoded_bins_and_a_boolean_that_was_always_true():
    X = pd.DataFrame({"age": pd.cut([5, 15, 25, 25], [0, 10, 20, np.inf])})
    X["flag"] = pd.Series([True, True, True, np.nan], dtype=object)
    encode = steps.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=5, encoded_missing_value=3
    )
    model = make_pipeline(encode, DecisionTreeClassifier(random_state=0)).fit(X, list("abcd"))
    for rows in (X, X.assign(flag=False)):
        assert tr.predict(tr.from_sklearn(model), rows).tolist() == model.predict(rows).tolist()
    short = X.assign(age=["(0, 10]", "(10, 20]", "(20, inf]", "(20, inf]"])
    assert tr.predict(tr.from_sklearn(model), short).tolist() == list("abcd")


WEIGHTED = ColumnTransformer([("x", "passthrough", [0])], transformer_weights={"x": 2})


@pytest.mark.parametrize(
    ("before", "values", "cause"),
    [
        ([SimpleImputer(missing_values=-1)], [1, -1, 2], "missing_values=-1"),
        ([WEIGHTED, steps.OneHotEncoder()], [1, 2, 3], "after a scaler or a weight"),
        ([steps.OneHotEncoder()], ["a", None, np.nan], "None as a value that differs from NaN"),
        ([SimpleImputer(strategy="constant"), steps.OneHotEncoder()], ["a", None, "b"], "None"),
        ([steps.OneHotEncoder()], list(pd.date_range("2024", periods=3).date), "to text"),
    ],
)
def test_what_a_tree_cannot_say_is_refused(before, values, cause):
    X = np.array(values, object)[:, None]
    model = make_pipeline(*before, DecisionTreeClassifier()).fit(X, list("abc"))
    with pytest.raises(tr.InvalidTreeError, match=cause):
        tr.from_sklearn(model)


def test_an_option_that_is_not_known_is_refused(monkeypatch):
    monkeypatch.setitem(KNOWN_OPTIONS, "MinMaxScaler", "copy feature_range")  # as if clip were new
    plain, clipping = (
        make_pipeline(steps.MinMaxScaler(clip=clip), DecisionTreeClassifier()).fit(
            [[0], [1]], [0, 1]
        )
        for clip in (False, True)
    )
    assert tr.from_sklearn(plain).n_leaves == 2
    with pytest.raises(tr.InvalidTreeError, match=r"MinMaxScaler\(clip=True\)"):
        tr.from_sklearn(clipping)
