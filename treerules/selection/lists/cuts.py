"""The cuts that rules are made of, and the best one for some rows, found from histograms."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays import sum_by
from treerules.data.training import TrainingSet
from treerules.model import Array, Flags, Floats, Ints
from treerules.model.feature import Feature
from treerules.selection.lists import tuning

# Histograms are summed in blocks of this many values, so that a large table needs little memory.
_BLOCK = 1 << 16
# Sums come from differences of running totals, so those that are this near are taken as equal.
TOLERANCE = 1e-9


class Cut(NamedTuple):
    """A test of one column. It passes the ranks up to a bound, or some categories, or the rest."""

    column: int
    values: int | tuple[int, ...]
    negated: bool
    takes_blanks: bool
    length: float  # what it costs to read, where a plain comparison is 1


type Body = tuple[Cut, ...]


class Column(NamedTuple):
    feature: Feature
    ranks: Array  # by row: its value's rank from 1, or its category's code, and 0 for a blank
    edges: Ints  # the last rank of each bin, or the codes that may be listed


def _ranked(feature: Feature, values: Array, weight: Floats, n_bins: int) -> Column:
    """A column whose bins hold about equal weights, but narrow towards the tails."""
    if not feature.scale:
        is_used = np.bincount(values)[1 : len(feature.codes) + 1] > 0
        return Column(feature, values, np.flatnonzero(is_used) + 1)
    ranks = np.where(np.isnan(values), 0, np.unique(values, return_inverse=True)[1] + 1)
    running = sum_by(ranks, weight, 0)[1:].cumsum()
    edges = np.arange(1, len(running) + 1)
    if len(edges) > max(n_bins, tuning.FEW_VALUES):
        shares = np.square(np.sin(np.linspace(0, np.pi / 2, n_bins + 1)[1:-1]))
        edges = np.unique([*running.searchsorted(shares * running[-1]) + 1, len(edges)])
    return Column(feature, ranks.astype(np.min_scalar_type(len(running))), edges)


def length_of(body: Body) -> float:
    return tuning.LENGTH_OF_RULE + sum([cut.length for cut in body])


def passes(cut: Cut, grid: Grid, rows: Ints | None = None) -> Flags:
    feature, ranks, _ = grid.columns[cut.column]
    ranks = ranks if rows is None else ranks.take(rows)
    if isinstance(cut.values, int):
        found: Flags = ranks > cut.values if cut.negated else ranks <= cut.values
        if feature.has_missing and cut.takes_blanks == cut.negated:  # they are on the wrong side
            found ^= ranks == 0
        return found
    by_code = np.full(len(feature.codes) + 2, cut.negated)
    by_code[list(cut.values)], by_code[0] = not cut.negated, cut.takes_blanks
    return np.asarray(by_code.take(ranks))


def meets(body: Body, grid: Grid) -> Flags:
    return reduce(np.logical_and, [passes(cut, grid) for cut in body])


class Offers(NamedTuple):
    """Cuts as arrays. Each passes the bins after `start` up to `stop`, and the bin `blanks`."""

    column: Ints
    negated: Flags
    start: Ints
    stop: Ints
    blanks: Ints
    length: Floats


class Grid(NamedTuple):
    """The columns' bins, end to end. Bin 0 stays empty.

    Each column has one for blanks, one for categories too rare to list, and one for each edge.
    """

    columns: Sequence[Column]
    bins: Array  # (rows, columns)
    edge_of_bin: Ints
    first_bins: Ints  # by column, and one past the last
    categories: Ints  # the bins of categories that may be listed
    offers: Offers


def make_grid(training: TrainingSet, rows: Ints, weight: Floats) -> Grid:
    """From some rows, and their weights. Each class has an equal say in where the bins lie."""
    features, target = training.schema.features, training.outcomes.target[rows]
    weight = weight / sum_by(target, weight, 0)[target]
    n_bins = max(tuning.BINS, tuning.BINS_A_CLASS * len(training.schema.class_codes))
    columns = [
        _ranked(features[place], values[rows], weight, n_bins)
        for place, values in training.columns.items()
    ]
    firsts = np.cumsum([1, *[len(each.edges) + 2 for each in columns]])
    bins = np.empty((len(columns[0].ranks), len(columns)), np.min_scalar_type(firsts[-1]))
    is_category, offers = np.zeros(firsts[-1], np.bool_), list[tuple[Array, ...]]()
    for place, (feature, ranks, edges) in enumerate(columns):
        bin_of_rank = edges.searchsorted(np.arange(int(ranks.max()) + 1)) + 2
        bin_of_rank[0] = 0
        if not feature.scale:
            bin_of_rank[len(feature.codes) + 1 :] = 1
            is_category[firsts[place] + 2 : firsts[place + 1]] = True
        bins[:, place] = (bin_of_rank + firsts[place]).take(ranks)
        offers += _offers(place, feature, int(firsts[place]), len(edges))
    edge_of_bin = np.concatenate([[0], *[[0, 0, *each.edges] for each in columns]])
    joined = Offers(*map(np.concatenate, zip(*offers, strict=True)))
    return Grid(columns, bins, edge_of_bin, firsts, np.flatnonzero(is_category), joined)


def _offers(place: int, feature: Feature, first: int, n_edges: int) -> Iterator[tuple[Array, ...]]:
    """A column's cuts, by the `count` of bins below the bound or of categories listed."""
    rare, last = first + 1, first + 1 + n_edges
    for negated, takes_blanks in product((False, True), (False, True)[: 1 + feature.has_missing]):
        can_ask_for_presence = feature.has_missing and takes_blanks != negated
        most = n_edges - 1 if feature.scale else n_edges
        if feature.monotone == ("down" if negated else "up"):
            most = 0
        count = np.arange(0 if can_ask_for_presence else 1, max(most, 0) + 1)
        length = 1 + tuning.LENGTH_OF_BLANKS * takes_blanks * (count > 0)
        start, stop = (rare + count, last) if negated else (rare, rare + count)
        if not feature.scale:
            length += (count - 1).clip(0) * tuning.LENGTH_OF_CATEGORY * math.log(n_edges or 1)
            start, stop = (first, last - count) if negated else (start, stop)
        yield np.broadcast_arrays(place, negated, start, stop, first * takes_blanks, length)


