"""One tree, or one for each of many subsets of the rows, from columns that are ranked once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.arrays.flat import SplitTable
from treerules.arrays.shape import Shape
from treerules.arrays.stats import Stats, tally
from treerules.arrays.to_nodes import make_tree
from treerules.data.targets import Outcomes
from treerules.data.training import TrainingSet
from treerules.growing.engine.grower import Grower
from treerules.growing.engine.journal import Journal, describe
from treerules.growing.engine.objective import Objective
from treerules.growing.engine.rankings import Rankings, rank_columns
from treerules.growing.engine.search import FEWEST_SAMPLES_FOR_THREADS, Search
from treerules.growing.settings import Progress, Settings, portion
from treerules.model.schema import Schema
from treerules.model.tree import Tree
from treerules.model.values import Floats, Ints
from treerules.threads import Mapper, shared_between

# Trees that grow together share each NumPy call. Past this many samples that saves nothing.
_BATCH_SAMPLES = 1 << 16
_BATCH_ENTRIES = 1 << 23
_MOST_BINS = 64
_SMALL_TABLE = 1 << 13


class Forest(NamedTuple):
    """Trees as arrays by node. `stats` counts rows at the leaves only."""

    schema: Schema
    roots: list[int]
    shape: Shape
    table: SplitTable
    stats: Stats
    leaf_of_sample: Ints

    def tree(self) -> Tree:
        """The first tree."""
        return make_tree(self.schema, self.shape, self.table, self.stats)


class RankedSet(NamedTuple):
    """A training set with its columns ranked."""

    training: TrainingSet
    rankings: Rankings
    run: Mapper
    true_target: NDArray[Any] | None = None  # if `fit` has pulled in the extremes of the other


@contextmanager
def ranked_set(
    training: TrainingSet, threads: int, most_bins: int | None = None
) -> Iterator[RankedSet]:
    """Rank the columns, and keep threads ready if the table is large enough to gain from them."""
    features, columns = training.schema.features, training.columns
    has_categories = any(not features[at].scale for at in columns)
    is_large = training.n_rows >= FEWEST_SAMPLES_FOR_THREADS
    with shared_between(threads if is_large else 1) as run:
        most_bins = most_bins or _most_bins(training, has_categories)
        rankings = rank_columns(columns, features, most_bins, run)
        yield RankedSet(training, rankings, run)


def _most_bins(training: TrainingSet, has_categories: bool) -> int:
    """Up to how many values a numeric column is quicker to count than to keep sorted."""
    n_rows, n_classes = training.n_rows, len(training.schema.class_codes)
    if n_rows * len(training.columns) <= _SMALL_TABLE:  # calls are the cost, so use one way for all
        return n_rows if has_categories else 0
    return _MOST_BINS // (1 if n_classes <= 2 else n_classes)


def grow_one(
    training: TrainingSet, settings: Settings, threads: int, progress: Progress | None
) -> Forest:
    """A tree on all of the rows."""
    rows = np.arange(training.n_rows)
    journal = Journal(rows)
    with ranked_set(training, threads) as data:
        search = Search(data.rankings, data.run)
        Grower(
            Objective(training.schema, training.outcomes, settings), settings, search, journal
        ).grow([len(rows)], None, progress)
    rankings = data.rankings._replace(entries=np.zeros((0, 0), np.int64))
    del data, search  # the sorted columns are as large as the input
    return _harvest(training, rankings, journal, training.outcomes)


class Subset(NamedTuple):
    """The rows that one tree grows from, and their weights if those are not the table's own."""

    rows: Ints
    weight: Floats | None = None

    def outcomes(self, of_table: Outcomes) -> Outcomes:
        """The targets and weights of these rows."""
        taken = of_table.take(self.rows)
        return taken if self.weight is None else taken._replace(weight=self.weight)


def joined_outcomes(subsets: Sequence[Subset], of_table: Outcomes) -> Outcomes:
    """The targets and weights of several subsets, end to end."""
    targets, weights = zip(*[each.outcomes(of_table) for each in subsets], strict=True)
    return Outcomes(
        np.concatenate(targets), None if weights[0] is None else np.concatenate(weights)
    )


def grow_many(
    data: RankedSet,
    subsets: Sequence[Subset],
    settings: Settings,
    progress: Progress | None,
    picks: Ints | None = None,
) -> Forest:
    """A tree on each subset of the rows, such as a fold's or a node's. See `Grower.grow`."""
    training, rows = data.training, np.concatenate([each.rows for each in subsets])
    journal = Journal(rows)
    batch_samples = min(_BATCH_SAMPLES, _BATCH_ENTRIES // len(data.rankings.feature))
    step = max(1, batch_samples // max(len(each.rows) for each in subsets))
    for first in range(0, len(subsets), step):
        batch = subsets[first : first + step]
        sizes = [len(each.rows) for each in batch]
        start, stop = journal.first_sample, journal.first_sample + sum(sizes)
        truth = None if data.true_target is None else data.true_target[rows[start:stop]]
        objective = Objective(
            training.schema, joined_outcomes(batch, training.outcomes), settings, truth
        )
        stage = portion(progress, start / len(rows), stop / len(rows))
        search = Search(data.rankings.of_subsets([each.rows for each in batch]), data.run)
        Grower(objective, settings, search, journal).grow(
            sizes, None if picks is None else picks[first : first + step], stage
        )
        journal.first_sample = stop
        del search, objective  # before the next batch makes its own
    return _harvest(training, data.rankings, journal, joined_outcomes(subsets, training.outcomes))


def _harvest(
    training: TrainingSet, rankings: Rankings, journal: Journal, outcomes: Outcomes
) -> Forest:
    schema, (shape, seen) = training.schema, journal.read(training.columns, rankings)
    stats = tally(schema, journal.leaf_of_sample, len(shape.left), *outcomes)
    shape, table = describe(
        shape, seen, shape.totals(stats.sample_weight()), schema, rankings.is_whole
    )
    return Forest(schema, journal.roots, shape, table, stats, journal.leaf_of_sample)
