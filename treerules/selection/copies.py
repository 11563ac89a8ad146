"""Finding rows that were copied, by oversampling or by a join.

A copy in one fold and its original in another would make memorising look like skill. But equal rows
also arise by chance in tables of few values, where they are real evidence and must stay apart.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays.basics import Ints
from treerules.data.training import TrainingSet

# Copying is taken to have happened when this share of the table, or of a class, repeats other rows,
_LEAST_REPEATS = 0.3
_FEWEST_ROWS = 20
# and a row would have fewer twins than this if the columns were independent.
_MOST_TWINS_BY_CHANCE = 0.01
# A row that makes up more of the table than this is a common case, such as all zeros.
_LARGEST_SHARE = 0.02
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def original_rows(training: TrainingSet) -> Ints:
    """For each row, the first row of which it is a copy, or itself."""
    target = training.outcomes.target
    own = np.arange(len(target))
    fingerprints = _fingerprints([*training.columns.values(), target])
    _, first, kind, count = np.unique(fingerprints, True, True, True)
    original: Ints = np.where(count[kind] <= _LARGEST_SHARE * len(own), first[kind], own)
    group = np.zeros_like(own) if training.schema.classes is None else target
    rows, repeats = np.bincount(group), np.bincount(group, original != own)
    if not ((rows >= _FEWEST_ROWS) & (repeats >= _LEAST_REPEATS * rows)).any():
        return own
    chance = np.prod([_chance_of_a_match(column) for column in training.columns.values()])
    return original if len(own) * chance < _MOST_TWINS_BY_CHANCE else own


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
