"""`fit_rules`."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from support import strategies

import treerules as tr

classified = strategies.training_sets(60).filter(lambda each: "task" not in each.options)


def planted(n_rows, noise, seed=0):
    random = np.random.default_rng(seed)
    X = {
        "age": random.integers(18, 80, n_rows),
        "debt": random.random(n_rows).round(2),
        "plan": random.choice(["free", "pro", "team"], n_rows),
        "noise": random.random(n_rows),
    }
    y = np.select(
        [(X["age"] <= 30) & (X["plan"] == "free"), X["debt"] > 0.8], ["leave", "refer"], "stay"
    )
    return X, np.where(random.random(n_rows) < noise, random.permutation(y), y)


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_planted_list_is_found(noise):
    listed = tr.rules(tr.fit_rules(*planted(5000, noise)))
    found = [(sorted(rule.when.split(" and ")), rule.prediction) for rule in listed]
    assert found == [
        (["age <= 30", "plan = free"], "leave"),
        (["debt > 0.806", "no earlier rule"], "refer"),
        (["no earlier rule"], "stay"),
    ]


@given(
    classified,
    st.sampled_from([None, 1, 2, 3]),
    st.sampled_from([None, 1, 2]),
    st.sampled_from([1, 4]),
)
def test_lists_keep_their_budget_and_count_their_rows(training, max_rules, max_conditions, least):
    options = {key: value for key, value in training.options.items() if key != "criterion"}
    options |= {"max_rules": max_rules, "max_conditions": max_conditions, "min_samples_leaf": least}
    if "sample_weight" in options:
        options["sample_weight"] = options["sample_weight"] * 4
    X, y = training.rows * 4, training.y * 4
    tree = tr.fit_rules(X, y, **options)
    assert tree == tr.fit_rules(X, y, **options) == tr.Tree(tree.root, tree.schema)
    assert tree.n_leaves <= (max_rules or 99)
    assert tr.refit(tree, X, y, sample_weight=options.get("sample_weight")) is tree
    for rule in tr.rules(tree):
        assert len(rule.conditions) <= (max_conditions or 99)
        assert rule.rows >= least
        assert all(
            tree.schema.feature(each.feature).has_missing
            for each in rule.conditions
            if each.missing
        )


def test_positive_makes_every_rule_pick_out_that_class():
    X, y = planted(3000, 0.1)
    for label in (True, False):
        listed = tr.rules(tr.fit_rules(X, y == "stay", positive=label))
        assert [rule.prediction for rule in listed] == [label] * (len(listed) - 1) + [not label]


def test_numbers_are_sent_to_fit():
    with pytest.raises(tr.DataError, match="Use fit"):
        tr.fit_rules({"x": [1, 2]}, [0.5, 1.5])


def test_a_list_reads_and_edits_as_a_list():
    tree = tr.fit_rules(*planted(5000, 0))
    lines = tr.to_text(tree).split("\n")
    assert [line.split("(rule")[0] for line in lines[:3]] == [
        "if      age <= 30 and plan = free  then leave  ",
        "else if debt > 0.806               then refer  ",
        "otherwise                               stay   ",
    ]
    assert "exact=True" in lines[3]
    assert "no earlier rule" in str(tr.explain(tree, {"age": 50, "plan": "pro", "debt": 0.9}))
    assert [tr.collapse(tree, number).n_leaves for number in (1, 2, 3)] == [1, 2, 3]
    assert tr.to_python(tree).count("\n    elif ") == 1
    assert "<table" in tr.rules(tree)._repr_html_()


@pytest.mark.parametrize("sign", [1, -1])
def test_one_rule_takes_blanks_with_either_end_of_a_range(sign):
    x = np.tile([*range(1, 11), np.nan], 30)
    y = np.isnan(x) | (sign * (x - 5.5) > 3)
    tree = tr.fit_rules({"x": x}, y, max_rules=2, max_conditions=1, positive=True)
    assert tr.predict(tree, {"x": x}).tolist() == y.tolist()
