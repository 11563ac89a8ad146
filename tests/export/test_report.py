"""Every figure of a report, against pandas, SciPy and scikit-learn."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import brentq
from sklearn import metrics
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
    if task == "numbers":
        assert not {"lift", "capture", "precision"} & set(found)
        expected = {name: values for name, values in expected.items() if name in found}
        own_rows = by_rule(tree, X, y, weight)[0].groupby("rule")
        spreads = own_rows.apply(lambda r: np.cov(r["value"], aweights=r["w"], ddof=0) ** 0.5)
        expected["spread"] = spreads[own.index].astype(float)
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
    X = {"x": [0, 1] * 1000}
    return tr.report(tr.build(X, ["a", "b"] * 1000), X, sample_weight=[tilt, 1 - tilt] * 1000)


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


def test_the_gains_chart_plots_cumulative_shares():
    tables = {"training": table(0, "two"), "held out": table(1, "two")}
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
    assert re.findall("Column .*", str(made)) == [
        "Column n: 25% missing.",
        "Column c: 50% missing, 25% new (training had no blanks).",
    ]


def sklearn_figures(y, said, rates, weight):
    by = {"sample_weight": weight}
    if y.dtype == float:
        return {
            "r2": metrics.r2_score(y, said, **by),
            "rmse": metrics.root_mean_squared_error(y, said, **by),
            "mae": metrics.mean_absolute_error(y, said, **by),
        }
    if y.dtype != bool:
        return {"accuracy": metrics.accuracy_score(y, said, **by)}
    return {
        "accuracy": metrics.accuracy_score(y, said, **by),
        "recall": metrics.recall_score(y, said, **by),
        "specificity": metrics.recall_score(~y, ~said, **by),
        "precision": metrics.precision_score(y, said, **by),
        "npv": metrics.precision_score(~y, ~said, **by),
        "flagged": np.average(said, weights=weight),
        "auc": roc_auc_score(y, rates, **by),
    }


def measured(tree, X, y, weight):
    rates = tr.predict_proba(tree, X)[:, 1] if y.dtype == bool else None
    return sklearn_figures(y.to_numpy(), tr.predict(tree, X), rates, weight)


@pytest.mark.parametrize("task", ["two", "three", "numbers"])
def test_overall_figures_and_those_printed_for_training(task):
    (X, y, weight), (new_X, new_y, new_weight) = table(0, task), table(1, task)
    costs = {True: 3} if task == "two" else None
    tree = tr.build(X, y, max_depth=3, sample_weight=weight, class_weight=costs)
    made = tr.report(tree, new_X, new_y, sample_weight=new_weight)
    found = {name: each.value for name, each in made.overall.items()}
    assert found == pytest.approx(measured(tree, new_X, new_y, new_weight))
    header, *lines = str(made).split("Overall figures\n")[1].split("\n\n")[0].split("\n")
    assert header.split() == ["training", "held-out", "95%", "interval"]
    for line, (name, value) in zip(lines, measured(tree, X, y, weight).items(), strict=True):
        shown = [float(x.strip("%")) / 100 ** ("%" in x) for x in re.findall(r"\d+\.\d+%?", line)]
        wanted = [value] * (name != "mae") + list(made.overall[name])
        assert shown == pytest.approx(wanted, abs=6e-4)
    if task != "numbers":
        labels = tree.schema.classes
        cells = metrics.confusion_matrix(new_y, tr.predict(tree, new_X), sample_weight=new_weight)
        np.testing.assert_allclose([[made.confusion[a, p] for p in labels] for a in labels], cells)


@pytest.mark.parametrize("task", ["two", "numbers"])
def test_overall_intervals_are_about_the_bootstraps(task):
    (X, y, _), (new_X, new_y, _) = table(0, task), table(1, task)
    tree = tr.build(X, y, max_depth=3)
    said, random = tr.predict(tree, new_X), np.random.default_rng(0)
    rates = tr.predict_proba(tree, new_X)[:, 1] if task == "two" else said
    draws = random.integers(900, size=(300, 900))
    again = pd.DataFrame(
        sklearn_figures(new_y.to_numpy()[r], said[r], rates[r], None) for r in draws
    )
    for name, (value, low, high) in tr.report(tree, new_X, new_y).overall.items():
        assert low < value < high
        assert high - low == pytest.approx(2 * 1.96 * again[name].std(), rel=0.12), name


def test_a_share_has_wilsons_interval_and_counts_stand_for_their_rows():
    X, y, counts = {"x": [0, 0, 1, 1]}, [False, True, False, True], [50, 3, 20, 27]
    tree = tr.build(X, y, sample_weight=[9, 1, 1, 9], weights_are="counts")
    made = tr.report(tree, X, y, sample_weight=counts)
    exact = stats.binomtest(27, 30).proportion_ci(method="wilson")
    assert made.overall["recall"] == pytest.approx((0.9, *exact))
    repeated = tr.report(tree, {"x": np.repeat(X["x"], counts)}, np.repeat(y, counts))
    np.testing.assert_allclose(list(made.overall.values()), list(repeated.overall.values()))
    assert "  actual True 27 3\n  actual False 20 50" in re.sub(r"(?<=\S) +", " ", str(made))


def test_a_rates_deviance():
    random = np.random.default_rng(0)
    X, years = {"x": random.integers(3, size=500)}, random.random(500) + 0.1
    rates, later = (random.poisson(years * (1 + X["x"])) / years for _ in range(2))
    tree = tr.build(X, rates, criterion="poisson", sample_weight=years)
    made = tr.report(tree, X, later, sample_weight=years)
    for y in (rates, later):
        expected = metrics.mean_poisson_deviance(y, tr.predict(tree, X), sample_weight=years)
        assert f"{expected:.4g}" in str(made)
    assert {name: each.value for name, each in made.overall.items()} == {
        "deviance": pytest.approx(expected)
    }
    flat = np.full(500, np.average(rates, weights=years))
    assert f"{metrics.mean_poisson_deviance(rates, flat, sample_weight=years):.4g}" in str(made)
    assert f"{years[X['x'] == 0].sum():.4g}" in str(made)


def test_what_the_rows_cannot_tell_is_none_and_an_unknown_label_is_kept():
    tree = tr.build({"x": [0, 1]}, ["no", "yes"])
    made = tr.report(tree, {"x": [0, 0, 0]}, ["no", "NO ", "maybe"])
    assert made.overall["precision"] == made.overall["auc"] == (None, None, None)
    assert made.confusion == {("no", "no"): 2, ("maybe", "no"): 1}
    assert "actual maybe" in str(made)


def test_rules_that_did_not_hold_up_are_marked():
    X = {"x": np.repeat([0, 1, 2, 3], 100)}

    def labels(*positives):
        return np.concatenate([np.arange(100) < each for each in positives])

    for options, marks in (({}, [True, True, False]), ({"positive": True}, [True, False, False])):
        tree = tr.build(X, labels(5, 30, 60, 90), **options)
        made = tr.report(tree, {"x": X["x"][100:]}, labels(28, 90, 55))
        held_up = {row["number"]: row["held_up"] for row in made.to_dicts()}
        assert [held_up[number] for number in (1, 2, 3, 4)] == [None, *marks]
        assert str(made).count("did not hold up") == 1 + marks.count(False)
    assert "Rules 3, 4 did not hold up" in str(made).split("\n\n")[0]
    plain = tr.build(X, labels(5, 30, 60, 90))
    assert "Rule 1 did not" in str(tr.report(plain, X, labels(30, 10, 60, 90)))


@pytest.mark.parametrize("size", [1, 5, 30, 100, 400])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_batches_like_training_are_seldom_called_drift(size, is_weighted):
    random = np.random.default_rng(size)
    X, y, _ = table(0, "two")
    tree, n_claims = tr.prune_to_leaves(tr.build(X, y), 23), 0
    for _ in range(60):
        weight = random.lognormal(size=size) if is_weighted else None
        batch = X.iloc[random.integers(900, size=size)]
        n_claims += " drift" in str(tr.report(tree, batch, sample_weight=weight))
    assert n_claims <= 3


def test_a_real_shift_is_found_in_a_small_batch():
    X, y, _ = table(0, "two")
    tree = tr.prune_to_leaves(tr.build(X, y), 23)
    assert "major drift" in str(tr.report(tree, X[X["a"] > 0.6][:100]))


def test_a_tree_made_by_hand_has_only_held_out_figures():
    tree = tr.Tree(tr.Branch(tr.Threshold("x", 1), tr.Leaf({"yes": 1}), tr.Leaf({"no": 1})))
    made = tr.report(tree, {"x": [0] + [2] * 99}, ["yes"] * 2 + ["no"] * 98)
    assert made.psi is None and made.overall["recall"].value == 0.5
    assert not re.search("training|drift|Gains", str(made) + made.to_html().split("Diagram")[0])


def test_a_list_stands_in_its_own_order():
    X, y = {"x": [1, 2, 3, 3]}, ["no", "yes", "yes", "no"]
    made = tr.report(tr.write_rules({"x < 2": "no", "x < 3": "yes"}, X, y, otherwise="no"), X, y)
    assert [row["when"] for row in made.to_dicts()] == ["x < 2", "x < 3", "otherwise"]
    assert "earlier rule" not in str(made) and "flagged by rule 2." in str(made)
    assert "so far" not in str(made)  # its first rule clears its rows
    assert "match the training rows" in str(made) and "held-out" not in str(made)


def test_a_price_can_be_looked_up():
    X = {"age": [20, 29, 30, 44, 45, 45], "area": ["a", "a", "a", "a", "b", None]}
    tree = tr.build(X, [9.5, 9.5, 5.5, 5.5, 0.5, -29.5])
    table = re.findall(r"^ +\d  (.*?) +-?\d+\.5 ", str(tr.report(tree)), re.MULTILINE)
    assert [re.split("  +", line) for line in table] == [
        ["missing", "any"],
        ["any, if not missing", "under 30"],
        ["any, if not missing", "from 30, up to 44"],
        ["any, if not missing", "over 44"],
    ]
    assert "lift" not in str(tr.report(tree))


def test_uneven_weights_count_as_fewer_rows_in_an_overall_interval():
    # These 50 rows are worth (40 + 60)**2 / (40 + 360) = 25.
    y, weights = [True] * 40 + [False] * 10, [1] * 40 + [6] * 10
    tree = tr.build({"x": [0, 1]}, [True, False])
    made = tr.report(tree, {"x": [0] * 50}, y, sample_weight=weights)
    exact = stats.binomtest(10, 25).proportion_ci(method="wilson")
    assert made.overall["accuracy"] == pytest.approx((0.4, *exact))


@pytest.mark.parametrize(("n_trained", "held_up"), [(10, True), (1000, False)])
def test_holding_up_allows_for_chance_in_the_training_figure(n_trained, held_up):
    y, later = np.arange(n_trained) < 0.8 * n_trained, np.arange(1000) < 700
    counts = [[each.sum(), (~each).sum()] for each in (y, later)]
    assert (stats.fisher_exact(counts).pvalue > 0.05) == held_up
    (row,) = tr.report(tr.build({"x": [0] * n_trained}, y), {"x": [0] * 1000}, later).to_dicts()
    assert row["held_up"] is held_up
