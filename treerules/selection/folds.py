"""Which rows train each fold's tree, and which test it."""

import numbers
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.data.training import TrainingSet
from treerules.errors import OptionError
from treerules.growing.forest import Subset
from treerules.model import Ints
from treerules.selection.preparing import Prepared

MOST_FOLDS = 1000


class Fold(NamedTuple):
    train: Subset
    test: Subset


def make_folds(folds: object, seed: object, prepared: Prepared) -> list[Fold]:
    seed, training = options.whole_number("seed", seed, 0), prepared.training
    if isinstance(folds, numbers.Number):
        count = options.whole_number("folds", folds, 2)
        if prepared.is_counts:
            dealt = _dealt_counts(_at_most(count), seed, training)
        else:
            dealt = _stratified(_at_most(min(count, training.n_rows)), seed, training)
        every = Subset(np.arange(training.n_rows))  # one row or group leaves nothing to hold out
        return _usable(dealt) or [Fold(every, every)]
    if hasattr(folds, "get_n_splits"):
        raise OptionError("folds takes index pairs, not a splitter: pass splitter.split(X, y).")
    pairs = options.items("folds, unless it is a number,", folds)
    _at_most(len(pairs))
    if not (usable := _usable([_given(pair, training) for pair in pairs])):
        raise OptionError("folds needs at least one (train, test) pair with rows on both sides.")
    return usable


def _usable(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.train.rows) and len(fold.test.rows)]


def random_state(seed: int) -> np.random.RandomState:
    """A source of draws that is the same in every release of NumPy."""
    return np.random.RandomState(divmod(seed, 2**32))


def _dealt_counts(count: int, seed: int, training: TrainingSet) -> list[Fold]:
    """Each row's count is shared out at random, as its repeated rows would be."""
    weight, random = np.asarray(training.outcomes.weight), random_state(seed)
    left, folds = weight.astype(np.int64), []
    for remaining in range(count, 0, -1):
        tested = random.binomial(left, 1 / remaining)
        left -= tested
        sides = weight - tested, tested.astype(np.float64)
        folds.append(Fold(*[Subset(np.flatnonzero(side), side[side > 0]) for side in sides]))
    return folds


def _at_most(count: int) -> int:
    if count > MOST_FOLDS:
        raise OptionError(f"There are {count:,} folds, and the limit is {MOST_FOLDS:,}.")
    return count


def _stratified(count: int, seed: int, training: TrainingSet) -> list[Fold]:
    """Rows in order of target are dealt out in turn, so every fold gets its share of each class."""
    dealt = group = np.arange(training.n_rows)
    if training.groups is not None:  # a group goes where its first row goes
        _, dealt, group = np.unique(training.groups, return_index=True, return_inverse=True)
    target, count = training.outcomes.target[dealt], min(count, len(dealt))
    # A bit generator's raw output, unlike a shuffle, is the same in every release of NumPy.
    noise = np.random.PCG64(seed).random_raw((2, len(target)))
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
