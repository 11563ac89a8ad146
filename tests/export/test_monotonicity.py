"""Whether a tree keeps its monotone constraints, against its predictions on a grid."""

import numpy as np
import pytest

import treerules as tr

X = np.array([[x, z] for x in range(4) for z in range(3)])
# The column that is held may also be blank.
GRID = np.array([[x, z] for x in range(4) for z in (0, 1, 2, np.nan)])


@pytest.mark.parametrize(("way", "sign"), [("up", 1), ("down", -1)])
def test_a_constraint_is_broken_just_if_some_row_moves_the_wrong_way(way, sign):
    verdicts = set()
    for random in map(np.random.default_rng, range(40)):
        y = X @ [2 * sign, random.uniform(1, 4)] + random.normal(size=12)
        free = tr.build(X, y, max_depth=random.integers(2, 5))
        tree = tr.Tree(free.root, tr.Schema([tr.Feature("x0", monotone=way), tr.Feature("x1")]))
        rising, rule = sign * tr.predict(tree, GRID), tr.apply(tree, GRID)
        wrong = {
            (rule[low], rule[high])
            for low in range(16)
            for high in range(low, 16, 4)
            if rising[high] < rising[low]
        }
        assert tr.report(tree).broken.get("x0") in (wrong or {None})
        verdicts.add(bool(wrong))
    assert verdicts == {False, True}


def test_a_rule_for_blanks_alone_breaks_no_constraint():
    low = tr.Branch(tr.IsMissing("x"), tr.Leaf({1: 5}), tr.Leaf({0: 5}))
    root = tr.Branch(tr.Threshold("x", 1, "left"), low, tr.Leaf({0: 2, 1: 3}))
    tree = tr.Tree(root, tr.Schema([tr.Feature("x", has_missing=True, monotone="up")], [0, 1]))
    assert tr.predict_proba(tree, {"x": [None, 0, 2]})[:, 1].tolist() == [1, 0, 0.6]
    assert not tr.report(tree).broken
