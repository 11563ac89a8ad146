"""Changing a tree by hand."""

import re

import pytest
from hypothesis import given
from support import oracles, strategies

import treerules as tr


def test_collapse_pools_the_counts():
    tree = tr.Tree(tr.Branch(tr.Threshold("x", 0), tr.Leaf({"b": 2}), tr.Leaf({"a": 5})))
    leaf = tr.collapse(tree, "")
    assert (leaf.root, leaf.n_leaves, leaf.depth) == (tr.Leaf({"a": 5, "b": 2}), 1, 0)
    assert tree.n_leaves == 2


def test_edits_share_the_rest(loans):
    for edited in (tr.collapse(loans, "LR"), tr.override(loans, "LRL", "yes", reason="r")):
        assert edited.root.right is loans.root.right
        assert edited.root.left.left is loans.root.left.left
    assert tr.collapse(loans, "LL") is loans


@pytest.mark.parametrize("path", ["X", "lr", "LLL", 0, 6, None])
def test_a_bad_path_is_named(loans, path):
    with pytest.raises(tr.TreeRulesError, match="path"):
        tr.node_at(loans, path)


def test_an_override_changes_the_answer_and_nothing_else(loans):
    edited, row = tr.override(loans, "RL", "yes", reason="policy 4.2"), [40, "pro", None]
    assert (tr.predict_one(loans, row), tr.predict_one(edited, row)) == ("no", "yes")
    assert tr.predict_proba(edited, [row]).tolist() == [[0.75, 0.25]]
    assert tr.override(edited, "RL", None) == loans
    outputs = [
        tr.to_text,
        tr.to_python,
        tr.to_javascript,
        tr.to_c,
        tr.to_json,
        tr.to_graphviz,
        tr.rules,
    ]
    texts = [output(edited) for output in outputs] + [
        tr.explain(edited, row),
        tr.to_sql(edited, dialect="spark"),
    ]
    assert all("policy 4.2" in str(text) for text in texts)


def test_nothing_drops_an_override_silently(loans):
    edited = tr.override(loans, "RL", "yes", reason="policy")
    X, y = [[40, "pro", 1]], ["yes"]
    for smaller in (
        tr.simplify(edited),
        tr.prune(edited, X, y),
        tr.prune_cost_complexity(edited, 9),
        tr.refit(edited, X, y),
    ):
        assert tr.node_at(smaller, "RL").override == tr.Override("yes", "policy")
    with pytest.raises(tr.OptionError, match="override"):
        tr.collapse(edited, "R")


