"""`compare`, against pandas."""

import numpy as np
import pandas as pd
import pytest

import treerules as tr

_RANDOM = np.random.default_rng(0)
X = pd.DataFrame(_RANDOM.integers(100, size=(900, 2)), columns=["age", "debt"])
SCORE = X["debt"] - X["age"] + _RANDOM.normal(0, 20, 900)
Y = pd.Series(np.where(SCORE > 30, "bad", "good"))
WEIGHT = _RANDOM.random(900) + 0.5
OLD = tr.write_rules({"age < 18": "bad", "debt > 95": "bad"}, X, Y, otherwise="good")
NEW = tr.write_rules({"debt > 80": "bad", "age < 18": "bad"}, X, Y, otherwise="good")


@pytest.mark.parametrize("y", [Y, SCORE, pd.cut(SCORE, 3, labels=list("abc")).astype(str)])
def test_the_rows_that_change(y):
    old, new = (tr.build(X[:300], y[:300], max_depth=depth) for depth in (1, 3))
    made = tr.compare(old, new, X, y, sample_weight=WEIGHT)
    rows = pd.DataFrame({"old_rule": tr.apply(old, X), "new_rule": tr.apply(new, X), "w": WEIGHT})
    rows["old_answer"], rows["new_answer"] = tr.predict(old, X), tr.predict(new, X)
    rows["y"] = y if y is SCORE else y == ("bad" if y is Y else rows["new_answer"])
    changed = rows[rows["old_answer"] != rows["new_answer"]]
    assert made.changed == pytest.approx(changed["w"].sum() / WEIGHT.sum())
    keys = ["old_rule", "new_rule", "old_answer", "new_answer"]
    pairs = sorted(changed.groupby(keys), key=lambda pair: -pair[1]["w"].sum())
    assert made.to_dicts() == [
        dict(zip(keys, key, strict=True))
        | {"rows": len(own)}
        | {"mean" if y is SCORE else "rate": pytest.approx(np.average(own["y"], weights=own["w"]))}
        for key, own in pairs
    ]


def test_it_names_the_rules_added_and_dropped_and_sets_the_figures_side_by_side():
    sections = str(made := tr.compare(OLD, NEW, X, Y)).split("\n\n")
    n_changed = ((X["age"] >= 18) & X["debt"].between(81, 95)).sum()
    assert (
        sections[0]
        == f"Verdict\n  The answer changes for {n_changed} of 900 rows ({n_changed / 900:.1%})."
    )
    assert " ".join(sections[1].split()) == "Rules added rule when predicts 1 debt > 80 bad"
    assert " ".join(sections[2].split()) == "Rules dropped rule when predicts 2 debt > 95 bad"
    (line,) = [each for each in sections[3].split("\n") if "recall" in each]
    recalls = [np.mean(tr.predict(tree, X)[Y == "bad"] == "bad") for tree in (OLD, NEW)]
    assert line.split()[2::4] == [f"{each:.1%}" for each in recalls]
    assert "debt &gt; 80" in made._repr_html_() and made._repr_html_() in made.to_html()


def test_without_y_there_are_no_figures_and_the_same_rules_change_nothing():
    made = tr.compare(OLD, NEW, X)
    assert "rate" not in made.to_dicts()[0] and "recall" not in str(made)
    assert ((same := tr.compare(OLD, OLD, X, Y)).changed, same.to_dicts()) == (0, [])


def test_a_new_label_makes_a_new_rule():
    flipped = tr.override(OLD, 1, "good", reason="r")
    assert str(tr.compare(OLD, flipped, X)).count("age < 18") == 2


def test_both_sides_have_one_positive_class():
    other = tr.write_rules(
        {"age < 18": "bad", "debt > 95": "bad"}, X, Y, otherwise="good", positive="good"
    )
    (line,) = [each for each in str(tr.compare(other, OLD, X, Y)).split("\n") if "recall" in each]
    assert line.split()[2] == line.split()[6]


def test_rules_that_were_learned_on_the_rows_given_are_said_to_be():
    tree = tr.fit(X, Y)
    assert "new rules were learned on these rows" in str(tr.compare(OLD, tree, X, Y))
    assert "learned on" not in str(tr.compare(OLD, tree, X[1:], Y[1:]))


def test_labels_and_numbers_cannot_be_compared():
    with pytest.raises(tr.OptionError, match="predict text labels, and the new ones numbers"):
        tr.compare(OLD, tr.build(X, SCORE), X)


def test_a_change_of_order_is_named():
    policy = {"age < 18": "bad", "debt < 9": "good"}
    old, new = (
        tr.write_rules(dict(each), X, Y, otherwise="good")
        for each in (policy, reversed(policy.items()))
    )
    assert "another order" in str(tr.compare(old, new, X))
    assert "another order" not in str(tr.compare(OLD, NEW, X))


def test_a_tariff_and_a_poisson_tree_share_their_figure_and_a_new_price_is_a_new_rule():
    rates = X["debt"] / 100
    old, dearer = (tr.write_rules({"debt < 50": x}, X, rates, otherwise=None) for x in (0.2, 0.3))
    text = str(tr.compare(old, tr.build(X, rates, criterion="poisson", max_depth=2), X, rates))
    assert f"{tr.error(old, X, rates, loss='poisson'):.4g}" in text and "RMSE" not in text
    assert str(tr.compare(old, dearer, X)).count("debt < 50") == 2


def test_a_rate_is_of_the_old_positive_class_where_the_new_rules_have_none():
    y = pd.cut(SCORE, 3, labels=list("abc")).astype(str)
    old = tr.write_rules({"debt > 90": "c"}, X, y, otherwise="b", positive="c")
    new = tr.write_rules({"debt > 95": "c"}, X, y, otherwise="b")
    (pair,) = tr.compare(old, new, X, y).to_dicts()
    assert pair["rate"] == pytest.approx(np.mean(y[X["debt"].between(91, 95)] == "c"))
