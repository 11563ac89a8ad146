"""Scoring cuts by how far they move the mean: regression, and Gini for two classes.

With a node's deviations from its mean summing to zero, a cut removes
`left_sum**2 * total / (left_mass * right_mass)` of its squared error. So one running sum scores
every cut, and the best subset of categories is a cut through them in order of their means.
"""

import numpy as np

from treerules.growing.keys import FULL_SCORE, make_keys
from treerules.growing.level import FIXED_POINT, Cells, Cuts, Level, Masses, positions_of
from treerules.growing.search import Search
from treerules.model.values import Flags, Floats, Ints, gather


class MeanSearch(Search):
    """Scores for one level. `unit` holds each position's target, scaled to 0..1 in its node."""

    def __init__(self, level: Level, masses: Masses, unit: Floats, n_samples: int) -> None:
        self.level, self.masses = level, masses
        mass = masses.by_position
        mean = level.sum(unit if mass is None else unit * mass) / masses.total
        deviation = unit - level.spread(mean)
        weighted = deviation if mass is None else deviation * mass
        self.impurity = level.sum(weighted * deviation)
        # By Cauchy-Schwarz no partial sum can exceed this root, so none overflows.
        weighted *= level.spread(FIXED_POINT / np.sqrt(self.impurity * masses.total))
        fixed = weighted.astype(np.int64)
        fixed[level.starts] -= level.sum(fixed)  # now running sums restart by themselves
        self._deviation = np.empty(n_samples, np.int64)
        self._deviation[level.samples] = fixed
        self._scale = level.spread(np.square(masses.total * (FULL_SCORE**0.5 / FIXED_POINT)))
        if mass is None:
            self._scale /= level.rows_left * level.rows_right

    def _score(self, left_sum: Ints, sides: tuple[Floats, Floats] | None, cuts: Cuts) -> Floats:
        scores = left_sum.astype(np.float64)
        scores *= scores
        scores *= cuts.of_level(self._scale)
        if sides is not None:
            scores /= sides[0] * sides[1]
        return scores

    def score_cuts(self, samples: Ints, cuts: Cuts) -> tuple[Floats, Flags]:
        """The score of each cut through a block, and whether its sides are large enough."""
        running = gather(self._deviation, samples)
        flat = running.ravel()
        flat.cumsum(out=flat)
        sides = None if self.masses.by_sample is None else self.masses.sides(samples, cuts)
        return self._score(cuts.of_block(running), sides, cuts), self.allowed(cuts, sides)

    def best_subsets(self, samples: Ints, cells: Cells, prior: float) -> tuple[Ints, Ints]:
        """The best key of each group, and the rank of each cell among those that it cuts."""
        sums = cells.sums(gather(self._deviation, samples))
        sizes, group = cells.sizes(), cells.group()
        by_sample = self.masses.by_sample
        mass = sizes if by_sample is None else cells.sums(gather(by_sample, samples))
        node = gather(self.level.node, cells.position)
        shrunk_mass = mass + self.masses.of_rows(prior, node) if prior else mass
        order = _order_within_groups(
            group, sums / shrunk_mass * gather(self.masses.total / FIXED_POINT, node)
        )

        first = gather(cells.group_starts, group)
        cuts = Cuts(position=positions_of(gather(sizes, order).cumsum() - 1, self.level))
        sides = None
        if by_sample is not None:
            ordered = gather(mass, order)
            running = ordered.cumsum()
            sides = self.masses.around(running - gather(running - ordered, first), cuts)
        place = np.arange(len(order)) - first
        keys = make_keys(self._score(gather(sums, order).cumsum(), sides, cuts), place)
        keys *= self.allowed(cuts, sides)
        rank = np.empty_like(place)
        rank[order] = place
        return np.maximum.reduceat(keys, cells.group_starts), rank


def _order_within_groups(group: Ints, value: Floats) -> Ints:
    """The order that sorts each group by a value of about unit scale, then by code.

    Values are rounded first, so that those which are equal but for rounding keep their order.
    """
    squashed = value / (1 + np.abs(value))
    keys: Ints = np.rint(squashed * 2.0**30).astype(np.int64) + (group << 32)
    return keys.argsort(kind="stable")
