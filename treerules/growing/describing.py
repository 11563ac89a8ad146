"""From how branches divided their rows to the splits that say so.

This settles what training leaves open: where in a gap the threshold lies, and which way blanks and
categories go that a branch never saw.
"""

from typing import NamedTuple

import numpy as np

from treerules.arrays.basics import Flags, Floats, Ints
from treerules.arrays.shape import Shape
from treerules.arrays.split_table import SplitTable
from treerules.growing.engine.rankings import MISSING_FIRST
from treerules.growing.thresholds import thresholds
from treerules.model.schema import Schema
from treerules.model.summaries import left_is_heavier


class Divisions(NamedTuple):
    """What each branch saw. Pairs are (left, right)."""

    feature: Ints  # by node
    gap: Floats  # (2, nodes): the numbers either side of the cut, or NaN
    has_blanks: Flags  # (2, nodes), for numeric features
    # For categorical features: arrays of (node, code, goes left) for each category that was seen.
    categories: list[tuple[Ints, Ints, Flags]]


def describe(
    shape: Shape, seen: Divisions, weight: Floats, schema: Schema, is_whole: Flags
) -> tuple[Shape, SplitTable]:
    """The splits, and the shape with children swapped wherever a list names the other side.

    `weight` is by node, and `is_whole` by feature.
    """
    heavier_left = left_is_heavier(weight[shape.left], weight[shape.right])
    table = SplitTable.blank(shape)._replace(feature=seen.feature)
    compares = np.flatnonzero(~np.isnan(seen.gap[0]))
    low, high = seen.gap[:, compares]
    table.threshold[compares] = thresholds(low, high, seen.feature[compares], schema, is_whole)
    table.undeclared_is_yes[:] = heavier_left
    table.blank_is_yes[compares] = (heavier_left & ~seen.has_blanks[1])[compares]
    table.blank_is_yes[seen.has_blanks[0]] = True
    if not seen.categories:
        return shape, table
    n_known = np.array([len(feature.categories or ()) for feature in schema.features])
    table, swap = _with_lists(table, seen, heavier_left, n_known)
    left, right = np.where(swap, [shape.right, shape.left], [shape.left, shape.right])
    return Shape(left, right, shape.depth), table._replace(yes=left, no=right)


def _with_lists(
    table: SplitTable, seen: Divisions, heavier_left: Flags, n_known: Ints
) -> tuple[SplitTable, Flags]:
    """The table with each split's lighter side listed, and whether each node's children swap."""
    node, code, goes_left = map(np.concatenate, zip(*seen.categories, strict=True))
    is_blank = code == MISSING_FIRST
    values_left, values_right = (
        np.bincount(node[side & ~is_blank], minlength=len(seen.feature))
        for side in (goes_left, ~goes_left)
    )
    blanks_alone = (values_left == 0) | (values_right == 0)
    swap = np.where(blanks_alone, values_left > 0, heavier_left)
    # Pooled rare categories have the code of a new one, and so their side is never the listed one.
    is_rare = code > n_known[seen.feature[node]]
    swap[node[is_rare]] = goes_left[is_rare]
    goes_left ^= swap[node]
    table.blank_is_yes[node[is_blank & goes_left]] = True
    listed = np.flatnonzero(goes_left & ~is_blank)
    listed = listed[node[listed].argsort(kind="stable")]
    return table._replace(listed_at=node[listed], listed_code=code[listed]), swap
