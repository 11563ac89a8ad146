"""What the grower notes at each level, to be turned into splits at the end.

Doing that work once, not at every level, is what keeps small tables quick.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.training import TrainingSet
from treerules.growing.describing import Divisions, describe, members_by_group
from treerules.growing.orders import CODE_SHIFT, MISSING_FIRST, MISSING_LAST, SAMPLE_MASK, Orders
from treerules.model.shape import NONE, Shape
from treerules.model.split_table import SplitTable
from treerules.model.values import Flags, Floats, Ints


class Journal:
    """Nodes are numbered as they are made, across any number of batches of trees."""

    def __init__(self, row_of_sample: Ints, sample_weight: Floats | None) -> None:
        self.roots: list[int] = []
        self.leaf_of_sample = np.empty(len(row_of_sample), np.int64)
        # For categorical splits: (node, code, goes left) for each category that the node saw.
        self.categories: list[tuple[Ints, Ints, Flags]] = []
        self._rows, self._sample_weight = row_of_sample, sample_weight
        self._first_sample = 0
        self._n_nodes = 0
        self._depths: list[int] = []
        self._weights: list[NDArray[Any]] = []
        self._splits: list[tuple[Ints, Ints, Ints, Ints, Ints]] = []

    def _new_ids(self, count: int) -> Ints:
        self._n_nodes += count
        return np.arange(self._n_nodes - count, self._n_nodes)

    def start_batch(self, first_sample: int) -> None:
        """The next batch's sample 0 is `first_sample` here."""
        self._first_sample = first_sample

    def plant(self, count: int) -> Ints:
        """The ids of new roots."""
        ids = self._new_ids(count)
        self.roots += ids.tolist()
        return ids

    def arrive(self, ids: Ints, sizes: Ints, samples: Ints, starts: Ints, depth: int) -> None:
        """Note the samples of the newest nodes."""
        self.leaf_of_sample[self._first_sample :][samples] = ids.repeat(sizes)
        self._depths.append(depth)
        if self._sample_weight is None:
            self._weights.append(sizes)
        else:
            weights = self._sample_weight[self._first_sample :].take(samples)
            self._weights.append(np.add.reduceat(weights, starts))

    def split(self, ids: Ints, order: Ints, landmarks: Ints) -> Ints:
        """Note cuts, and return the ids of all left children and then all right ones.

        `landmarks` is (4, nodes): the first entry, those either side of the cut, and the last.
        """
        children = self._new_ids(2 * len(ids))
        landmarks += self._first_sample
        self._splits.append((ids, order, children[: len(ids)], children[len(ids) :], landmarks))
        return children

    def n_levels(self) -> Ints:
        """The number of categories that each node divided."""
        nodes = [np.zeros(0, np.int64), *[each[0] for each in self.categories]]
        return np.bincount(np.concatenate(nodes), minlength=self._n_nodes)

    def read(self, training: TrainingSet, orders: Orders) -> tuple[Shape, SplitTable]:
        """The trees that were grown."""
        depth = np.repeat(self._depths, list(map(len, self._weights)))
        left, right, feature = np.full((3, self._n_nodes), NONE)
        seen = Divisions.blank(feature, np.concatenate(self._weights), self.categories)
        if self._splits:
            ids, order, lefts, rights, landmarks = (
                np.concatenate(part, axis=-1) for part in zip(*self._splits, strict=True)
            )
            left[ids], right[ids], feature[ids] = lefts, rights, orders.feature[order]
            numeric = order < orders.n_numeric
            self._read_gaps(seen, ids[numeric], landmarks[:, numeric], training)
        return describe(Shape.of_children(left, right, depth), seen, orders.whole)

    def _read_gaps(
        self, seen: Divisions, ids: Ints, landmarks: Ints, training: TrainingSet
    ) -> None:
        first, before_cut, _, last = landmarks >> CODE_SHIFT
        seen.has_blanks[:, ids] = first == MISSING_FIRST, last == MISSING_LAST
        # A cut between blanks and values is found in both twins, and blanks-first wins that tie.
        compares = before_cut != MISSING_FIRST
        ids, rows = ids[compares], self._rows.take(landmarks[1:3, compares] & SAMPLE_MASK)
        for at, these in members_by_group(seen.feature[ids]):
            seen.gap[:, ids[these]] = training.columns[at][rows[:, these]]
