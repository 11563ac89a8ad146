"""Sending many rows down a tree at once."""

from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import starts_of
from treerules.arrays.flat import SplitTable, split_table
from treerules.arrays.shape import NONE
from treerules.data.encoding import Rows
from treerules.model import Array, Flags, Floats, Ints
from treerules.model.schema import Schema
from treerules.model.tree import Tree, once_per_tree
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

    def __init__(self, schema: Schema, table: SplitTable) -> None:
        self._table = table
        self._asks = asks = table.yes != NONE
        self.features: list[int] = np.flatnonzero(np.bincount(table.feature[asks])).tolist()
        self._slot = np.searchsorted(self.features, table.feature)
        # By 2 * question + answer. A leaf leads to itself, so early rows can wait there.
        self._next = np.where(asks, [table.no, table.yes], np.arange(len(asks))).T.ravel()
        self._index_categories(schema, table)

    def _index_categories(self, schema: Schema, table: SplitTable) -> None:
        """Each question about categories owns a run of keys: missing, each category, and unseen."""
        n_codes, shift = np.zeros((2, len(schema.features) + 1), np.int64)  # a leaf reads the last
        for position in self.features:
            if (feature := schema.features[position]).categories is not None:
                n_codes[position] = len(feature.codes) + 2
                shift[position] = 1 if feature.scale else 0  # an ordered column holds code - 1
        n_keys = np.where(self._asks & np.isnan(table.threshold), n_codes[table.feature], 0)
        self._on_categories, self._n_keys = n_keys > 0, int(n_keys.sum())
        first_key = starts_of(n_keys)
        self._key_of_zero = first_key + shift[table.feature]
        listed = first_key[table.listed_at] + table.listed_code
        blank = first_key[self._on_categories & table.blank_is_yes]
        self._yes_keys = np.sort(np.concatenate([listed, blank, [self._n_keys]]))  # and a sentinel

    @cached_property
    def _flags(self) -> Flags:
        flags = np.zeros(self._n_keys + 1, np.bool_)
        flags[self._yes_keys] = True
        return flags

    def _is_listed(self, questions: Any, levels: Array) -> Flags:
        """The answers for some codes or ranks. A missing rank has the key before that of 0."""
        if levels.dtype.kind == "f":
            levels = np.fmax(levels, -1).astype(np.int64)
        keys = levels + self._key_of_zero.take(questions)
        if self._n_keys <= _MOST_FLAGS:
            return np.asarray(self._flags.take(keys))
        return np.asarray(self._yes_keys.take(self._yes_keys.searchsorted(keys)) == keys)

    def route(
        self, rows: Rows, values: Array, threads: int = 1, roots: Ints | None = None
    ) -> Array:
        """`values[node]` for the node where each row ends. In a forest, `roots` is by row."""
        is_small = len(self._slot) <= _MOST_QUESTIONS_FOR_MASKS and roots is None
        use_masks = is_small and rows.n_rows >= _FEWEST_ROWS_FOR_MASKS
        size = _MASK_BLOCK_ROWS if use_masks else _STEP_BLOCK_ROWS
        size = min(size, max(64, _MOST_BLOCK_VALUES // (len(self.features) + 1)))
        columns, matrix = [rows.columns[each] for each in self.features], rows.matrix
        answers = np.empty(rows.n_rows, values.dtype)

        def ends(span: slice, count: int) -> Array:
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
        asking, pairs = np.flatnonzero(self._asks).tolist(), self._next.reshape(-1, 2).tolist()
        later = {question: pairs[question] for question in asking}
        return list(filter(later.__contains__, TopologicalSorter(later).static_order()))

    def _by_masks(self, block: list[Array], count: int) -> NDArray[np.uint8]:
        """Ask every question of whole columns, and let each pick between its two outcomes."""
        table = self._table
        numbers: dict[int, tuple[Floats, Flags | None]] = {}
        ends: dict[int, Any] = {}
        for question in self._last_first:
            slot = self._slot[question]
            if self._on_categories[question]:
                is_yes = self._is_listed(question, block[slot])
            else:
                if slot not in numbers:
                    column = np.ascontiguousarray(block[slot], np.float64)
                    blank = np.isnan(column)
                    numbers[slot] = column, blank if blank.any() else None
                column, any_blank = numbers[slot]
                is_yes = column <= table.threshold[question]
                if any_blank is not None and table.blank_is_yes[question]:
                    is_yes |= any_blank
            leads_to = table.yes[question], table.no[question]
            yes, no = (ends.get(then, np.uint8(then)) for then in leads_to)
            # This is `np.where(is_yes, yes, no)`, without its mispredicted jumps: 4x as fast.
            ends[question] = end = is_yes.view(np.uint8)
            end *= yes ^ no
            end ^= no
        return np.asarray(ends.get(0, np.zeros(count, np.uint8)))

    def _by_steps(self, block: Floats, offset: Ints, stride: int, question: Ints) -> Ints:
        """Move every row on by one question at a time, setting aside those that have arrived.

        What is asked of a row is at `offset[question] + row * stride` in the flattened block.
        """
        has_blanks = bool(np.isnan(block.min(initial=0)))
        offset = offset * self._asks
        start, ends = np.arange(len(question)) * stride, np.empty(len(question), np.int64)
        while True:
            moving = self._asks.take(question).nonzero()[0]
            if 4 * len(moving) <= 3 * len(question):
                ends[start // stride] = question
                if not len(moving):
                    return ends
                start, question = start.take(moving), question.take(moving)
            for _ in range(_STEPS_BETWEEN_CHECKS):
                place = offset.take(question)
                place += start
                is_yes = self._is_yes(question, block.take(place), has_blanks)
                question = self._next.take(question + question + is_yes)

    def _is_yes(self, question: Ints, value: Floats, has_blanks: bool) -> Flags:
        is_yes: Flags = value <= self._table.threshold.take(question)
        if has_blanks:
            is_yes |= np.isnan(value) & self._table.blank_is_yes.take(question)
        if self._n_keys:
            these = self._on_categories.take(question).nonzero()[0]
            is_yes[these] = self._is_listed(question.take(these), value.take(these))
        return is_yes


@once_per_tree
def router(tree: Tree) -> Router:
    return Router(tree.schema, split_table(tree))
