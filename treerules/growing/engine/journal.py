"""What the grower notes at each depth, and the splits that this becomes at the end.

Doing that work once, not at every depth, is what keeps small tables quick. It settles what training
leaves open: where in a gap the threshold lies, and which way unseen blanks and categories go.
"""

from typing import NamedTuple

import numpy as np

from treerules.arrays import members_by_group, starts_of
from treerules.arrays.flat import SplitTable
from treerules.arrays.shape import NONE, Shape
from treerules.growing.engine.rankings import (
    CODE_SHIFT,
    MISSING_FIRST,
    MISSING_LAST,
    SAMPLE_MASK,
    Rankings,
)
from treerules.model import Array, Flags, Floats, Ints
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
    shape: Shape, seen: Divisions, weight: Floats, schema: Schema
) -> tuple[Shape, SplitTable]:
    """The splits, and the shape with children swapped wherever a list names the other side.

    `weight` is by node.
    """
    heavier_left = left_is_heavier(weight[shape.left], weight[shape.right])
    threshold, blank_is_yes = np.full(len(weight), np.nan), seen.has_blanks[0].copy()
    compares = np.flatnonzero(~np.isnan(seen.gap[0]))
    cutters = [each.scale.thresholds if each.scale else None for each in schema.features]
    for cut in filter(None, set(cutters)):
        nodes = compares[np.array([each is cut for each in cutters])[seen.feature[compares]]]
        threshold[nodes] = cut(*seen.gap[:, nodes])
    blank_is_yes[compares] |= (heavier_left & ~seen.has_blanks[1])[compares]
    cuts, unlisted = (seen.feature, threshold, blank_is_yes, heavier_left), np.zeros(0, np.int64)
    table = SplitTable(*cuts, unlisted, unlisted, shape.left, shape.right)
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
    values_left = np.bincount(node[goes_left & ~is_blank], minlength=len(seen.feature))
    values_right = np.bincount(node[~goes_left & ~is_blank], minlength=len(seen.feature))
    blanks_alone = (values_left == 0) | (values_right == 0)
    swap = np.where(blanks_alone, values_left > 0, heavier_left)
    # Categories that the schema lacks cannot be listed, so the list names the other side.
    is_unknown = code > n_known[seen.feature[node]]
    swap[node[is_unknown]] = goes_left[is_unknown]
    goes_left ^= swap[node]
    table.blank_is_yes[node[is_blank & goes_left]] = True
    listed = np.flatnonzero(goes_left & ~is_blank)
    listed = listed[node[listed].argsort(kind="stable")]
    return table._replace(listed_at=node[listed], listed_code=code[listed]), swap


class Journal:
    """Nodes are numbered as they are made, across any number of batches of trees."""

    def __init__(self, row_of_sample: Ints) -> None:
        self.roots: list[int] = []
        self.leaf_of_sample = np.empty(len(row_of_sample), np.int64)
        self.first_sample = 0  # what the present batch calls sample 0
        # For splits on categories: (node, code, goes left) for each category that the node saw.
        self.categories: list[tuple[Ints, Ints, Flags]] = []
        self._rows = row_of_sample
        self._depths: list[int] = []  # by node
        self._n_nodes = 0
        self._splits: list[tuple[Ints, Ints, Ints, Ints, Ints]] = []

    def _new_ids(self, count: int) -> Ints:
        self._n_nodes += count
        return np.arange(self._n_nodes - count, self._n_nodes)

    def plant(self, count: int) -> Ints:
        """The ids of new roots."""
        ids = self._new_ids(count)
        self.roots += ids.tolist()
        return ids

    def arrive(self, ids: Ints, sizes: Ints, samples: Ints, depth: int) -> None:
        """Note the samples of the newest nodes."""
        self.leaf_of_sample[self.first_sample :][samples] = ids.repeat(sizes)
        self._depths += [depth] * len(ids)

    def split(self, ids: Ints, ranking: Ints, entries: Ints, sizes: Ints) -> Ints:
        """Note cuts, given the `entries` and `sizes` of all left children and then all right ones.

        This returns the children's ids, in that order.
        """
        children, starts = self._new_ids(2 * len(ids)).reshape(2, -1), starts_of(sizes)
        if len(ids):
            lowest = np.minimum.reduceat(entries, starts).reshape(2, -1) + self.first_sample
            highest = np.maximum.reduceat(entries, starts).reshape(2, -1) + self.first_sample
            self._splits.append((ids, ranking, children, lowest, highest))
        return children.ravel()

    def read(self, columns: dict[int, Array], rankings: Rankings) -> tuple[Shape, Divisions]:
        """The trees that were grown, and what each branch saw."""
        left, right, feature = np.full((3, self._n_nodes), NONE)
        gap, has_blanks = np.full((2, self._n_nodes), np.nan), np.zeros((2, self._n_nodes), bool)
        seen = Divisions(feature, gap, has_blanks, self.categories)
        if self._splits:
            noted = [np.concatenate(part, axis=-1) for part in zip(*self._splits, strict=True)]
            ids, ranking, children, lowest, highest = noted
            (left[ids], right[ids]), feature[ids] = children, rankings.feature[ranking]
            is_numeric = ranking < rankings.n_numeric
            seen.has_blanks[0, ids] = is_numeric & (lowest[0] >> CODE_SHIFT == MISSING_FIRST)
            seen.has_blanks[1, ids] = is_numeric & (highest[1] >> CODE_SHIFT == MISSING_LAST)
            # A cut between blanks and values is in both twins, and blanks-first wins that tie.
            compares = is_numeric & (highest[0] >> CODE_SHIFT != MISSING_FIRST)
            beside_cut = np.array([highest[0], lowest[1]])[:, compares]
            ids, rows = ids[compares], self._rows.take(beside_cut & SAMPLE_MASK)
            for position, these in members_by_group(feature[ids]):
                seen.gap[:, ids[these]] = columns[position][rows[:, these]]
        return Shape(left, right, np.array(self._depths)), seen
