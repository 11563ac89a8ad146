"""Dividing a leaf by hand."""

from functools import partial
from itertools import product
from typing import Any, cast

import numpy as np

from treerules.arrays.flat import flatten
from treerules.arrays.to_nodes import rooted, with_root
from treerules.editing.counting import (
    leaf_of_rows,
    read_known_rows,
    recounted,
    refuse_other_rows,
    rows_at,
    with_values_of,
)
from treerules.editing.edits import leaf_at
from treerules.editing.regrowing import best_split_of
from treerules.errors import OptionError
from treerules.model.conditions import Presence
from treerules.model.feature import all_inputs
from treerules.model.nodes import Branch, heavier_side
from treerules.model.splits import SIDES, Side, Split, check_split, with_blanks_sent
from treerules.model.tree import Tree, inputs, path_to, replaced
from treerules.model.validation import fitting_split
from treerules.model.values import ROUNDING, Name
from treerules.routing.probes import can_reach


def split_at(
    tree: Tree, path: str | int, split: Split | Name, X: Any, y: Any, *, sample_weight: Any = None
) -> Tree:
    """Divide the leaf at `path` by a split of your own, or by the best cut of a named column.

    Pass the whole training table. The two new leaves count the rows that reach them, and inherit
    any override. Unless the split says where missing values go, that is learned as in `build`.
    A split that earlier conditions have already decided is refused.

    >>> X, y = {"x": [1, 2, 3]}, ["a", "b", "b"]
    >>> split_at(build(X, y), "R", Threshold("x", 2.5), X, y).n_leaves
    3
    """
    leaf = leaf_at(tree, path := path_to(tree, path))
    is_column = isinstance(split, (str, int, tuple))
    names: list[Any] = [split] if is_column else [c.feature for c in check_split(split).side(True)]
    tree = with_values_of(tree, X, sample_weight, all_inputs(map(tree.schema.feature, names)))
    schema = tree.schema
    if is_column:
        split = best_split_of(schema.feature(names[0]), tree, path, (X, y, sample_weight))
    # An undeclared level joins the heavier side, which only the rows can tell.
    ways = [
        fitting_split(with_blanks_sent(check_split(split), side), schema, partial(_same, other))
        for side, other in product(reversed(SIDES), SIDES)
    ]
    stumps = [rooted(Branch(each, leaf, leaf), schema) for each in dict.fromkeys(ways)]
    needed = inputs(with_root(tree, replaced(tree, path, stumps[0].root)))
    rows, outcomes = read_known_rows(tree, X, y, sample_weight, needed)
    here = rows_at(tree, path, rows)
    refuse_other_rows(tree, path, outcomes.take(here))
    counted = [
        recounted(each, leaf_of_rows(each, rows)[here], outcomes.take(here)) for each in stumps
    ]
    branch = _best_way(counted)
    tree = with_root(tree, replaced(tree, path, branch))
    _refuse_impossible_side(tree, path, branch)
    return tree


def _refuse_impossible_side(tree: Tree, path: str, branch: Branch) -> None:
    """A side may wait for rows that are yet to come, but not for rows that cannot."""
    conditions = branch.split.side(True)
    # That a blank could go there is no reason for a comparison that no value can pass.
    filled = [
        Presence(each.feature, False) for each in conditions if not isinstance(each, Presence)
    ]
    for step, child in (("L", branch.left), ("R", branch.right)):
        if not child.summary.rows and not can_reach(tree, path + step, filled):
            raise OptionError(
                f"The split {' and '.join(map(str, conditions))} divides nothing there: "
                f"after the earlier conditions, {'no' if step == 'L' else 'every'} value meets it."
            )


def _same(side: Side) -> Side:
    return side


def _best_way(stumps: list[Tree]) -> Branch:
    """The purest, and of those the one that sends what is left open to the heavier side."""
    impurities = np.array([flatten(stump).leaf_stats.impurity().sum() for stump in stumps])
    branches = [
        cast("Branch", stumps[at].root)
        for at in np.flatnonzero(impurities <= impurities.min() * (1 + ROUNDING))
    ]

    def joins_heavier(branch: Branch) -> list[bool]:
        side = heavier_side(branch.left, branch.right)
        return [getattr(branch.split, field, side) == side for field in ("missing", "undeclared")]

    return max(branches, key=joins_heavier)
