"""Targets with their tails pulled in, for choosing splits and sizes. Leaves count the true ones."""

import numpy as np

from treerules.data.targets import Outcomes
from treerules.model.values import Floats

_MOST_WILD_ROWS = 5
_ROWS_FOR_EACH_WILD_ONE = 50
_TAIL = 0.01
# Tails are heavy if cutting them off removes this share of the variance.
_HEAVY = 0.3


def _inner_range(target: Floats, weight: Floats | None, outer: float) -> tuple[float, float]:
    """The lowest and highest values once a weight of `outer` is set aside at each end."""
    if weight is None:
        low, high = np.sort(target)[[int(outer), -1 - int(outer)]]
        return low, high
    order = target.argsort()
    ends = [
        rows[weight[rows].cumsum().searchsorted(outer * (1 + 1e-9), "right")]
        for rows in (order, order[::-1])
    ]
    return target[ends[0]], target[ends[1]]


def without_outliers(outcomes: Outcomes, row_weight: float) -> Floats | None:
    """The target with a few values that stand far from all others pulled in, if there are any."""
    target, weight = outcomes
    n_rows = len(target) if weight is None else round(weight.sum() / row_weight)
    if n_rows < _ROWS_FOR_EACH_WILD_ONE / 2:
        return None
    n_wild = min(_MOST_WILD_ROWS, round(n_rows / _ROWS_FOR_EACH_WILD_ONE) or 1)
    low, high = _inner_range(target, weight, n_wild * row_weight)
    is_wild = np.abs(target - (low / 2 + high / 2)) > high - low
    return (
        np.where(is_wild, target.clip(low, high), target) if low < high and is_wild.any() else None
    )


def without_heavy_tails(outcomes: Outcomes) -> Floats | None:
    """The target with its outer hundredths pulled in, if they hold much of its variance."""
    target, weight = outcomes
    low, high = _inner_range(
        target, weight, _TAIL * (len(target) if weight is None else weight.sum())
    )
    tamed: Floats = target.clip(low, high)
    return tamed if low < high and tamed.var() < (1 - _HEAVY) * target.var() else None
