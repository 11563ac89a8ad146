"""Every figure of a report, against pandas, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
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
