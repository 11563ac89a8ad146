"""Which candidate and size the folds favour, for any learner that can give its held-out losses."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import NormalDist
from typing import Any, Protocol

import numpy as np

from treerules.arrays import first_of_least, sum_by
from treerules.model import Array, Flags, Floats
from treerules.model.criteria import CurveLoss
from treerules.selection.folds import HeldOut
from treerules.selection.tuning import POWER_OF_LOSS_LEFT, SIGNIFICANCE, SMALL_SHARE

LEAST_Z_SCORE = NormalDist().inv_cdf(1 - SIGNIFICANCE)
# Held-out losses are long sums, and so carry more rounding than a node's.
_first_of_least = partial(first_of_least, tolerance=1e-9)


class Tested(Protocol):
    """One candidate's models in every fold, at points of rising size. Point 0 is a single leaf."""

    held_out: HeldOut
    loss: CurveLoss
    sizes: Floats  # by point: the mean over the folds
    mean_losses: Floats  # by point

    def losses(self, point: int, loss: Any) -> Floats:
        """The loss of each held-out row."""

    def predictions(self, point: int) -> Array:
        """The answer for each held-out row: a number, or the position of a class."""


def best_point(tested: Tested) -> int:
    return _first_of_least(tested.mean_losses)


def choose[Each: Tested](tried: Sequence[Each], price: float) -> tuple[Each, int, Floats]:
    """The candidate and point with the least `loss + price * log(size)`, and those sums by point.

    Readers feel size by ratios, so each doubling must earn the same. The price is scaled by the
    loss that the best point removes, so that a weak but certain pattern is kept, and by the share
    that it leaves, so that an exact rule is found whole.
    """
    best = _most_accurate(tried)
    single, least = best.mean_losses[0], best.mean_losses.min()
    price *= (single - least) * (least / (single or 1.0)) ** POWER_OF_LOSS_LEFT
    costs = [each.mean_losses + price * np.log(each.sizes) for each in tried]
    for each, cost in zip(tried, costs, strict=True):
        cost[0] = np.inf
        if each.loss == "mistakes":
            cost[_drops_a_class(each, best)] = np.inf
    winner = _first_of_least([cost.min() for cost in costs])
    return tried[winner], _first_of_least(costs[winner]), costs[winner]


def _most_accurate[Each: Tested](tried: Sequence[Each]) -> Each:
    return tried[_first_of_least([each.mean_losses.min() for each in tried])]


def beats_a_single_leaf(tried: Sequence[Tested], is_plain: Callable[[], bool]) -> bool:
    """Whether some model gains more than noise would: in the folds or, if `is_plain`, by a test."""
    tested = _most_accurate(tried)
    point, loss = best_point(tested), tested.loss
    if loss == "mistakes":
        if _z_score(tested, point, loss) <= 1:  # a real pattern need not change any label
            return False
        # By its mistakes a split of noise is as good as none, but by its probabilities it is worse.
        loss = "brier"
        point = _first_of_least(
            [tested.held_out.mean(tested.losses(each, loss)) for each in range(point + 1)]
        )
    return _z_score(tested, point, loss) > LEAST_Z_SCORE or is_plain()


def _z_score(tested: Tested, point: int, loss: CurveLoss) -> float:
    """The gain over a single leaf, in standard errors of the paired differences.

    One huge gain is its own standard error, and would hide all others. So the gains are also taken
    with their highest pulled down, which can only understate their mean. Nor is a gain less sure
    than the loss that it leaves.
    """
    held_out, losses = tested.held_out, tested.losses(point, loss)
    gains, error_of_loss = tested.losses(0, loss) - losses, held_out.standard_error(losses)
    z_scores = [0.0]
    for each in (gains, gains.clip(max=np.quantile(gains, 1 - SMALL_SHARE))):
        if (gain := held_out.mean(each)) > 0:
            error = min(held_out.standard_error(each), error_of_loss)
            z_scores.append(gain / error if error else np.inf)
    return max(z_scores)


def _drops_a_class(tested: Tested, best: Tested) -> Flags:
    """Which points miss most of a class that the best point plainly gets right.

    However rare, such a class is worth its rule, though it moves the mean loss too little to pay.
    """
    held_out, target = best.held_out, best.held_out.outcomes.target
    dropped = np.zeros(len(tested.sizes), np.bool_)
    if target.max() < 2:
        return dropped
    predicted = best.predictions(best_point(best))
    is_right, n_classes = predicted == target, max(target.max(), predicted.max()) + 1
    cases = held_out.cases
    right = sum_by(target, cases * is_right, n_classes)
    wrong = sum(sum_by(each, cases * ~is_right, n_classes) for each in (target, predicted))
    is_plain = right - wrong > LEAST_Z_SCORE * np.sqrt(right + wrong)
    for point in range(len(dropped)):
        found = sum_by(target, cases * (tested.predictions(point) == target), n_classes)
        dropped[point] = (2 * found < right)[is_plain].any()
    return dropped
