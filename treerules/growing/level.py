"""The nodes that are being split at one depth, and the cuts that can be made through them.

In every order, the samples of a node stand together at the same *positions*. A *cut* at a position
sends it and the node's earlier positions left.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.model.values import Flags, Floats, Ints, gather

# Sums are kept as integers, which are exact in any order and ten times as fast to accumulate.
# A node's total is scaled to just below this.
FIXED_POINT = 2.0**61


class Level:
    """The open nodes of one depth."""

    def __init__(self, samples: Ints, sizes: Ints, min_rows: int) -> None:
        self.samples = samples  # by position
        self.sizes = sizes  # by node
        self.width = len(samples)
        self.min_rows = min_rows
        stops = sizes.cumsum()
        self.starts = stops - sizes  # by node: its first position
        self.lasts = stops - 1
        # By position: its node, the rows on each side of a cut there, and whether both have enough.
        # A cut at a node's last position counts one row on its right, so that no side is zero.
        self.position = np.arange(self.width)
        self.node = self.position[: len(sizes)].repeat(sizes)
        self.rows_left = self.position - self.spread(self.starts - 1)
        self.rows_right = self.spread(self.lasts) - self.position
        self.is_last: Flags = self.rows_right == 0
        self.allowed: Flags = ~self.is_last
        if min_rows > 1:
            self.allowed = np.minimum(self.rows_left, self.rows_right) >= min_rows
        self.rows_right[self.lasts] = 1

    def sum(self, by_position: NDArray[Any]) -> NDArray[Any]:
        """Each node's total."""
        return np.add.reduceat(by_position, self.starts)

    def spread(self, by_node: NDArray[Any]) -> NDArray[Any]:
        """Each position's copy of its node's value."""
        return gather(by_node, self.node)


class Cuts(NamedTuple):
    """Some of the cuts through a block of (orders, positions). With no arrays it is all of them."""

    flat: Ints | None = None  # by cut: its index in the flattened block
    position: Ints | None = None

    def of_block(self, block: NDArray[Any]) -> NDArray[Any]:
        """The values of a block at the cuts."""
        return block if self.flat is None else gather(block, self.flat)

    def of_level(self, by_position: NDArray[Any]) -> NDArray[Any]:
        """Values that all orders share, at the cuts."""
        return by_position if self.position is None else gather(by_position, self.position)


class Cells(NamedTuple):
    """The runs of equal values in a block. A *group* is the cells of one node in one order."""

    ends: Ints  # by cell: its last index in the flattened block
    position: Ints  # by cell: the position of that index
    closes_group: Flags  # by cell
    group_starts: Ints  # by group: its first cell

    @classmethod
    def find(cls, codes: Ints, level: Level) -> "Cells":
        """The cells of a block of codes."""
        is_end = value_changes(codes)
        is_end |= level.is_last
        ends = is_end.ravel().nonzero()[0]
        position = positions_of(ends, level)
        closes_group = gather(level.is_last, position)
        return cls(ends, position, closes_group, starts_after(closes_group.nonzero()[0]))

    def sizes(self) -> Ints:
        """The number of samples in each cell."""
        sizes = steps(self.ends)
        sizes[0] += 1
        return sizes

    def sums(self, block: Ints) -> Ints:
        """The total of a block of integers in each cell."""
        return steps(gather(block.cumsum(), self.ends))

    def group(self) -> Ints:
        """Each cell's group."""
        group: Ints = self.closes_group.cumsum() - self.closes_group
        return group


def value_changes(codes: Ints) -> Flags:
    """Whether the next entry of a block has another value."""
    changes = np.empty(codes.shape, np.bool_)
    flat = codes.ravel()
    np.not_equal(flat[1:], flat[:-1], out=changes.ravel()[:-1])
    return changes


def positions_of(flat: Ints, level: Level) -> Ints:
    """The positions of indexes in a flattened block. This is faster than `%`."""
    return flat - flat // level.width * level.width


def steps(running: Ints) -> Ints:
    """The inverse of `cumsum`. Totals that have wrapped around still give the right steps."""
    result = running.copy()
    result[1:] -= running[:-1]
    return result


def starts_after(lasts: Ints) -> Ints:
    """The first index of each run, from the last."""
    starts = np.zeros(len(lasts), np.int64)
    np.add(lasts[:-1], 1, out=starts[1:])
    return starts


class Masses:
    """The weight on each side of a cut. Each node's weights are scaled to fixed point."""

    def __init__(self, level: Level, weight: Floats | None, n_samples: int) -> None:
        self._level = level
        self.by_sample: Ints | None = None
        if weight is None:
            self.by_position: Ints | None = None
            self.scale: Floats | float = 1.0
            self.total = level.sizes.astype(np.float64)
            return
        weights = gather(weight, level.samples)
        # A power of two keeps whole-number weights exact.
        self.scale = np.ldexp(FIXED_POINT, -np.frexp(level.sum(weights))[1])
        self.by_position = np.ceil(weights * level.spread(self.scale)).astype(np.int64)
        self.by_sample = np.empty(n_samples, np.int64)
        self.by_sample[level.samples] = self.by_position
        totals = level.sum(self.by_position)
        self.total = totals.astype(np.float64)
        self._before = level.spread(totals.cumsum() - totals)
        self._whole = level.spread(totals) + level.is_last  # so that no side is ever zero

    def of_samples(self, samples: Ints) -> Ints:
        """The mass of each sample."""
        return np.ones_like(samples) if self.by_sample is None else gather(self.by_sample, samples)

    def of_rows(self, count: float, nodes: Ints) -> Floats | float:
        """The mass of `count` units of weight, in each of some nodes."""
        return count * (self.scale if isinstance(self.scale, float) else self.scale[nodes])

    def sides(self, samples: Ints, cuts: Cuts) -> tuple[Floats, Floats]:
        """The mass left and right of each cut through a block."""
        if self.by_sample is None:
            rows = cuts.of_level(self._level.rows_left), cuts.of_level(self._level.rows_right)
            return rows[0].astype(np.float64), rows[1].astype(np.float64)
        running = gather(self.by_sample, samples)
        left = cuts.of_block(running.cumsum(axis=1, out=running))
        left -= cuts.of_level(self._before)
        return self.around(left, cuts)

    def around(self, left: Ints, cuts: Cuts) -> tuple[Floats, Floats]:
        """Both sides' masses, given the left."""
        return left.astype(np.float64), (cuts.of_level(self._whole) - left).astype(np.float64)
