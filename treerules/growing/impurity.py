"""Gini and entropy, each from a sum of one term per class. Masses are shares of their node's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treerules.growing.keys import FULL_SCORE
from treerules.model.values import Floats

_TINY = 1e-300


def _x_log_x(mass: Floats) -> Floats:
    return np.multiply(mass, np.log2(mass + _TINY))


class Formula(NamedTuple):
    """The score of cuts, as a linear function of the sum of terms on each side."""

    constant: Floats
    left: Floats
    right: Floats

    def score(self, left_terms: Floats, right_terms: Floats) -> Floats:
        """The scores. This overwrites the terms."""
        left_terms *= self.left
        right_terms *= self.right
        left_terms += right_terms
        left_terms += self.constant
        return left_terms.clip(0, FULL_SCORE, out=left_terms)


class Impurity(NamedTuple):
    """A side's impurity times its mass is `base(mass) - slope(mass) * sum of term(class mass)`."""

    term: Callable[[Floats], Floats]
    base: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats | float]

    def formula(self, left: Floats, right: Floats, parent: Floats, unit: float = 1.0) -> Formula:
        """For sides of these masses, in nodes of this impurity, with terms counted in `unit`s."""
        scale = FULL_SCORE / np.maximum(parent, 1e-18)
        constant = FULL_SCORE - (self.base(left) + self.base(right)) * scale
        scale *= unit
        return Formula(constant, self.slope(left) * scale, self.slope(right) * scale)


IMPURITIES = {
    "gini": Impurity(np.square, lambda mass: mass, np.reciprocal),
    "entropy": Impurity(_x_log_x, _x_log_x, lambda mass: 1.0),
}
