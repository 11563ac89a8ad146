"""Columns into trees. `Settings` says when to stop, and `forest.py` has the ways in.

`engine/` is private to this package, and docs/algorithms.md explains its method.
"""

import math
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.errors import OptionError


class Settings(NamedTuple):
    """The limits on growing. The first four are the options of `build`."""

    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_gain: float = 0.0
    # The range that the root's mean or positive rate, and so every node's, must stay within.
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # Whether a Poisson leaf may have no events, which makes any later one all but impossible.
    allows_zero_rate: bool = False
    # When columns are compared, a monotone one's gain counts at this share.
    monotone_share: float = 1.0
    # A node with less than this share of its root's impurity is not split.
    min_impurity_share: float = 0.0
    # A cut through categories pays the impurity of this much weight for each category past two.
    category_penalty: float = 0.0


def checked_settings(
    n_rows: int, max_depth: object, least_split: object, least_leaf: object, min_gain: object
) -> Settings:
    """Settings from a user's options. A share of the rows is one of `n_rows`."""
    return Settings(
        options.optional_whole_number("max_depth", max_depth, 0),
        _row_count("min_samples_split", least_split, 2, n_rows),
        _row_count("min_samples_leaf", 1 if least_leaf is None else least_leaf, 1, n_rows),
        options.finite_number("min_gain", min_gain, 0),
    )


def _row_count(name: str, value: object, least: int, n_rows: int) -> int:
    if not isinstance(value, (float, np.floating)):
        return options.whole_number(name, value, least)
    if not 0 < value < 1:
        allowed = "a whole number, or a share between 0 and 1"
        raise OptionError(f"{name} must be {allowed}, not {value}.")
    return max(least, math.ceil(round(float(value) * n_rows, 9)))
