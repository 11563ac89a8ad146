"""Scoring cuts by how far they move the mean: regression, and Gini for two classes.

With a node's deviations from its mean summing to zero, a cut removes
`left_sum**2 * weight / (left_weight * right_weight)` of its squared error. So one running sum
scores every cut, and the best subset of categories is a cut through them in order of their means.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays.basics import Floats, Ints
from treerules.arrays.criteria import MeanCriterion
from treerules.growing.engine.cells import Cells
from treerules.growing.engine.cut_filter import Cuts
from treerules.growing.engine.frontier import FIXED_POINT, Amount, Frontier
from treerules.growing.engine.keys import FULL_SCORE


class MeanScorer:
    """Scores the cuts of one frontier. `target` is by position, and differs within each node."""

    n_lines = 1

    def __init__(
        self, frontier: Frontier, target: NDArray[Any], lowest: Floats, extent: Floats
    ) -> None:
        self._frontier = frontier
        # Scaled to 0..1 in its node, a target of any size has the same precision.
        deviation = (target - frontier.spread(lowest)) / frontier.spread(extent)
        deviation -= frontier.spread(frontier.sum(frontier.weighted(deviation)) / frontier.total)
        weighted = frontier.weighted(deviation)
        squares = frontier.sum(weighted * deviation)
        self.impurity: Floats = squares * np.square(extent) / frontier.scale
        # By Cauchy-Schwarz no partial sum can exceed this root, so none overflows.
        to_fixed = FIXED_POINT / np.sqrt(squares * frontier.total)
        fixed = (weighted * frontier.spread(to_fixed)).astype(np.int64)
        fixed[frontier.starts] -= frontier.sum(fixed)
        self._deviation = Amount(frontier, fixed)
        # By node: what turns a mean of the fixed-point deviations into standard deviations.
        self.to_standard_units: Floats = frontier.total / FIXED_POINT
        self._factor = np.square(self.to_standard_units) * FULL_SCORE
        self._shared: tuple[Cuts, Floats] | None = None

    def score_sorted(self, samples: Ints, cuts: Cuts) -> Floats:
        """The score of each cut through a block of sorted rankings."""
        return self.score(self._deviation.left_sums(samples)[None], cuts)

    def tally(self, cells: Cells) -> Ints:
        """What `score` needs to know of each cell, as (lines, cells)."""
        return cells.sums(self._deviation)[None]

    def score(self, left: NDArray[Any], cuts: Cuts) -> Floats:
        """The score of cuts, given the tally of each one's left side."""
        # Without weights, all sorted rankings share their cuts, and so this factor.
        shared = self._shared
        if shared is None or shared[0] is not cuts:
            shared = self._shared = cuts, self._factor.take(cuts.node) / (cuts.left * cuts.right)
        scores: Floats = np.square(left[0], dtype=np.float64)
        scores *= shared[1]
        return scores


class DivergenceScorer(MeanScorer):
    """For a criterion other than squared error: a cut gains each side's divergence from the mean.

    The best subset of categories is still a cut in order of their means.
    """

    def __init__(
        self,
        frontier: Frontier,
        target: Floats,
        lowest: Floats,
        extent: Floats,
        criterion: MeanCriterion,
    ) -> None:
        super().__init__(frontier, target, lowest, extent)
        self._divergence = criterion.divergence
        self._mean = frontier.sum(frontier.weighted(target)) / frontier.total
        self._to_target = self.to_standard_units * np.sqrt(
            self.impurity * frontier.scale / frontier.total
        )
        rows = self._divergence(target, frontier.spread(self._mean))
        self._whole = np.maximum(frontier.sum(frontier.weighted(rows)), 1e-300)
        self.impurity = self._whole / frontier.scale

    def score(self, left: NDArray[Any], cuts: Cuts) -> Floats:
        """The score of cuts, given the tally of each one's left side."""
        mean, shift = self._mean.take(cuts.node), left[0] * self._to_target.take(cuts.node)
        gain = cuts.left * self._divergence(np.maximum(mean + shift / cuts.left, 0), mean)
        gain += cuts.right * self._divergence(np.maximum(mean - shift / cuts.right, 0), mean)
        return np.asarray(np.clip(gain / self._whole.take(cuts.node), 0, 1) * FULL_SCORE)
