"""What the grower notes at each level, and the split table that is worked out from it at the end.

Doing that work once, not at every level, is what keeps small tables quick.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.training import TrainingSet
from treerules.growing.orders import CODE_SHIFT, MISSING_FIRST, MISSING_LAST, SAMPLE_MASK, Orders
from treerules.growing.thresholds import short_thresholds
from treerules.model.shape import NONE, Shape
from treerules.model.split_table import SplitTable
from treerules.model.values import ROUNDING, Flags, Floats, Ints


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

    def read(self, training: TrainingSet, orders: Orders) -> tuple[Shape, SplitTable]:
        """The trees that were grown."""
        depth = np.repeat(self._depths, list(map(len, self._weights)))
        left, right = np.full((2, self._n_nodes), NONE)
        table = SplitTable.blank(self._n_nodes)
        if self._splits:
            ids, order, lefts, rights, landmarks = (
                np.concatenate(part, axis=-1) for part in zip(*self._splits, strict=True)
            )
            left[ids], right[ids], table.feature[ids] = lefts, rights, orders.feature[order]
            weight = np.concatenate(self._weights)
            left_is_heavier = weight[left] > weight[right] * (1 + ROUNDING)
            numeric = order < orders.n_numeric
            self._read_numeric(table, ids[numeric], landmarks[:, numeric], left_is_heavier, training, orders)
            if self.categories:
                table, swap = self._read_categorical(table, left_is_heavier)
                left[swap], right[swap] = right[swap], left[swap]
        return Shape.of_children(left, right, depth), table

    def _read_numeric(
        self,
        table: SplitTable,
        ids: Ints,
        landmarks: Ints,
        left_is_heavier: Flags,
        training: TrainingSet,
        orders: Orders,
    ) -> None:
        first, before_cut, _, last = landmarks >> CODE_SHIFT
        table.missing_left[ids] = (first == MISSING_FIRST) | (left_is_heavier[ids] & (last != MISSING_LAST))
        # A cut between blanks and values is found in both twins, and blanks-first wins that tie.
        compares = before_cut != MISSING_FIRST
        ids, rows = ids[compares], self._rows.take(landmarks[1:3, compares] & SAMPLE_MASK)
        feature = table.feature[ids]
        by_feature = feature.argsort()
        counts = np.bincount(feature)
        used = np.flatnonzero(counts)
        gap = np.empty(rows.shape)
        for at, stop, count in zip(used.tolist(), counts.cumsum()[used].tolist(), counts[used].tolist(), strict=True):
            these = by_feature[stop - count : stop]
            gap[:, these] = training.columns[at][rows[:, these]]
        table.threshold[ids] = short_thresholds(gap[0], gap[1], orders.whole[feature])

    def _read_categorical(self, table: SplitTable, left_is_heavier: Flags) -> tuple[SplitTable, Ints]:
        """The table with each split's lighter side listed, and the nodes whose children must swap."""
        node, code, goes_left = map(np.concatenate, zip(*self.categories, strict=True))
        is_blank = code == MISSING_FIRST
        values_left, values_right = (
            np.bincount(node[side & ~is_blank], minlength=self._n_nodes) for side in (goes_left, ~goes_left)
        )
        blanks_alone = (values_left == 0) | (values_right == 0)
        swap = np.where(blanks_alone, values_left > 0, left_is_heavier)
        goes_left ^= swap[node]
        table.missing_left[node[is_blank & goes_left]] = True
        listed = np.flatnonzero(goes_left & ~is_blank)
        listed = listed[node[listed].argsort(kind="stable")]
        return table._replace(listed_node=node[listed], listed_code=code[listed]), np.flatnonzero(swap)
