"""What the samples are split for: the criterion that scores a cut, and the limits that allow it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import starts_of
from treerules.data.targets import Outcomes
from treerules.growing import Settings
from treerules.growing.engine.cuts import Bounds, CutFilter
from treerules.growing.engine.frontier import Frontier
from treerules.growing.engine.scorers import ClassScorer, DivergenceScorer, MeanScorer
from treerules.growing.engine.search import Problem
from treerules.growing.engine.subsets import Scorer
from treerules.model import Floats, Ints
from treerules.model.criteria import GINI, SQUARED_ERROR, MeanCriterion
from treerules.model.schema import Schema


class Objective:
    """Turns the open nodes of each depth into a problem to search.

    Bounds and monotone columns apply to the means of `bounded`, which is by sample, as `outcomes`.
    """

    def __init__(
        self, schema: Schema, outcomes: Outcomes, settings: Settings, bounded: NDArray[Any]
    ) -> None:
        target_type = schema.target_type
        self.settings, self._criterion = settings, target_type.criterion
        self.target, self._weight = outcomes
        self._cost = outcomes.cost(schema)
        self._n_classes = len(schema.class_codes)
        if self._n_classes:
            self.target = self.target.astype(np.min_scalar_type(self._n_classes))
        low, high = settings.bounds
        self._range = max(low, getattr(self._criterion, "lowest_mean", low)), high
        self._values: Floats | None = None  # by sample, unless means are free
        if self._range != Settings().bounds or any(each.monotone for each in schema.features):
            positive = target_type.positive_code
            self._values = (bounded if positive is None else bounded == positive).astype(np.float64)
        self._min_rows = settings.min_samples_leaf
        self._min_cost = settings.min_leaf_weight * min(schema.costs or [1.0])
        if self._weight is None:
            self._min_rows = max(self._min_rows, math.ceil(settings.min_leaf_weight))
            self._min_cost = 0.0
        self.fewest_to_split = max(settings.min_samples_split, 2 * self._min_rows)

    def root_bounds(self, n_roots: int) -> Floats | None:
        """(2, roots): the range of each one's means, or None if means are free."""
        return None if self._values is None else np.outer(self._range, np.ones(n_roots))

    def means(self, samples: Ints, sizes: Ints) -> Floats:
        """The mean, of what bounds apply to, in each run of samples."""
        assert self._values is not None
        cost = np.ones(len(samples)) if self._cost is None else self._cost.take(samples)
        starts = starts_of(sizes)
        sums = np.add.reduceat(cost * self._values.take(samples), starts)
        return np.asarray(sums / np.add.reduceat(cost, starts))

    def problem(
        self, samples: Ints, sizes: Ints, spread: tuple[Any, Floats, Floats], bounds: Floats | None
    ) -> Problem:
        """`spread` is the target by position, and then its lowest value and extent by node."""
        frontier = Frontier(samples, sizes, self._cost, len(self.target))
        limits = penalty = None
        if bounds is not None and self._values is not None:
            limits = Bounds(frontier, self._values.take(samples), *bounds)
        if self.settings.category_penalty:
            weight = sizes if self._weight is None else frontier.sum(self._weight.take(samples))
            penalty = self.settings.category_penalty / weight
        cut_filter = CutFilter(frontier, self._min_rows, self._min_cost, limits)
        return Problem(frontier, self._scorer(frontier, spread), cut_filter, penalty)

    def _scorer(self, frontier: Frontier, spread: tuple[Any, Floats, Floats]) -> Scorer:
        criterion = self._criterion
        # For two classes, Gini is twice the variance of their codes, which is quicker to score.
        if criterion is SQUARED_ERROR or (criterion is GINI and self._n_classes <= 2):
            return MeanScorer(frontier, *spread)
        if isinstance(criterion, MeanCriterion):
            return DivergenceScorer(frontier, criterion, *spread)
        return ClassScorer(frontier, self.target, criterion)

    def impurity(self, scorer: Scorer) -> Floats:
        """Each node's impurity times its weight."""
        return scorer.impurity * (2 if self._n_classes and isinstance(scorer, MeanScorer) else 1)
