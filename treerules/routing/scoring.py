"""The one tally of new rows by rule, behind `error`, `rules`, `report`, the pruners and edits."""

from collections import Counter
from typing import Any, cast

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.arrays.flat import flatten
from treerules.arrays.stats import UNKNOWN_CLASS, ClassStats, RowLoss, Stats
from treerules.data.columns import as_categories
from treerules.data.encoding import Inputs, encode_rows
from treerules.data.tables import read_table
from treerules.data.targets import (
    Outcomes,
    known_target,
    read_target,
    read_weights,
    refuse_events_without_exposure,
)
from treerules.errors import DataError, OptionError
from treerules.model import Array, Floats, Ints, Value
from treerules.model.criteria import MEAN_CRITERIA, Loss
from treerules.model.schema import Schema
from treerules.model.target_types import Amount, Classes, Rate, Sample, event_size
from treerules.model.tree import Tree, check_tree, inputs
from treerules.routing.figures import Answers, Estimate, area_under_roc, confusion_of, figures
from treerules.routing.predicting import leaf_probabilities
from treerules.routing.router import router
from treerules.threads import thread_count


class RoutedRows:
    """The rows of non-zero weight, each at its `leaf`. More columns may be `needed` than asked."""

    def __init__(
        self, tree: Tree, X: Any, sample_weight: Any, needed: Inputs | None = None, threads: int = 1
    ) -> None:
        self.tree, self.flat = tree, flatten(tree)
        self.table = read_table(X)
        self.keep, self.weight = read_weights(self.table, sample_weight, tree.schema.weights_are)
        self.rows = encode_rows(self.table, tree.schema, inputs(tree) | (needed or {}), self.keep)
        self.leaf: Ints = router(tree).route(self.rows, self.flat.first_leaf, threads)

    def counts(self) -> Ints:
        """For each rule, its rows or, where weights are counts, its cases."""
        cases = self.tree.schema.counts(self.weight)
        return np.bincount(self.leaf, cases, self.tree.n_leaves).astype(np.int64)

    @property
    def is_weighted(self) -> bool:
        """Whether shares and means are by other weights than the `counts`."""
        return self.weight is not None and self.tree.schema.weights_are != "counts"

    def totals(self, values: Array | None = None) -> Floats:
        """For each rule, the weighted sum of some values, or else the weight itself."""
        if self.weight is not None:
            values = self.weight if values is None else values * self.weight
        return sum_by(self.leaf, values, self.tree.n_leaves)


