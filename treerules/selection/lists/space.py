"""The rules that the search can write, and the rows that each one covers.

Every column is coded from 1, with 0 for blanks: numbers by the interval between candidate cuts that
they fall in. A *test* is then a set of codes, held as the bits of an integer, and a *body* of a
rule is its (feature, test) pairs in order of feature.
"""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import starts_of, sum_by
from treerules.data.training import TrainingSet
from treerules.model import Array, Flags, Floats, Ints
from treerules.selection.lists.tuning import TRIES_OF_A_NUMBER, TUNING

Body = tuple[tuple[int, int], ...]

BLANK = 1  # the test that only blanks pass
# A column with more categories than this offers so many that noise can pick a few good ones.
_MANY_LEVELS = 20
Bits = NDArray[np.uint64]
_WORD = 64
# Weights are rounded to this many steps for each doubling. The final leaves count the exact ones.
_STEPS_A_DOUBLING = 3
_MOST_DOUBLINGS = 20


def test_of(codes: Iterable[int]) -> int:
    return sum(1 << code for code in codes)


def up_to(code: int) -> int:
    """The test that codes from 1 to `code` pass."""
    return (2 << code) - 2


def codes_of(test: int) -> Ints:
    raw = np.frombuffer(test.to_bytes(test.bit_length() // 8 + 1, "little"), np.uint8)
    return np.unpackbits(raw, bitorder="little").nonzero()[0]


class Space:
    """`cuts` has, by feature, thresholds that must be among the candidates."""

    def __init__(self, training: TrainingSet, cuts: Mapping[int, Floats]) -> None:
        self.training, self.features = training, training.schema.features
        label, weight = training.outcomes
        weight = np.ones(len(label)) if weight is None else weight
        are_counts = training.schema.weights_are == "counts"
        self.sets = RowSets(label, weight, len(training.schema.class_codes), are_counts)
        self.edges: dict[int, Floats] = {}  # by numeric feature: the highest value of each code
        self.codes: dict[int, Array] = {}
        self.any: dict[int, int] = {}  # by feature: the test that every row passes
        self._by_bit: dict[int, Array] = {}
        for col, column in training.columns.items():
            self.codes[col] = codes = self._coded(col, column, cuts.get(col))
            self.any[col] = test_of(np.flatnonzero(np.bincount(codes)).tolist())
            self._by_bit[col] = codes.take(self.sets.row)
        self._rows_of_test: dict[tuple[int, int], Bits] = {}
        self._known: dict[Body, tuple[Bits, float]] = {}

    def _coded(self, col: int, column: Array, cuts: Floats | None) -> Array:
        if not self.features[col].scale:
            return column
        values = np.sort(column.astype(np.float64))
        values = values[: values.searchsorted(np.nan)]
        if len(edges := values[np.diff(values, append=np.inf) > 0]) > TUNING.quantiles:
            places = np.linspace(0, len(values) - 1, TUNING.quantiles + 1)[1:].astype(np.int64)
            below_cuts = places if cuts is None else values.searchsorted(cuts, side="right") - 1
            edges = np.unique(values[np.append(places, below_cuts).astype(np.int64)])
        self.edges[col] = edges
        return np.asarray(np.where(np.isnan(column), 0, edges.searchsorted(column) + 1), np.uint16)

    def as_training_set(self) -> TrainingSet:
        """The coded columns, in the form that the builder takes."""
        numeric = {col: np.where(self.codes[col], self.codes[col], np.nan) for col in self.edges}
        return self.training._replace(columns=self.codes | numeric)

    def narrowed(self, body: Body, col: int, test: int) -> Body:
        """The body with one more test. One that every row passes is no test."""
        tests = dict(body)
        tests[col] = tests.get(col, self.any[col]) & test
        if tests[col] == self.any[col]:
            del tests[col]
        return tuple(sorted(tests.items()))

    def looked_up(self, body: Body) -> tuple[Bits, float]:
        """The rows that meet a body, and its length in conditions."""
        if (found := self._known.get(body)) is None:
            rows, length = self.sets.everything, TUNING.price_of_rule
            for pair in body:
                rows, length = rows & self._rows(pair), length + self._length(*pair)
            found = self._known[body] = rows, length
        return found

    def _rows(self, pair: tuple[int, int]) -> Bits:
        if (rows := self._rows_of_test.get(pair)) is None:
            col, test = pair
            passes = np.zeros(self.any[col].bit_length(), np.bool_)
            passes[codes_of(test)] = True
            rows = self._rows_of_test[pair] = packed(passes.take(self._by_bit[col]))
        return rows

    def listed(self, col: int, test: int) -> tuple[int, bool]:
        """The categories that a test names, and whether those are the ones that fail it."""
        rare = 1 << (len(self.features[col].codes) + 1)
        passing, failing = test & ~BLANK, self.any[col] & ~test & ~BLANK
        # Pooled rare categories are never named.
        is_shorter = failing.bit_count() < passing.bit_count()
        negated = bool(passing & rare) if self.any[col] & rare else is_shorter
        return (failing if negated else passing), negated

    def is_one_sided(self, col: int, test: int) -> bool:
        """Whether a test of a numeric column has at most one bound."""
        values = test & ~BLANK
        return not values or bool(values & 2) or values.bit_length() == self.any[col].bit_length()

    def _length(self, col: int, test: int) -> float:
        values, every = test & ~BLANK, self.any[col] & ~BLANK
        # Saying "or missing", or giving a second bound, is as much to read as one more category.
        extras = float(bool(test & BLANK and values))
        if col in self.edges:
            extras += not self.is_one_sided(col, test)
            return 1 + TUNING.price_of_value * extras
        extras += max(0, self.listed(col, test)[0].bit_count() - 1)
        is_many = every.bit_count() > _MANY_LEVELS
        return 1 + extras * (TUNING.price_of_value_among_many if is_many else TUNING.price_of_value)

    def log_tries(self, col: int, test: int) -> float:
        """The logarithm of the number of tests like this one that its column offers."""
        n_codes = self.any[col].bit_count()
        if col in self.edges:
            return math.log(n_codes if n_codes < TUNING.quantiles else TRIES_OF_A_NUMBER)
        return math.log(math.comb(n_codes, self.listed(col, test)[0].bit_count()))

    def loosened(self, body: Body) -> Iterator[Body]:
        """The bodies that say one thing less: a condition, a bound, "or missing" or a category."""
        for place, (col, test) in enumerate(body):
            others = body[:place] + body[place + 1 :]
            yield others
            values, changed = test & ~BLANK, []
            if col not in self.edges:
                if 1 < len(named := codes_of(self.listed(col, test)[0]).tolist()) <= _MANY_LEVELS:
                    changed = [test ^ (1 << code) for code in named]
            elif values:
                from_lowest_up = self.any[col] & -(values & -values)
                changed = [test | up_to(values.bit_length() - 1), test | from_lowest_up]
            for other in {*changed, test ^ BLANK} - {test}:
                yield self.narrowed(others, col, other)


class RowSets:
    """Sets of rows as bits, so that thousands of candidate rules can be weighed in one call.

    Rows are laid out in *strata*, each of one class and one weight, and each in whole words.
    A count is kept exact: its row is in the stratum of each power of two that adds up to it.
    """

    def __init__(self, label: Ints, weight: Floats, n_classes: int, are_counts: bool) -> None:
        self._are_counts, rows = are_counts, np.arange(len(label))
        if are_counts:
            counts = weight.astype(np.int64)
            powers = 1 << np.arange(int(counts.max()).bit_length())
            rows, power = (counts[:, None] & powers).nonzero()
            label, weight = label[rows], powers[power].astype(np.float64)
        doublings = np.log2(weight.max() / weight).clip(
            max=np.inf if are_counts else _MOST_DOUBLINGS
        )
        step = np.rint(doublings * _STEPS_A_DOUBLING).astype(np.int64)
        stride = int(step.max()) + 1
        keys = label * stride + step
        kinds, stratum, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        n_words = -(-sizes // _WORD)
        self._first_word = starts_of(n_words)
        self._weight = sum_by(stratum, weight, 0) / sizes
        self._first_of_class = (kinds // stride).searchsorted(np.arange(n_classes))
        # By bit: its row. Padding points to row 0, and is never in `everything`.
        self.row = np.zeros(n_words.sum() * _WORD, np.int64)
        bits = np.arange(len(label)) + (self._first_word * _WORD - starts_of(sizes)).repeat(sizes)
        self.row[bits] = rows[stratum.argsort(kind="stable")]
        is_row = np.zeros(len(self.row), np.bool_)
        is_row[bits] = True
        self.everything = packed(is_row)
        self.class_of_word = (kinds // stride).repeat(n_words)

    def counts(self, sets: Bits) -> Ints:
        """The number of rows in each stratum, for sets of any leading shape."""
        return np.add.reduceat(np.bitwise_count(sets), self._first_word, axis=-1, dtype=np.int32)

    def cases(self, counts: Ints) -> Array:
        """The number of cases, from `counts`."""
        return np.asarray((counts * self._weight if self._are_counts else counts).sum(axis=-1))

    def by_class(self, counts: Ints) -> Floats:
        """The weight of each class, from `counts`."""
        weights: Floats = counts * self._weight
        if len(self._weight) == len(self._first_of_class):
            return weights
        return np.add.reduceat(weights, self._first_of_class, axis=-1)

    def rows(self, members: Bits) -> Ints:
        rows = self.row.compress(np.unpackbits(members.view(np.uint8)).view(np.bool_))
        return np.unique(rows) if self._are_counts else rows


def packed(flags: Flags) -> Bits:
    """A set, from one flag for each bit."""
    return np.packbits(flags).view(np.uint64)
