"""What each criterion means. The builder, the pruners and the losses all ask these objects."""

from collections.abc import Callable
from typing import Any, NamedTuple, assert_never

import numpy as np

from treerules.model.schema import Criterion
from treerules.model.values import Floats

_TINY = 1e-300


class ClassCriterion(NamedTuple):
    """An impurity that needs only the sum of one `term` for each class's weight."""

    term: Callable[[Any], Any]
    base: Callable[[Any], Any]
    slope: Callable[[Any], Any]

    def impurity(self, weight: Any, terms: Floats) -> Floats:
        """A node's impurity times its weight, given the sum of its classes' terms."""
        return np.asarray(self.base(weight) - self.slope(weight) * terms)


class MeanCriterion(NamedTuple):
    """An impurity that is the mean `divergence(target, mean)` of a node's rows."""

    divergence: Callable[[Any, Any], Any]


def _x_log2_x(x: Any) -> Any:
    return x * np.log2(x + _TINY)


def x_log_x(x: Any) -> Any:
    """`x * log(x)`, which is 0 at 0."""
    return x * np.log(x + _TINY)


def _half_poisson_deviance(target: Any, mean: Any) -> Any:
    return x_log_x(target) - target * np.log(np.maximum(mean, _TINY)) - target + mean


GINI = ClassCriterion(np.square, base=lambda weight: weight, slope=np.reciprocal)
ENTROPY = ClassCriterion(_x_log2_x, base=_x_log2_x, slope=lambda weight: 1.0)
SQUARED_ERROR = MeanCriterion(lambda target, mean: np.square(target - mean))
POISSON = MeanCriterion(_half_poisson_deviance)


def criterion_named(name: Criterion) -> ClassCriterion | MeanCriterion:
    """The object behind a `criterion` option."""
    match name:
        case "gini":
            return GINI
        case "entropy":
            return ENTROPY
        case "squared_error":
            return SQUARED_ERROR
        case "poisson":
            return POISSON
    assert_never(name)


def likelihood_ratio(counts: Floats) -> tuple[float, int]:
    """The G statistic of a table of (groups of rows, classes), and its degrees of freedom."""
    margins = x_log_x(counts.sum(axis=0)).sum() + x_log_x(counts.sum(axis=1)).sum()
    statistic = 2 * (x_log_x(counts).sum() + x_log_x(counts.sum()) - margins)
    n_classes = int(np.count_nonzero(counts.sum(axis=0)))
    return float(statistic), (len(counts) - 1) * max(1, n_classes - 1)
