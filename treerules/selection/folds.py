"""Which cases train each fold's model and which test it, and what their losses add up to."""

import math
import numbers
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.arrays import sum_by
from treerules.arrays.stats import Stats, tally
from treerules.data.training import TrainingSet
from treerules.errors import DataError, OptionError
from treerules.growing.forest import Subset, joined_outcomes
from treerules.model import Array, Floats, Ints
from treerules.model.criteria import POISSON, x_log_x
from treerules.model.summaries import MOST_ROWS
from treerules.selection import tuning
from treerules.selection.preparing import Prepared

MOST_FOLDS = 1000


class Fold(NamedTuple):
    train: Subset
    test: Subset


class HeldOut:
    """The test rows of all the folds, end to end. Losses come in that order."""

    def __init__(self, folds: list[Fold], training: TrainingSet) -> None:
        tests, schema = [fold.test for fold in folds], training.schema
        self.rows = np.concatenate([each.rows for each in tests])
        self.fold = np.arange(len(tests)).repeat([len(each.rows) for each in tests])
        self.outcomes = joined_outcomes(tests, training.outcomes)
        cost = self.outcomes.cost_or_ones(schema)
        self.share: Floats = cost / cost.sum()
        self._shares_events = tests[0].target is not None
        # A unit is independent of the others: a group, a row, or a fold's part of a shared row.
        self._unit, self._unit_counts = self.rows, training.independent_counts
        weight = None if self._unit_counts is None else self.outcomes.weight
        self.cases: Floats = np.ones(len(cost)) if weight is None else weight
        if tests[0].weight is not None:
            self._unit = np.arange(len(cost))
            self._unit_counts = None if self._shares_events else self.cases
            return
        self.cases = self.cases / np.bincount(self.rows)[self.rows]  # several folds may test a row
        if training.groups is not None:
            self._unit, self._unit_counts = training.groups[self.rows], None

    def mean(self, losses: Floats) -> float:
        return float((losses * self.share).sum())

    def standard_error(self, losses: Floats) -> float:
        """That of the mean, from the spread of the units. Weights and groups widen it."""
        centre: float | Floats = self.mean(losses)
        if self._shares_events:  # the rows are given, so only how their parts differ is chance
            centre = (sum_by(self.rows, losses, 0) / (self.fold[-1] + 1))[self.rows]
        sums = sum_by(self._unit, (losses - centre) * self.share, 0)
        if self._unit_counts is not None:
            sums /= np.sqrt(self._unit_counts[: len(sums)])
        if not (largest := np.abs(sums).max()) or not np.ptp(losses):
            return 0.0
        return float(largest * np.sqrt(np.square(sums / largest).sum()))  # no square overflows


def counted_in(subset: Subset, training: TrainingSet, rule_of_row: Array, n_rules: int) -> Stats:
    """What some rules learn from a fold's training rows."""
    outcomes = joined_outcomes([subset], training.outcomes)
    return tally(training.schema, rule_of_row[subset.rows], n_rules, *outcomes)


def deviance_of_sharing(training: TrainingSet, rates: Floats, weight: Floats) -> float:
    """What makes a deviance on parts of rows, which vary more, into that of the whole rows."""
    whole = np.average(x_log_x(training.outcomes.target), weights=training.outcomes.weight)
    return float(POISSON.loss_factor * (whole - np.average(x_log_x(rates), weights=weight)))


def make_folds(
    folds: object, seed: object, prepared: Prepared, most_rounds: int = MOST_FOLDS
) -> list[Fold]:
    seed, training = options.whole_number("seed", seed, 0), prepared.training
    if isinstance(folds, numbers.Number):
        count = options.whole_number("folds", folds, 2)
        every = Subset(np.arange(training.n_rows))  # one case leaves nothing to hold out
        return usable(_dealt(count, seed, prepared, most_rounds)) or [Fold(every, every)]
    if hasattr(folds, "get_n_splits"):
        raise OptionError("folds takes index pairs, not a splitter: pass splitter.split(X, y).")
    pairs = options.items("folds, unless it is a number,", folds)
    _at_most(len(pairs))
    if not (given := usable([_given(pair, training) for pair in pairs])):
        raise OptionError("folds needs at least one (train, test) pair with rows on both sides.")
    return given


def usable(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train.rows) and len(fold.test.rows)]


def random_state(seed: int) -> np.random.RandomState:
    """A source of draws that is the same in every release of NumPy."""
    return np.random.RandomState(divmod(seed, 2**32))


