"""What the grower notes at each depth, to be turned into splits at the end.

Doing that work once, not at every depth, is what keeps small tables quick.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays.basics import Flags, Ints, members_by_group, starts_of
from treerules.arrays.shape import NONE, Shape
from treerules.growing.describing import Divisions
from treerules.growing.engine.rankings import (
    CODE_SHIFT,
    MISSING_FIRST,
    MISSING_LAST,
    SAMPLE_MASK,
    Rankings,
)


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

    def read(self, columns: dict[int, NDArray[Any]], rankings: Rankings) -> tuple[Shape, Divisions]:
        """The trees that were grown, and what each branch saw."""
        left, right, feature = np.full((3, self._n_nodes), NONE)
        pairs = 2, self._n_nodes
        seen = Divisions(
            feature, np.full(pairs, np.nan), np.zeros(pairs, np.bool_), self.categories
        )
        if self._splits:
            ids, ranking, children, lowest, highest = (
                np.concatenate(part, axis=-1) for part in zip(*self._splits, strict=True)
            )
            (left[ids], right[ids]), feature[ids] = children, rankings.feature[ranking]
            is_numeric = ranking < rankings.n_numeric
            seen.has_blanks[0, ids] = is_numeric & (lowest[0] >> CODE_SHIFT == MISSING_FIRST)
            seen.has_blanks[1, ids] = is_numeric & (highest[1] >> CODE_SHIFT == MISSING_LAST)
            # A cut between blanks and values is in both twins, and blanks-first wins that tie.
            compares = is_numeric & (highest[0] >> CODE_SHIFT != MISSING_FIRST)
            beside_cut = np.array([highest[0], lowest[1]])[:, compares]
            ids, rows = ids[compares], self._rows.take(beside_cut & SAMPLE_MASK)
            for at, these in members_by_group(feature[ids]):
                seen.gap[:, ids[these]] = columns[at][rows[:, these]]
        return Shape(left, right, np.array(self._depths)), seen
