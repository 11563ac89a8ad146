"""The pruners, against a search of every pruning."""

import pickle
import random
from itertools import pairwise

import pytest
from hypothesis import given, strategies as st
from support import oracles, plain_cart, strategies

import treerules as tr


def as_pruning(original, pruned):
    """The original's nodes that are leaves in the pruned tree."""
    paths = [path for path, node in tr.walk(pruned) if isinstance(node, tr.Leaf)]
    return {path: tr.node_at(original, path) for path in paths}


def losses(tree):
    return ["mistakes", "brier"] if tree.schema.classes else ["squared_error"]


def at_most(value):
    return value * (1 + 1e-9) + 1e-15


def assert_shares_what_it_can(original, pruned):
    for path, node in tr.walk(pruned):
        before = tr.node_at(original, path)
        assert (node is before) == (node.n_leaves == before.n_leaves)
    assert (pruned is original) == (pruned.n_leaves == original.n_leaves)


@given(strategies.trees_and_labelled_rows())
def test_pruning_never_raises_validation_error(case):
    tree, X, y = case
    before = pickle.dumps(tree)
    for loss in losses(tree):
        curve = tr.pruning_curve(tree, X, y, loss=loss)
        pruned = tr.prune(tree, X, y, loss=loss)
        for smaller in (
            pruned,
            tr.prune_to_leaves(tree, tree.n_leaves, X, y, loss=loss),
            curve.tree_at(curve.chosen),
        ):
            assert tr.error(smaller, X, y, loss=loss) <= at_most(tr.error(tree, X, y, loss=loss))
            assert smaller.n_leaves <= tree.n_leaves
            assert_shares_what_it_can(tree, smaller)
        assert tr.prune(pruned, X, y, loss=loss) is pruned
    assert tree == pickle.loads(before)


@given(strategies.trees_and_labelled_rows(), st.randoms(use_true_random=True))
def test_prune_is_the_smallest_pruning_with_the_least_error(case, chance):
    tree, X, y = case
    weights = [chance.choice([0.5, 1, 2]) for _ in y]
    for loss in losses(tree):

        def cost(pruning, loss=loss):
            return oracles.validation_loss(tree, pruning, X, y, loss, weights)

        pruned = tr.prune(tree, X, y, loss=loss, sample_weight=weights)
        least, size = oracles.smallest_best(oracles.prunings(tree.root), cost)
        assert (cost(as_pruning(tree, pruned)), pruned.n_leaves) == (pytest.approx(least), size)
        costs = [
            oracles.class_cost(tree.schema, label) if tree.schema.classes else 1 for label in y
        ]
        total = sum(weight * each for weight, each in zip(weights, costs, strict=True))
        assert tr.error(pruned, X, y, loss=loss, sample_weight=weights) == pytest.approx(
            least / total
        )


@given(strategies.trees_and_labelled_rows(), st.integers(1, 7), st.booleans())
def test_prune_to_leaves_is_the_best_within_the_budget(case, budget, is_validated):
    tree, X, y = case
    allowed = [each for each in oracles.prunings(tree.root) if len(each) <= budget]
    if not allowed:
        with pytest.raises(tr.OptionError, match="overrides"):
            tr.prune_to_leaves(tree, budget)
        return
    for loss in losses(tree):

        def cost(pruning, loss=loss):
            if is_validated:
                return oracles.validation_loss(tree, pruning, X, y, loss)
            return sum(oracles.training_loss(node, tree.schema, loss) for node in pruning.values())

        pruned = tr.prune_to_leaves(tree, budget, *[X, y] * is_validated, loss=loss)
        least, size = oracles.smallest_best(allowed, cost)
        assert (cost(as_pruning(tree, pruned)), pruned.n_leaves) == (pytest.approx(least), size)
        assert_shares_what_it_can(tree, pruned)


@given(strategies.trees, st.sampled_from([0, 0.001, 0.013, 0.05, 0.125, 0.3, 2]))
def test_cost_complexity_is_the_smallest_of_the_cheapest(tree, alpha):
    schema, weight = tree.schema, tree.root.summary.weight
    if schema.classes:
        weight = sum(
            w * oracles.class_cost(schema, c) for c, w in oracles.counts(tree.root).items()
        )

    def cost(pruning):
        return sum(
            oracles.node_impurity(node, schema) / weight + alpha for node in pruning.values()
        )

    pruned = tr.prune_cost_complexity(tree, alpha)
    least, size = oracles.smallest_best(oracles.prunings(tree.root), cost)
    assert (cost(as_pruning(tree, pruned)), pruned.n_leaves) == (pytest.approx(least), size)


