"""The one array form of a tree, the way there and back, and sums over groups of an array."""

from collections.abc import Iterator, Sequence

import numpy as np

from treerules.model import ROUNDING, Array, Floats, Ints


def sum_by(group: Ints, amounts: Array | None, n_groups: int) -> Floats:
    """The total of `amounts` (or the count) in each group."""
    return np.bincount(group, amounts, n_groups).astype(np.float64, copy=False)


def first_of_least(values: Sequence[float] | Floats, tolerance: float = ROUNDING) -> int:
    """Where the least of some losses stands. Ties, but for rounding, go to the first."""
    found = np.asarray(values)
    return int((found <= found.min() * (1 + tolerance)).argmax())


def members_by_group(group: Ints) -> Iterator[tuple[int, Ints]]:
    """Each group that has members, and their indexes."""
    counts = np.bincount(group)
    by_group = group.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
    used = np.flatnonzero(counts)
    stops = counts.cumsum()[used].tolist()
    for each, start, stop in zip(used.tolist(), [0, *stops], stops, strict=False):
        yield each, by_group[start:stop]


def starts_of(sizes: Ints) -> Ints:
    """The first index of each run, when runs of these sizes lie end to end."""
    return np.asarray(sizes.cumsum() - sizes)


def gather(values: Array, places: Array, axis: int | None = None) -> Array:
    """`values.take`, for places that are known to be in range. This mode is a third faster."""
    taken: Array = values.take(places, axis, None, "wrap")
    return taken
