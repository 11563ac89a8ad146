"""Each column sorted once, as rows of packed integers.

An *entry* is `code << 32 | sample`. The code ranks the sample's value in its column. A sample is a
row of the table or, when several trees grow at once, one tree's copy of a row.

A numeric column with blanks is sorted twice, blanks first and blanks last. A plain cut through
either order then tries one direction for missing values, and the search needs no special case.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.training import TrainingSet
from treerules.model.values import Flags, Floats, Ints, gather
from treerules.threads import Mapper

CODE_SHIFT = 32
SAMPLE_MASK = (1 << CODE_SHIFT) - 1
CODE_BITS = 27
MISSING_FIRST = 0
MISSING_LAST = (1 << CODE_BITS) - 1

# Arrays of this many entries stay in a core's cache, and still dwarf the cost of a NumPy call.
BLOCK_ENTRIES = 1 << 16


class Orders(NamedTuple):
    """What each row of the entries matrix is. Arrays are by order; numeric orders come first."""

    feature: Ints
    twin: Ints  # for a blanks-first order, the blanks-last one; otherwise itself
    by_feature: Ints  # the orders, sorted by feature, without the blanks-last ones
    n_numeric: int
    distinct: Floats  # the share of samples that start a new value
    whole: Flags  # by feature: whether it holds whole numbers only


def spans(start: int, stop: int, width: int) -> list[slice]:
    """Runs of orders that make cache-sized blocks, when each order is `width` entries long."""
    step = max(1, BLOCK_ENTRIES // width)
    return [slice(at, min(at + step, stop)) for at in range(start, stop, step)]


def sort_columns(training: TrainingSet, run: Mapper) -> tuple[Orders, Ints]:
    """The orders, and their entries as (orders, rows)."""
    features, n_rows = training.schema.features, len(training.outcomes.target)
    numeric = [at for at, feature in enumerate(features) if feature.categories is None]
    blank = [order for order, at in enumerate(numeric) if features[at].has_missing]
    categorical = [at for at, feature in enumerate(features) if feature.categories is not None]
    feature = np.array(numeric + [numeric[order] for order in blank] + categorical)
    n_numeric = len(numeric) + len(blank)
    twin = np.arange(len(feature))
    twin[blank] = np.arange(len(numeric), n_numeric)

    entries = np.empty((len(feature), n_rows), np.int64)
    distinct = np.zeros(len(feature))
    whole = np.zeros(len(features), np.bool_)

    def sort(span: slice) -> None:
        columns = [training.columns[at] for at in feature[span].tolist()]
        if span.start >= n_numeric:
            entries[span] = _sort_codes(np.array(columns, np.int64))
        else:
            entries[span], n_values, whole[feature[span]] = _sort_numbers(columns)
            distinct[span] = distinct[twin[span]] = n_values / n_rows

    run(sort, spans(0, len(numeric), n_rows) + spans(n_numeric, len(feature), n_rows))
    for order in blank:
        _put_blanks_first(entries[order], entries[twin[order]])
    originals = np.array([*range(len(numeric)), *range(n_numeric, len(feature))])
    by_feature = originals[np.argsort(feature[originals])]
    return Orders(feature, twin, by_feature, n_numeric, distinct, whole), entries


def _sort_codes(codes: Ints) -> Ints:
    codes <<= CODE_SHIFT
    codes |= np.arange(codes.shape[1])
    codes.sort()
    return codes


def _sort_numbers(columns: list[NDArray[Any]]) -> tuple[Ints, Ints, Flags]:
    """For each column: its entries with blanks last, its number of values, and if all are whole."""
    values = np.array(columns, np.float64)
    values += 0.0  # -0.0 becomes 0.0
    blank = np.isnan(values)
    has_blanks = blank.any()
    if has_blanks:
        np.copyto(values, np.inf, where=blank)
    rows, values = _argsort(values)
    codes = np.ones(values.shape, np.int64)
    np.not_equal(values[:, 1:], values[:, :-1], out=codes[:, 1:])
    codes.cumsum(axis=1, out=codes)
    n_values = codes[:, -1].copy()
    if has_blanks:
        codes[values == np.inf] = MISSING_LAST
    codes <<= CODE_SHIFT
    codes |= rows
    return codes, n_values, (values == np.rint(values)).all(axis=1)


def _argsort(values: Floats) -> tuple[Ints, Floats]:
    """Each line's sorting order and sorted values, about twice as fast as `np.argsort`.

    NumPy sorts plain numbers much faster than it finds an order, so the row number takes the place
    of each value's last bits. The few values that this leaves out of order are then mended.
    """
    n_lines, n_rows = values.shape
    row_mask = (1 << n_rows.bit_length()) - 1
    bits = values.view(np.int64)
    rows = bits >> 63
    rows &= np.iinfo(np.int64).max
    rows ^= bits  # integers that sort as the floats do
    rows &= ~row_mask
    rows |= np.arange(n_rows)
    rows.sort()
    rows &= row_mask
    ordered = gather(values, rows + np.arange(n_lines)[:, None] * n_rows if n_lines > 1 else rows)
    for line in np.flatnonzero((ordered[:, 1:] < ordered[:, :-1]).any(axis=1)):
        _mend(rows[line], ordered[line], row_mask)
    return rows, ordered


def _mend(rows: Ints, ordered: Floats, row_mask: int) -> None:
    """Sort the neighbours whose values differ only in the bits that held the row number."""
    bits = ordered.view(np.uint64)
    is_close = np.zeros(len(rows) + 1, np.bool_)
    is_close[1:-1] = bits[1:] ^ bits[:-1] <= row_mask
    close = (is_close[1:] | is_close[:-1]).nonzero()[0]
    mended = close[ordered[close].argsort(kind="stable")]
    rows[close], ordered[close] = rows[mended], ordered[mended]


def _put_blanks_first(order: Ints, twin: Ints) -> None:
    twin[:] = order
    n_present = int(np.searchsorted(twin, MISSING_LAST << CODE_SHIFT))
    n_blank = len(twin) - n_present
    order[:n_blank] = twin[n_present:] & SAMPLE_MASK
    order[n_blank:] = twin[:n_present]


def entries_of_subsets(entries: Ints, subsets: Sequence[Ints]) -> Ints:
    """Entries for one root per subset of distinct rows. Samples number the subsets end to end."""
    n_orders, n_rows = entries.shape
    result = np.empty((n_orders, sum(map(len, subsets))), np.int64)
    start = 0
    for subset in subsets:
        end = start + len(subset)
        member = np.zeros(n_rows, np.bool_)
        member[subset] = True
        renumbering = np.zeros(n_rows, np.int64)
        renumbering[subset] = np.arange(start, end) - subset
        for span in spans(0, n_orders, n_rows):
            block = entries[span].ravel()
            kept = block.compress(gather(member, block & SAMPLE_MASK))
            kept += gather(renumbering, kept & SAMPLE_MASK)
            result[span, start:end] = kept.reshape(-1, len(subset))
        start = end
    return result
