"""What a list is for: labels, risk or a goal.

A `table` is the weight by rule and class. Of two classes, the positive one is 1.
"""

from typing import Any

import attrs
import numpy as np

from treerules.model import ROUNDING, Floats, Ints
from treerules.selection.lists.cuts import TOLERANCE


@attrs.frozen
class Labels:
    """Few mistakes. If `only_flags`, each rule picks out the positive class."""

    only_flags: bool

    def labels(self, table: Floats) -> Ints:
        is_rule = np.arange(len(table)) < len(table) - 1
        return is_rule.astype(np.int64) if self.only_flags else table.argmax(axis=1)

    def shares(self, table: Floats) -> Floats:
        """What each rule predicts, as a probability for each class."""
        return np.asarray(self.labels(table)[:, None] == np.arange(table.shape[1]), np.float64)

    def losses(self, table: Floats) -> Floats:
        """The loss of a case, by its rule and class."""
        return 1 - self.shares(table)

    def loss(self, table: Floats) -> float:
        return float(np.vdot(table, self.losses(table)))

    def mean_loss(self, table: Floats) -> float:
        return self.loss(table) / float(table.sum())


class Risk(Labels):
    """A low log loss. If `only_flags`, the positive rate falls from each rule to the next."""

    def shares(self, table: Floats) -> Floats:
        smoothed = table + table.sum(axis=0) / table.sum() + ROUNDING  # as if with one more case
        return share(smoothed, smoothed.sum(axis=1, keepdims=True))

    def losses(self, table: Floats) -> Floats:
        return -np.log(self.shares(table))


@attrs.frozen
class Goal(Labels):
    """Few missed positives, or few false alarms, while the figure of an `option` is at `level`.

    A list that misses or passes the level is scored as if rows were flagged or cleared at random
    until it met it, which leads the search across the level. A higher `strictness` credits that
    less, and an infinite one not at all. `flagged` and `whole` are weights by class.
    A precision includes the flags of earlier rules: by class, `ahead` times the weight of `whole`.
    """

    option: str
    level: float
    strictness: float = 1.0
    ahead: tuple[float, ...] = ()

    @property
    def counted(self) -> int:
        """The class whose mistakes are kept few."""
        return int(self.option != "min_recall")

    def figure(self, table: Floats) -> float:
        return float(self._figure(table[:-1].sum(axis=0), table.sum(axis=0)))

    def _figure(self, flagged: Any, whole: Floats) -> Floats:
        if self.ahead:
            flagged = [flagged[each] + self.ahead[each] * whole.sum() for each in (0, 1)]
        if self.option == "max_flagged":
            return share(flagged[0] + flagged[1], whole.sum())
        return share(flagged[1], flagged[0] + flagged[1] if self.counted else whole[1])

    def shortfall(self, figure: Any) -> Any:
        """How far a figure is on the wrong side of the level."""
        return figure - self.level if self.option == "max_flagged" else self.level - figure

    def with_margin(self, margin: float) -> Goal:
        level = self.level + max(margin, 0) * (-1 if self.option == "max_flagged" else 1)
        return attrs.evolve(self, level=min(max(level, ROUNDING), 1))

    def loss(self, table: Floats) -> float:
        return float(self.loss_of(table[:-1].sum(axis=0), table.sum(axis=0)))

    def mean_loss(self, table: Floats) -> float:
        return float(share(self.loss(table), table[:, self.counted].sum()))

    def loss_of(self, flagged: Any, whole: Floats) -> Any:
        figure, counted = self._figure(flagged, whole), self.counted
        if self.strictness < np.inf:
            stays, joins = self._chances(figure)
            moved = flagged[counted] * stays + (whole[counted] - flagged[counted]) * joins
            return whole[1] - moved if counted else moved
        # The goal outweighs all mistakes, and those that are not counted only break ties.
        mistakes, shortfall = (flagged[0], whole[1] - flagged[1]), self.shortfall(figure)
        penalty = (shortfall > TOLERANCE) * (1 + shortfall) * 2 * whole.sum()
        return penalty + mistakes[counted] + mistakes[1 - counted] / whole.sum() / 2

    def _chances(self, figure: Any) -> tuple[Any, Any]:
        """That a flagged row stays so, and that another joins it, if the level is to be met."""
        level, power = self.level, self.strictness
        if self.option == "min_precision":  # chance cannot raise it, so some credit is just lost
            return (np.minimum(figure, level) / level) ** (2 * power), 0
        stays = level / np.maximum(figure, level)
        short = np.maximum(0, level - figure)
        joins = short / (short + max(1 - level, 0.01))  # else, at 100%, one miss is as bad as all
        if self.option == "max_flagged":
            return stays**power, joins / power
        return stays ** (1 / power), 1 - (1 - joins) ** power


def share(part: Any, whole: Any) -> Floats:
    return np.asarray(part / np.maximum(whole, ROUNDING))
