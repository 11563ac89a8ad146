"""What decides when growing stops, and which cut a node takes."""

from collections.abc import Callable
from typing import NamedTuple

from treerules import options

Progress = Callable[[float], object]


class Settings(NamedTuple):
    """The limits on growing. The last ones are `fit`'s own guards against overfitting."""

    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_gain: float = 0.0
    # The least sample weight of a leaf.
    min_weight_leaf: float = 0.0
    # Even noise gains about one row's impurity for each level that it can be split by. A column of
    # categories is charged the impurity of this much weight for each level past two.
    level_price: float = 0.0


def checked_settings(
    max_depth: object, min_samples_split: object, min_samples_leaf: object, min_gain: object
) -> Settings:
    """Settings from a user's options."""
    return Settings(
        options.optional_whole_number("max_depth", max_depth, 0),
        options.whole_number("min_samples_split", min_samples_split, 2),
        options.whole_number("min_samples_leaf", min_samples_leaf, 1),
        options.finite_number("min_gain", min_gain, 0),
    )


def checked_progress(progress: object) -> Progress | None:
    """A user's `progress` option."""
    return None if progress is None else options.function("progress", progress)


def portion(progress: Progress | None, start: float, stop: float) -> Progress | None:
    """A callback for one stage of a longer job, which runs from `start` to `stop`."""
    if progress is None:
        return None
    return lambda done: progress(min(stop, start + done * (stop - start)))
