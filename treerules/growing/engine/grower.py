"""Growing trees by CART, one whole depth at a time.

Each pass of `Grower.grow` opens the nodes that may split, scores all their cuts, takes the best of
each, and divides their samples. A *sample* is one tree's copy of a row.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays import starts_of
from treerules.data.targets import Outcomes
from treerules.growing import Settings
from treerules.growing.engine.cuts import FULL_SCORE, Bounds, CutFilter, last_codes, rounded_scores
from treerules.growing.engine.frontier import Amount, Frontier
from treerules.growing.engine.journal import Journal
from treerules.growing.engine.rankings import SAMPLE_MASK, along
from treerules.growing.engine.scorers import ClassScorer, DivergenceScorer, MeanScorer
from treerules.growing.engine.search import Choice, Problem, Search, Sides
from treerules.growing.engine.subsets import Scorer
from treerules.model import Array, Flags, Floats, Ints
from treerules.model.criteria import GINI, SQUARED_ERROR, MeanCriterion
from treerules.model.schema import Schema
from treerules.options import Progress


class Objective:
    """Turns the open nodes of each depth into a problem to search.

    Bounds and monotone columns apply to the means of `bounded`, which is by sample, as `outcomes`.
    """

    def __init__(
        self, schema: Schema, outcomes: Outcomes, settings: Settings, bounded: Array
    ) -> None:
        target_type = schema.target_type
        self.settings, self._criterion = settings, target_type.criterion
        self.target, self._weight = outcomes
        self._cost = outcomes.cost(schema)
        self._n_classes = len(schema.class_codes)
        if self._n_classes:
            self.target = self.target.astype(np.min_scalar_type(self._n_classes))
        low, high = settings.bounds
        if not settings.allows_zero_rate:
            low = max(low, getattr(self._criterion, "lowest_mean", low))
        self._range = low, high
        self._values: Floats | None = None  # by sample, unless means are free
        if self._range != Settings().bounds or any(each.monotone for each in schema.features):
            positive = target_type.positive_code
            self._values = (bounded if positive is None else bounded == positive).astype(np.float64)
        self._fewest_to_split = max(settings.min_samples_split, 2 * settings.min_samples_leaf)
        counts = schema.counts(self._weight)
        self._counts = None if counts is None else counts.astype(np.int64)

    def are_large_enough(self, samples: Ints, sizes: Ints) -> Flags:
        """Which runs of samples hold enough cases to split."""
        if self._counts is not None:
            sizes = np.add.reduceat(self._counts.take(samples), starts_of(sizes))
        return sizes >= self._fewest_to_split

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
        counts = None if self._counts is None else Amount(frontier, self._counts.take(samples))
        cut_filter = CutFilter(frontier, self.settings.min_samples_leaf, limits, counts)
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


class Nodes(NamedTuple):
    """The nodes of one depth: all the left children, and then all the right ones."""

    ids: Ints
    roots: Ints  # by node: which of the trees it is in
    bounds: Floats | None  # (2, nodes): the range that each one's children's means must lie within
    sizes: Ints
    samples: Ints  # node after node
    n_left: int  # the number of samples in left children


class OpenNodes(NamedTuple):
    """The nodes of one depth that may still split."""

    ids: Ints
    roots: Ints
    bounds: Floats | None
    problem: Problem


class Grower:
    """Grows one tree for each run of samples in the search, and notes it in the journal."""

    def __init__(self, objective: Objective, search: Search, journal: Journal) -> None:
        self._objective, self._settings = objective, objective.settings
        self._search, self._journal = search, journal

    def grow(
        self, root_sizes: Sequence[int], picks: Ints | None, progress: Progress | None
    ) -> None:
        """Grow the trees. `picks[tree, depth]` makes one take a runner-up column near its top."""
        sizes, n_samples = np.array(root_sizes), sum(root_sizes)
        ids, bounds = self._journal.plant(len(sizes)), self._objective.root_bounds(len(sizes))
        nodes = Nodes(ids, np.arange(len(sizes)), bounds, sizes, np.arange(n_samples), n_samples)
        at_root = np.ones((2, len(sizes)))  # each tree's weight and impurity
        depth = 0
        while len(nodes.ids) and (opened := self._open(nodes, depth)) is not None:
            frontier = opened.problem.frontier
            if progress is not None:
                progress(1 - self._work(frontier.sizes, depth) / self._work(sizes, 0))
            scores = self._search.score(opened.problem)
            pick = None if picks is None or depth >= picks.shape[1] else picks[opened.roots, depth]
            choice = self._search.choose(scores, pick, self._settings.monotone_share)
            if self._settings.min_gain or self._settings.min_impurity_share:
                impurity = self._objective.impurity(opened.problem.scorer)
                if depth == 0:
                    at_root[:, opened.roots] = frontier.total / frontier.scale, impurity
                choice.key[~self._gains_enough(choice, impurity, at_root[:, opened.roots])] = 0
            nodes = self._divide(opened, choice, self._search.sides(frontier, scores, choice))
            del opened, frontier  # together they are as large as several columns
            depth += 1

    def _work(self, sizes: Ints, depth: int) -> float:
        """Rows times the depths that they would still need if every cut were even."""
        limit = self._settings.max_depth
        depths = np.log2(sizes).clip(max=math.inf if limit is None else limit - depth)
        return float((sizes * depths).sum())

    def _gains_enough(self, choice: Choice, impurity: Floats, at_root: Floats) -> Flags:
        """The stopping rules. Impurities are times their weights, and gains are after penalties."""
        root_weight, root_impurity = at_root
        # Scores are rounded, so 1 is added: a gain of exactly `min_gain` must be enough.
        gains = (rounded_scores(choice.key) + 1) / FULL_SCORE * impurity / root_weight
        is_impure = impurity >= self._settings.min_impurity_share * root_impurity
        return np.asarray((gains >= self._settings.min_gain) & is_impure)

    def _open(self, nodes: Nodes, depth: int) -> OpenNodes | None:
        """The nodes that are impure, and large and shallow enough to split."""
        ids, roots, bounds, sizes, samples, n_left = nodes
        self._journal.arrive(ids, sizes, samples, depth)
        if depth == self._settings.max_depth:
            return None
        target, starts = self._objective.target.take(samples), starts_of(sizes)
        lowest = np.minimum.reduceat(target, starts).astype(np.float64)
        extent = np.maximum.reduceat(target, starts) - lowest
        may_split = (extent > 0) & self._objective.are_large_enough(samples, sizes)
        kept = may_split.nonzero()[0]
        if not len(kept):
            return None
        is_open = may_split.repeat(sizes) if len(kept) < len(ids) else None
        self._search.follow(samples, n_left, is_open)
        if is_open is not None:
            samples, target = samples.compress(is_open), target.compress(is_open)
        bounds = None if bounds is None else bounds[:, kept]
        spread = target, lowest[kept], extent[kept]
        problem = self._objective.problem(samples, sizes[kept], spread, bounds)
        return OpenNodes(ids[kept], roots[kept], bounds, problem)

    def _divide(self, nodes: OpenNodes, choice: Choice, sides: Sides) -> Nodes:
        """Make the cuts, and return the children."""
        frontier, splits = nodes.problem.frontier, choice.key.nonzero()[0]
        if sides.categories is not None:
            node, code, is_left = sides.categories
            self._journal.categories.append((nodes.ids[node], code, is_left))
        goes_left, goes_right = sides.goes_left, ~sides.goes_left
        if len(splits) < len(nodes.ids):
            is_splitting = frontier.spread(choice.key > 0)
            goes_left, goes_right = goes_left & is_splitting, goes_right & is_splitting
        left, right = goes_left.nonzero()[0], goes_right.nonzero()[0]
        n_left = np.bincount(frontier.node.take(left), minlength=len(nodes.ids))[splits]
        sizes = np.concatenate([n_left, frontier.sizes[splits] - n_left])
        entries, roots = sides.entries.take(np.concatenate([left, right])), nodes.roots[splits]
        ranking, samples, bounds = choice.ranking[splits], entries & SAMPLE_MASK, None
        if nodes.bounds is not None and len(splits):
            codes = last_codes(choice.key[splits])
            direction = along(self._search.rankings.direction[ranking], codes)
            means = self._objective.means(samples, sizes)
            bounds = child_bounds(nodes.bounds[:, splits], means, direction)
        ids = self._journal.split(nodes.ids[splits], ranking, entries, sizes)
        return Nodes(ids, np.concatenate([roots, roots]), bounds, sizes, samples, len(left))


def child_bounds(bounds: Floats, means: Floats, direction: Ints) -> Floats:
    """The bounds of left children and then right ones, whose `means` are in that order.

    A cut along a monotone column divides its node's range midway between its two sides' means. All
    below one side then stays under all below the other, in the tree and in every pruning of it.
    """
    (low, high), middle = bounds, means.reshape(2, -1).mean(axis=0)
    left = np.where(direction < 0, middle, low), np.where(direction > 0, middle, high)
    right = np.where(direction > 0, middle, low), np.where(direction < 0, middle, high)
    return np.concatenate([left, right], axis=1)
