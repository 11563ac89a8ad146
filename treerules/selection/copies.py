"""Finding rows that were copied, by oversampling or by a join, and rows that were counted.

A copy in one fold and its original in another would make memorising look like skill. But equal rows
also arise by chance in tables of few values, where they are real evidence and must stay apart.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.training import TrainingSet
from treerules.model.values import Ints

# Copying is taken to have happened when this share of the table, or of a class, repeats other rows,
_LEAST_REPEATS = 0.3
_FEWEST_ROWS = 20
# and a row would have fewer twins than this if the columns were independent.
_MOST_TWINS_BY_CHANCE = 0.01
# A row that makes up more of the table than this is a common case, such as all zeros.
_LARGEST_SHARE = 0.02
FEWEST_ROWS_TO_SHOW_COPIES = 2 / _LARGEST_SHARE
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def original_rows(training: TrainingSet) -> Ints | None:
    """For each row, the first row of which it is a copy, or itself. None if there are no copies."""
    target = training.outcomes.target
    own = np.arange(len(target))
    fingerprints = _fingerprints([*training.columns.values(), target])
    if _are_distinct(fingerprints):
        return None
    _, first, kind, count = np.unique(fingerprints, True, True, True)
    original: Ints = np.where(count[kind] <= _LARGEST_SHARE * len(own), first[kind], own)
    group = np.zeros_like(own) if training.schema.classes is None else target
    rows, repeats = np.bincount(group), np.bincount(group, original != own)
    if not ((rows >= _FEWEST_ROWS) & (repeats >= _LEAST_REPEATS * rows)).any():
        return None
    chance = np.prod([_chance_of_a_match(column) for column in training.columns.values()])
    return original if len(own) * chance < _MOST_TWINS_BY_CHANCE else None


def is_table_of_counts(training: TrainingSet) -> bool:
    """Whether each row stands for as many independent rows as its weight says.

    Such a table has whole weights, and no two rows alike. Most rows share their columns with one of
    another target, or the classified rows fill a grid of few values. A survey's does neither.
    """
    (target, weight), columns = training.outcomes, list(training.columns.values())
    if weight is None or training.schema.criterion == "poisson" or training.groups is not None:
        return False
    if (
        (weight != np.rint(weight)).any()
        or weight.max() > 2**53
        or not _are_distinct(_fingerprints([*columns, target]))
    ):
        return False
    _, kind, count = np.unique(_fingerprints(columns), return_inverse=True, return_counts=True)
    if 2 * max(np.mean(count[kind] > 1), np.average(count[kind] > 1, weights=weight)) > 1:
        return True
    n_values = [len(np.unique(column)) for column in columns]
    is_grid = max(n_values) <= _FEWEST_ROWS and math.prod(n_values) <= 4 * len(target)
    return is_grid and training.schema.classes is not None


def _are_distinct(fingerprints: NDArray[np.uint64]) -> bool:
    return bool(np.diff(np.sort(fingerprints)).all())


def _fingerprints(columns: list[NDArray[Any]]) -> NDArray[np.uint64]:
    prints = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        prints ^= np.asarray(column, np.float64).view(np.uint64)
        prints ^= prints >> np.uint64(32)
        prints *= _MIXER
    return prints


def _chance_of_a_match(column: NDArray[Any]) -> float:
    shares = np.unique(column, return_counts=True)[1] / len(column)
    return float(np.square(shares).sum())
