"""Sets of rows as bits, so that thousands of candidate rules can be weighed in one call."""

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import starts_of, sum_by
from treerules.model.values import Flags, Floats, Ints

Bits = NDArray[np.uint64]

_WORD = 64
# Weights are rounded to this many steps for each doubling. The final leaves count the exact ones.
_STEPS_A_DOUBLING = 3
_MOST_DOUBLINGS = 20


class RowSets:
    """Rows are laid out in *strata*, each of one class and one weight, and each in whole words."""

    def __init__(self, label: Ints, weight: Floats, n_classes: int) -> None:
        step = np.rint(
            np.log2(weight.max() / weight).clip(max=_MOST_DOUBLINGS) * _STEPS_A_DOUBLING
        ).astype(np.int64)
        stride = int(step.max()) + 1
        kinds, stratum, sizes = np.unique(
            label * stride + step, return_inverse=True, return_counts=True
        )
        n_words = -(-sizes // _WORD)
        self._first_word = starts_of(n_words)
        self._weight = sum_by(stratum, weight, 0) / sizes
        self._first_of_class = (kinds // stride).searchsorted(np.arange(n_classes))
        # By bit: its row. Padding points to row 0, and is never in `everything`.
        self.row = np.zeros(n_words.sum() * _WORD, np.int64)
        bits = np.arange(len(label)) + (self._first_word * _WORD - starts_of(sizes)).repeat(sizes)
        self.row[bits] = stratum.argsort(kind="stable")
        is_row = np.zeros(len(self.row), np.bool_)
        is_row[bits] = True
        self.everything = packed(is_row)
        self.class_of_word = (kinds // stride).repeat(n_words)

    def counts(self, sets: Bits) -> Ints:
        """The number of rows in each stratum, for sets of any leading shape."""
        return np.add.reduceat(np.bitwise_count(sets), self._first_word, axis=-1, dtype=np.int32)

    def by_class(self, counts: Ints) -> Floats:
        """The weight of each class, from `counts`."""
        weights: Floats = counts * self._weight
        return (
            weights
            if len(self._weight) == len(self._first_of_class)
            else np.add.reduceat(weights, self._first_of_class, axis=-1)
        )

    def rows(self, members: Bits) -> Ints:
        """The rows in one set."""
        return self.row.compress(np.unpackbits(members.view(np.uint8)).view(np.bool_))


def packed(flags: Flags) -> Bits:
    """A set, from one flag for each bit."""
    return np.packbits(flags).view(np.uint64)
