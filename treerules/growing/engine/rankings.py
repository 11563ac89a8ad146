"""Each column ranked once: its values become codes that rise with them.

A column of many values is kept *sorted*, as entries of `code << 32 | sample`. A column of few
values, or of categories, is kept *binned*, and is counted afresh at each depth.

A numeric column with blanks is ranked twice, blanks first and blanks last. A plain cut through
either ranking then tries one direction for missing values, and the search needs no special case.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treerules.model import Array, Flags, Floats, Ints
from treerules.model.feature import Feature
from treerules.threads import Mapper

CODE_SHIFT = 32
SAMPLE_MASK = (1 << CODE_SHIFT) - 1
CODE_BITS = 27
MISSING_FIRST = 0
MISSING_LAST = (1 << CODE_BITS) - 1

# Arrays of this many entries stay in a core's cache, and still dwarf the cost of a NumPy call.
BLOCK_ENTRIES = 1 << 16


class Rankings(NamedTuple):
    """The sorted rankings, then the binned numeric ones, then those of categories."""

    feature: Ints  # by ranking
    twin: Ints  # by ranking: the blanks-last one for a blanks-first one, and otherwise itself
    by_feature: Ints  # the rankings in the order of their features, without the blanks-last ones
    n_numeric: int
    entries: Ints  # (sorted rankings, samples)
    has_repeats: list[bool]  # by sorted ranking
    bins: Array  # (binned rankings, samples). Bins are numbered across all the rankings
    first_bin: list[int]  # by binned ranking, and then the number of bins
    ranking_of_bin: Ints
    code_of_bin: Ints
    direction: Ints  # by ranking: 1 or -1 if the mean must rise or fall along it, and otherwise 0
    is_unknown: Flags  # by bin: whether it holds the categories that the schema lacks

    def of_subsets(self, subsets: Sequence[Ints]) -> Rankings:
        """Rankings with one root for each subset of rows. Samples number them end to end."""
        n_sorted, n_rows = self.entries.shape
        rows = np.concatenate(subsets)
        entries, start = np.empty((n_sorted, len(rows)), np.int64), 0
        for subset in subsets if n_sorted else ():
            stop = start + len(subset)
            is_member, renumbering = np.zeros(n_rows, np.bool_), np.zeros(n_rows, np.int64)
            is_member[subset], renumbering[subset] = True, np.arange(start, stop) - subset
            for span in spans(0, n_sorted, n_rows):
                block = self.entries[span].ravel()
                kept = block.compress(is_member.take(block & SAMPLE_MASK))
                kept += renumbering.take(kept & SAMPLE_MASK)
                entries[span, start:stop] = kept.reshape(-1, len(subset))
            start = stop
        return self._replace(entries=entries, bins=self.bins.take(rows, axis=1))


def along(direction: Ints, code: Ints) -> Any:
    """The direction that binds cuts after some codes. A cut that sets blanks apart is free."""
    return direction * (code != MISSING_FIRST) if direction.any() else 0


def spans(start: int, stop: int, width: int) -> list[slice]:
    """Runs of rankings that make cache-sized blocks, when each is `width` samples long."""
    step = max(1, BLOCK_ENTRIES // width)
    return [slice(i, min(i + step, stop)) for i in range(start, stop, step)]


class _Binned(NamedTuple):
    feature: int
    bins: Array  # by row, counting from 0
    codes: Ints  # by bin


def rank_columns(
    columns: dict[int, Array], features: Sequence[Feature], most_bins: int, run: Mapper
) -> Rankings:
    """Rank columns, by feature. A numeric one of up to `most_bins` values is binned."""
    numeric = [i for i in columns if features[i].scale]
    categorical = [i for i in columns if not features[i].scale]
    n_rows = len(next(iter(columns.values())))
    n_twins = sum(bool(np.isnan(columns[i].min())) for i in numeric)
    entries = np.empty((len(numeric) + n_twins, n_rows), np.int64)
    n_values = np.zeros(len(numeric), np.int64)

    def sort(span: slice) -> None:
        values = np.array([columns[i] for i in numeric[span]], np.float64)
        entries[span], n_values[span] = _sort_numbers(values)

    run(sort, spans(0, len(numeric), n_rows))
    is_few = n_values <= most_bins
    binned = [b for i in is_few.nonzero()[0] for b in _bin_numbers(numeric[i], entries[i])]
    many = np.flatnonzero(~is_few).tolist()
    many += _pack_sorted(entries, many)
    n_numeric = len(many) + len(binned)
    binned += [_Binned(i, columns[i], np.arange(columns[i].max() + 1)) for i in categorical]

    feature = np.array([numeric[i] for i in many] + [each.feature for each in binned])
    twin, by_feature = _twins(feature)
    sizes = [len(each.codes) for each in binned]
    first_bin = np.cumsum([0, *sizes]).tolist()
    bins = np.empty((len(binned), n_rows), np.min_scalar_type(first_bin[-1]))
    for i, each in enumerate(binned):
        np.add(each.bins, first_bin[i], out=bins[i], casting="unsafe")
    ranking_of_bin = np.arange(len(many), len(feature)).repeat(sizes)
    code_of_bin = np.concatenate([np.zeros(0, np.int64), *[each.codes for each in binned]])
    n_known = np.array([len(each.categories or ()) for each in features])
    return Rankings(
        feature,
        twin,
        by_feature,
        n_numeric,
        entries[: len(many)],
        (n_values[many] < n_rows).tolist(),
        bins,
        first_bin,
        ranking_of_bin,
        code_of_bin,
        np.array([{"up": 1, "down": -1, None: 0}[each.monotone] for each in features])[feature],
        (ranking_of_bin >= n_numeric) & (code_of_bin > n_known[feature[ranking_of_bin]]),
    )


def _sort_numbers(values: Floats) -> tuple[Ints, Ints]:
    """For each line: its entries with blanks last, and its number of values."""
    values[np.isnan(values)] = np.inf
    rows = values.argsort(axis=1)
    values.sort(axis=1)
    codes = np.ones(values.shape, np.int64)
    np.not_equal(values[:, 1:], values[:, :-1], out=codes[:, 1:])
    codes.cumsum(axis=1, out=codes)
    n_values = codes[:, -1].copy()
    codes[values == np.inf] = MISSING_LAST
    codes <<= CODE_SHIFT
    codes |= rows
    return codes, n_values


def _bin_numbers(feature: int, entries: Ints) -> list[_Binned]:
    """A column's one ranking or, if it has blanks, its two."""
    code = np.empty(len(entries), np.int32)
    code[entries & SAMPLE_MASK] = entries >> CODE_SHIFT
    if entries[-1] >> CODE_SHIFT != MISSING_LAST:
        return [_Binned(feature, code, np.arange((entries[-1] >> CODE_SHIFT) + 1))]
    first = np.where(code == MISSING_LAST, MISSING_FIRST, code)
    codes = np.arange(first.max() + 1)
    last = np.minimum(code, len(codes))
    return [_Binned(feature, first, codes), _Binned(feature, last, np.append(codes, MISSING_LAST))]


def _pack_sorted(entries: Ints, kept: list[int]) -> list[int]:
    """Move the kept lines to the top, in place, and add a twin for each that has blanks.

    This returns the lines that were given twins.
    """
    for i, line in enumerate(kept):
        if i != line:
            entries[i] = entries[line]
    with_blanks = np.flatnonzero(entries[: len(kept), -1] >> CODE_SHIFT == MISSING_LAST).tolist()
    for twin, i in enumerate(with_blanks, len(kept)):
        entries[twin] = line_entries = entries[i].copy()
        n_present = line_entries.searchsorted(MISSING_LAST << CODE_SHIFT)
        blanks = line_entries[n_present:] & SAMPLE_MASK
        entries[i] = np.concatenate([blanks, line_entries[:n_present]])
    return [kept[i] for i in with_blanks]


def _twins(feature: Ints) -> tuple[Ints, Ints]:
    order, twin = feature.argsort(kind="stable"), np.arange(len(feature))
    is_second = np.append(False, feature[order[1:]] == feature[order[:-1]])
    twin[order[np.roll(is_second, -1)]] = order[is_second]
    return twin, order[~is_second]
