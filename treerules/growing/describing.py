"""From how branches divided their rows to the splits that say so.

This settles what training leaves open: where in a gap the threshold lies, and which way blanks and
categories go that a branch never saw.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.training import TrainingSet
from treerules.growing.orders import MISSING_FIRST
from treerules.growing.thresholds import short_thresholds
from treerules.model.shape import NONE, Shape
from treerules.model.split_table import SplitTable
from treerules.model.stats import sum_by
from treerules.model.values import ROUNDING, Flags, Floats, Ints


class Divisions(NamedTuple):
    """What each branch saw. Pairs are (left, right)."""

    feature: Ints  # by node
    weight: NDArray[Any]  # by node
    gap: Floats  # (2, nodes): the numbers either side of the cut, or NaN
    has_blanks: Flags  # (2, nodes), for numeric features
    # For categorical features: arrays of (node, code, goes left) for each category that was seen.
    categories: list[tuple[Ints, Ints, Flags]]

    @classmethod
    def blank(
        cls, feature: Ints, weight: NDArray[Any], categories: list[tuple[Ints, Ints, Flags]]
    ) -> "Divisions":
        """Divisions whose gaps and blanks are still to be filled in."""
        shape = 2, len(feature)
        return cls(feature, weight, np.full(shape, np.nan), np.zeros(shape, np.bool_), categories)


def describe(shape: Shape, seen: Divisions, whole: Flags) -> tuple[Shape, SplitTable]:
    """The splits, and the shape with children swapped wherever a list names the other side."""
    left_is_heavier = seen.weight[shape.left] > seen.weight[shape.right] * (1 + ROUNDING)
    table = SplitTable.blank(len(seen.feature))._replace(feature=seen.feature)
    compares = np.flatnonzero(~np.isnan(seen.gap[0]))
    low, high = seen.gap[:, compares]
    table.threshold[compares] = short_thresholds(low, high, whole[seen.feature[compares]])
    table.missing_left[compares] = (left_is_heavier & ~seen.has_blanks[1])[compares]
    table.missing_left[seen.has_blanks[0]] = True
    if not seen.categories:
        return shape, table
    table, swap = _with_lists(table, seen, left_is_heavier)
    left, right = np.where(swap, [shape.right, shape.left], [shape.left, shape.right])
    return shape._replace(left=left, right=right), table


def _with_lists(
    table: SplitTable, seen: Divisions, left_is_heavier: Flags
) -> tuple[SplitTable, Flags]:
    """The table with each split's lighter side listed, and whether each node's children swap."""
    node, code, goes_left = map(np.concatenate, zip(*seen.categories, strict=True))
    is_blank = code == MISSING_FIRST
    values_left, values_right = (
        np.bincount(node[side & ~is_blank], minlength=len(seen.feature))
        for side in (goes_left, ~goes_left)
    )
    blanks_alone = (values_left == 0) | (values_right == 0)
    swap = np.where(blanks_alone, values_left > 0, left_is_heavier)
    goes_left ^= swap[node]
    table.missing_left[node[is_blank & goes_left]] = True
    listed = np.flatnonzero(goes_left & ~is_blank)
    listed = listed[node[listed].argsort(kind="stable")]
    return table._replace(listed_node=node[listed], listed_code=code[listed]), swap


def observe(training: TrainingSet, shape: Shape, feature: Ints, leaf_of_row: Ints) -> Divisions:
    """How one tree divides all the training rows, given the leaf of each."""
    n_nodes = len(feature)
    weight = shape.totals(sum_by(leaf_of_row, training.outcomes.weight, n_nodes))
    seen = Divisions.blank(feature, weight, [])
    row, child = map(np.concatenate, zip(*shape.upward(leaf_of_row), strict=True))
    asked = np.where(shape.parent == NONE, NONE, feature[shape.parent])
    highest, lowest = np.full((2, n_nodes), np.nan)
    has_blanks = np.zeros(n_nodes, np.bool_)
    for at, these in members_by_group(asked.take(child) + 1):
        if at:
            values, children = training.columns[at - 1].take(row.take(these)), child.take(these)
            categories = training.schema.features[at - 1].categories
            if categories is None:
                values = values.astype(np.float64, copy=False)
                np.fmax.at(highest, children, values)
                np.fmin.at(lowest, children, values)
                has_blanks[children[np.isnan(values)]] = True
            else:
                stride = len(categories) + 1
                children, code = np.divmod(np.unique(children * stride + values), stride)
                parent = shape.parent[children]
                seen.categories.append((parent, code, shape.left[parent] == children))
    branches = np.flatnonzero(shape.is_branch)
    left, right = shape.left[branches], shape.right[branches]
    seen.gap[:, branches] = highest[left], lowest[right]
    seen.has_blanks[:, branches] = has_blanks[left], has_blanks[right]
    return seen


def members_by_group(group: Ints) -> Iterator[tuple[int, Ints]]:
    """Each group that has members, and their indexes."""
    counts = np.bincount(group)
    by_group = group.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
    used = np.flatnonzero(counts)
    stops = counts.cumsum()[used].tolist()
    for at, start, stop in zip(used.tolist(), [0, *stops], stops, strict=False):
        yield at, by_group[start:stop]
