"""The two ways into the engine: `grow_one`, and `grow_many` on columns that are ranked once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays.flat import SplitTable
from treerules.arrays.shape import Shape
from treerules.arrays.stats import Stats, tally
from treerules.arrays.to_nodes import make_tree
from treerules.data.targets import Outcomes
from treerules.data.training import TrainingSet
from treerules.growing import Settings
from treerules.growing.engine.grower import Grower, Objective
from treerules.growing.engine.journal import Journal, describe
from treerules.growing.engine.rankings import Rankings, rank_columns
from treerules.growing.engine.search import FEWEST_FOR_THREADS, Search
from treerules.model import Array, Flags, Floats, Ints
from treerules.model.schema import Schema
from treerules.model.tree import Tree
from treerules.options import Progress, portion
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
        return make_tree(self.schema, self.shape, self.table, self.stats, self.roots[0])


class RankedSet(NamedTuple):
    training: TrainingSet
    rankings: Rankings
    run: Mapper


@contextmanager
def ranked_set(training: TrainingSet, threads: int) -> Iterator[RankedSet]:
    """Rank the columns, and keep threads ready if the table is large enough to gain from them."""
    is_large = training.n_rows >= FEWEST_FOR_THREADS
    with shared_between(threads if is_large else 1) as run:
        most_bins = _most_bins(training)
        rankings = rank_columns(training.columns, training.schema.features, most_bins, run)
        yield RankedSet(training, rankings, run)


def _most_bins(training: TrainingSet) -> int:
    """Up to how many values a numeric column is quicker to count than to keep sorted."""
    n_rows, n_classes = training.n_rows, len(training.schema.class_codes)
    if n_rows * len(training.columns) <= _SMALL_TABLE:  # calls are the cost, so use one way for all
        features = training.schema.features
        return 0 if all(features[position].scale for position in training.columns) else n_rows
    return _MOST_BINS // (1 if n_classes <= 2 else n_classes)


def grow_one(
    training: TrainingSet, settings: Settings, threads: int, progress: Progress | None
) -> Forest:
    """A tree on all of the rows."""
    journal, outcomes = Journal(np.arange(training.n_rows)), training.outcomes
    with ranked_set(training, threads) as data:
        objective = Objective(training.schema, outcomes, settings, outcomes.target)
        grower = Grower(objective, Search(data.rankings, data.run), journal)
        grower.grow([training.n_rows], None, progress)
    rankings = data.rankings._replace(entries=np.zeros((0, 0), np.int64))
    del data, objective, grower  # the sorted columns are as large as the input
    return _harvest(training, rankings, journal, outcomes)


class Subset(NamedTuple):
    """The rows that one tree grows from, with any weights and targets that are not the table's."""

    rows: Ints
    weight: Floats | None = None
    target: Floats | None = None

    def where(self, chosen: Flags) -> Subset:
        fields: list[Any] = [None if each is None else each[chosen] for each in self]
        return Subset(*fields)


def joined_outcomes(subsets: Sequence[Subset], of_table: Outcomes) -> Outcomes:
    """The targets and weights of several subsets, end to end. All or none have their own."""

    def joined(whole: Array | None, own: list[Any]) -> Any:
        if own[0] is not None:
            return np.concatenate(own)
        return None if whole is None else np.concatenate([whole[each.rows] for each in subsets])

    target = joined(of_table.target, [each.target for each in subsets])
    return Outcomes(target, joined(of_table.weight, [each.weight for each in subsets]))


def grow_many(
    data: RankedSet,
    subsets: Sequence[Subset],
    settings: Settings,
    progress: Progress | None,
    picks: Ints,
    bounded: Array | None = None,
) -> Forest:
    """A tree on each subset of the rows, such as a fold's.

    `picks[tree, depth]` makes one take a runner-up column near its top. Monotone columns move the
    mean of `bounded`, which is by row, and is the target unless it is given.
    """
    training, rows = data.training, np.concatenate([each.rows for each in subsets])
    journal = Journal(rows)
    batch_samples = min(_BATCH_SAMPLES, _BATCH_ENTRIES // len(data.rankings.feature))
    step = max(1, batch_samples // max(len(each.rows) for each in subsets))
    for first in range(0, len(subsets), step):
        batch = [each.rows for each in subsets[first : first + step]]
        sizes = list(map(len, batch))
        span = slice(journal.first_sample, journal.first_sample + sum(sizes))
        outcomes = joined_outcomes(subsets[first : first + step], training.outcomes)
        own_bounded = outcomes.target if bounded is None else bounded[rows[span]]
        objective = Objective(training.schema, outcomes, settings, own_bounded)
        grower = Grower(objective, Search(data.rankings.of_subsets(batch), data.run), journal)
        stage = portion(progress, span.start / len(rows), span.stop / len(rows))
        grower.grow(sizes, picks[first : first + step], stage)
        journal.first_sample = span.stop
        del grower, objective, outcomes, own_bounded  # before the next batch makes its own
    return _harvest(training, data.rankings, journal, joined_outcomes(subsets, training.outcomes))


def _harvest(training: TrainingSet, rankings: Rankings, journal: Journal, y: Outcomes) -> Forest:
    schema = training.schema
    shape, seen = journal.read(training.columns, rankings)
    stats = tally(schema, journal.leaf_of_sample, len(shape.left), *y)
    weight = shape.totals(stats.sample_weight())
    shape, table = describe(shape, seen, weight, schema)
    return Forest(schema, journal.roots, shape, table, stats, journal.leaf_of_sample)
