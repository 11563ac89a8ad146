"""Changing a tree by hand."""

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
