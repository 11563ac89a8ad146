"""Growing trees by CART, one whole depth at a time.

Each pass of `Grower.grow` opens the nodes that may split, scores all their cuts, takes the best of
each, and divides their samples. A *sample* is one tree's copy of a row.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.arrays.basics import Floats, Ints, starts_of
from treerules.arrays.criteria import GINI, MeanCriterion, criterion_named
from treerules.data.targets import Outcomes
from treerules.growing.engine.class_scorer import ClassScorer
from treerules.growing.engine.cut_filter import CutFilter
from treerules.growing.engine.frontier import Frontier
from treerules.growing.engine.journal import Journal
from treerules.growing.engine.keys import FULL_SCORE, rounded_scores
from treerules.growing.engine.mean_scorer import MeanScorer
from treerules.growing.engine.rankings import SAMPLE_MASK
from treerules.growing.engine.search import Choice, Problem, Search, Sides
from treerules.growing.engine.subsets import Scorer
from treerules.growing.settings import Progress, Settings
from treerules.model.schema import Schema


class Nodes(NamedTuple):
    """The nodes of one depth: all the left children, and then all the right ones."""

    ids: Ints
    roots: Ints  # by node: which of the trees it is in
    sizes: Ints
    samples: Ints  # node after node
    n_left: int  # the number of samples in left children


class OpenNodes(NamedTuple):
    """The nodes of one depth that may still split."""

    ids: Ints
    roots: Ints
    problem: Problem


class Grower:
    """Grows one tree for each run of samples in the search, and notes it in the journal."""

    def __init__(
        self,
        schema: Schema,
        outcomes: Outcomes,
        settings: Settings,
        search: Search,
        journal: Journal,
    ) -> None:
        self._settings, self._search, self._journal = settings, search, journal
        self._criterion = criterion_named(schema.criterion)
        self._target, self._weight = outcomes
        self._cost = outcomes.cost(schema)
        self._n_classes = len(schema.class_codes)
        if self._n_classes:
            self._target = self._target.astype(np.min_scalar_type(self._n_classes))
        self._min_rows, self._min_cost = settings.min_samples_leaf, settings.min_weight_leaf
        if outcomes.weight is None:
            self._min_rows, self._min_cost = max(self._min_rows, math.ceil(self._min_cost)), 0
        self._min_cost *= min(schema.class_weight or [1.0])

    def grow(
        self, root_sizes: Sequence[int], picks: Ints | None, progress: Progress | None
    ) -> None:
        """Grow the trees. `picks[tree, depth]` makes one take a runner-up column near its top."""
        sizes, n_samples = np.array(root_sizes), len(self._target)
        ids = self._journal.plant(len(sizes))
        nodes = Nodes(ids, np.arange(len(sizes)), sizes, np.arange(n_samples), n_samples)
        root_cost = sizes if self._cost is None else np.add.reduceat(self._cost, starts_of(sizes))
        depth = 0
        while len(nodes.ids) and (opened := self._open(nodes, depth)) is not None:
            frontier, scorer = opened.problem[:2]
            if progress is not None:
                progress(1 - self._work(frontier.sizes, depth) / self._work(sizes, 0))
            scores = self._search.score(opened.problem)
            pick = None if picks is None or depth >= picks.shape[1] else picks[opened.roots, depth]
            choice = self._search.choose(scores, pick)
            if self._settings.min_gain:
                # Nudged above rounding, so that a gain of exactly `min_gain` is enough.
                gains = (
                    rounded_scores(choice.key) * ((1 + 1e-9) / FULL_SCORE) * self._impurity(scorer)
                )
                choice.key[gains / root_cost[opened.roots] < self._settings.min_gain] = 0
            nodes = self._divide(opened, choice, self._search.sides(frontier, scores, choice))
            del opened, frontier, scorer  # together they are as large as several columns
            depth += 1

    def _work(self, sizes: Ints, depth: int) -> float:
        """Rows times the depths that they would still need if every cut were even."""
        limit = self._settings.max_depth
        depths = np.log2(sizes).clip(max=math.inf if limit is None else limit - depth)
        return float((sizes * depths).sum())

    def _open(self, nodes: Nodes, depth: int) -> OpenNodes | None:
        """The nodes that are impure, and large and shallow enough to split."""
        ids, roots, sizes, samples, n_left = nodes
        self._journal.arrive(ids, sizes, samples, depth)
        if depth == self._settings.max_depth:
            return None
        target, starts = self._target.take(samples), starts_of(sizes)
        lowest = np.minimum.reduceat(target, starts).astype(np.float64)
        extent = np.maximum.reduceat(target, starts) - lowest
        fewest = max(self._settings.min_samples_split, 2 * self._min_rows)
        may_split = (extent > 0) & (sizes >= fewest)
        kept = may_split.nonzero()[0]
        if not len(kept):
            return None
        is_open = may_split.repeat(sizes) if len(kept) < len(ids) else None
        self._search.follow(samples, n_left, is_open)
        if is_open is not None:
            samples, target = samples.compress(is_open), target.compress(is_open)
        frontier = Frontier(samples, sizes[kept], self._cost, len(self._target))
        scorer = self._scorer(frontier, target, lowest[kept], extent[kept])
        return OpenNodes(ids[kept], roots[kept], self._problem(frontier, scorer))

    def _scorer(
        self, frontier: Frontier, target: NDArray[Any], lowest: Floats, extent: Floats
    ) -> Scorer:
        criterion = self._criterion
        # For two classes, Gini is twice the variance of their codes, which is quicker to score.
        if isinstance(criterion, MeanCriterion) or (criterion is GINI and self._n_classes <= 2):
            return MeanScorer(frontier, target, lowest, extent)
        return ClassScorer(frontier, self._target, criterion)

    def _impurity(self, scorer: Scorer) -> Floats:
        """Each node's impurity times its weight."""
        return scorer.impurity * (2 if self._n_classes and isinstance(scorer, MeanScorer) else 1)

    def _problem(self, frontier: Frontier, scorer: Scorer) -> Problem:
        settings, price = self._settings, None
        if settings.level_price:
            weight = self._weight
            price = settings.level_price / (
                frontier.sizes if weight is None else frontier.sum(weight[frontier.samples])
            )
        cut_filter = CutFilter(frontier, self._min_rows, self._min_cost)
        return Problem(frontier, scorer, cut_filter, price)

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
        ids = self._journal.split(nodes.ids[splits], choice.ranking[splits], entries, sizes)
        return Nodes(ids, np.concatenate([roots, roots]), sizes, entries & SAMPLE_MASK, len(left))
