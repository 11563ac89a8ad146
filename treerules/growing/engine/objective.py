"""What the samples are split for: the criterion that scores a cut, and the limits that allow it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import starts_of
from treerules.data.targets import Outcomes
from treerules.growing.engine.cuts import Bounds, CutFilter
from treerules.growing.engine.frontier import Frontier
from treerules.growing.engine.scorers import ClassScorer, DivergenceScorer, MeanScorer
from treerules.growing.engine.search import Problem
from treerules.growing.engine.subsets import Scorer
from treerules.growing.settings import Settings
from treerules.model.criteria import GINI, SQUARED_ERROR, MeanCriterion
from treerules.model.schema import Schema
from treerules.model.values import Floats, Ints


class Objective:
    """Turns the open nodes of each depth into a problem to search.

    `true_target` is what monotone columns are held to, if `fit` has pulled in the other's extremes.
    """

    def __init__(
        self,
        schema: Schema,
        outcomes: Outcomes,
        settings: Settings,
        true_target: NDArray[Any] | None = None,
    ) -> None:
        self._settings, self._criterion = settings, schema.target_type.criterion
        self.target, self._weight = outcomes
        self._cost = outcomes.cost(schema)
        self._n_classes = len(schema.class_codes)
        self._values: Floats | None = None  # by sample: what bounds apply to the means of
        if (
            getattr(self._criterion, "lowest_mean", -math.inf) > -math.inf
            or settings.bounds != Settings().bounds
            or any(feature.monotone for feature in schema.features)
        ):
            self._values = bounded_values(
                schema, self.target if true_target is None else true_target
            )
        if self._n_classes:
            self.target = self.target.astype(np.min_scalar_type(self._n_classes))
        self._min_rows = settings.min_samples_leaf
        self._min_cost = settings.least_leaf * settings.row_weight * min(schema.costs or [1.0])
        if self._weight is None:
            self._min_rows, self._min_cost = max(self._min_rows, math.ceil(settings.least_leaf)), 0
        self.fewest_to_split = max(settings.min_samples_split, 2 * self._min_rows)

    def root_bounds(self, n_roots: int) -> Floats | None:
        """(2, roots): the range of each one's means, or None if means are free."""
        low, high = self._settings.bounds
        low = max(low, getattr(self._criterion, "lowest_mean", low))
        return None if self._values is None else np.array([[low], [high]]).repeat(n_roots, axis=1)

    def means(self, samples: Ints, sizes: Ints) -> Floats:
        """The mean, of what bounds apply to, in each run of samples."""
        assert self._values is not None
        cost = np.ones(len(samples)) if self._cost is None else self._cost.take(samples)
        sums, weights = (
            np.add.reduceat(each, starts_of(sizes))
            for each in (cost * self._values.take(samples), cost)
        )
        return np.asarray(sums / weights)

    def problem(
        self, samples: Ints, sizes: Ints, spread: tuple[Any, Floats, Floats], bounds: Floats | None
    ) -> Problem:
        """`spread` is the target by position, and then its lowest value and extent by node."""
        frontier, settings = Frontier(samples, sizes, self._cost, len(self.target)), self._settings
        limits = price = None
        if bounds is not None and self._values is not None:
            limits = Bounds(frontier, self._values.take(samples), *bounds)
        if settings.level_price:
            weight = sizes if self._weight is None else frontier.sum(self._weight.take(samples))
            price = settings.level_price * settings.row_weight / weight
        cut_filter = CutFilter(frontier, self._min_rows, self._min_cost, limits)
        return Problem(frontier, self._scorer(frontier, spread), cut_filter, price)

    def _scorer(self, frontier: Frontier, spread: tuple[Any, Floats, Floats]) -> Scorer:
        criterion = self._criterion
        # For two classes, Gini is twice the variance of their codes, which is quicker to score.
        if criterion is SQUARED_ERROR or (criterion is GINI and self._n_classes <= 2):
            return MeanScorer(frontier, *spread)
        if isinstance(criterion, MeanCriterion):
            return DivergenceScorer(frontier, *spread, criterion)
        return ClassScorer(frontier, self.target, criterion)

    def impurity(self, scorer: Scorer) -> Floats:
        """Each node's impurity times its weight."""
        return scorer.impurity * (2 if self._n_classes and isinstance(scorer, MeanScorer) else 1)


def bounded_values(schema: Schema, target: NDArray[Any]) -> Floats:
    """What a monotone column moves the mean of: the target, or 1 for the positive class."""
    if schema.positive is None:
        return target.astype(np.float64)
    return np.asarray(target == schema.class_codes[schema.positive], np.float64)
