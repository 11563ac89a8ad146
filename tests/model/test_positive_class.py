"""Which class is positive, and the loss that a risk tree is scored and pruned by."""

import numpy as np
import pytest

import treerules as tr

STEPS = {"x": [1, 2, 3]}


@pytest.mark.parametrize(
    ("other", "positive"),
    [
        *[(False, True), (0, 1), (-1, 1), (0.0, 1.0), ("0", "1"), ("-1", "1"), ("No", "YES")],
        *[("N", "Y"), ("FALSE", "true"), ("Negative", "Positive")],
    ],
)
def test_a_usual_pair_needs_no_telling_even_if_the_positive_is_commoner(other, positive):
    y = [other, positive, positive]
    tree = tr.build(STEPS, y, task="classification", monotone={"x": "up"})
    assert (tree.schema.positive, tree.n_leaves) == (positive, 2)


@pytest.mark.parametrize("learn", [tr.build, tr.fit])
@pytest.mark.parametrize(("rarer", "commoner"), [("default", "repaid"), ("x", "y"), (2, 1)])
def test_monotone_does_not_rest_on_the_rarer_class(learn, rarer, commoner):
    y = [rarer, commoner, commoner]
    assert learn(STEPS, y).schema.positive == rarer
    with pytest.raises(tr.OptionError, match="positive="):
        learn(STEPS, y, monotone={"x": "up"})
    assert learn(STEPS, y, monotone={"x": "up"}, positive=commoner).schema.positive == commoner


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_risk_tree_is_pruned_as_one(n_classes):
    random = np.random.default_rng(0)
    X = random.integers(0, 5, (40_000, 1))
    y = (random.random(40_000) < 0.01 + 0.04 * X[:, 0]) * random.integers(1, n_classes, 40_000)
    tree = tr.fit(X[::2], y[::2], task="classification", loss="brier", max_leaves=5)
    rows = X[1::2], y[1::2]
    assert (tree.n_leaves, tr.prune_to_leaves(tree, 3).n_leaves) == (5, 3)
    assert tr.prune(tree, *rows) == tr.prune(tree, *rows, loss="brier") == tree
    assert tr.pruning_curve(tree, *rows).loss == "brier"
    assert tr.error(tree, *rows) == tr.error(tree, *rows, loss="brier")
    assert tr.prune(tree, *rows, loss="mistakes").n_leaves == 1


def test_a_cut_off_makes_mistakes_the_loss_again():
    tree = tr.build(STEPS, ["a", "b", "b"], positive="a")
    assert tr.pruning_curve(tree).loss == "brier"
    assert tr.pruning_curve(tr.with_cutoff(tree, 0.3)).loss == "mistakes"
