"""The columns that matter."""

from typing import Any

from treerules.arrays.flat import flatten
from treerules.model.tree import Tree


def feature_importance(tree: Tree) -> dict[Any, float]:
    """Each column's share of the impurity that the splits remove, largest first.

    The shares sum to 1, or are all 0 if no split removes any. An `AllOf` shares its part equally
    among its columns.

    >>> feature_importance(build({"a": [1, 1, 1], "b": [1, 2, 3]}, ["no", "yes", "yes"]))
    {'b': 1.0, 'a': 0.0}
    """
    flat = flatten(tree)
    gains = flat.shape.gains(flat.node_stats.impurity()).clip(min=0)[flat.shape.is_branch]
    shares = dict.fromkeys(tree.schema.positions, 0.0)
    for branch, share in zip(flat.branches, (gains / (gains.sum() or 1.0)).tolist(), strict=True):
        names = {condition.feature for condition in branch.split.side(True)}
        for name in names:
            shares[name] += share / len(names)
    whole = sum(shares.values()) or 1.0  # 1, but for rounding
    return {
        name: share / whole for name, share in sorted(shares.items(), key=lambda pair: -pair[1])
    }
