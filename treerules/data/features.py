"""One training column as a feature, and as the array that the builder cuts.

That array holds codes for categories, and otherwise numbers with NaN for missing: the values
themselves, an ordered column's ranks from 0, or microseconds since 1970.
"""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.data import columns, leaks, screening
from treerules.data.columns import Categories, Column, Times, length, text_levels
from treerules.data.text import WAY_THROUGH, clashing_codes, tidied
from treerules.errors import ColumnError
from treerules.model.feature import Feature, LeftOut
from treerules.model.values import Name, Value

Read = tuple[Feature, NDArray[Any] | None]  # a column that is left out has no array


def inferred_feature(name: Name, column: Column, *, drops_identifiers: bool) -> Read:
    """A column of the type that its values show."""
    if isinstance(column, Times):
        return _time_feature(name, column)
    if not isinstance(column, Categories):
        return Feature(name, None, _has_missing(column)), column
    if column.order:
        return ordered_feature(name, column, column.order)
    return _text_feature(name, column, drops_identifiers)


def left_out(name: Name, why: LeftOut) -> Read:
    """A column that keeps its position, and none of its values."""
    return Feature(name, left_out=why), None


def _text_feature(name: Name, typed: Categories, drops_identifiers: bool) -> Read:
    if not (column := tidied(typed)).levels:
        return Feature(name, None, True), np.full(length(column), np.nan)
    levels = text_levels(column)
    if levels and isinstance(dates := columns.from_text(column.codes, levels), Times):
        return _time_feature(name, dates)
    is_identifier = leaks.is_identifying_text(column)
    fault = screening.amounts_as_text(column, is_identifier)
    if is_identifier and not fault:
        if drops_identifiers:
            return left_out(name, "identifier")
        fault = (
            f"looks like an identifier: it has {len(levels):,} distinct values, such as "
            f"{options.show(levels[0])}. Drop it"
        )
    fault = fault or (None if column is typed else clashing_codes(typed))
    if fault := fault or screening.near_misses(column):
        raise ColumnError(fault + WAY_THROUGH)
    return category_feature(name, column)


def _time_feature(name: Name, column: Times) -> Read:
    column_type, values = columns.training_values(column)
    return Feature(name, None, _has_missing(values), type=column_type, zoned=column.zoned), values


def category_feature(name: Name, column: Column) -> Read:
    """A column with each of its values as a category."""
    codes, levels, _ = columns.as_categories(column)
    if not text_levels(column):
        _has_missing(np.array(levels, np.float64))
    feature = Feature(name, levels, not codes.all())
    if not feature.exact and any(level != level.strip(" ") for level in text_levels(column)):
        return category_feature(name, tidied(columns.as_categories(column)))
    return feature, np.array([0, *map(feature.codes.get, levels)], np.int32).take(codes)


def ordered_feature(name: Name, column: Column, order: Iterable[Value]) -> Read:
    """A column whose levels are cut only along `order`."""
    codes, levels, _ = columns.as_categories(column)
    feature = Feature(name, order, type="ordered")
    rank_of: dict[Value, float] = {"": np.nan}
    rank_of |= {key: feature.codes[level] - 1 for key, level in feature.by_key.items()}
    if undeclared := [level for level in levels if feature.key(level) not in rank_of]:
        raise ColumnError(
            f"holds {options.show_some(undeclared)}, which its order does not name. "
            f"The order is {options.show_some(feature.categories or ())}."
        )
    ranks = np.array([np.nan, *[rank_of[feature.key(level)] for level in levels]]).take(codes)
    return attrs.evolve(feature, has_missing=bool(np.isnan(ranks).any())), ranks


def _has_missing(values: NDArray[Any]) -> bool:
    """Whether there is a NaN. Infinity is refused."""
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return False
    if (infinite := np.isinf(values)).any():
        value = values[infinite][0]
        raise ColumnError(f"holds the infinite value {value}. Make it NaN or a finite number.")
    return True
