"""What each criterion and loss means. The builder, the pruners and `error` all ask these objects.

A new criterion for numbers is a `MeanCriterion`, its name, and its entry in `MEAN_CRITERIA`.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from treerules.errors import DataError
from treerules.model import Floats

MeanName = Literal["squared_error", "poisson"]
Criterion = Literal["gini", "entropy", MeanName]
Loss = Literal["mistakes", "brier", MeanName]
CurveLoss = Loss | Literal["log_loss", "missed", "false_alarms"]  # those are only for lists
_TINY = 1e-300


class MeanCriterion(NamedTuple):
    """An impurity that is the mean `divergence(target, mean)` of a node's rows, and its loss."""

    divergence: Callable[[Any, Any], Any]
    loss_label: str
    loss_factor: float = 1.0  # the loss is this many times the divergence
    # A leaf keeps the weighted sum of this as its `log_sum`, unless its squared error will do.
    term: Callable[[Any], Any] | None = None
    lowest_mean: float = -math.inf  # which no leaf's mean may reach
    check: Callable[[Floats], None] = lambda target: None  # refuses targets that it cannot score


class ClassCriterion(NamedTuple):
    """An impurity that needs only the sum of one `term` for each class's weight."""

    term: Callable[[Any], Any]
    base: Callable[[Any], Any]
    slope: Callable[[Any], Any]

    def impurity(self, weight: Any, terms: Floats) -> Floats:
        """A node's impurity times its weight, given the sum of its classes' terms."""
        return np.asarray(self.base(weight) - self.slope(weight) * terms)


def _x_log2_x(x: Any) -> Any:
    return x * np.log2(x + _TINY)


def x_log_x(x: Any) -> Any:
    """`x * log(x)`, which is 0 at 0."""
    return x * np.log(x + _TINY)


def _half_poisson_deviance(target: Any, mean: Any) -> Any:
    return x_log_x(target) - target * np.log(np.maximum(mean, _TINY)) - target + mean


def _refuse_negative_rates(target: Floats) -> None:
    if target[row := target.argmin()] < 0:
        raise DataError(f"A Poisson target is a rate, but y is {target[row]:g} in row {row}.")


GINI = ClassCriterion(np.square, base=lambda weight: weight, slope=np.reciprocal)
ENTROPY = ClassCriterion(_x_log2_x, base=_x_log2_x, slope=lambda weight: 1.0)
SQUARED_ERROR = MeanCriterion(lambda target, mean: np.square(target - mean), "mean squared error")
POISSON = MeanCriterion(
    _half_poisson_deviance,
    "mean Poisson deviance",
    loss_factor=2.0,
    term=x_log_x,
    lowest_mean=0.0,  # a rate of zero would make any later event infinitely surprising
    check=_refuse_negative_rates,
)

# The first of each is the default.
CLASS_CRITERIA: dict[Criterion, ClassCriterion] = {"gini": GINI, "entropy": ENTROPY}
CLASS_LOSS_LABELS: dict[Loss, str] = {"mistakes": "share of mistakes", "brier": "Brier loss"}
LIST_LOSS_LABELS: dict[CurveLoss, str] = {
    "log_loss": "log loss",
    "missed": "share of positives missed",
    "false_alarms": "share of negatives flagged",
}
MEAN_CRITERIA: dict[Any, MeanCriterion] = {"squared_error": SQUARED_ERROR, "poisson": POISSON}
# Leaves know these losses only if they were grown by them.
DEVIANCES = [name for name, criterion in MEAN_CRITERIA.items() if criterion.term]


def likelihood_ratio(counts: Floats) -> tuple[float, int]:
    """The G statistic of a table of (groups of rows, classes), and its degrees of freedom."""
    margins = x_log_x(counts.sum(axis=0)).sum() + x_log_x(counts.sum(axis=1)).sum()
    statistic = 2 * (x_log_x(counts).sum() + x_log_x(counts.sum()) - margins)
    n_classes = int(np.count_nonzero(counts.sum(axis=0)))
    return float(statistic), (len(counts) - 1) * max(1, n_classes - 1)
