"""What decides when growing stops, and which cut a node takes."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.errors import OptionError

Progress = Callable[[float], object]


class Settings(NamedTuple):
    """The limits on growing. The last ones are `fit`'s own, and count rows by `row_weight`."""

    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_gain: float = 0.0
    # The range that the root's mean or positive rate, and so every node's, must stay within.
    bounds: tuple[float, float] = (-math.inf, math.inf)
    row_weight: float = 1.0
    least_leaf: float = 0.0
    # A column of categories is charged this many rows' impurity for each category past two.
    level_price: float = 0.0
    # A node with less than this share of its root's impurity is not worth splitting.
    least_impurity: float = 0.0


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
        raise OptionError(
            f"{name} must be a whole number, or a share between 0 and 1, not {value}."
        )
    return max(least, math.ceil(round(float(value) * n_rows, 9)))


@contextmanager
def reporting(progress: object) -> Iterator[Progress | None]:
    """A user's `progress` option, checked. It is told when the work is done."""
    callback = None if progress is None else options.function("progress", progress)
    yield callback
    if callback is not None:
        callback(1.0)


def portion(progress: Progress | None, start: float, stop: float) -> Progress | None:
    """A callback for one stage of a longer job, which runs from `start` to `stop`."""
    if progress is None:
        return None
    return lambda done: progress(min(stop, start + done * (stop - start)))
