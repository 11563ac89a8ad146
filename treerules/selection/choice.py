"""Whether a tree is worth having, and which size a cross-validated curve favours."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from treerules.arrays.stats import NumberStats
from treerules.model import Floats, Ints
from treerules.model.criteria import Loss
from treerules.pruning.cost_complexity import Curve, last_of_least
from treerules.selection.tuning import TUNING

# The cuts of one numeric column overlap so much that they are worth about this many separate tries.
TRIES_OF_A_NUMBER = 100
_FEWEST_ROWS_FOR_A_MEAN = 30


class Estimate(NamedTuple):
    """Cross-validated losses, by size."""

    loss: Floats
    standard_error: Floats
    # The standard error of the gain over a single leaf, where that is less. An outlier makes every
    # size's loss uncertain, but not the differences between them.
    gain_error: Floats


class Sized(NamedTuple):
    curve: Curve
    z_score: float  # by how many standard errors its best tree beats a single leaf
    stopped_too_soon: bool = False  # whether the chosen tree might have been larger

    @property
    def is_single_leaf(self) -> bool:
        return self.curve.chosen == len(self.curve) - 1


def z_score_of(estimate: Estimate) -> float:
    """By how many standard errors the best size beats the last, which is a single leaf."""
    best = last_of_least(estimate.loss)
    removed, error = float(estimate.loss[-1] - estimate.loss[best]), estimate.gain_error[best]
    return removed / float(error) if error else math.inf if removed > 0 else 0.0


def chosen_size(
    leaves: Ints, estimate: Estimate, loss_name: Loss, penalty: float, is_plain: bool
) -> int:
    """The point with the least `loss + price * log(leaves)`. The last point is a single leaf.

    Readers feel a tree's size by ratios, so each doubling must earn the same amount. The price is
    scaled by the geometric mean of the loss that the best tree removes and the loss that it leaves.
    It vanishes when data has no noise, so an exact rule is found whole, and when there is little to
    gain, so a weak but certain pattern is kept. `penalty` scales it, for a tree worth having.
    `is_plain` says that the first split is significant by itself.
    """
    loss, best, single = estimate.loss, last_of_least(estimate.loss), len(leaves) - 1
    # A plain pattern need not change any label, so counting mistakes it must still show a gain.
    if_plain = 1.0 if loss_name == "mistakes" else -math.inf
    if not single or z_score_of(estimate) <= (if_plain if is_plain else TUNING.least_z_score):
        return single
    removed = loss[-1] - loss[best]
    price = TUNING.price_of_growth * np.sqrt(removed) * np.sqrt(loss[best])
    price = min(price, TUNING.highest_price * removed)
    price += TUNING.price_of_standard_error * estimate.gain_error[best]
    return last_of_least((loss + penalty * price * np.log(leaves))[:-1])


def is_significant(chi_square: float, freedom: int, log_tries: float) -> bool:
    """Whether a chi-square statistic would be rare even as the best of `exp(log_tries)`."""
    chance = max(TUNING.significance * math.exp(-log_tries), 1e-300)
    z, spread = -NormalDist().inv_cdf(chance), 2 / (9 * freedom)
    if freedom == 1:
        return chi_square > NormalDist().inv_cdf(chance / 2) ** 2
    return chi_square > freedom * (1 - spread + z * math.sqrt(spread)) ** 3  # Wilson and Hilferty


def difference_of_means(sides: NumberStats, row_weight: float) -> float:
    """The squared t statistic of two sides, by the more cautious of its two usual forms."""
    rows, squares = sides.amount / row_weight, sides.squared_error / row_weight
    if rows.min() < _FEWEST_ROWS_FOR_A_MEAN:  # a few rows from a long tail would pass for a pattern
        return 0.0
    variance = max((squares / rows**2).sum(), squares.sum() / rows.sum() * (1 / rows).sum())
    return float(np.square(np.ptp(sides.mean)) / variance) if variance else math.inf