@given(strategies.trees_and_labelled_rows())
def test_the_curve_lists_each_nested_pruning(case):
    tree, X, y = case
    curve = tr.pruning_curve(tree, X, y)
    for index, point in enumerate(curve):
        there = curve.tree_at(index)
        assert there.n_leaves == point.leaves
        assert tr.error(there, X, y) == pytest.approx(point.validation_loss)
    for larger, smaller in pairwise(curve):
        assert larger.leaves > smaller.leaves
        assert tr.prune_cost_complexity(tree, smaller.alpha * (1 - 1e-6)).n_leaves == larger.leaves
    assert curve[-1].leaves == min(map(len, oracles.prunings(tree.root)))
    assert pickle.loads(pickle.dumps(curve)).tree_at(-1) == curve.tree_at(-1)


@given(strategies.training_sets())
def test_the_curves_training_loss_is_the_error_on_the_training_rows(training):
    curve, weights = tr.pruning_curve(training.build()), training.options.get("sample_weight")
    for index, point in enumerate(curve):
        error = tr.error(curve.tree_at(index), training.rows, training.y, sample_weight=weights)
        assert point.training_loss == pytest.approx(error)


@given(strategies.trees_and_rows())
def test_simplify_is_the_smallest_tree_with_the_same_answers(case):
    tree, rows = case
    simple = tr.simplify(tree)
    assert tr.predict(simple, rows).tolist() == tr.predict(tree, rows).tolist()

    def is_uniform(node):
        return len({oracles.answer(leaf, tree.schema) for leaf in oracles.leaves(node)}) == 1

    faithful = [each for each in oracles.prunings(tree.root) if all(map(is_uniform, each.values()))]
    assert simple.n_leaves == min(map(len, faithful))
    assert_shares_what_it_can(tree, simple)


@pytest.mark.parametrize(
    ("x", "y", "size"), [([1], "b", 2), ([1], "a", 1), ([1, 1], "ab", 1), ([0], "a", 1)]
)
def test_ties_and_unreached_branches_are_pruned(x, y, size):
    pruned = tr.prune(tr.build({"x": [0, 0, 1]}, list("aab")), {"x": x}, list(y))
    assert (pruned.n_leaves, tr.predict_one(pruned, {"x": 0})) == (size, "a")


def test_no_validation_rows_is_an_error(loans):
    with pytest.raises(tr.DataError, match="no rows"):
        tr.prune(loans, {"age": [], "plan": [], "income": []}, [])


def test_only_simplify_merges_leaves_of_one_label():
    tree = tr.build({"x": [0] * 10 + [1] * 10}, list("a" * 16 + "b" * 4))
    assert tr.predict_proba(tree, {"x": [0, 1]})[:, 1].tolist() == [0, 0.4]
    assert tr.simplify(tree).root == tr.Leaf({"a": 16, "b": 4})


def test_three_ways_to_repair_an_outlier():
    draw = random.Random(38).random

    def points(count):
        rows = [{"x": round(10 * draw(), 1), "y": round(10 * draw(), 1)} for _ in range(count)]
        return rows, ["west" if row["x"] <= 5 else "east" for row in rows]

    (X, y), validation, test = points(80), points(200), points(2000)
    X, y = [*X, {"x": 5.4, "y": 8.4}], [*y, "west"]
    full = tr.build(X, y)
    assert tr.predict_one(full, X[-1]) == "west"
    assert tr.error(full, *test) > 0.02
    pruned = tr.prune(full, *validation)
    for repaired in (tr.build(X, y, min_samples_split=5), tr.build(X, y, max_depth=1), pruned):
        assert tr.error(repaired, *test) == 0
    assert (pruned.n_leaves, pruned.root.split.feature, pruned.root.split.value) == (2, "x", 5)


@given(strategies.trees_and_labelled_rows(strategies.made_trees(overrides=False)))
def test_prune_is_plain_reduced_error_pruning(case):
    tree, X, y = case
    loss = "mistakes" if tree.schema.classes else "squared_error"

    def error_as_leaf(node, examples):
        return sum(oracles.row_loss(node, tree.schema, truth, loss) for _, truth in examples)

    leaves, _ = plain_cart.prune(
        tree.root, list(zip(X, y, strict=True)), oracles.goes_left, error_as_leaf
    )
    assert oracles.leaves(tr.prune(tree, X, y).root) == [tr.Leaf(node.summary) for node in leaves]
