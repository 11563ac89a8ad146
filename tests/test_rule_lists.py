"""`fit_rules`, and the wording of lists and trees."""

import ast
import re

import numpy as np
import pytest
from hypothesis import given, strategies as st
from support import oracles, strategies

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
    assert [line[:9] for line in lines[:3]] == ["if      " + lines[0][8], "else if d", "otherwise"]
    assert len({line.index("(rule") for line in lines[:3]}) == 1
    assert "exact=True" in lines[3]
    assert "no earlier rule" in str(tr.explain(tree, {"age": 50, "plan": "pro", "debt": 0.9}))
    assert [tr.collapse(tree, number).n_leaves for number in (1, 2, 3)] == [1, 2, 3]
    assert tr.to_python(tree).count("\n    elif ") == 1
    assert "<table" in tr.rules(tree)._repr_html_()


def test_the_wording_speaks_of_what_training_saw():
    def whens(values, y):
        return {rule.when for rule in tr.rules(tr.build({"c": values}, list(y)))}

    assert whens(["male", "female"], "ab") == {"c = male", "c = female"}
    assert whens([True, False, None], "abb") == {"c = yes", "c = no or missing"}
    assert whens(["I1", "VS1", "VS2", "IF"], "abbb") == {"c = I1", "c is not I1"}
    assert "c in {v10, v11, v12, … 20 values}" in whens(
        [f"v{n}" for n in range(10, 55)], "a" * 20 + "b" * 25
    )
    assert "c = New\xa0York" in whens(["New\xa0York", "Oslo"], "ab")


def test_figures_that_stand_together_are_counted_alike():
    tree = tr.build({"x": [0] * 10}, [1] * 9 + [0], class_weight={0: 1, 1: 20})
    assert (
        tr.rules(tree, {"x": [0] * 10}, [0] * 8 + [1] * 2)[0].then
        == "1 (90% of 10 rows; held out: 20% of 10 rows)"
    )
    assert "by weight" in tr.rules(tr.build({"x": [0, 0]}, [0, 1], sample_weight=[1, 3]))[0].then


def _reader_follows(condition, row):
    """What a person makes of one printed condition."""
    condition, or_missing = re.subn(
        r" or missing$", "", condition.removeprefix("(").removesuffix(")")
    )
    name = re.search(r"c\d", condition)[0]
    if row[name] is None or " is " in condition:
        return (
            bool(or_missing)
            or condition == f"{name} is {'' if row[name] is None else 'not '}missing"
        )
    condition = re.sub(r"\b[pqrst]\b", r"'\g<0>'", condition.replace(" = ", " == "))
    return eval(compile(ast.parse(condition, mode="eval"), "<rule>", "eval"), dict(row))


@given(classified, st.booleans(), st.randoms(use_true_random=True))
def test_a_reader_of_the_exact_text_reaches_the_same_rule(training, is_list, random):
    X = [{f"c{at}": value for at, value in enumerate(row.values())} for row in training.rows]
    tree = tr.fit_rules(X * 9, training.y * 9, max_rules=9) if is_list else tr.build(X, training.y)
    text = re.sub(r"\n +and ", " and ", tr.to_text(tree, style="rules", exact=True))
    printed = [re.search(r"if +(.*?) +then ", line) for line in text.split("\n")]
    for _ in range(20):
        row = oracles.cleaned(
            {f.name: random.choice(strategies.probe_values(tree, f)) for f in tree.schema.features},
            tree.schema,
        )
        met = (
            not when or all(_reader_follows(each, row) for each in when[1].split(" and "))
            for when in printed
        )
        assert next(at for at, holds in enumerate(met, 1) if holds) == tr.apply(tree, [row])[0]
