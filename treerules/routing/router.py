"""Sending many rows down a tree at once."""

from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import starts_of
from treerules.arrays.flat import SplitTable, flatten
from treerules.arrays.shape import NONE
from treerules.data.matching import Rows
from treerules.model.column_types import has_levels
from treerules.model.schema import Schema
from treerules.model.tree import Tree, once_per_tree
from treerules.model.values import Flags, Floats, Ints
from treerules.threads import shared_between

# Up to here, asking every question of every row beats following each row's own path, by up to 4x.
_MOST_QUESTIONS_FOR_MASKS = 100
_FEWEST_ROWS_FOR_MASKS = 2048
_MASK_BLOCK_ROWS = 1 << 17
_STEP_BLOCK_ROWS = 1 << 15
_MOST_BLOCK_VALUES = 1 << 22
_ROWS_PER_THREAD = 1 << 16
_STEPS_BETWEEN_CHECKS = 3
# Beyond this many (question, category) pairs, listed ones are searched for instead of looked up.
_MOST_FLAGS = 1 << 24


class Router:
    """Finds the leaf of each row. A *slot* is a feature's place among those asked about."""

    def __init__(self, schema: Schema, table: SplitTable, *, by_rank: bool = False) -> None:
        """With `by_rank`, ordered columns come as the builder holds them, and not as codes."""
        self._table = table
        self._asks = asks = table.yes != NONE
        self.features: list[int] = np.flatnonzero(np.bincount(table.feature[asks])).tolist()
        self._slot = np.searchsorted(self.features, table.feature)
        # By 2 * question + answer. A leaf leads to itself, so early rows can wait there.
        self._next = np.where(asks, [table.no, table.yes], np.arange(len(asks))).T.ravel()

        # Each question about categories owns a run of keys: for missing, each category, and new.
        n_codes = np.zeros(len(schema.features) + 1, np.int64)
        for at in self.features:
            feature = schema.features[at]
            if feature.type == "category" or (has_levels(feature.type) and not by_rank):
                n_codes[at] = len(feature.codes) + 2
        n_keys = np.where(asks, n_codes[table.feature], 0)
        self._on_categories = n_keys > 0
        self._first_key = starts_of(n_keys)
        self._n_keys = int(n_keys.sum())
        listed = self._first_key[table.listed_at] + table.listed_code
        blank = self._first_key[self._on_categories & table.blank_is_yes]
        self._yes_keys = np.sort(np.concatenate([listed, blank, [self._n_keys]]))

    @cached_property
    def _flags(self) -> Flags:
        flags = np.zeros(self._n_keys + 1, np.bool_)
        flags[self._yes_keys] = True
        return flags

    def _is_listed(self, keys: NDArray[Any]) -> Flags:
        if self._n_keys <= _MOST_FLAGS:
            return self._flags.take(keys)
        return np.asarray(self._yes_keys.take(self._yes_keys.searchsorted(keys)) == keys)

    def route(
        self, rows: Rows, values: NDArray[Any], threads: int = 1, roots: Ints | None = None
    ) -> NDArray[Any]:
        """`values[node]` for the node where each row ends. In a forest, `roots` is by row."""
        is_small = len(self._slot) <= _MOST_QUESTIONS_FOR_MASKS and roots is None
        use_masks = is_small and rows.n_rows >= _FEWEST_ROWS_FOR_MASKS
        size = _MASK_BLOCK_ROWS if use_masks else _STEP_BLOCK_ROWS
        size = min(size, max(64, _MOST_BLOCK_VALUES // (len(self.features) + 1)))
        columns, matrix = [rows.columns[at] for at in self.features], rows.matrix
        answers = np.empty(rows.n_rows, values.dtype)

        def ends(span: slice, count: int) -> NDArray[Any]:
            if use_masks:
                return self._by_masks([column[span] for column in columns], count)
            start = np.zeros(count, np.int64) if roots is None else roots[span]
            # Rows are read where they lie, unless most of each is of no use.
            if matrix is not None and matrix.shape[1] <= 4 * len(columns):
                return self._by_steps(matrix[span], self._table.feature, matrix.shape[1], start)
            block = np.array([column[span] for column in columns], np.float64)
            return self._by_steps(block, self._slot * count, 1, start)

        def route_block(start: int) -> None:
            span = slice(start, start + size)
            answers[span] = values.take(ends(span, min(size, rows.n_rows - start)))

        with shared_between(max(1, min(threads, rows.n_rows // _ROWS_PER_THREAD))) as run:
            run(route_block, list(range(0, rows.n_rows, size)))
        return answers

    @cached_property
    def _last_first(self) -> list[int]:
        """The questions, each after those that it leads to."""
        table, asking = self._table, np.flatnonzero(self._asks).tolist()
        later = {at: (int(table.yes[at]), int(table.no[at])) for at in asking}
        return [at for at in TopologicalSorter(later).static_order() if at in later]

    def _by_masks(self, block: list[NDArray[Any]], count: int) -> NDArray[np.uint8]:
        """Ask every question of whole columns, and let each pick between its two outcomes."""
        table = self._table
        numbers: dict[int, tuple[Floats, Flags | None]] = {}
        ends: dict[int, Any] = {}
        for at in self._last_first:
            slot = self._slot[at]
            if self._on_categories[at]:
                is_yes = self._is_listed(block[slot] + self._first_key[at])
            else:
                if slot not in numbers:
                    column = np.ascontiguousarray(block[slot], np.float64)
                    blank = np.isnan(column)
                    numbers[slot] = column, blank if blank.any() else None
                column, any_blank = numbers[slot]
                is_yes = column <= table.threshold[at]
                if any_blank is not None and table.blank_is_yes[at]:
                    is_yes |= any_blank
            yes, no = (ends.get(then, np.uint8(then)) for then in (table.yes[at], table.no[at]))
            # This is `np.where(is_yes, yes, no)`, without its mispredicted jumps: 4x as fast.
            ends[at] = end = is_yes.view(np.uint8)
            end *= yes ^ no
            end ^= no
        return np.asarray(ends.get(0, np.zeros(count, np.uint8)))

    def _by_steps(self, block: Floats, offset: Ints, stride: int, at: Ints) -> Ints:
        """Move every row on by one question at a time, setting aside those that have arrived.

        What is asked of a row is at `offset[question] + row * stride` in the flattened block.
        """
        has_blanks = bool(np.isnan(block.min(initial=0)))
        offset = offset * self._asks
        start, ends = np.arange(len(at)) * stride, np.empty(len(at), np.int64)
        while True:
            moving = self._asks.take(at).nonzero()[0]
            if 4 * len(moving) <= 3 * len(at):
                ends[start // stride] = at
                if not len(moving):
                    return ends
                start, at = start.take(moving), at.take(moving)
            for _ in range(_STEPS_BETWEEN_CHECKS):
                place = offset.take(at)
                place += start
                at = self._next.take(at + at + self._is_yes(at, block.take(place), has_blanks))

    def _is_yes(self, at: Ints, value: Floats, has_blanks: bool) -> Flags:
        is_yes: Flags = value <= self._table.threshold.take(at)
        if has_blanks:
            is_yes |= np.isnan(value) & self._table.blank_is_yes.take(at)
        if self._n_keys:
            these = self._on_categories.take(at).nonzero()[0]
            keys = self._first_key.take(at.take(these)) + value.take(these).astype(np.int64)
            is_yes[these] = self._is_listed(keys)
        return is_yes


@once_per_tree
def router(tree: Tree) -> Router:
    """The router over a tree's pre-order nodes."""
    return Router(tree.schema, flatten(tree).splits)
