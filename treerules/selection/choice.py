"""Which size a cross-validated curve favours."""

import math
from typing import NamedTuple

import numpy as np

from treerules.model.criteria import Loss
from treerules.model.values import Floats, Ints
from treerules.pruning.curve import Curve, last_of_least
from treerules.selection.tuning import TUNING


class Estimate(NamedTuple):
    """Cross-validated losses, by size."""

    loss: Floats
    standard_error: Floats
    # The standard error of the gain over a single leaf, where that is less. An outlier makes every
    # size's loss doubtful, but not the differences between them.
    doubt: Floats


class Sized(NamedTuple):
    """The outcome of one attempt."""

    curve: Curve
    z_score: float  # by how many standard errors its best tree beats a single leaf
    stopped_too_soon: bool = False  # whether the chosen tree might have been larger

    @property
    def is_single_leaf(self) -> bool:
        """Whether the choice is no tree at all."""
        return self.curve.chosen == len(self.curve) - 1


def z_score_of(estimate: Estimate) -> float:
    """By how many standard errors the best size beats the last, which is a single leaf."""
    best = last_of_least(estimate.loss)
    removed, doubt = float(estimate.loss[-1] - estimate.loss[best]), float(estimate.doubt[best])
    return removed / doubt if doubt else math.inf if removed > 0 else 0.0


def chosen_size(
    leaves: Ints, estimate: Estimate, loss_name: Loss, thrift: float, is_plain: bool
) -> int:
    """The point with the least `loss + price * log(leaves)`. The last point is a single leaf.

    Readers feel a tree's size by ratios, so each doubling must earn the same amount. The price is
    scaled by the geometric mean of the loss that the best tree removes and the loss that it leaves.
    It vanishes when data has no noise, so an exact rule is found whole, and when there is little to
    gain, so a weak but certain pattern is kept. `thrift` lowers it for a tree that is worth having.
    `is_plain` says that the first split is significant by itself.
    """
    loss, best, single = estimate.loss, last_of_least(estimate.loss), len(leaves) - 1
    # A plain pattern need not change any label, so counting mistakes it must still show a gain.
    needed = TUNING.least_z_score if not is_plain else 1.0 if loss_name == "mistakes" else -math.inf
    if not single or z_score_of(estimate) <= needed:
        return single
    removed = loss[-1] - loss[best]
    price = min(
        TUNING.price_of_growth * np.sqrt(removed) * np.sqrt(loss[best]),
        TUNING.highest_price * removed,
    )
    price += TUNING.price_of_doubt * estimate.doubt[best]
    return last_of_least((loss + thrift * price * np.log(leaves))[:-1])
