"""Which rows train each fold's tree, and which test it."""

import numbers
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.arrays.basics import Ints
from treerules.data.training import TrainingSet
from treerules.errors import OptionError
from treerules.selection.copies import original_rows

MOST_FOLDS = 1000


class Fold(NamedTuple):
    """Positions in the training set."""

    train: Ints
    test: Ints


def make_folds(folds: object, seed: object, training: TrainingSet) -> list[Fold]:
    """Folds from a number or from index pairs."""
    seed = options.whole_number("seed", seed, 0)
    if isinstance(folds, numbers.Number):
        count = min(options.whole_number("folds", folds, 2), len(training.outcomes.target))
        if count == 1:  # one row: there is only one tree, and nothing to hold out
            return [Fold(np.arange(1), np.arange(1))]
        return _stratified(_at_most(count), seed, training)
    if hasattr(folds, "get_n_splits"):
        raise OptionError("folds takes index pairs, not a splitter: pass splitter.split(X, y).")
    pairs = options.items("folds, unless it is a number,", folds)
    _at_most(len(pairs))
    given = [_given(pair, training) for pair in pairs]
    usable = [fold for fold in given if len(fold.train) and len(fold.test)]
    if not usable:
        raise OptionError("folds needs at least one (train, test) pair with rows on both sides.")
    return usable


def _at_most(count: int) -> int:
    if count > MOST_FOLDS:
        raise OptionError(f"There are {count:,} folds, and the limit is {MOST_FOLDS:,}.")
    return count


def _stratified(count: int, seed: int, training: TrainingSet) -> list[Fold]:
    """Rows in order of target are dealt out in turn, so every fold gets its share of each class."""
    original = original_rows(training)
    dealt = np.flatnonzero(original == np.arange(len(original)))
    target, count = training.outcomes.target[dealt], min(count, len(dealt))
    # A bit generator's raw output, unlike a shuffle, is the same in every release of NumPy.
    noise = np.random.PCG64(seed).random_raw((2, len(target)))
    shuffled = noise[0].argsort()
    by_target = shuffled[target[shuffled].argsort(kind="stable")]
    turn = np.arange(len(target))
    if training.schema.classes is None:
        # Distinct numbers would leave nothing to the seed, so each round is dealt in a new order.
        by_target = by_target[np.lexsort((noise[1], turn // count))]
    fold_of_row = np.empty_like(original)
    fold_of_row[dealt[by_target]] = turn % count
    fold_of_row = fold_of_row[original]
    return [
        Fold(np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k))
        for k in range(count)
    ]


def _given(pair: object, training: TrainingSet) -> Fold:
    sides = options.items("Each of folds", pair)
    if len(sides) != 2:
        raise OptionError(f"Each of folds must be a (train, test) pair, not {options.show(pair)}.")
    keep = (
        np.ones(len(training.outcomes.target), np.bool_) if training.keep is None else training.keep
    )
    train, test = (_row_numbers(side, len(keep)) for side in sides)
    if np.bincount(np.concatenate([train, test]), minlength=1).max() > 1:
        raise OptionError("In each pair of folds, a row may appear only once, and on one side.")
    position = keep.cumsum() - 1
    return Fold(position[train[keep[train]]], position[test[keep[test]]])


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
