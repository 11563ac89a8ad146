"""The columns that matter."""

import numpy as np

from treerules.arrays.basics import sum_by
from treerules.arrays.flat import flatten
from treerules.model.tree import Tree


def feature_importance(tree: Tree) -> dict[str, float]:
    """Each column's share of the impurity that the splits remove, largest first.

    The shares sum to 1, or are all 0 if no split removes any.

    >>> feature_importance(build({"a": [1, 1, 1], "b": [1, 2, 3]}, ["no", "yes", "yes"]))
    {'b': 1.0, 'a': 0.0}
    """
    flat, positions = flatten(tree), tree.schema.positions
    gains = flat.shape.gains(flatten(tree).node_stats.impurity())[flat.shape.is_branch]
    feature = np.array([positions[each.split.feature] for each in flat.branches], np.int64)
    totals = sum_by(feature, gains, len(positions))
    shares = (totals / (totals.sum() or 1.0)).tolist()
    return dict(sorted(zip(positions, shares, strict=True), key=lambda pair: -pair[1]))
