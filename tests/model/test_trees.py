"""Trees as values."""

import copy
import pickle

import attrs
import numpy as np
import pytest
from hypothesis import given
from support import large_trees, oracles, strategies

import treerules as tr


@given(strategies.trees)
def test_trees_are_values(tree):
    for same in (pickle.loads(pickle.dumps(tree)), copy.copy(tree), copy.deepcopy(tree)):
        assert same == tree
        assert hash(same) == hash(tree)
    assert tr.Tree(tree.root, tree.schema) == tree  # what the builder makes passes validation


@given(strategies.trees)
def test_walk_and_fold_visit_every_node(tree):
    nodes = dict(tr.walk(tree))
    assert all(tr.node_at(tree, path) is node for path, node in nodes.items())
    assert len(nodes) == 2 * tree.n_leaves - 1
    assert tree.depth == max(map(len, nodes))
    in_order = tr.fold(tree, lambda leaf: [leaf], lambda branch, left, right: left + right)
    assert in_order == oracles.leaves(tree.root)


def test_nodes_are_frozen_and_differ_by_content(loans):
    for value, field in [(loans, "root"), (loans.root, "left"), (loans.root.split, "value")]:
        with pytest.raises(attrs.exceptions.FrozenInstanceError):
            setattr(value, field, None)
    assert loans != tr.collapse(loans, "L")
    assert loans.root != tr.Branch(loans.root.split, loans.root.right, loans.root.left)


def test_numpy_scalars_become_built_in():
    assert type(tr.Threshold(np.str_("x"), np.float32(0.5)).value) is float
    assert type(tr.Leaf({np.int64(1): np.int64(2)}).summary.labels[0]) is int


def test_an_unset_missing_side_is_the_heavier():
    branch = tr.Branch(tr.Threshold("x", 1), tr.Leaf({"a": 3}), tr.Leaf({"b": 1}))
    assert branch.split.missing == "left"


A, B = tr.Leaf({"a": 1}), tr.Leaf({"b": 1})
ON_X = tr.Branch(tr.Threshold("x", 1), A, B)


@pytest.mark.parametrize(
    "make",
    [
        lambda: tr.Threshold("x", float("nan")),
        lambda: tr.Threshold("x", float("inf")),
        lambda: tr.Threshold("x", 1, "up"),
        lambda: tr.InSet("x", []),
        lambda: tr.InSet("x", "abc"),
        lambda: tr.InSet("x", ["a", 1]),
        lambda: tr.Leaf({}),
        lambda: tr.Leaf({"a": -1}),
        lambda: tr.Branch("x <= 1", A, B),
        lambda: tr.Branch(tr.IsMissing("x"), A, None),
        lambda: tr.Tree(tr.Branch(tr.IsMissing("x"), A, tr.Leaf(1.5))),
        lambda: tr.Tree(tr.Branch(tr.InSet("x", ["p"]), ON_X, B)),
        lambda: tr.Tree(ON_X, tr.Schema([tr.Feature("other")], ["a", "b"])),
        lambda: tr.Tree(ON_X, tr.Schema([tr.Feature("x")], ["a"])),
        lambda: tr.Schema([tr.Feature("x"), tr.Feature("x")]),
    ],
)
def test_invalid_parts_are_refused(make):
    with pytest.raises(tr.TreeRulesError):
        make()


@pytest.mark.parametrize("side", ["left", "right"])
def test_nothing_recurses_on_depth(side):
    tree, again = large_trees.chain(5000, side), large_trees.chain(5000, side)
    assert tree == again == pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree)
    assert hash(tree) == hash(again)
    assert repr(tree) == "<Tree for classification: 5,001 leaves, depth 5,000>"
    assert len(repr(tree.root)) < 200
    assert tr.from_json(tr.to_json(tree)) == tree

    X = {"x": np.arange(5001)}
    y = tr.predict(tree, X)
    assert sorted(tr.apply(tree, X)) == list(range(1, 5002))
    assert tr.error(tree, X, y) == 0
    assert tr.predict_proba(tree, X).sum() == 5001
    for same in (tr.prune(tree, X, y), tr.simplify(tree), tr.refit(tree, X, y)):
        assert same is tree
    assert tr.prune_to_leaves(tree, 100).n_leaves <= 100
    assert (
        tr.prune_cost_complexity(tree, 1).n_leaves == tr.pruning_curve(tree, X, y)[-1].leaves == 1
    )

    deepest = max(tr.rules(tree), key=lambda rule: len(rule.path))
    row = {"x": int(np.flatnonzero(tr.apply(tree, X) == deepest.number)[0])}
    assert tr.explain(tree, row).rule == deepest
    assert tr.predict_one(tr.override(tree, deepest.path, "end", reason="r"), row) == "end"
    assert tr.collapse(tree, deepest.path[:-1]).depth == 4999
    inside = tr.Threshold("x", row["x"] - 0.5)
    assert tr.split_at(tree, deepest.path, inside, X, y).depth == 5001
    assert tr.fold(tree, lambda leaf: 1, lambda branch, left, right: left + right) == 5001
    assert tr.feature_importance(tree) == {"x": 1.0}
    assert tr.to_text(tree).count("\n") == 9999
    assert "folded" in tr.to_graphviz(tree, highlight=row).source


def test_work_that_would_exhaust_memory_is_refused():
    tree = large_trees.chain(70_000)
    with pytest.raises(tr.ExportError, match="Prune it"):
        tr.rules(tree)
    with pytest.raises(tr.OptionError, match="prune_cost_complexity"):
        tr.prune_to_leaves(tree, 30_000)
    assert tr.predict_one(tree, {"x": 70_000}) == "end"


@pytest.mark.parametrize(
    ("y", "positive"),
    [([0, 1, 1], 1), (["No", "YES", "YES"], "YES"), (["bad", "good", "good"], "bad")],
)
def test_the_positive_class_is_fixed_when_the_tree_is_made(y, positive):
    tree = tr.build({"x": [1, 2, 3]}, y)
    flipped = tr.refit(tree, {"x": [1, 1, 3]}, [y[0], y[0], y[1]])
    assert tree.schema.positive == tr.from_json(tr.to_json(flipped)).schema.positive == positive