def histograms(bins: Array, rows: Ints, first_bin: Ints, amount: Floats, size: int) -> Floats:
    """The total `amount` in each of `size` bins. Each row's are counted from its `first_bin`."""
    n_columns = bins.shape[1]
    found, step = np.zeros(size), max(_BLOCK, size) // n_columns + 1
    for block in (slice(start, start + step) for start in range(0, len(rows), step)):
        cells = bins.take(rows[block], axis=0) + first_bin[block, None]
        found += np.bincount(cells.ravel(), amount[block].repeat(n_columns), size)
    return found


def passing(grid: Grid, by_bin: Floats, rate: float) -> tuple[Floats, Ints]:
    """What each offer passes of histograms, as (measures, sets, offers), and each set's bins.

    Those have a column's categories in falling order of what is gained, less `rate` times lost.
    """
    order = np.arange(by_bin[0].size).reshape(by_bin[0].shape)
    if len(bins := grid.categories):
        lost, gained = by_bin[:2].take(bins, 2)
        column = order[:, :1] + bins - np.arange(len(bins))  # the same along a run of bins
        order[:, bins] = order[:, :1] + bins[np.lexsort((rate * lost - gained, column))]
        by_bin = by_bin.reshape(len(by_bin), -1).take(order, 1)
    offers, running = grid.offers, by_bin.cumsum(axis=2)
    found = running.take(offers.stop, 2) - running.take(offers.start, 2)
    return found + by_bin.take(offers.blanks, 2) if offers.blanks.any() else found, order


def best_cut(grid: Grid, values: Floats, order: Ints) -> Cut:
    """The offer of the highest value. Of ties, it is the middle of the column with the most."""
    offers, ties = grid.offers, highest(values)
    if len(ties) > 1:
        kinds = 4 * offers.column[ties] + 2 * offers.negated[ties] + (offers.blanks[ties] > 0)
        ties = ties[kinds == np.bincount(kinds).argmax()]
    offer = ties.item(len(ties) // 2)
    fields: list[Any] = [each.item(offer) for each in offers]
    column, negated, start, stop, blanks, length = fields
    if grid.columns[column].feature.scale:
        bound = grid.edge_of_bin.item(start if negated else stop)
        return Cut(column, bound, negated, blanks > 0, length)
    first, last = (stop + 1, grid.first_bins[column + 1]) if negated else (start + 1, stop + 1)
    codes = sorted(grid.edge_of_bin.take(order[first:last] - order[0]).tolist())
    return Cut(column, tuple(codes), negated, blanks > 0, length)


def highest(values: Floats) -> Ints:
    """The places of the highest value, and of any that only rounding keeps from it."""
    most = values.item(values.argmax())
    return (values >= most - TOLERANCE * abs(most)).nonzero()[0]
