"""Sending many rows down a tree at once."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.matching import Rows
from treerules.model.schema import Schema
from treerules.model.shape import Shape
from treerules.model.split_table import SplitTable, split_table
from treerules.model.tree import Tree, layout, once_per_tree
from treerules.model.values import Flags, Floats, Ints, gather
from treerules.threads import shared_between

# Up to here, asking every question of every row beats following each row's own path.
_MOST_NODES_FOR_MASKS = 100
_FEWEST_ROWS_FOR_MASKS = 2048
_MASK_BLOCK_ROWS = 1 << 17
_STEP_BLOCK_ROWS = 1 << 15
_MOST_BLOCK_VALUES = 1 << 22
_ROWS_PER_THREAD = 1 << 16
_STEPS_BETWEEN_CHECKS = 3
# Beyond this many (split, category) pairs, listed ones are searched for instead of looked up.
_MOST_FLAGS = 1 << 24


class Router:
    """Finds the leaf of each row. A *slot* is a feature's place among those asked about."""

    def __init__(self, schema: Schema, shape: Shape, table: SplitTable) -> None:
        self._shape, self._table = shape, table
        self._is_branch = is_branch = shape.is_branch
        self.features: list[int] = np.flatnonzero(np.bincount(table.feature[is_branch])).tolist()
        self._slot = np.searchsorted(self.features, table.feature)
        # By 2 * node + goes_left. A leaf leads to itself, so rows that arrive early can wait there.
        sides = np.where(is_branch, [shape.right, shape.left], np.arange(len(is_branch)))
        self._child = sides.T.ravel()

        # Each split on categories owns a run of keys: one for missing, each category, and new.
        n_codes = np.zeros(len(schema.features) + 1, np.int64)
        for at in self.features:
            if (categories := schema.features[at].categories) is not None:
                n_codes[at] = len(categories) + 2
        n_keys = np.where(is_branch, n_codes[table.feature], 0)
        self._on_categories = n_keys > 0
        self._first_key = n_keys.cumsum() - n_keys
        self._n_keys = int(n_keys.sum())
        listed = self._first_key[table.listed_node] + table.listed_code
        blank = self._first_key[self._on_categories & table.missing_left]
        self._left_keys = np.sort(np.concatenate([listed, blank, [self._n_keys]]))

    @cached_property
    def _flags(self) -> Flags:
        flags = np.zeros(self._n_keys + 1, np.bool_)
        flags[self._left_keys] = True
        return flags

    def _category_goes_left(self, keys: NDArray[Any]) -> Flags:
        if self._n_keys <= _MOST_FLAGS:
            return gather(self._flags, keys)
        return np.asarray(gather(self._left_keys, self._left_keys.searchsorted(keys)) == keys)

    def route(
        self, rows: Rows, values: NDArray[Any], threads: int = 1, roots: Ints | None = None
    ) -> NDArray[Any]:
        """`values[node]` for the node where each row ends. In a forest, `roots` is by row."""
        is_small = len(self._slot) <= _MOST_NODES_FOR_MASKS and roots is None
        use_masks = is_small and rows.n_rows >= _FEWEST_ROWS_FOR_MASKS
        size = _MASK_BLOCK_ROWS if use_masks else _STEP_BLOCK_ROWS
        size = min(size, max(64, _MOST_BLOCK_VALUES // (len(self.features) + 1)))
        columns = [rows.columns[at] for at in self.features]
        # Rows are read where they lie, unless most of each is of no use.
        matrix = (
            rows.matrix
            if rows.matrix is not None and rows.matrix.shape[1] <= 4 * len(columns)
            else None
        )

        def route_block(start: int) -> NDArray[Any]:
            span, count = slice(start, start + size), min(size, rows.n_rows - start)
            if use_masks:
                return self._by_masks([column[span] for column in columns], count)
            node = np.zeros(count, np.int64) if roots is None else roots[span]
            if matrix is not None:
                return self._by_steps(matrix[span], self._table.feature, matrix.shape[1], node)
            block = np.array([column[span] for column in columns], np.float64)
            return self._by_steps(block, self._slot * count, 1, node)

        with shared_between(max(1, min(threads, rows.n_rows // _ROWS_PER_THREAD))) as run:
            ends = run(route_block, list(range(0, rows.n_rows, size)))
        return gather(values, np.concatenate(ends))

    def _by_masks(self, block: list[NDArray[Any]], count: int) -> NDArray[np.uint8]:
        """Ask every question of whole columns, and let each branch pick its children's answers."""
        table, shape = self._table, self._shape
        numbers: dict[int, tuple[Floats, Flags | None]] = {}
        ends: dict[int, Any] = {}
        for node in np.flatnonzero(self._is_branch)[::-1].tolist():
            slot = self._slot[node]
            if self._on_categories[node]:
                goes_left = self._category_goes_left(block[slot] + self._first_key[node])
            else:
                if slot not in numbers:
                    column = np.ascontiguousarray(block[slot], np.float64)
                    blank = np.isnan(column)
                    numbers[slot] = column, blank if blank.any() else None
                column, any_blank = numbers[slot]
                goes_left = column <= table.threshold[node]
                if any_blank is not None and table.missing_left[node]:
                    goes_left |= any_blank
            left, right = (
                ends.pop(child, np.uint8(child)) for child in (shape.left[node], shape.right[node])
            )
            end = goes_left.view(np.uint8)
            end *= left ^ right
            end ^= right
            ends[node] = end
        return np.asarray(ends.get(0, np.zeros(count, np.uint8)))

    def _by_steps(self, block: Floats, offset: Ints, stride: int, node: Ints) -> Ints:
        """Move every row down one level at a time, setting aside those that have arrived.

        What `node` asks of a row is at `offset[node] + row * stride` in the flattened block.
        """
        has_blanks = bool(np.isnan(block.min(initial=0)))
        start, ends = np.arange(len(node)) * stride, np.empty(len(node), np.int64)
        while True:
            moving = gather(self._is_branch, node).nonzero()[0]
            if 4 * len(moving) <= 3 * len(node):
                ends[start // stride] = node
                if not len(moving):
                    return ends
                start, node = gather(start, moving), gather(node, moving)
            for _ in range(_STEPS_BETWEEN_CHECKS):
                place = gather(offset, node)
                place += start
                goes_left = self._goes_left(node, gather(block, place), has_blanks)
                node = gather(self._child, node + node + goes_left)

    def _goes_left(self, node: Ints, value: Floats, has_blanks: bool) -> Flags:
        goes_left: Flags = value <= gather(self._table.threshold, node)
        if has_blanks:
            goes_left |= np.isnan(value) & gather(self._table.missing_left, node)
        if self._n_keys:
            at = gather(self._on_categories, node).nonzero()[0]
            keys = gather(self._first_key, gather(node, at)) + gather(value, at).astype(np.int64)
            goes_left[at] = self._category_goes_left(keys)
        return goes_left


@once_per_tree
def router(tree: Tree) -> Router:
    """The router over a tree's pre-order nodes."""
    return Router(tree.schema, layout(tree).shape, split_table(tree))
