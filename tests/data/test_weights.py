"""What weights are: counts of cases, importance, or a Poisson tree's exposure."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import stats
from support import strategies

import treerules as tr

draws = np.random.default_rng
BANDS = {"band": list("aabb")}, ["bad", "good"] * 2
COUNTS = [3000, 7000, 500, 9500]


@given(
    strategies.training_sets(),
    st.sampled_from([1, 3, 0.2]),
    st.sampled_from([2, 9]),
    st.randoms(),
)
def test_counts_build_the_tree_of_their_repeated_rows(training, least_leaf, least_split, random):
    counts = [random.randint(1, 4) for _ in training.y]
    rows = np.arange(len(counts)).repeat(counts)
    options = training.options | {"min_samples_leaf": least_leaf, "min_samples_split": least_split}
    counted = options | {"sample_weight": counts, "weights_are": "counts"}
    tree = tr.build(training.rows, training.y, **counted)
    X, y = [training.rows[row] for row in rows], [training.y[row] for row in rows]
    repeated = tr.build(X, y, **options | {"sample_weight": None})
    assert [(r.when, r.rows) for r in tr.rules(tree)] == [
        (r.when, r.rows) for r in tr.rules(repeated)
    ]


def test_later_weights_are_read_as_counts_too():
    tree = tr.build(*BANDS, sample_weight=COUNTS, weights_are="counts")
    tree = tr.from_json(tr.to_json(tree))
    made = tr.report(tree, *BANDS, sample_weight=COUNTS)
    first = made.to_dicts()[0]
    wilson = stats.binomtest(3000, 10_000).proportion_ci(method="wilson")
    assert (first["held_out_low"], first["held_out_high"]) == pytest.approx(tuple(wilson))
    assert (first["rows"], first["held_out_rows"]) == (10_000, 10_000)
    listed = tr.rules(tree, *BANDS, sample_weight=COUNTS)
    assert "weight" not in f"{made} {listed}"
    assert tr.refit(tree, *BANDS, sample_weight=[1, 2, 3, 4]).root.summary.rows == 10
    leaf = tr.collapse(tree, "")
    assert tr.regrow(leaf, "", *BANDS, sample_weight=COUNTS, min_samples_leaf=10_000) == tree
    assert tr.regrow(leaf, "", *BANDS, sample_weight=COUNTS, min_samples_leaf=0.51) == leaf
    with pytest.raises(tr.DataError, match="whole numbers"):
        tr.error(tree, *BANDS, sample_weight=[1, 2, 0.5, 1])


def test_importance_is_one_case_a_row():
    tree = tr.build(*BANDS, sample_weight=COUNTS)
    first = tr.report(tree, *BANDS, sample_weight=COUNTS).to_dicts()[0]
    assert (tree.schema.weights_are, first["rows"]) == ("importance", 2)
    assert first["held_out_high"] > 0.8


@pytest.mark.parametrize("learn", [tr.build, tr.fit, tr.fit_rules])
def test_bad_counts_are_refused(learn):
    with pytest.raises(tr.DataError, match=r"1\.5 in row 2.*whole"):
        learn(*BANDS, sample_weight=[1, 0, 1.5, 2], weights_are="counts")
    with pytest.raises(tr.DataError, match="limit"):
        learn(*BANDS, sample_weight=[1, 1, 1e13, 2], weights_are="counts")
    with pytest.raises(tr.OptionError, match="weights_are"):
        learn(*BANDS, sample_weight=COUNTS, weights_are="frequency")


def test_text_with_many_cases_a_value_is_no_identifier():
    X, y = {"town": [f"town {chr(97 + at // 10)}{at}" for at in range(80)]}, [0, 1] * 40
    assert tr.build(X, y, sample_weight=[50] * 80, weights_are="counts").n_leaves == 2
    with pytest.raises(tr.DataError, match="identifier"):
        tr.build(X, y, sample_weight=[50] * 80)


def test_a_number_with_many_cases_a_value_is_no_identifier():
    X, y = {"store_id": range(20)}, [0] * 10 + [1] * 10
    for weights_are, n_leaves in [("counts", 2), ("importance", 1)]:
        assert tr.fit(X, y, sample_weight=[50] * 20, weights_are=weights_are).n_leaves == n_leaves


def test_a_claim_on_no_exposure_is_refused():
    X, years = {"x": [1, 2, 3, 4]}, pd.Series([1.0, 0.0, 2.0, 0.0])
    options = {"criterion": "poisson", "sample_weight": years}
    tree = tr.build(X, pd.Series([1, 0, 3, 0]) / years, **options)
    assert tree.root.summary.rows == 2
    rates = pd.Series([1, 0, 3, 1]) / years
    with pytest.raises(tr.DataError, match="Row 3 has events but no exposure"):
        tr.fit(X, rates, **options)
    with pytest.raises(tr.DataError, match="Row 3 has events but no exposure"):
        tr.error(tree, X, rates, sample_weight=years)


AMOUNTS = {
    "claims": (1, lambda claims, random: claims),
    "per 100,000": (1e5, lambda claims, random: 1e5 * claims),
    "in thousands": (1e-3, lambda claims, random: claims / 1000),
    "money": (900, lambda claims, random: random.gamma(claims, 900)),
    "whole money": (900, lambda claims, random: random.gamma(claims, 900).round()),
}


@pytest.mark.parametrize("unit", AMOUNTS)
def test_the_interval_of_a_rate_covers_in_any_unit(unit):
    (size, amounts), covered, widths = AMOUNTS[unit], 0, []
    for random in map(draws, range(100)):
        years, X = random.uniform(0.1, 1, 2000), {"x": np.zeros(2000)}
        rates = amounts(random.poisson(0.2 * years), random) / years
        tree = tr.build(X, rates, criterion="poisson", sample_weight=years)
        (row,) = tr.report(tree, X, rates, sample_weight=years).to_dicts()
        covered += row["held_out_low"] < 0.2 * size < row["held_out_high"]
        widths.append((row["held_out_high"] - row["held_out_low"]) / (0.2 * size))
    assert covered >= 90
    # There are about 220 claims, and amounts that vary as an exponential double the variance.
    expected = 2 * 1.96 * np.sqrt((1 + ("money" in unit)) / 220)
    assert np.mean(widths) == pytest.approx(expected, rel=0.06)


def test_one_row_of_whole_events_has_their_poisson_interval():
    X, rates, years = {"x": [0, 1]}, [0.1, 0.4], [500, 1000]
    tree = tr.build(X, rates, criterion="poisson", sample_weight=years)
    row = tr.report(tree, X, rates, sample_weight=years).to_dicts()[1]
    exact = stats.chi2.ppf([0.025, 0.975], [100, 102]) / 1000
    assert [row["held_out_low"], row["held_out_high"]] == pytest.approx(exact, rel=1e-3)
