"""Setting and lifting a cut-off."""

from pathlib import Path

import numpy as np
import pytest

import treerules as tr


def test_a_cutoff_sets_labels_and_costs():
    X, y = {"x": [0] * 10 + [1] * 10}, np.array([1] * 3 + [0] * 16 + [1])
    tree = tr.build(X, y, class_weight={1: 50})
    assert [
        tr.predict(tr.with_cutoff(tree, rate), {"x": [0, 1]}).tolist() for rate in (0.1, 0.3, 0.31)
    ] == [[1, 1], [1, 0], [0, 0]]
    cut = tr.with_cutoff(tree, 0.2)
    assert tr.predict_one(tr.collapse(cut, ""), {"x": 1}) == 1
    assert tr.error(cut, X, y) == pytest.approx((7 * 0.2 + 0.8) / (16 * 0.2 + 4 * 0.8))
    assert tr.predict_one(tr.with_cutoff(tr.override(tree, 1, 0, reason="r"), 0.2), {"x": 0}) == 0


@pytest.mark.parametrize(
    "options", [{}, {"class_weight": {1: 50}}, {"positive": 1}, {"class_weight": {0: 0.2, 1: 0.8}}]
)
def test_lifting_a_cutoff_gives_the_tree_back(options):
    tree = tr.build({"x": [0] * 10 + [1] * 10}, [1] * 3 + [0] * 16 + [1], **options)
    cut = tr.with_cutoff(tree, 0.2)
    for each in (cut, tr.with_cutoff(cut, 0.4), tr.from_json(tr.to_json(cut))):
        assert tr.with_cutoff(each, None) == tree
    assert tr.rules(cut)[0].then.startswith("30% class 1")


def test_a_cutoff_that_was_saved_as_class_weights_lifts_whole():
    saved = tr.from_json((Path(__file__).parents[1] / "fixtures" / "version_2.json").read_text())
    for each in (saved, tr.with_cutoff(saved, 0.6)):
        assert tr.with_cutoff(each, None).schema.class_weight is None
