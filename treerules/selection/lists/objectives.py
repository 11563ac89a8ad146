"""What a list is for: labels, risk or a goal. A `table` is the weight by rule and class."""

from typing import Any

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.model import ROUNDING, Array, Flags, Floats, Ints
from treerules.model.criteria import CurveLoss
from treerules.selection.lists.tuning import PRICE_OF_PRECISION

_SLACK = 1e-10  # figures come from differences of running sums


@attrs.frozen
class Labels:
    """Few mistakes. Given a `positive` class, every rule flags it, and "otherwise" does not."""

    positive: Any

    @property
    def name(self) -> CurveLoss:
        return "mistakes"

    def labels(self, table: Floats) -> Ints:
        if self.positive is None:
            return table.argmax(axis=1)
        return np.array([self.positive] * (len(table) - 1) + [1 - self.positive])

    def places(self, n_rules: int) -> list[int]:
        """Where a new rule may go, the end first."""
        return [n_rules, 0] if n_rules and self.positive is None else [n_rules]

    def shares(self, table: Floats) -> Floats:
        """What each rule predicts, as a probability for each class."""
        return np.asarray(self.labels(table)[:, None] == np.arange(table.shape[1]), np.float64)

    def losses(self, table: Floats) -> Floats:
        """The loss of a case, by its rule and class."""
        return 1 - self.shares(table)

    def loss(self, table: Floats) -> float:
        return float(np.vdot(table, self.losses(table)))

    def row_losses(self, tables: list[Floats], rule: Ints, target: Ints, share: Floats) -> Floats:
        """For rows in the rules of some lists, end to end. A lone leaf has the best answer."""
        lone = self if self.name == "log_loss" else Labels(None)
        losses = [(self if len(table) > 1 else lone).losses(table) for table in tables]
        return np.asarray(np.concatenate(losses)[rule, target])

    def is_met(self, table: Floats) -> bool:
        return True

    def stricter(self, strictness: float) -> Labels:
        return self

    def out_of_order(self, table: Floats) -> Flags | bool:
        return False


@attrs.frozen
class Risk(Labels):
    """A low log loss. Given a `positive` class, its rate falls from each rule to the next."""

    keeps_label: bool = False  # whether all its rules must have the same likeliest class

    @property
    def name(self) -> CurveLoss:
        return "log_loss"

    def places(self, n_rules: int) -> list[int]:
        return super().places(n_rules) if self.positive is None else list(range(n_rules, -1, -1))

    def shares(self, table: Floats) -> Floats:
        smoothed = table + table.sum(axis=0) / table.sum() + ROUNDING  # as if with one more case
        return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))

    def losses(self, table: Floats) -> Floats:
        return -np.log(self.shares(table))

    def is_met(self, table: Floats) -> bool:
        return not (self.keeps_label and np.ptp(table.argmax(axis=1)))

    def out_of_order(self, table: Floats) -> Flags | bool:
        if self.positive is None:
            return False
        return np.diff(_share(table[:, self.positive], table.sum(axis=1)), append=-1) >= 0


@attrs.frozen
class Goal(Labels):
    """Few false alarms or few missed positives, while the figure of an `option` is at `level`.

    A list that misses or passes the level is scored as if rows were flagged or cleared at random
    until it met it, which leads the search across the level. A higher `strictness` credits that
    less, and an infinite one not at all.
    """

    option: str
    level: float
    strictness: float = 1.0

    @property
    def name(self) -> CurveLoss:
        return "false_alarms" if self.option == "min_recall" else "missed"

    @property
    def sign(self) -> int:
        """That of a change in the figure which makes the goal safer."""
        return -1 if self.option == "max_flagged" else 1

    @property
    def counted(self) -> int:
        """The class whose mistakes are kept few."""
        return int(1 - self.positive if self.option == "min_recall" else self.positive)

    def ratio(self, hits: Any, alarms: Any, positives: Any, negatives: Any) -> tuple[Any, Any]:
        """The figure's numerator and denominator, from the flagged and the whole of each class."""
        if self.option == "max_flagged":
            return hits + alarms, positives + negatives
        return hits, positives if self.option == "min_recall" else hits + alarms

    def counts(self, table: Floats) -> Floats:
        """The arguments of `ratio`."""
        by_class = table[:, [self.positive, 1 - self.positive]]
        return np.concatenate([by_class[:-1].sum(axis=0), by_class.sum(axis=0)])

    def figure(self, *tables: Floats) -> float:
        return float(_share(*self.ratio(*np.sum(list(map(self.counts, tables)), axis=0))))

    def shortfall(self, figure: Any) -> Any:
        return self.sign * (self.level - figure)

    def is_met(self, table: Floats) -> bool:
        return bool(self.shortfall(self.figure(table)) <= 2 * _SLACK)

    def stricter(self, strictness: float) -> Goal:
        return attrs.evolve(self, strictness=strictness)

    def with_margin(self, margin: float, standard_error: float) -> Goal:
        """Training flatters a recall or a precision, but a share of rows varies by chance."""
        if margin <= standard_error * (self.option == "max_flagged"):
            return self
        return attrs.evolve(self, level=min(max(self.level + self.sign * margin, ROUNDING), 1))

    def loss(self, table: Floats) -> float:
        return float(self.loss_of(*self.counts(table)))

    def loss_of(self, hits: Any, alarms: Any, positives: Any, negatives: Any) -> Array:
        figure, whole = (
            _share(*self.ratio(hits, alarms, positives, negatives)),
            positives + negatives,
        )
        stays, joins = (1, 0) if self.strictness == np.inf else self._chances(figure)
        missed = positives - hits * stays - (positives - hits) * joins
        false = alarms * stays + (negatives - alarms) * joins
        loss, other = (missed, false) if self.counted == self.positive else (false, missed)
        if self.strictness == np.inf:  # the other mistakes break ties, and the goal outweighs all
            shortfall = self.shortfall(figure)
            loss = loss + other / whole / 2 + (shortfall > _SLACK) * (1 + shortfall) * 2 * whole
        return np.asarray(loss)

    def row_losses(self, tables: list[Floats], rule: Ints, target: Ints, share: Floats) -> Floats:
        """Each row's part in the rate of mistakes of the counted class, at the level."""
        is_left = np.isin(rule, np.cumsum(list(map(len, tables))) - 1)
        table = sum_by(2 * is_left + target, share, 4).reshape(2, 2)
        flagged = np.where(~is_left, *self._chances(self.figure(table)))
        mistakes = np.abs((target == self.positive) - flagged) * (target == self.counted)
        return _share(mistakes, table[:, self.counted].sum())

    def _chances(self, figure: Any) -> tuple[Any, Any]:
        """That a flagged row stays so, and that another joins it, if the level is to be met."""
        power = self.strictness
        if self.option == "min_precision":  # chance cannot raise it, so some credit is just lost
            return (np.minimum(figure, self.level) / self.level) ** (PRICE_OF_PRECISION * power), 0
        stays = self.level / np.maximum(figure, self.level)
        joins = _share(np.maximum(0, self.level - figure), 1 - figure)
        if self.option == "max_flagged":
            return stays**power, joins / power
        return stays ** (1 / power), 1 - (1 - joins) ** power


def _share(part: Any, whole: Any) -> Floats:
    return np.asarray(part / np.maximum(whole, ROUNDING))