class Tally(RoutedRows):
    """Routed rows with their true targets."""

    def __init__(self, tree: Tree, X: Any, y: Any, sample_weight: Any, **routing: Any) -> None:
        super().__init__(tree, X, sample_weight, **routing)
        self.target_type = tree.schema.target_type
        self._y = read_target(self.table, y, self.keep)
        self.target = known_target(self._y, tree.schema)
        self.outcomes = Outcomes(self.target, self.weight)
        self.cost = self.outcomes.cost_or_ones(tree.schema)
        if isinstance(self.target_type, Rate):
            self._check_exposures(y, sample_weight)

    def _check_exposures(self, y: Any, sample_weight: Any) -> None:
        refuse_events_without_exposure(self.table, y, self.keep)
        # A plain mean of rates over unequal exposures is not the rate that the tree estimates.
        if sample_weight is None and self.flat.is_weighted:
            raise DataError(
                "The tree counted its rates over exposures, so pass these rows' as sample_weight "
                "(all ones, if they are equal)."
            )

    def _scorer(self, stats: Stats, loss: Loss) -> RowLoss:
        if loss in MEAN_CRITERIA:
            MEAN_CRITERIA[loss].check(self.target)
        return stats.scorer(loss)

    def losses(self, loss: Loss) -> Floats:
        """Each row's weighted loss."""
        return self._scorer(self.flat.leaf_stats, loss)(self.leaf, self.target) * self.cost

    def loss_as_leaf(self, loss: Loss) -> Floats:
        """For each pre-order node, the weighted loss of the rows that reach it, were it a leaf."""
        shape, score = self.flat.shape, self._scorer(self.flat.node_stats, loss)
        totals = np.zeros(len(shape.left))
        for rows, nodes in shape.upward(np.flatnonzero(~shape.is_branch).take(self.leaf)):
            np.add.at(totals, nodes, score(nodes, self.target.take(rows)) * self.cost.take(rows))
        return totals

    def observed(self, *, of_own_label: bool = False) -> Array:
        """Each row's number, or whether it has the positive class or else its rule's own label."""
        if not isinstance(self.target_type, Classes):
            return self.target
        if of_own_label or (code := self.target_type.positive_code) is None:
            return np.asarray(self.target == self.flat.leaf_stats.prediction.take(self.leaf))
        return np.asarray(self.target == code)

    def sample(self) -> Sample:
        """Each rule's mean or rate, and what its interval needs."""
        values, weight = self.observed(), self.totals()
        with np.errstate(invalid="ignore", divide="ignore"):  # a rule without rows has NaN
            mean = self.totals(values) / weight
            residual = values - mean.take(self.leaf)
            if isinstance(self.target_type, Rate):
                return self._sample_of_rates(mean, residual)
            rows = weight**2 / self.totals(self.weight) if self.is_weighted else weight
            return Sample(mean, self.totals(residual**2) / weight, rows, weight)

    def _sample_of_rates(self, rate: Floats, residual: Floats) -> Sample:
        """A rule's dispersion is the greatest of its own, that of all rules, and Poisson's."""
        exposure = np.ones(len(residual))  # of each case
        if self.weight is not None and self.outcomes.independent_counts(self.tree.schema) is None:
            exposure = self.weight
        weight, poisson = self.totals(), event_size(self.target * exposure)
        rows = weight**2 / self.totals(exposure)
        freedom = np.where(rows > 1 + 1e-9, rows - 1, 0)
        squares = self.totals(exposure * residual**2) * (freedom > 0)
        expected = np.nan_to_num(rate * weight * freedom / rows)  # if the dispersion were 1
        dispersion = np.full(len(rate), poisson or np.nan)
        for total in (np.asarray, np.sum):
            found = total(squares) / total(expected)
            is_past_chance = found > poisson * (1 + 3 * np.sqrt(2 / total(freedom)))
            dispersion = np.fmax(dispersion, np.where(is_past_chance, found, np.nan))
        return Sample(rate, dispersion, rows, weight)

    def overall(self, like: Schema) -> dict[str, Estimate]:
        """The overall figures, for the positive class or the type of number that a schema has."""
        stats, schema = self.flat.leaf_stats, self.tree.schema
        if not isinstance(stats, ClassStats):
            stats = stats._replace(target=cast("Amount", like.target_type))
            stats.target.criterion.check(self.target)
        elif like.positive is not None and like.positive in schema.class_codes:
            code = schema.class_codes[like.positive]
            stats = stats._replace(target=attrs.evolve(stats.target, positive_code=code))
        are_counts = self.outcomes.independent_counts(schema) is not None
        answers = Answers.of(stats, self.leaf, self.outcomes)
        return figures(stats.target, answers, are_counts=are_counts)

    def confusion(self) -> Counter[tuple[Value, Value]]:
        """The weight of each (actual, predicted) pair. A label that the tree lacks is as given."""
        classes, (codes, levels, _) = self.tree.schema.classes or (), as_categories(self._y)
        actual = np.where(self.target == UNKNOWN_CLASS, len(classes) + codes - 1, self.target)
        predicted: Any = self.flat.leaf_stats.prediction.take(self.leaf)
        return confusion_of([*classes, *levels], actual, predicted, self.weight)

    def mean_auc(self) -> float | None:
        """The mean, over the classes, of the area for each against the rest."""
        areas = []
        for code, by_rule in enumerate(leaf_probabilities(self.tree).T):
            if (is_own := self.target == code).any() and not is_own.all():
                both = np.concatenate([self.totals(~is_own), self.totals(is_own)])
                is_positive = np.arange(len(both)) >= len(by_rule)
                areas.append(area_under_roc(np.tile(by_rule, 2), is_positive, both, both)[0])
        return float(np.mean(areas)) if areas else None

    @property
    def is_training(self) -> bool:
        """Whether these seem to be the very rows that the tree counted."""
        stats = self.flat.leaf_stats
        if (self.counts() != stats.rows).any():
            return False
        own = stats.sample_weight() * stats.rate()
        return bool(np.allclose(self.totals(self.observed()), own, 1e-9, 0))


def tally_if_given(tree: Tree, X: Any, y: Any, sample_weight: Any) -> Tally | None:
    """The tally, for the functions whose rows are optional."""
    if X is None and y is None and sample_weight is None:
        return None
    if X is None or y is None:
        raise OptionError("Give both X and y to score on rows, or neither, nor sample_weight.")
    return Tally(tree, X, y, sample_weight)


def error(
    tree: Tree,
    X: Any,
    y: Any,
    *,
    loss: Loss | None = None,
    sample_weight: Any = None,
    threads: int | None = None,
) -> float:
    """The mean loss per row, weighted by `sample_weight` and the tree's class weights.

    `loss` is "mistakes" or "brier" for classes, and "squared_error" or "poisson" for numbers.
    The default is the first, but "brier" for a risk tree with no cut-off, and a Poisson tree's own.
    The Brier loss is summed over the classes, so it runs from 0 to 2.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> error(tree, {"age": [30, 40, 45, 70]}, ["no", "no", "yes", "yes"])
    0.25
    """
    loss = check_tree(tree).schema.loss(loss)
    counted = Tally(tree, X, y, sample_weight, threads=thread_count(threads))
    return float(counted.losses(loss).sum() / counted.cost.sum())
