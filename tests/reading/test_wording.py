"""How the conditions and outcomes of lists and trees read."""

import ast
import re

import pandas as pd
from hypothesis import given, strategies as st
from support import oracles, strategies

import treerules as tr


def test_an_ordered_target_is_shown_in_its_order():
    y = pd.Categorical(["high", "low", "mid"], ["low", "mid", "high"], ordered=True)
    tree = tr.build({"x": [1, 2, 3]}, y)
    assert tree.schema.classes == ("high", "low", "mid")
    assert list(tr.rules(tree).to_dicts()[0])[-3:] == ["P(low)", "P(mid)", "P(high)"]


def test_a_risk_tree_leads_with_its_rate():
    tree = tr.build(
        {"x": [0] * 10 + [1] * 10}, ["bad"] * 3 + ["good"] * 16 + ["bad"], positive="bad"
    )
    assert tr.rules(tree)[0].then == "30% bad (lift 1.5, 10 rows)"
    assert '30% "bad", lift 1.5' in tr.to_sql(tree, dialect="duckdb")
    assert "30% bad" in tr.to_graphviz(tree).source


classified = strategies.training_sets(60).filter(lambda each: "task" not in each.options)


def test_the_wording_speaks_of_what_training_saw():
    def whens(values, y):
        return {rule.when for rule in tr.rules(tr.build({"c": values}, list(y)))}

    assert whens(["male", "female"], "ab") == {"c = male", "c = female"}
    assert whens([True, False, None], "abb") == {"c = yes", "c = no or missing"}
    assert whens(["I1", "VS1", "VS2", "IF"], "abbb") == {"c = I1", "c is not I1"}
    assert "c in {v10, v11, v12, and 17 more}" in whens(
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
        r" or (?:is )?missing$", "", condition.removeprefix("(").removesuffix(")")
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


def test_a_share_reads_100_percent_only_when_it_is_exact():
    shares = [tr.rules(tr.Tree(tr.Leaf({"a": 999, "b": n})))[0].then for n in (0, 1)]
    assert shares == ["a (100% of 999 rows)", "a (>99% of 1,000 rows)"]


def test_a_weighted_lift_says_so():
    tree = tr.build({"x": [0, 0, 1, 1]}, [0, 1, 0, 0], sample_weight=[3, 1, 2, 2], positive=1)
    assert tr.rules(tree)[0].then == "25% class 1 (lift 2.0 by weight, 2 rows)"


def test_a_cutoff_shows_the_label_even_if_every_rule_has_the_same():
    tree = tr.build({"x": [0] * 4 + [1] * 4}, list("bbggbggg"), positive="b")
    assert tr.rules(tr.with_cutoff(tree, 0.1))[0].then == "50% b (lift 1.33, 4 rows; predicts b)"


def test_levels_with_a_gap_between_them_are_not_worded_as_a_range():
    grade = tr.Feature("x", list("ABCD"), type="ordered")
    schema = tr.Schema([grade], ["no", "yes"], from_training=True)
    branch = tr.Branch(tr.InSet("x", ["A", "C"]), tr.Leaf({"yes": 1}), tr.Leaf({"no": 1}))
    assert tr.rules(tr.Tree(branch, schema))[0].when == "x in {A, C}"


def test_a_denial_beside_blanks_cannot_be_read_as_its_opposite():
    def whens(levels):
        tree = tr.build({"k": [*levels, None] * 2}, ([1] + [0] * len(levels)) * 2)
        return {rule.when for rule in tr.rules(tree)}

    assert whens("abc") == {"k = a", "k in {b, c} or missing"}
    assert whens("abcde") == {"k = a", "k is not a or is missing"}


def test_a_set_reads_the_same_in_the_tree_and_in_its_rules():
    levels = [f"v{n}" for n in range(10, 50)]
    tree = tr.build({"c": levels}, [90.5] * 19 + [1.5] * 11 + [2.5] * 10)
    sets = [
        re.findall(r"c (?:not )?in \{.*?\}", tr.to_text(tree, style=s)) for s in ("rules", "tree")
    ]
    assert set(sets[0]) < set(sets[1])


def test_a_column_of_0_and_1_reads_as_equal_until_it_holds_more():
    tree = tr.build({"fever": [0, 1, None]}, ["a", "b", "b"])
    assert [rule.when for rule in tr.rules(tree)] == ["fever = 0", "fever = 1 or missing"]
    assert "fever <= 0" in tr.to_text(tree, exact=True)
    assert "is 2 (new: not seen in training), which meets: fever > 0" in str(tr.explain(tree, [2]))
    assert tr.rules(tr.refit(tree, {"fever": [0, 0]}, ["a", "a"]))[0].when == "fever = 0"
    assert tr.rules(tr.refit(tree, {"fever": [0, 2]}, ["a", "b"]))[0].when == "fever <= 0"
    assert tr.rules(tr.build({"n": [0, 1] * 50 + [2]}, ["a", "b"] * 50 + ["b"]))[0].when == "n <= 0"
