"""One tree, or one for each of many subsets of the rows, from columns that are ranked once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from treerules.arrays.basics import Ints
from treerules.arrays.shape import Shape
from treerules.arrays.split_table import SplitTable
from treerules.arrays.stats import Stats, tally
from treerules.data.training import TrainingSet
from treerules.growing.describing import describe
from treerules.growing.engine.grower import Grower
from treerules.growing.engine.journal import Journal
from treerules.growing.engine.rankings import Rankings, rank_columns
from treerules.growing.engine.search import FEWEST_SAMPLES_FOR_THREADS, Search
from treerules.growing.settings import Progress, Settings, portion
from treerules.threads import Mapper, shared_between

# Trees that grow together share each NumPy call. Past this many samples that saves nothing.
_BATCH_SAMPLES = 1 << 16
_BATCH_ENTRIES = 1 << 23
_MOST_BINS = 64
_SMALL_TABLE = 1 << 13


class Forest(NamedTuple):
    """Trees as arrays by node. `stats` counts rows at the leaves only."""

    roots: list[int]
    shape: Shape
    table: SplitTable
    stats: Stats
    leaf_of_sample: Ints


class RankedSet(NamedTuple):
    """A training set with its columns ranked."""

    training: TrainingSet
    rankings: Rankings
    run: Mapper


@contextmanager
def ranked_set(training: TrainingSet, threads: int) -> Iterator[RankedSet]:
    """Rank the columns, and keep threads ready if the table is large enough to gain from them."""
    features, columns = training.schema.features, training.columns
    categorical = [at for at in columns if features[at].type == "category"]
    is_large = len(training.outcomes.target) >= FEWEST_SAMPLES_FOR_THREADS
    with shared_between(threads if is_large else 1) as run:
        rankings = rank_columns(columns, categorical, _most_bins(training, bool(categorical)), run)
        yield RankedSet(training, rankings, run)


def _most_bins(training: TrainingSet, has_categories: bool) -> int:
    """Up to how many values a numeric column is quicker to count than to keep sorted."""
    n_rows, n_classes = len(training.outcomes.target), len(training.schema.class_codes)
    if n_rows * len(training.columns) <= _SMALL_TABLE:  # calls are the cost, so use one way for all
        return n_rows if has_categories else 0
    return _MOST_BINS // (1 if n_classes <= 2 else n_classes)


def grow_one(
    training: TrainingSet, settings: Settings, threads: int, progress: Progress | None
) -> Forest:
    """A tree on all of the rows."""
    rows = np.arange(len(training.outcomes.target))
    journal = Journal(rows)
    with ranked_set(training, threads) as data:
        search = Search(data.rankings, data.run)
        Grower(training.schema, training.outcomes, settings, search, journal).grow(
            [len(rows)], None, progress
        )
    rankings = data.rankings._replace(entries=np.zeros((0, 0), np.int64))
    del data, search  # the sorted columns are as large as the input
    return _harvest(training, rankings, journal, rows)


def grow_many(
    data: RankedSet,
    subsets: Sequence[Ints],
    settings: Settings,
    progress: Progress | None,
    picks: Ints | None = None,
) -> Forest:
    """A tree on each subset of the rows, such as a fold's or a node's. See `Grower.grow`."""
    training, rows = data.training, np.concatenate(subsets)
    journal = Journal(rows)
    batch_samples = min(_BATCH_SAMPLES, _BATCH_ENTRIES // len(data.rankings.feature))
    step = max(1, batch_samples // max(map(len, subsets)))
    for first in range(0, len(subsets), step):
        batch = subsets[first : first + step]
        sizes = list(map(len, batch))
        start, stop = journal.first_sample, journal.first_sample + sum(sizes)
        outcomes = training.outcomes.take(rows[start:stop])
        stage = portion(progress, start / len(rows), stop / len(rows))
        Grower(
            training.schema,
            outcomes,
            settings,
            Search(data.rankings.of_subsets(batch), data.run),
            journal,
        ).grow(sizes, None if picks is None else picks[first : first + step], stage)
        journal.first_sample = stop
    return _harvest(training, data.rankings, journal, rows)


def _harvest(training: TrainingSet, rankings: Rankings, journal: Journal, rows: Ints) -> Forest:
    shape, seen = journal.read(training.columns, rankings)
    n_nodes = len(shape.left)
    stats = tally(training.schema, journal.leaf_of_sample, n_nodes, *training.outcomes.take(rows))
    shape, table = describe(shape, seen, shape.totals(stats.sample_weight()), rankings.is_whole)
    return Forest(journal.roots, shape, table, stats, journal.leaf_of_sample)
