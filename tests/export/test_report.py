"""Every figure of a report, against pandas, SciPy and scikit-learn."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq
from sklearn.metrics import roc_auc_score

import treerules as tr


def table(seed, task):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": random.random(900) + seed / 9,
            "c": random.choice(["p", "q", "r", "s"][: 3 + seed], 900),
        }
    )
    score = X["a"] + (X["c"] == "p") + random.normal(size=900)
    X.loc[random.random(900) < 0.1 * seed, "a"] = np.nan
    return (
        X,
        {
            "two": score > 2,
            "three": pd.cut(score, 3, labels=list("xyz")).astype(str),
            "numbers": score,
        }[task],
        random.random(900) + 0.5,
    )


def by_rule(tree, X, y, weight):
    value = y == tr.predict(tree, X) if len(tree.schema.classes or ()) > 2 else y
    rows = pd.DataFrame({"rule": tr.apply(tree, X), "w": weight, "value": value.astype(float)})
    sums = rows.assign(wv=rows["w"] * rows["value"]).groupby("rule")[["w", "wv"]].sum()
    return rows, pd.DataFrame(
        {
            "rows": rows["rule"].value_counts(),
            "share": sums["w"] / sums["w"].sum(),
            "level": sums["wv"] / sums["w"],
        }
    )


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("task", ["two", "three", "numbers"])
def test_figures(task, is_weighted):
    (X, y, weight), (new_X, new_y, new_weight) = table(0, task), table(1, task)
    weight, new_weight = (each if is_weighted else np.ones(900) for each in (weight, new_weight))
    tree = tr.build(X, y, max_depth=2, min_samples_leaf=50, sample_weight=weight)
    made = tr.report(tree, new_X, new_y, sample_weight=new_weight)
    found, level = (
        pd.DataFrame(made.to_dicts()).set_index("number"),
        "mean" if task == "numbers" else "rate",
    )
    own = by_rule(tree, X, y, weight)[1].sort_values("level", ascending=False)
    rows, held = by_rule(tree, new_X, new_y, new_weight)
    assert list(found.index) == list(own.index)
    held, captured = held.loc[own.index], (own["share"] * own["level"]).cumsum()
    overall = (
        captured.iloc[-1]
        if task != "three"
        else [np.average(y == label, weights=weight) for label in found["prediction"]]
    )
    expected = {
        "rows": own["rows"],
        "share": own["share"],
        level: own["level"],
        "lift": own["level"] / overall,
        "capture": captured / captured.iloc[-1],
        "precision": captured / own["share"].cumsum(),
        "held_out_rows": held["rows"],
        "held_out_share": held["share"],
        f"held_out_{level}": held["level"],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, err_msg=name)
    assert made.psi == pytest.approx(
        ((held["share"] - own["share"]) * np.log(held["share"] / own["share"])).sum()
    )
    assert made.columns["a"]["missing"] == pytest.approx(
        np.average(new_X["a"].isna(), weights=new_weight)
    )
    assert made.columns["c"]["new"] == pytest.approx(
        np.average(new_X["c"] == "s", weights=new_weight)
    )
    assert ("by weight" in str(made)) == is_weighted
    if task != "numbers":
        shares = tr.predict_proba(tree, new_X)
        area = roc_auc_score(
            new_y,
            shares[:, 1] if task == "two" else shares,
            sample_weight=new_weight,
            multi_class="ovr",
        )
        assert made.auc == pytest.approx(area)
    for number, values in () if is_weighted else rows.groupby("rule")["value"]:
        test = (
            stats.ttest_1samp(values, 0)
            if task == "numbers"
            else stats.binomtest(int(values.sum()), len(values))
        )
        interval = (
            test.confidence_interval() if task == "numbers" else test.proportion_ci(method="wilson")
        )
        np.testing.assert_allclose(
            found.loc[number, ["held_out_low", "held_out_high"]].tolist(), interval, atol=1e-6
        )


def test_the_interval_of_a_poisson_rate():
    X, rate = {"x": [0] * 40}, [0, 1, 0, 2] * 10
    (row,) = tr.report(tr.build(X, rate, criterion="poisson"), X, rate).to_dicts()
    exact = stats.chi2.ppf([0.025, 0.975], [60, 62]) / 2 / 40
    np.testing.assert_allclose([row["held_out_low"], row["held_out_high"]], exact, rtol=1e-3)


def test_the_page_is_whole_and_users_text_stays_text():
    odd = "<script>alert(1)</script>"
    X, y = {odd: ["<img src=x>", "b"] * 5}, pd.Series([odd, "no"] * 5, name=odd)
    page = tr.report(tr.override(tr.build(X, y), 1, "no", reason=odd), X, y).to_html()
    assert page.count("<svg") == 2
    assert "&lt;script&gt;" in page
    assert not any(part in page for part in ("<script", "<img", "<link"))


def test_a_refit_that_breaks_a_constraint_is_reported():
    X = {"x": [1, 2, 3, 4]}
    tree = tr.refit(tr.build(X, [0, 0, 1, 1], monotone={"x": "up"}), X, [1, 1, 0, 0])
    assert tr.report(tree).broken == {"x": (1, 2)}
    assert "is broken" in str(tr.report(tree))
    with pytest.raises(tr.OptionError, match="two classes"):
        tr.build(X, list("abcc"), monotone={"x": "up"})


def halves_with_psi(psi):
    """A report on two equal rules, whose held-out weights are tilted until they give `psi`."""
    tilt = brentq(lambda p: (p - 0.5) * np.log(p / (1 - p)) - psi, 0.5, 0.999)
    X = {"x": [0, 1]}
    return tr.report(tr.build(X, ["a", "b"]), X, sample_weight=[tilt, 1 - tilt])


@pytest.mark.parametrize(
    ("psi", "verdict"),
    [
        (0, "stable"),
        (0.1 - 1e-6, "stable"),
        (0.1 + 1e-6, "some drift"),
        (0.25 - 1e-6, "some drift"),
        (0.25 + 1e-6, "major drift"),
        (2, "major drift"),
    ],
)
def test_the_verdict_on_drift(psi, verdict):
    made = halves_with_psi(psi)
    assert made.psi == pytest.approx(psi)
    for text in (str(made), made._repr_html_()):
        assert f"PSI over the rules is {psi:.3f}: {verdict}." in text


def test_an_empty_rule_counts_as_a_ten_thousandth_in_the_psi():
    made = tr.report(tr.build({"x": [0, 1]}, ["a", "b"]), {"x": [0]})
    assert made.psi == pytest.approx(sum((p - 0.5) * np.log(p / 0.5) for p in (1, 1e-4)))


def gains_curves(page):
    """Each curve's points by the name in its colour, as shares read off the chart's own axes."""
    chart = page[page.index("Gains chart") :].split("</svg>")[0]
    x0, y0, x1, y1 = map(float, re.search(r'"M(\d+) (\d+)L(\d+) (\d+)"', chart).groups())
    assert x0 < x1 and y0 > y1  # the diagonal rises, as an SVG's y runs down
    names, curves = dict(re.findall(r'fill="(#\w+)">■ ([^<]+)', chart)), {}
    for points, color in re.findall(r'<polyline points="([^"]+)"[^>]* stroke="(#\w+)"', chart):
        drawn = np.array([point.split(",") for point in points.split()], float)
        curves[names[color]] = (drawn - [x0, y0]) / [x1 - x0, y1 - y0]
    return curves


@pytest.mark.parametrize("task", ["two", "numbers"])
def test_the_gains_chart_plots_cumulative_shares(task):
    tables = {"training": table(0, task), "held out": table(1, task)}
    (X, y, weight), (new_X, new_y, new_weight) = tables.values()
    tree = tr.build(X, y, max_depth=2, min_samples_leaf=50, sample_weight=weight)
    curves = gains_curves(tr.report(tree, new_X, new_y, sample_weight=new_weight).to_html())
    order = by_rule(tree, X, y, weight)[1].sort_values("level", ascending=False).index
    for name, rows in tables.items():
        rules = by_rule(tree, *rows)[1].loc[order]
        taken = np.cumsum([rules["share"], rules["share"] * rules["level"]], axis=1).T
        np.testing.assert_allclose(curves[name], [[0, 0], *taken / taken[-1]], atol=1e-3)
    assert list(gains_curves(tr.report(tree, new_X).to_html())) == ["training"]


def interval(tree, y, weights=None):
    (row,) = tr.report(tree, {"x": [0] * len(y)}, y, sample_weight=weights).to_dicts()
    return [row["held_out_low"], row["held_out_high"]]


@pytest.mark.parametrize("n_rows", [2, 3, 4, 5, 12])
def test_the_interval_of_a_mean_of_few_rows(n_rows):
    tree, y = tr.build({"x": [0]}, [0.5]), np.random.default_rng(0).normal(size=n_rows)
    exact = stats.ttest_1samp(y, 0).confidence_interval()
    np.testing.assert_allclose(interval(tree, y) - y.mean(), exact - y.mean(), rtol=2e-3)
    assert interval(tree, y[:1]) == [None, None]


def test_uneven_weights_count_as_fewer_rows_in_an_interval():
    # These 25 rows are worth (20 + 30)**2 / (20 + 180) = 12.5, so twice as many are worth 25.
    y, weights = ([True] * 20 + [False] * 5) * 2, ([1] * 20 + [6] * 5) * 2
    tree = tr.build({"x": [0, 0]}, [True, False])
    exact = stats.binomtest(10, 25).proportion_ci(method="wilson")
    np.testing.assert_allclose(interval(tree, y, weights), exact)


def test_the_interval_of_a_poisson_rate_goes_by_its_exposure():
    tree, years = tr.build({"x": [0]}, [0.5], criterion="poisson"), np.array([0.5, 9.5] * 10)
    exact = stats.chi2.ppf([0.025, 0.975], [80, 82]) / 2 / 100
    np.testing.assert_allclose(interval(tree, 2 / years, years), exact, rtol=1e-3)


def test_each_columns_blanks_and_new_values_are_counted_and_named():
    tree = tr.build({"n": [1, 2, None], "c": list("pqq"), "d": list("pqq")}, list("abb"))
    made = tr.report(
        tree, {"n": [1, 9, 2, None], "c": ["q", "new", None, None], "d": ["p", "q", "q", "q"]}
    )
    assert made.columns == {
        "n": {"missing": 0.25, "new": 0},
        "c": {"missing": 0.5, "new": 0.25},
        "d": {"missing": 0, "new": 0},
    }
    assert [line for line in str(made).split("\n") if line.startswith("Column")] == [
        "Column n: 25% missing.",
        "Column c: 50% missing, 25% new (training had no blanks).",
    ]
