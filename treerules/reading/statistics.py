"""The figures of a report that have names of their own. Arrays are by rule."""

import numpy as np

from treerules.arrays import sum_by
from treerules.model.values import Floats

_Z = 1.959963984540054  # 97.5% of a normal variable is below this
# A rule that is empty on one side would make the PSI infinite.
_SHARE_OF_EMPTY_RULE = 1e-4


def area_under_roc(score: Floats, positives: Floats, negatives: Floats) -> float | None:
    """The chance that a positive row scores above a negative one, with ties counted as half."""
    if not (positives.sum() and negatives.sum()):
        return None
    rank = np.unique(score, return_inverse=True)[1]
    positives, negatives = sum_by(rank, positives, 0), sum_by(rank, negatives, 0)
    return float(
        positives @ (negatives.cumsum() - negatives / 2) / positives.sum() / negatives.sum()
    )


def population_stability(expected: Floats, actual: Floats) -> float:
    """The population stability index of two sets of shares."""
    expected, actual = (
        np.where(each > 0, each, _SHARE_OF_EMPTY_RULE) for each in (expected, actual)
    )
    return float((actual - expected) @ np.log(actual / expected))


def wilson_interval(rate: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The 95% score interval of a proportion."""
    pull = _Z**2 / rows
    centre, reach = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return np.clip((centre - reach) / (1 + pull), 0, rate), np.clip(
        (centre + reach) / (1 + pull), rate, 1
    )


def mean_interval(mean: Floats, variance: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """The 95% t interval of a mean, given the rows' plain variance. One row gives none."""
    freedom = np.where(rows > 1 + 1e-9, rows - 1, np.nan)
    series = [_Z, (_Z**3 + _Z) / 4, (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96, 2.5558, 1.5895]
    t = np.where(
        freedom < 3,
        np.interp(freedom, [1, 2, 3], [12.706, 4.303, 3.182]),
        np.polyval(series[::-1], 1 / freedom),
    )
    reach = t * np.sqrt(variance / freedom)
    return mean - reach, mean + reach


def poisson_interval(rate: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    """Byar's 95% interval of a rate of events."""
    events = rate * exposure
    ends = [
        count * (1 - 1 / (9 * count) + z / (3 * np.sqrt(count))) ** 3
        for count, z in ((events, -_Z), (events + 1, _Z))
    ]
    return np.where(events > 0, ends[0].clip(min=0), 0) / exposure, ends[1] / exposure