@pytest.mark.parametrize(
    ("path", "prediction", "reason", "message"),
    [("L", "yes", "r", "branch"), ("LL", "Yes", "r", "classes"), ("LL", "yes", " ", "reason")],
)
def test_bad_overrides(loans, path, prediction, reason, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.override(loans, path, prediction, reason=reason)


@given(strategies.trees_and_labelled_rows())
def test_refit_recounts_each_leaf(case):
    tree, X, y = case
    again = tr.refit(tree, X, y)
    for before, after in zip(tr.rules(tree), tr.rules(again), strict=True):
        mine = [
            t
            for row, t in zip(X, y, strict=True)
            if oracles.follow(tree.root, row)[1] == after.number
        ]
        summary = tr.node_at(again, after.path).summary
        assert (after.conditions, after.reason, after.rows) == (
            before.conditions,
            before.reason,
            len(mine),
        )
        if not mine:
            assert after.prediction == before.prediction
        elif tree.schema.classes:
            assert summary.counts == {label: mine.count(label) for label in mine}
        else:
            assert summary.mean == pytest.approx(sum(mine) / len(mine))
    assert again.root.summary.rows == len(y)
    assert tr.from_json(tr.to_json(again)) == again
    assert tr.predict(tr.simplify(again), X).tolist() == tr.predict(again, X).tolist()
    assert tr.error(tr.prune(again, X, y), X, y) <= tr.error(again, X, y) * (1 + 1e-9)
    assert "ule 1" in tr.to_graphviz(again).source


@pytest.mark.parametrize(("label", "side"), [("a", "left"), ("b", "right")])
def test_split_at_counts_rows_and_learns_where_blanks_go(label, side):
    X, y = {"x": [1, 2, 3, 4, None], "g": list("pppqp")}, [*"aabc", label]
    tree = tr.collapse(tr.build(X, y), "")
    tree = tr.split_at(tree, "", tr.InSet("g", ["q"]), X, y)
    edited = tr.split_at(tree, "R", tr.Threshold("x", 2.5), X, y)
    assert edited.root.left is tree.root.left
    assert edited.root.right.split.missing == side
    assert edited.root.right.summary == tree.root.right.summary
    assert tr.error(edited, X, y) == 0


def meets(when, value):
    """Whether a value meets the text of a condition on the column p, as a reader would take it."""
    if value is None:
        return when.endswith("missing") and "not missing" not in when
    if when in ("p is missing", "p is not missing"):
        return "not" in when
    relation, listed = re.fullmatch(r"p (=|!=|is not|in|not in) (.*?)( or missing)?", when).group(
        1, 2
    )
    return (value.lower() in listed.lower().strip("{}").split(", ")) == (relation in ("=", "in"))


@pytest.mark.parametrize(
    "new", [list("abccc"), ["a", "b", "cat", "CAT", None], ["a", "b", "", "", ""]]
)
def test_the_text_after_refit_is_true_of_the_rows_counted(new):
    tree = tr.build({"p": list("aabbb")}, list("nnyyy"))
    again = tr.refit(tree, {"p": new}, list("nynnn"))
    for rule in tr.rules(again):
        assert sum(meets(rule.when, value or None) for value in new) == rule.rows
    probes = {"p": [*new, " A", "other"]}
    assert tr.apply(again, probes).tolist() == tr.apply(tree, probes).tolist()


def test_refit_speaks_of_blank_numbers_and_undeclared_levels():
    y = list("nnyyy")
    by_age = tr.refit(tr.build({"age": [1, 1, 3, 3, 3]}, y), {"age": [1, 3, None, None, 3]}, y)
    assert tr.rules(by_age)[1].when == "age > 2 or missing"
    by_grade = tr.build({"p": list("aabbb")}, y, ordered={"p": ["a", "b"]})
    assert tr.rules(tr.refit(by_grade, {"p": list("abccc")}, y))[1].when == "p != a or is missing"
    assert (
        tr.refit(by_grade, {"p": list("aabbbc")}, [*y, "n"], sample_weight=[1] * 5 + [0])
        == by_grade
    )


def test_edits_see_each_category_that_the_schema_lacks():
    X, y = {"p": list("aabbccdd")}, list("nnnnyynn")
    stump = tr.refit(tr.build({"p": list("ab")}, list("ny"), max_depth=0), X, y)
    best = tr.best_splits(stump, "", X, y)[0]
    assert (best.split.values, best.gain) == (("c",), pytest.approx(0.375))
    for edited in (
        tr.regrow(stump, "", X, y),
        tr.split_at(stump, "", "p", X, y),
        tr.split_at(stump, "", best.split, X, y),
    ):
        assert tr.predict(edited, X).tolist() == y
        assert tr.rules(tr.from_json(tr.to_json(edited)))[0].when == "p = c"


DECIDED = {"p": list("aabbc"), "x": [1, 2, 8, 9, 9], "f": [True, True, False, False, False]}
EARLY_RULE = tr.AllOf([tr.Interval("x", high=5), tr.Membership("p", ["a"])])


def divided_twice(first, path, second):
    tree = tr.build(DECIDED, list("nynyn"), max_depth=0)
    for at, split in (("", first), (path, second)):
        tree = tr.split_at(tree, at, split, DECIDED, list("nynyn"))
    return tree


@pytest.mark.parametrize(
    ("first", "path", "second"),
    [
        (tr.InSet("p", ["a"]), "L", tr.InSet("p", ["b"])),
        (tr.InSet("p", ["a"]), "L", tr.InSet("p", ["a", "b"])),
        (tr.InSet("p", ["a"]), "R", tr.InSet("p", ["a"], "left")),
        (tr.Threshold("x", 5), "R", tr.Threshold("x", 3)),
        (tr.Threshold("x", 5, "left"), "L", tr.Threshold("x", 7, "right")),
        (tr.Threshold("x", 5, "right"), "L", tr.IsMissing("x")),
        (tr.InSet("f", [True]), "R", tr.InSet("f", [False])),
        (EARLY_RULE, "R", tr.AllOf([tr.Interval("x", high=2), tr.Membership("p", ["a"])])),
    ],
)
def test_a_split_that_is_already_decided_is_refused(first, path, second):
    with pytest.raises(tr.OptionError, match="divides nothing"):
        divided_twice(first, path, second)


@pytest.mark.parametrize(
    "second",
    [tr.Threshold("x", 2), tr.Threshold("x", 50), tr.IsMissing("x"), tr.InSet("p", list("bc"))],
)
def test_a_side_may_wait_for_rows_to_come(second):
    assert 0 in [rule.rows for rule in tr.rules(divided_twice(EARLY_RULE, "R", second))]


def test_splits_by_hand_take_levels_and_dates():
    X, y = {"grade": list("ABCC"), "day": ["2024-01-05", "2024-02-05"] * 2}, list("aabb")
    tree = tr.build(X, y, ordered={"grade": list("ABC")}, max_depth=0)
    tree = tr.split_at(
        tr.split_at(tree, 1, tr.Threshold("grade", "B"), X, y),
        2,
        tr.Threshold("day", "2024-01-31"),
        X,
        y,
    )
    assert [rule.when for rule in tr.rules(tree)][:2] == [
        "grade <= B",
        "grade >= C and day < 2024-02-01",
    ]


def test_rename_and_shares_of_the_rows(penguins):
    X, y = penguins
    tree = tr.build(X, y, min_samples_leaf=0.1)
    assert tree == tr.build(X, y, min_samples_leaf=35)
    names = {name: name.upper() for name in X}
    assert (tr.apply(tr.rename(tree, names), X.rename(columns=names)) == tr.apply(tree, X)).all()


def test_split_at_refuses_another_table():
    X, y = {"x": [1, 2, 3]}, list("aab")
    with pytest.raises(tr.DataError, match="refit"):
        tr.split_at(
            tr.build(X, y, max_depth=0),
            "",
            tr.Threshold("x", 49),
            {"x": range(100)},
            list("ab") * 50,
        )


def test_a_leaf_hands_its_override_to_both_halves_and_cannot_be_regrown():
    X, y = {"x": [1, 2, 3, 4]}, list("aabc")
    tree = tr.override(tr.build(X, y, max_depth=0), "", "c", reason="policy")
    halves = tr.rules(tr.split_at(tree, "", "x", X, y))
    assert [(rule.prediction, rule.reason) for rule in halves] == [("c", "policy")] * 2
    with pytest.raises(tr.OptionError, match="drop an override"):
        tr.regrow(tree, "", X, y)
