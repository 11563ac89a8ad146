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
from treerules.model.values import Flags, Floats, Ints
from treerules.threads import shared_between

# Up to here, asking every question of every row beats following each row's own path.
_MOST_NODES_FOR_MASKS = 255
_FEWEST_ROWS_FOR_MASKS = 2048
_MASK_BLOCK_ROWS = 1 << 16
_STEP_BLOCK_ROWS = 1 << 14
_MOST_BLOCK_VALUES = 1 << 21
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
            return self._flags.take(keys)
        return np.asarray(self._left_keys.take(self._left_keys.searchsorted(keys)) == keys)

    def route(
        self, rows: Rows, values: NDArray[Any], threads: int = 1, roots: Ints | None = None
    ) -> NDArray[Any]:
        """`values[node]` for the node where each row ends. In a forest, `roots` is by row."""
        use_masks = (
            roots is None
            and len(self._slot) <= _MOST_NODES_FOR_MASKS
            and rows.n_rows >= _FEWEST_ROWS_FOR_MASKS
        )
        size = _MASK_BLOCK_ROWS if use_masks else _STEP_BLOCK_ROWS
        size = min(size, max(64, _MOST_BLOCK_VALUES // (len(self.features) + 1)))
        columns = [rows.columns[at] for at in self.features]

        def route_block(start: int) -> NDArray[Any]:
            count = min(size, rows.n_rows - start)
            block = [column[start : start + size] for column in columns]
            if use_masks:
                return self._by_masks(block, count)
            return self._by_steps(
                block, np.zeros(count, np.int64) if roots is None else roots[start : start + size]
            )

        with shared_between(max(1, min(threads, rows.n_rows // _ROWS_PER_THREAD))) as run:
            ends = run(route_block, list(range(0, rows.n_rows, size)))
        return values.take(np.concatenate(ends))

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

    def _by_steps(self, block: list[NDArray[Any]], node: Ints) -> Ints:
        """Move every row down one level at a time, setting aside those that have arrived."""
        count = len(node)
        values = np.array(block, np.float64).ravel()
        has_blanks = bool(np.isnan(values).any())
        row, ends = np.arange(count), np.empty(count, np.int64)
        while True:
            moving = self._is_branch.take(node)
            if 4 * np.count_nonzero(moving) <= 3 * len(node):
                ends[row] = node
                row, node = row.compress(moving), node.compress(moving)
                if not len(row):
                    return ends
            for _ in range(_STEPS_BETWEEN_CHECKS):
                place = self._slot.take(node)
                place *= count
                place += row
                node = self._child.take(
                    self._goes_left(node, values.take(place), has_blanks) + node + node
                )

    def _goes_left(self, node: Ints, value: Floats, has_blanks: bool) -> Flags:
        goes_left: Flags = value <= self._table.threshold.take(node)
        if has_blanks:
            goes_left |= np.isnan(value) & self._table.missing_left.take(node)
        if self._n_keys:
            at = self._on_categories.take(node).nonzero()[0]
            keys = self._first_key.take(node.take(at)) + value.take(at).astype(np.int64)
            goes_left[at] = self._category_goes_left(keys)
        return goes_left


@once_per_tree
def router(tree: Tree) -> Router:
    """The router over a tree's pre-order nodes."""
    return Router(tree.schema, layout(tree).shape, split_table(tree))