def _dealt(count: int, seed: int, prepared: Prepared, most_rounds: int) -> list[Fold]:
    training = prepared.training
    if prepared.event_size:
        return list(_shared_events(_at_most(count), seed, training, prepared.event_size))
    if training.groups is None:
        if (counts := training.independent_counts) is not None:
            return list(_shared_counts(_at_most(count), seed, counts))
    elif training.n_rows > 1 and not np.ptp(training.groups):
        raise DataError("groups has only one value, which leaves no group to hold out.")
    count, source = _at_most(min(count, training.n_rows)), np.random.PCG64(seed)
    rounds = min(max(1, math.isqrt(tuning.ROWS_FOR_ONE_ROUND // training.n_rows)), most_rounds)
    return [fold for _ in range(rounds) for fold in _stratified(count, source, training)]


def _shares(count: int, seed: int, whole: Floats) -> Iterator[Ints]:
    """Whole numbers shared out at random between `count` folds."""
    left, random = whole.astype(np.int64), random_state(seed)
    for remaining in range(count, 0, -1):
        yield (taken := np.asarray(random.binomial(left, 1 / remaining)))
        left -= taken


def _shared_counts(count: int, seed: int, counts: Floats) -> Iterator[Fold]:
    """Each row's cases go their own ways, as its repeated rows would."""
    for tested in _shares(count, seed, counts):
        sides = counts - tested, tested.astype(np.float64)
        yield Fold(*[Subset(np.flatnonzero(side), side[side > 0]) for side in sides])


def _shared_events(count: int, seed: int, training: TrainingSet, size: float) -> Iterator[Fold]:
    """Each fold tests an equal part of every row's exposure, and the events that fall in it."""
    rows, rate = np.arange(training.n_rows), training.outcomes.target
    exposure = training.outcomes.cost_or_ones(training.schema)
    events = np.rint(rate * exposure / size).clip(1, MOST_ROWS)
    for tested in _shares(count, seed, events):
        sides = (1 - 1 / count, events - tested), (1 / count, tested)
        yield Fold(
            *[Subset(rows, exposure * part, rate * own / events / part) for part, own in sides]
        )


def _at_most(count: int) -> int:
    if count > MOST_FOLDS:
        raise OptionError(f"There are {count:,} folds, and the limit is {MOST_FOLDS:,}.")
    return count


def _stratified(count: int, source: np.random.PCG64, training: TrainingSet) -> list[Fold]:
    """Rows in order of target are dealt out in turn, so every fold gets its share of each class."""
    dealt = group = np.arange(training.n_rows)
    if training.groups is not None:  # a group goes where its first row goes
        _, dealt, group = np.unique(training.groups, return_index=True, return_inverse=True)
    target, count = training.outcomes.target[dealt], min(count, len(dealt))
    # A bit generator's raw output, unlike a shuffle, is the same in every release of NumPy.
    noise = source.random_raw((2, len(target)))
    shuffled = noise[0].argsort()
    by_target = shuffled[target[shuffled].argsort(kind="stable")]
    turn = np.arange(len(target))
    if training.schema.classes is None:
        # Distinct numbers would leave nothing to the seed, so each round is dealt in a new order.
        by_target = by_target[np.lexsort((noise[1], turn // count))]
    fold_of_group = np.empty_like(dealt)
    fold_of_group[by_target] = turn % count
    fold_of_row = fold_of_group[group]
    tested = (fold_of_row == fold for fold in range(count))
    return [Fold(Subset(np.flatnonzero(~each)), Subset(np.flatnonzero(each))) for each in tested]


def _given(pair: object, training: TrainingSet) -> Fold:
    sides = options.items("Each of folds", pair)
    if len(sides) != 2:
        raise OptionError(f"Each of folds must be a (train, test) pair, not {options.show(pair)}.")
    keep = np.ones(training.n_rows, np.bool_) if training.keep is None else training.keep
    train, test = (_row_numbers(side, len(keep)) for side in sides)
    if np.bincount(np.concatenate([train, test]), minlength=1).max() > 1:
        raise OptionError("In each pair of folds, a row may appear only once, and on one side.")
    position = keep.cumsum() - 1
    return Fold(Subset(position[train[keep[train]]]), Subset(position[test[keep[test]]]))


def _row_numbers(side: object, n_rows: int) -> Ints:
    try:
        rows = np.asarray(side)
    except ValueError:
        rows = np.empty((1, 1))
    is_numbering = rows.ndim == 1 and (not rows.size or rows.dtype.kind in "iu")
    if not is_numbering or not ((rows >= 0) & (rows < n_rows)).all():
        raise OptionError(
            f"folds must list row positions from 0 to {n_rows - 1}, not {options.show(side)}."
        )
    return rows.astype(np.int64)
