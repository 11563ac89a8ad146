"""The rules that the search can write, and the rows that each one covers.

Every column is coded from 1, with 0 for blanks: numbers by the interval between candidate cuts that
they fall in. A *test* is then a set of codes, held as the bits of an integer, and a *draft* of a
rule is its (feature, test) pairs in order of feature.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.training import TrainingSet
from treerules.model.values import Floats, Ints
from treerules.selection.lists.row_sets import Bits, RowSets, packed
from treerules.selection.significance import TRIES_OF_A_NUMBER
from treerules.selection.tuning import TUNING

Draft = tuple[tuple[int, int], ...]

BLANK = 1  # the test that only blanks pass
# A column with more categories than this offers so many that noise can pick a few good ones.
_MANY_LEVELS = 20


def test_of(codes: Iterable[int]) -> int:
    """The test that these codes pass."""
    return sum(1 << code for code in codes)


def up_to(code: int) -> int:
    """The test that codes from 1 to `code` pass."""
    return (2 << code) - 2


def codes_of(test: int) -> Ints:
    """The codes that pass a test."""
    raw = np.frombuffer(test.to_bytes(test.bit_length() // 8 + 1, "little"), np.uint8)
    return np.unpackbits(raw, bitorder="little").nonzero()[0]


class Space:
    """`cuts` has, by feature, thresholds that must be among the candidates."""

    def __init__(self, training: TrainingSet, cuts: Mapping[int, Floats]) -> None:
        self.training, self.features = training, training.schema.features
        label, weight = training.outcomes
        weight = np.ones(len(label)) if weight is None else weight
        self.sets = RowSets(label, weight, len(training.schema.class_codes))
        self.edges: dict[int, Floats] = {}  # by numeric feature: the highest value of each code
        self.codes = {
            at: self._coded(at, column, cuts.get(at)) for at, column in training.columns.items()
        }
        # By feature: the test that every row passes.
        self.any = {
            at: test_of(np.flatnonzero(np.bincount(c)).tolist()) for at, c in self.codes.items()
        }
        self._by_bit = {at: codes.take(self.sets.row) for at, codes in self.codes.items()}
        self._rows_of_test: dict[tuple[int, int], Bits] = {}
        self._known: dict[Draft, tuple[Bits, float]] = {}

    def _coded(self, at: int, column: NDArray[Any], cuts: Floats | None) -> NDArray[Any]:
        if not self.features[at].scale:
            return column
        values = np.sort(column.astype(np.float64))
        values = values[: values.searchsorted(np.nan)]
        if len(edges := values[np.diff(values, append=np.inf) > 0]) > TUNING.quantiles:
            places = np.linspace(0, len(values) - 1, TUNING.quantiles + 1)[1:].astype(np.int64)
            below_cuts = places if cuts is None else values.searchsorted(cuts, side="right") - 1
            edges = np.unique(values[np.append(places, below_cuts).astype(np.int64)])
        self.edges[at] = edges
        return np.where(np.isnan(column), 0, edges.searchsorted(column) + 1).astype(np.uint16)

    def as_training_set(self) -> TrainingSet:
        """The coded columns, in the form that the builder takes."""
        columns = {
            at: np.where(codes, codes, np.nan) if at in self.edges else codes
            for at, codes in self.codes.items()
        }
        return self.training._replace(columns=columns)

    def narrowed(self, draft: Draft, at: int, test: int) -> Draft:
        """The draft with one more test. One that every row passes is no test."""
        tests = dict(draft)
        tests[at] = tests.get(at, self.any[at]) & test
        if tests[at] == self.any[at]:
            del tests[at]
        return tuple(sorted(tests.items()))

    def looked_up(self, draft: Draft) -> tuple[Bits, float]:
        """The rows that meet a draft, and its length in conditions."""
        if (found := self._known.get(draft)) is None:
            rows, length = self.sets.everything, TUNING.price_of_rule
            for pair in draft:
                rows, length = rows & self._rows(pair), length + self._length(*pair)
            found = self._known[draft] = rows, length
        return found

    def _rows(self, pair: tuple[int, int]) -> Bits:
        if (rows := self._rows_of_test.get(pair)) is None:
            at, test = pair
            passes = np.zeros(self.any[at].bit_length(), np.bool_)
            passes[codes_of(test)] = True
            rows = self._rows_of_test[pair] = packed(passes.take(self._by_bit[at]))
        return rows

    def listed(self, at: int, test: int) -> tuple[int, bool]:
        """The categories that a test names, and whether those are the ones that fail it."""
        rare = 1 << (len(self.features[at].codes) + 1)
        passing, failing = test & ~BLANK, self.any[at] & ~test & ~BLANK
        # Pooled rare categories are never named.
        negated = (
            bool(passing & rare)
            if self.any[at] & rare
            else failing.bit_count() < passing.bit_count()
        )
        return (failing if negated else passing), negated

    def is_one_sided(self, at: int, test: int) -> bool:
        """Whether a test of a numeric column has at most one bound."""
        values = test & ~BLANK
        return not values or bool(values & 2) or values.bit_length() == self.any[at].bit_length()

    def _length(self, at: int, test: int) -> float:
        values, every = test & ~BLANK, self.any[at] & ~BLANK
        # Saying "or missing", or giving a second bound, is as much to read as one more category.
        extras = float(bool(test & BLANK and values))
        if at in self.edges:
            extras += not self.is_one_sided(at, test)
            return 1 + TUNING.price_of_value * extras
        extras += max(0, self.listed(at, test)[0].bit_count() - 1)
        is_many = every.bit_count() > _MANY_LEVELS
        return 1 + extras * (TUNING.price_of_value_among_many if is_many else TUNING.price_of_value)

    def log_tries(self, at: int, test: int) -> float:
        """The logarithm of the number of tests like this one that its column offers."""
        n_codes = self.any[at].bit_count()
        if at in self.edges:
            return math.log(n_codes if n_codes < TUNING.quantiles else TRIES_OF_A_NUMBER)
        return math.log(math.comb(n_codes, self.listed(at, test)[0].bit_count()))

    def loosened(self, draft: Draft) -> Iterator[Draft]:
        """The drafts that say one thing less: a condition, a bound, "or missing" or a category."""
        for place, (at, test) in enumerate(draft):
            others = draft[:place] + draft[place + 1 :]
            yield others
            if at in self.edges:
                values = test & ~BLANK
                changed = (
                    [
                        test | up_to(values.bit_length() - 1),
                        test | (self.any[at] & -(values & -values)),
                    ]
                    if values
                    else []
                )
            else:
                named = codes_of(self.listed(at, test)[0]).tolist()
                changed = (
                    [test ^ (1 << code) for code in named] if 1 < len(named) <= _MANY_LEVELS else []
                )
            for other in {*changed, test ^ BLANK} - {test}:
                yield self.narrowed(others, at, other)
