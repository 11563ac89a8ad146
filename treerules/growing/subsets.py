"""The best way to divide a node's categories when one ordering is not enough.

Up to `EXACT_LEVELS` levels, every subset is tried. Beyond that the levels are cut in several
orders: by their share of each of the commonest classes, and along the principal axis of their class
shares. The best cut is then improved by ordering along the line between its two sides.
For two classes the first of those orders is already exact.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.growing.impurity import Impurity
from treerules.growing.keys import make_keys
from treerules.model.values import Flags, Floats, Ints

EXACT_LEVELS = 10
_LEADING_CLASSES = 6
_AXIS_STEPS = 8
_IMPROVEMENTS = 2
_MOST_CANDIDATE_COUNTS = 1 << 18
_TINY = 1e-300
_LIGHTEST = 1e-100


class Limits(NamedTuple):
    """How groups are scored. Arrays are by group."""

    impurity: Impurity
    parent: Floats
    min_rows: int
    min_mass: Floats
    prior: Floats

    def of(self, groups: slice | Ints) -> "Limits":
        """The limits of some groups."""
        return Limits(
            self.impurity,
            self.parent[groups],
            self.min_rows,
            self.min_mass[groups],
            self.prior[groups],
        )


def best_subsets(counts: Floats, sizes: Ints, bounds: Ints, limits: Limits) -> tuple[Ints, Flags]:
    """Each group's best key, and whether each cell goes right.

    `counts` is (cells, classes) and `sizes` is by cell. Group `g` is cells `bounds[g:g + 2]`.
    """
    n_cells, n_classes = counts.shape
    # Classes come first, so that sums over them add whole slabs. The last line counts rows, and the
    # last cell is the padding that brings groups to a common width.
    tally = np.zeros((n_classes + 1, n_cells + 1))
    tally[:-1, :-1], tally[-1, :-1] = counts.T, sizes
    n_levels = bounds[1:] - bounds[:-1]
    widths = _padded(n_levels)
    keys, goes_right = np.zeros(len(n_levels), np.int64), np.zeros(n_cells + 1, np.bool_)
    for width in set(widths.tolist()) - {1}:
        search = _try_all if width <= EXACT_LEVELS else _try_orders
        n_candidates = 2 ** (width - 1) if width <= EXACT_LEVELS else width
        step = max(1, _MOST_CANDIDATE_COUNTS // (n_candidates * n_classes))
        alike = (widths == width).nonzero()[0]
        for groups in (alike[at : at + step] for at in range(0, len(alike), step)):
            place = np.arange(width)
            cell = np.where(place < n_levels[groups, None], bounds[groups, None] + place, n_cells)
            keys[groups], goes_right[cell] = search(tally.take(cell, axis=1), limits.of(groups))
    return keys, goes_right[:-1]


def _padded(n_levels: Ints) -> Ints:
    """A few common widths, so that many groups share each NumPy call."""
    even = np.where(n_levels == 1, 1, np.maximum(n_levels + n_levels % 2, 4))
    return np.where(n_levels <= EXACT_LEVELS, even, 1 << np.frexp(n_levels - 1)[1].astype(np.int64))


def _best(left: Floats, right: Floats, limits: Limits) -> tuple[Ints, Ints]:
    """Each group's best key and candidate, from tallies of (classes + 1, groups, candidates)."""
    masses = [np.maximum(side[:-1].sum(axis=0), _LIGHTEST) for side in (left, right)]
    terms = [limits.impurity.term(side[:-1]).sum(axis=0) for side in (left, right)]
    scores = limits.impurity.formula(masses[0], masses[1], limits.parent[:, None]).score(*terms)
    keys = make_keys(scores, 0)
    enough_rows = np.minimum(left[-1], right[-1]) >= limits.min_rows
    keys *= enough_rows & (np.minimum(*masses) >= limits.min_mass[:, None])
    return keys.max(axis=1), keys.argmax(axis=1)


@cache
def _subsets(width: int) -> NDArray[Any]:
    """(levels, subsets): 1 where a level goes right. The last level never does."""
    return ((np.arange(1, 2 ** (width - 1)) >> np.arange(width)[:, None]) & 1).astype(np.float64)


def _try_all(tally: Floats, limits: Limits) -> tuple[Ints, Flags]:
    """`tally` is (classes + 1, groups, levels), here and below."""
    n_lines, n_groups, width = tally.shape
    goes_right, flat = _subsets(width), tally.reshape(-1, width)
    left, right = (
        (flat @ side).reshape(n_lines, n_groups, -1) for side in (1 - goes_right, goes_right)
    )
    keys, best = _best(left, right, limits)
    return keys, goes_right.T.take(best, axis=0) > 0


def _try_orders(tally: Floats, limits: Limits) -> tuple[Ints, Flags]:
    counts = tally[:-1]
    mass, overall = counts.sum(axis=0), counts.sum(axis=2, keepdims=True)
    expected = overall / overall.sum(axis=0) * mass
    offsets = (counts - expected) / np.maximum(mass + limits.prior[:, None], _TINY)
    commonest = np.argsort(-overall, axis=0, kind="stable")[:_LEADING_CLASSES]
    orders = list(np.take_along_axis(offsets, commonest, axis=0))
    if len(counts) == 2:
        return _cut_in_order(tally, offsets[1], limits)

    keys, goes_right = _cut_in_order(tally, _along_principal_axis(offsets, mass), limits)
    for attempt in range(len(orders) + _IMPROVEMENTS):
        if attempt < len(orders):
            value = orders[attempt]
        else:
            value = _project(offsets, np.where(goes_right, mass, 0.0))
        new_keys, new_sides = _cut_in_order(tally, value, limits)
        goes_right = np.where((new_keys > keys)[:, None], new_sides, goes_right)
        keys = np.maximum(keys, new_keys)
    return keys, goes_right


def _project(offsets: Floats, pull: Floats) -> Floats:
    """Each level's place along the line in which `pull`, a weight for each, moves the mean."""
    direction = (offsets * pull).sum(axis=2, keepdims=True)
    direction /= np.maximum(np.abs(direction).max(axis=0), _TINY)
    return np.asarray((offsets * direction).sum(axis=0))


def _along_principal_axis(offsets: Floats, mass: Floats) -> Floats:
    most_varied = (np.square(offsets) * mass).sum(axis=2, keepdims=True)
    start = np.round(most_varied / np.maximum(most_varied.max(axis=0), _TINY), 9).argmax(axis=0)
    place: Floats = np.take_along_axis(offsets, start[None], axis=0)[0]
    for _ in range(_AXIS_STEPS):
        place = _project(offsets, place * mass)
    return place


def _cut_in_order(tally: Floats, value: Floats, limits: Limits) -> tuple[Ints, Flags]:
    order = np.round(value, 12).argsort(axis=1, kind="stable")
    left = np.take_along_axis(tally, order[None], axis=2).cumsum(axis=2)
    keys, best = _best(left, left[:, :, -1:] - left, limits)
    goes_right = np.empty(order.shape, np.bool_)
    np.put_along_axis(goes_right, order, np.arange(order.shape[1]) > best[:, None], axis=1)
    return keys, goes_right
