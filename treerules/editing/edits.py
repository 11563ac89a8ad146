"""Edits that need no search."""

from itertools import count
from typing import Any

import attrs
import numpy as np

from treerules import options
from treerules.arrays.basics import Ints
from treerules.arrays.flat import flatten
from treerules.arrays.stats import UNKNOWN_CLASS, tally
from treerules.arrays.to_nodes import make_leaves, rooted, with_root
from treerules.data.matching import Rows, read_labelled_rows
from treerules.data.targets import Outcomes
from treerules.errors import DataError, OptionError, WrongTypeError
from treerules.model.nodes import Branch, Leaf, Node, Override, heavier_side, preorder
from treerules.model.splits import SIDES, IsMissing, Split, check_split
from treerules.model.traversal import descend, fold, replaced, with_children
from treerules.model.tree import Tree
from treerules.model.validation import check_part, fitting_override
from treerules.model.values import ROUNDING, Value
from treerules.routing.router import router


def node_at(tree: Tree, path: str) -> Node:
    """The node at a path: "" is the root, and "LR" is the right child of its left child.

    >>> tree = build({"x": [1, 2, 3]}, ["a", "b", "b"])
    >>> node_at(tree, "R").summary.counts
    {'b': 2.0}
    """
    return descend(tree, path)[1]


def collapse(tree: Tree, path: str) -> Tree:
    """Turn the branch at `path` into the leaf of all its training rows.

    >>> collapse(build({"x": [1, 2, 3]}, ["a", "b", "b"]), "").n_leaves
    1
    """
    node = node_at(tree, path)
    if isinstance(node, Leaf):
        return tree
    for below in preorder(node):
        if isinstance(below, Leaf) and below.override is not None:
            raise OptionError(
                f"Collapsing {path!r} would drop an override ({below.override.reason!r}). "
                "Lift it first, with override(tree, its_path, None)."
            )
    return with_root(tree, replaced(tree, path, Leaf(node.summary)))


def _leaf_at(tree: Tree, path: str) -> Leaf:
    node = node_at(tree, path)
    if isinstance(node, Branch):
        raise OptionError(
            f"The node at {path!r} is a branch over {node.n_leaves:,} rules, not a leaf. "
            "Collapse it first, or use the path of one rule."
        )
    return node


def override(tree: Tree, path: str, prediction: Value | None, *, reason: str | None = None) -> Tree:
    """Set the prediction of the leaf at `path` by policy. A prediction of None lifts an override.

    The leaf's counts stay true, the reason appears in every output, and no pruner removes it.

    >>> tree = override(build({"x": [1, 2, 3]}, ["a", "b", "b"]), "L", "b", reason="policy 4")
    >>> predict_one(tree, {"x": 1})
    'b'
    """
    leaf, policy = _leaf_at(tree, path), None
    if prediction is not None:
        if reason is None:
            raise WrongTypeError('override needs a reason, such as reason="policy 4.2".')
        policy = fitting_override(Override(prediction, reason), tree.schema)
    if policy == leaf.override:
        return tree
    return with_root(tree, replaced(tree, path, Leaf(leaf.summary, policy)))


def refit(tree: Tree, X: Any, y: Any, *, sample_weight: Any = None) -> Tree:
    """Keep the splits and overrides, and count the leaves again on new rows.

    A leaf that no row reaches keeps its prediction, with no rows behind it.

    >>> tree = refit(build({"x": [1, 2, 3]}, ["a", "b", "b"]), {"x": [0, 1]}, ["b", "b"])
    >>> [(rule.prediction, rule.rows) for rule in rules(tree)]
    [('b', 2), ('b', 0)]
    """
    rows, outcomes = _read(tree, X, y, sample_weight)
    return _recounted(tree, _leaf_of_rows(tree, rows), outcomes)


def split_at(
    tree: Tree, path: str, split: Split, X: Any, y: Any, *, sample_weight: Any = None
) -> Tree:
    """Divide the leaf at `path` by a split of your own. Pass the whole training table.

    The two new leaves count the rows that reach them, and inherit any override. Unless the split
    says where missing values go, that is learned as in `build`.

    >>> X, y = {"x": [1, 2, 3]}, ["a", "b", "b"]
    >>> split_at(build(X, y), "R", Threshold("x", 2.5), X, y).n_leaves
    3
    """
    leaf, schema = _leaf_at(tree, path), tree.schema
    check_part(check_split(split), schema)
    candidates = [split]
    if not isinstance(split, IsMissing) and split.missing is None:
        candidates = [attrs.evolve(split, missing=side) for side in reversed(SIDES)]
    grafts = [
        with_root(tree, replaced(tree, path, Branch(each, leaf, leaf))) for each in candidates
    ]
    rows, outcomes = _read(grafts[0], X, y, sample_weight)
    above, _ = descend(tree, path)
    first = sum(
        branch.left.n_leaves for branch, step in zip(above, path, strict=True) if step == "R"
    )

    stumps = []
    for graft in grafts:
        side = _leaf_of_rows(graft, rows) - first
        here = (side == 0) | (side == 1)
        if not here.any():
            raise DataError(f"No row of X reaches the leaf at {path!r}. Pass the training rows.")
        stump = rooted(node_at(graft, path), schema)
        stumps.append(_recounted(stump, side[here], outcomes.take(here)))
    return with_root(tree, replaced(tree, path, _better_stump(stumps)))


def _better_stump(stumps: list[Tree]) -> Node:
    """Of missing-right and missing-left, the purer; or else the one that joins the heavier side."""
    impurities = [flatten(stump).leaf_stats.impurity().sum() for stump in stumps]
    if min(impurities) * (1 + ROUNDING) < max(impurities):
        return stumps[int(np.argmin(impurities))].root
    left, right = flatten(stumps[0]).leaves
    return stumps[-1 if heavier_side(left, right) == "left" else 0].root


def _read(tree: Tree, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, Outcomes]:
    needed, schema = router(tree).features, tree.schema
    rows, outcomes = read_labelled_rows(X, y, sample_weight, schema, needed)
    if schema.classes is not None and (unknown := outcomes.target == UNKNOWN_CLASS).any():
        raise DataError(
            "y holds a label that is not one of the tree's classes, "
            f"{options.show_some(schema.classes)}, "
            f"in {unknown.sum():,} rows. Drop those rows, or build a new tree."
        )
    return rows, outcomes


def _leaf_of_rows(tree: Tree, rows: Rows) -> Ints:
    return router(tree).route(rows, flatten(tree).first_leaf)


def _recounted(tree: Tree, leaf_of_row: Ints, outcomes: Outcomes) -> Tree:
    reached, group = np.unique(leaf_of_row, return_inverse=True)
    counted = make_leaves(
        tally(tree.schema, group, len(reached), *outcomes), np.arange(len(reached))
    )
    summaries = {at: leaf.summary for at, leaf in zip(reached.tolist(), counted, strict=True)}
    position = count()

    def recount(leaf: Leaf) -> Node:
        summary = summaries.get(next(position)) or leaf.summary.emptied()
        return leaf if summary == leaf.summary else Leaf(summary, leaf.override)

    return with_root(tree, fold(tree, recount, with_children))
