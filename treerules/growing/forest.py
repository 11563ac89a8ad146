"""One tree, or one for each of many subsets of the rows, from columns that are sorted once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from treerules.data.targets import Outcomes
from treerules.data.training import TrainingSet
from treerules.growing.grower import Grower
from treerules.growing.journal import Journal
from treerules.growing.orders import Orders, entries_of_subsets, sort_columns
from treerules.growing.scanning import FEWEST_SAMPLES_FOR_THREADS, Scanner
from treerules.growing.settings import Progress, Settings, portion
from treerules.model.shape import Shape
from treerules.model.split_table import SplitTable
from treerules.model.stats import Stats, tally
from treerules.model.values import Ints
from treerules.threads import Mapper, shared_between

# Trees that grow together share each NumPy call. Past this many samples that saves nothing.
_BATCH_SAMPLES = 1 << 16
_BATCH_ENTRIES = 1 << 23


class Forest(NamedTuple):
    """Trees as arrays by node. `stats` counts rows at the leaves only."""

    roots: list[int]
    shape: Shape
    table: SplitTable
    stats: Stats
    leaf_of_sample: Ints
    n_levels: Ints  # by node: how many categories its split had to choose from


class SortedSet(NamedTuple):
    """A training set with its columns sorted."""

    training: TrainingSet
    orders: Orders
    entries: Ints
    run: Mapper


@contextmanager
def sorted_set(training: TrainingSet, threads: int) -> Iterator[SortedSet]:
    """Sort the columns, and keep threads ready if the table is large enough to gain from them."""
    is_large = len(training.outcomes.target) >= FEWEST_SAMPLES_FOR_THREADS
    with shared_between(threads if is_large else 1) as run:
        yield SortedSet(training, *sort_columns(training, run), run)


def grow_one(
    training: TrainingSet, settings: Settings, threads: int, progress: Progress | None
) -> Forest:
    """A tree on all of the rows."""
    rows = np.arange(len(training.outcomes.target))
    journal = Journal(rows, training.outcomes.weight)
    with sorted_set(training, threads) as data:
        _grower(data, data.entries, training.outcomes, settings, journal).grow(
            [len(rows)], None, progress
        )
    orders = data.orders
    del data  # the sorted columns are as large as the input
    return _harvest(training, orders, journal, rows)


def grow_many(
    data: SortedSet,
    subsets: Sequence[Ints],
    settings: Settings,
    progress: Progress | None,
    picks: Ints | None = None,
) -> Forest:
    """A tree on each subset of the rows. `picks` is as for `Grower.grow`."""
    outcomes = data.training.outcomes
    rows = np.concatenate(subsets)
    journal = Journal(rows, outcomes.take(rows).weight)
    batch_samples = min(_BATCH_SAMPLES, _BATCH_ENTRIES // len(data.entries))
    step = max(1, batch_samples // max(map(len, subsets)))
    start = 0
    for first in range(0, len(subsets), step):
        batch = subsets[first : first + step]
        sizes = list(map(len, batch))
        stop = start + sum(sizes)
        entries = entries_of_subsets(data.entries, batch)
        grower = _grower(data, entries, outcomes.take(rows[start:stop]), settings, journal)
        journal.start_batch(start)
        stage = portion(progress, start / len(rows), stop / len(rows))
        grower.grow(sizes, None if picks is None else picks[first : first + step], stage)
        start = stop
    return _harvest(data.training, data.orders, journal, rows)


def _grower(
    data: SortedSet, entries: Ints, outcomes: Outcomes, settings: Settings, journal: Journal
) -> Grower:
    scanner = Scanner(data.orders, entries, settings.category_prior, data.run)
    return Grower(data.training.schema, outcomes, settings, scanner, journal)


def _harvest(training: TrainingSet, orders: Orders, journal: Journal, rows: Ints) -> Forest:
    shape, table = journal.read(training, orders)
    outcomes = training.outcomes.take(rows)
    stats = tally(training.schema, journal.leaf_of_sample, len(shape.left), *outcomes)
    return Forest(journal.roots, shape, table, stats, journal.leaf_of_sample, journal.n_levels())
