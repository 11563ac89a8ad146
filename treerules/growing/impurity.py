"""Gini and entropy, each as a sum of one term per class. Masses are shares of their node's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treerules.growing.keys import FULL_SCORE
from treerules.model.values import Floats

_TINY = 1e-300


def _x_log_x(mass: Floats) -> Floats:
    return np.multiply(mass, np.log2(mass + _TINY))


class Impurity(NamedTuple):
    """`weighted(sum of term(class mass), total mass)` is a side's impurity times its mass."""

    term: Callable[[Floats], Floats]
    weighted: Callable[[Floats, Floats], Floats]

    def score(self, left: Floats, right: Floats, parent: Floats) -> Floats:
        """The score of cuts, from the weighted impurities of their sides and their node."""
        scores = left + right
        scores *= -FULL_SCORE / np.maximum(parent, 1e-18)
        scores += FULL_SCORE
        return scores.clip(0, FULL_SCORE, out=scores)


IMPURITIES = {
    "gini": Impurity(np.square, lambda terms, mass: mass - terms / mass),
    "entropy": Impurity(_x_log_x, lambda terms, mass: _x_log_x(mass) - terms),
}
