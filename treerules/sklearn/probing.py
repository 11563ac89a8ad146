"""Splits on raw columns, found by sending raw values through the fitted steps.

Nothing here knows a step's arithmetic, so nothing can disagree with it in the last bit.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import starts_of
from treerules.model.feature import Feature
from treerules.model.splits import InSet, IsMissing, Side, Split, Threshold
from treerules.model.values import Flags, Floats, Ints
from treerules.sklearn.preprocessing import Tracer

# Far past any value that a tree takes, yet no scaler overflows on it.
_HUGE = 1e150
# A call costs as much as thousands of rows, so each round tries many values for each split.
_ROWS_A_ROUND = 4096
_SIGN = np.uint64(1 << 63)


class Prober:
    """Asks which way the tree's `records` send raw values. `source` is each one's raw column."""

    def __init__(
        self,
        steps: Sequence[Any],
        features: Sequence[Feature],
        raw: Tracer,
        records: Any,
        source: Ints,
    ) -> None:
        self._steps, self._features, self._records, self._source = steps, features, records, source
        self._raw = raw
        # The last is an encoder's, where the first may be a marker that the steps refuse.
        self._usual = {at: list(own.values())[-1] for at, own in raw.categories.items() if own}

    def _own_values(self, at: int) -> list[Any]:
        """A column's categories as the steps know them. Any answer will do for one they refuse."""
        own = self._raw.categories[at].copy()
        for marker in self._raw.markers.get(at, ()):
            if not self._sides_if_accepted({at: [marker]}):
                own[marker] = self._usual[at]
        return [own[each] for each in self._features[at].codes]

    def splits(self) -> list[tuple[Split, bool]]:
        """For each record, its split and whether that split's left is scikit-learn's right."""
        columns = np.unique(self._source).tolist()
        coded = [at for at in columns if self._features[at].categories is not None]
        blank = self._sides_if_accepted(
            {at: [None if at in self._raw.blank_is_none else math.nan] for at in columns}
        )
        known = self._sides({at: self._own_values(at) for at in coded})
        unseen = self._sides_if_accepted(
            {at: [each] for at in coded if (each := _unseen(self._features[at])) is not None}
        )
        numeric = np.flatnonzero(~np.isin(self._source, coded))
        bounds = dict(zip(numeric.tolist(), self._boundaries(numeric), strict=True))
        return [
            _numeric_split(feature, *bounds[at], blank.get(at, [None])[0])
            if feature.categories is None
            else _listed_split(
                feature, known[at], unseen.get(at, [None])[0], blank.get(at, [None])[0]
            )
            for at, feature in enumerate(self._features[each] for each in self._source.tolist())
        ]

    def _goes_left(self, records: Ints, values: NDArray[Any]) -> Flags:
        inputs = (
            _picked(
                self._outputs(self._source[records], values),
                np.arange(len(records)),
                self._records["feature"][records],
            )
            if self._steps
            else values
        )
        return self._answers(records, inputs)

    def _answers(self, records: Ints, inputs: Floats) -> Flags:
        """scikit-learn rounds its inputs to four-byte floats."""
        with np.errstate(over="ignore"):
            is_low = (
                inputs.astype(np.float32).astype(np.float64) <= self._records["threshold"][records]
            )
        return np.asarray(
            np.where(np.isnan(inputs), self._records["missing_go_to_left"][records] > 0, is_low)
        )

    def _outputs(self, column: Ints, values: NDArray[Any]) -> Any:
        """What the steps make of rows that are ordinary, but for one value in one `column` each."""
        table = []
        for at, feature in enumerate(self._features):
            is_float = feature.kind == "number" and at not in self._raw.blank_is_none
            usual = self._usual.get(at, 0.0)
            table.append(np.full(len(column), usual, float if is_float else object))
            table[at][column == at] = values[column == at]
        first = next(iter(self._steps), None)
        found = _as_fitted(table, getattr(first, "feature_names_in_", None))
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # of the unseen values that are sent on purpose
            for step in self._steps:
                found = step.transform(found)
        return found.tocsr() if hasattr(found, "tocsr") else np.asarray(found)

    def _sides(self, by_column: Mapping[int, list[Any]]) -> dict[int, list[Any]]:
        """By record on any of these columns, whether each of its column's values goes left."""
        if not by_column:
            return {}
        sizes = np.array(list(map(len, by_column.values())))
        outputs = self._outputs(
            np.repeat(list(by_column), sizes),
            np.array(list(chain.from_iterable(by_column.values())), object),
        )
        sides: dict[int, list[Any]] = {}
        for column, start, size in zip(by_column, starts_of(sizes), sizes, strict=True):
            records = np.flatnonzero(self._source == column)
            asked, rows = records.repeat(size), np.tile(start + np.arange(size), len(records))
            answers = self._answers(asked, _picked(outputs, rows, self._records["feature"][asked]))
            sides.update(zip(records.tolist(), answers.reshape(-1, size).tolist(), strict=True))
        return sides

    def _sides_if_accepted(self, by_column: dict[int, list[Any]]) -> dict[int, list[Any]]:
        """`_sides`, without the columns whose values the steps refuse."""
        try:
            return self._sides(by_column)
        except (TypeError, ValueError):
            singles = [{at: values} for at, values in by_column.items() if len(by_column) > 1]
            return {
                at: side for each in singles for at, side in self._sides_if_accepted(each).items()
            }

    def _boundaries(self, records: Ints) -> list[tuple[float | None, bool]]:
        """The last number on each record's low side, if it has two, and whether that is left."""
        if not len(records):
            return []
        low, high = (np.full(len(records), _rank(end), np.uint64) for end in (-_HUGE, _HUGE))
        low_goes_left = self._goes_left(records, _number(low))
        has_sides = low_goes_left != self._goes_left(records, _number(high))
        steps, at = (
            np.arange(1, max(2, min(256, _ROWS_A_ROUND // len(records))), dtype=np.uint64),
            np.arange(len(records)),
        )
        while (high - low > 1).any():
            stride = np.maximum((high - low) // np.uint64(len(steps) + 1), np.uint64(1))
            tried = np.minimum(low[:, None] + stride[:, None] * steps, high[:, None] - np.uint64(1))
            goes_left = self._goes_left(records.repeat(len(steps)), _number(tried.ravel())).reshape(
                tried.shape
            )
            n_low, ranks = (
                (goes_left == low_goes_left[:, None]).sum(axis=1),
                np.column_stack([low, tried, high]),
            )
            low, high = ranks[at, n_low], ranks[at, n_low + 1]
        found = zip(_number(low).tolist(), has_sides.tolist(), low_goes_left.tolist(), strict=True)
        return [(number if is_cut else None, is_left) for number, is_cut, is_left in found]


def _rank(number: float) -> np.uint64:
    """A float's place among all floats."""
    bits = np.float64(number).view(np.uint64)
    return ~bits if number < 0 else bits | _SIGN


def _number(ranks: NDArray[np.uint64]) -> Floats:
    return np.where(ranks >= _SIGN, ranks ^ _SIGN, ~ranks).view(np.float64)


def _picked(outputs: Any, rows: Ints, columns: Ints) -> Floats:
    return np.asarray(outputs[rows, columns], np.float64).ravel()


def _as_fitted(table: list[NDArray[Any]], names: Any) -> Any:
    if names is None:
        return np.column_stack(table)
    if find_spec("pandas"):
        pandas = import_module("pandas")  # left to guess a type for text, it turns None into NaN
        columns = [pandas.Series(each, dtype=each.dtype) for each in table]
        return pandas.DataFrame(dict(zip(names, columns, strict=True)))
    lists = [
        [None if isinstance(v, float) and math.isnan(v) else v for v in each.tolist()]
        for each in table
    ]
    return import_module("polars").DataFrame(dict(zip(names, lists, strict=True)))


def _unseen(feature: Feature) -> Any:
    """A value that is none of the categories, if there is one."""
    last: Any = max(feature.categories or ("",))
    if isinstance(last, bool):
        return None if (not last) in feature.codes else not last
    return last + ("?" if isinstance(last, str) else 1)


def _side(goes_left: bool | None, is_swapped: bool) -> Side | None:
    return None if goes_left is None else "left" if goes_left != is_swapped else "right"


def _numeric_split(
    feature: Feature, bound: float | None, low_goes_left: bool, blank_goes_left: bool | None
) -> tuple[Split, bool]:
    if bound is None:
        return IsMissing(feature.name), low_goes_left
    return Threshold(
        feature.name, bound + 0.0, _side(blank_goes_left, not low_goes_left)
    ), not low_goes_left


def _listed_split(
    feature: Feature,
    goes_left: list[bool],
    unseen_goes_left: bool | None,
    blank_goes_left: bool | None,
) -> tuple[Split, bool]:
    """The list names the side that unseen values do not take or, if there are none, the shorter."""
    is_swapped = (
        2 * sum(goes_left) > len(goes_left) if unseen_goes_left is None else unseen_goes_left
    )
    listed = [
        value for value, left in zip(feature.codes, goes_left, strict=True) if left != is_swapped
    ]
    split = (
        InSet(feature.name, listed, _side(blank_goes_left, is_swapped))
        if listed
        else IsMissing(feature.name)
    )
    return split, is_swapped
