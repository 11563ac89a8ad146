"""Rules, text, explanations and importance."""

import re
import textwrap

import pandas as pd
import pytest
from hypothesis import given
from support import oracles, strategies

import treerules as tr


def test_rules_merge_conditions_by_column_and_line_up(loans):
    assert tr.to_text(loans, style="rules") == textwrap.dedent("""\
        rule 1: if age <= 18                                             then no  (100% of 6 rows)
        rule 2: if 18 < age <= 30 and (plan in {free, trial} or missing) then no  (80% of 10 rows)
        rule 3: if 18 < age <= 30 and plan not in {free, trial}          then yes (75% of 20 rows)
        rule 4: if (age > 30 or missing) and income is missing           then no  (75% of 4 rows)
        rule 5: if (age > 30 or missing) and income is not missing       then yes (100% of 40 rows)
        The rules' figures are of training rows.""")


@given(strategies.trees_and_labelled_rows())
def test_rules_report_held_out_rows(case):
    tree, X, y = case
    for rule in tr.rules(tree, X, y):
        mine = [at for at, row in enumerate(X) if oracles.follow(tree.root, row)[1] == rule.number]
        assert rule.held_out_rows == len(mine)
        error = tr.error(tree, [X[at] for at in mine], [y[at] for at in mine]) if mine else None
        assert rule.held_out_error == pytest.approx(error)


@given(strategies.trees)
def test_users_text_never_adds_a_line(tree):
    texts = [*map(str, tr.rules(tree)), *tr.to_text(tree).split("\n")]
    assert all(len(text.splitlines()) == 1 for text in texts)
    assert len(re.findall(r"rule \d", tr.to_text(tree, exact=True))) == tree.n_leaves


def test_rules_go_into_a_frame(loans):
    frame = pd.DataFrame(tr.rules(loans).to_dicts())
    assert list(frame) == [
        "number",
        "path",
        "conditions",
        "prediction",
        "rows",
        "confidence",
        "P(no)",
        "P(yes)",
    ]
    assert frame["P(yes)"].tolist() == [0, 0.2, 0.75, 0.25, 1]
    assert frame["rows"].tolist() == [6, 10, 20, 4, 40]


def test_an_explanation_shows_missing_and_new_values(loans):
    text = str(tr.explain(loans, {"age": 25, "plan": "gold", "income": None}))
    assert "rule 3: yes" in text
    assert "age is 25, which meets: 18 < age <= 30" in text
    assert "plan is gold (new: not seen in training)" in text
    assert "age is missing" in str(tr.explain(loans, [None, "pro", 1]))


@given(strategies.trees)
def test_importance_is_the_share_of_impurity_removed(tree):
    gains = dict.fromkeys(tree.schema.positions, 0)
    for _, node in tr.walk(tree):
        if isinstance(node, tr.Branch):
            own, *sides = (
                oracles.node_impurity(n, tree.schema) for n in (node, node.left, node.right)
            )
            names = {condition.feature for condition in node.split.side(True)}
            for name in names:
                gains[name] += (own - sum(sides)) / len(names)
    if (total := sum(gains.values())) > 1e-6:
        shares = {name: gain / total for name, gain in gains.items()}
        assert tr.feature_importance(tree) == pytest.approx(shares, abs=1e-6)


@pytest.mark.parametrize(("value", "is_new"), [("q", False), ("other", True), (None, False)])
def test_a_step_holds_the_value_and_whether_it_is_new(value, is_new):
    (step,) = tr.explain(tr.build({"c": list("pqq")}, list("abb")), [value]).steps
    assert (step.value, step.is_new) == (value, is_new)


@pytest.mark.parametrize(("value", "word"), [(True, "yes"), (False, "no")])
def test_an_explanation_says_yes_or_no_for_a_boolean(value, word):
    (step,) = tr.explain(tr.build({"member": [True, False]}, list("ab")), [value]).steps
    assert str(step) == f"member is {word}, which meets: member = {word}"


def test_an_explanation_names_a_new_value_that_passed_an_earlier_rule_by():
    rule = tr.AllOf([tr.Interval("age", high=30), tr.Membership("plan", ["pro"])])
    tree = tr.Tree(tr.Branch(rule, tr.Leaf({"yes": 5}), tr.Leaf({"no": 9})))
    assert "plan is gold (new" in str(tr.explain(tree, {"age": 20, "plan": "gold"}))
    assert "plan is" not in str(tr.explain(tree, {"age": 40, "plan": "pro"}))
