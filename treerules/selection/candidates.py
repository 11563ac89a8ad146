"""The ways to grow a tree that the folds judge, and each one's trees in every fold."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from treerules.arrays.stats import RowLoss, Stats, tally
from treerules.data.encoding import Rows
from treerules.data.training import TrainingSet
from treerules.growing import Settings
from treerules.growing.forest import RankedSet, Subset, grow_many, joined_outcomes
from treerules.model import ROUNDING, Array, Floats, Ints
from treerules.model.criteria import Criterion, CurveLoss, Loss
from treerules.model.schema import Schema
from treerules.model.target_types import Rate
from treerules.options import Progress
from treerules.pruning.cost_complexity import branch_prices, gone_at
from treerules.routing.router import Router
from treerules.selection import tuning
from treerules.selection.first import First
from treerules.selection.folds import Fold, HeldOut
from treerules.selection.preparing import Prepared


class Job(NamedTuple):
    """A table to fit. Splits and sizes are chosen on what is `seen`, and leaves count the `truth`.

    They differ where outliers are winsorised, or one class is set against the rest.
    """

    data: RankedSet
    prepared: Prepared
    first: First
    folds: list[Fold]
    loss: Loss
    max_leaves: int | None
    stages: Iterator[Progress | None]

    @property
    def seen(self) -> TrainingSet:
        return self.data.training

    @property
    def truth(self) -> TrainingSet:
        return self.prepared.training

    def seeing(self, **changes: Any) -> Job:
        return self._replace(data=self.data._replace(training=self.seen._replace(**changes)))

    def grown_by(self, criterion: Criterion) -> RankedSet:
        return self.seeing(schema=attrs.evolve(self.seen.schema, criterion=criterion)).data


class Candidate(NamedTuple):
    criterion: Criterion
    settings: Settings

    def but(self, **changes: Any) -> Candidate:
        return self._replace(settings=self.settings._replace(**changes))

    def with_floor(self, share: float) -> Candidate:
        return self.but(min_impurity_share=min(share, self.settings.min_impurity_share))


def candidates_for(job: Job, criterion: Criterion | None) -> list[Candidate]:
    """What the data cannot say beforehand. Ties go to the first."""
    schema, settings = job.seen.schema, job.prepared.settings
    # Where a class is rare, Gini would cut off a few lucky rows.
    usual = "entropy" if job.loss == "brier" else schema.criterion
    found = [first := Candidate(criterion or usual, settings)]
    if job.seen.n_rows <= tuning.MANY_ROWS:
        if job.loss == "mistakes":  # a label gains nothing from a larger leaf
            found.append(Candidate(criterion or "entropy", settings))
        else:
            larger = [each for each in tuning.LEAST_LEAVES if each > settings.min_samples_leaf]
            found += [first.but(min_samples_leaf=each) for each in larger]
    if any(feature.monotone for feature in schema.features):
        found += [first.but(monotone_share=share) for share in tuning.LATE_MONOTONE]
    if isinstance(schema.target_type, Rate) and not job.seen.outcomes.target.all():
        found.append(first.but(allows_zero_rate=True))
    return list(dict.fromkeys(found))


class Grown:
    """A candidate's tree on each of some subsets, and what its nodes would cost as leaves."""

    def __init__(
        self, job: Job, candidate: Candidate, subsets: Sequence[Subset], picks: Ints
    ) -> None:
        self.job, self.candidate, self._subsets = job, candidate, subsets
        data = job.grown_by(candidate.criterion)
        target = job.truth.outcomes.target
        is_winsorised = job.seen.schema.classes is None and job.seen.outcomes.target is not target
        bounded = target if is_winsorised else None  # a monotone promise is about the true means
        stage = next(job.stages)
        self.forest = grow_many(data, subsets, candidate.settings, stage, picks, bounded)
        self.shape, self.roots = self.forest.shape, np.array(self.forest.roots)
        self.stats = self.forest.stats.rolled_up(self.shape)
        self.root_of_node = self.shape.root_of_nodes()
        # A few rows of a rare class lower the Brier loss by luck far more than they lower entropy.
        cost = self.stats.impurity() if job.loss == "brier" else self.stats.training_loss(job.loss)
        if is_winsorised:
            cost = cost + self._distortion(cost)
        self.cost: Floats = cost / self.stats.weight()[self.root_of_node]
        self.prices = branch_prices(self.shape, self.cost)

    @cached_property
    def true_schema(self) -> Schema:
        schema, is_risk = self.job.truth.schema, self.job.loss == "brier"
        is_risk &= schema.positive is not None or len(schema.class_codes) > 2
        return attrs.evolve(schema, criterion=self.candidate.criterion, ranks_risk=is_risk)

    @cached_property
    def true_stats(self) -> Stats:
        truth = joined_outcomes(self._subsets, self.job.truth.outcomes)
        leaves, n_nodes = self.forest.leaf_of_sample, len(self.shape.left)
        return tally(self.true_schema, leaves, n_nodes, *truth).rolled_up(self.shape)

    def _distortion(self, cost: Floats) -> Floats:
        """What outliers do to each node's true mean. Charging it keeps them in large leaves.

        Many outliers are a long tail that belongs in the means, so they share one's charge.
        """
        seen, truth = self.job.seen, self.job.truth
        counts = truth.schema.counts(truth.outcomes.weight)
        is_outlier = seen.outcomes.target != truth.outcomes.target
        n_outliers = (is_outlier if counts is None else is_outlier * counts).sum()
        squares = self.stats.weight() * np.square(self.true_stats.rate() - self.stats.rate())
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            share = np.fmin(1 / max(n_outliers, 1), tuning.MOST_DISTORTION * cost / squares)
        return np.asarray(squares * share[self.root_of_node])


class FoldTrees(Grown):
    """A candidate's greedy tree in each fold, pruned at falling penalties for a leaf."""

    def __init__(self, job: Job, candidate: Candidate) -> None:
        subsets = [fold.train for fold in job.folds]
        no_picks = np.zeros((len(subsets), 0), np.int64)
        super().__init__(job, _scaled(candidate, job, subsets), subsets, no_picks)
        self.candidate = candidate
        self.loss: CurveLoss = job.loss
        self.held_out = HeldOut(job.folds, job.seen)
        self._leaves = self._routed()
        self.penalties, n_splits = _penalties(self.prices[self.shape.is_branch])
        self.sizes: Floats = 1 + n_splits / len(subsets)
        self._scorers: dict[Loss, RowLoss] = {}
        points = range(len(self.sizes))
        self.mean_losses = np.array([self.held_out.mean(self.losses(p, job.loss)) for p in points])

    def _routed(self) -> Ints:
        rows, router = self.held_out.rows, Router(self.job.seen.schema, self.forest.table)
        columns = {each: self.job.seen.columns[each].take(rows) for each in router.features}
        nodes, roots = np.arange(len(self.shape.left)), self.roots[self.held_out.fold]
        return router.route(Rows(columns, len(rows)), nodes, roots=roots)

    def nodes(self, point: int, prices: Floats | None = None) -> Ints:
        """The node that answers each held-out row, by these branches' prices or by others."""
        is_gone = gone_at(self.prices if prices is None else prices, self.penalties[point])
        return self.shape.root_of_nodes(is_gone[self.shape.parent]).take(self._leaves)

    def losses(self, point: int, loss: Loss) -> Floats:
        if loss not in self._scorers:
            self._scorers[loss] = self.stats.scorer(loss)
        return self._scorers[loss](self.nodes(point), self.held_out.outcomes.target)

    def predictions(self, point: int) -> Array:
        return self.stats.prediction.take(self.nodes(point))

    def stopped_too_soon(self, point: int) -> bool:
        """Whether the impurity floor, and not the penalty, has limited the trees at a point."""
        if self.job.max_leaves is not None:  # larger trees than that do not matter
            point = min(point, int(self.sizes.searchsorted(self.job.max_leaves)))
        ends, impurity = np.unique(self.nodes(point)), self.stats.impurity()
        at_root = impurity[self.root_of_node]
        is_unsplit = impurity < self.candidate.settings.min_impurity_share * at_root
        unsplit, left = impurity[ends] @ is_unsplit[ends], impurity[ends].sum()
        return bool(2 * unsplit > left + ROUNDING * at_root[0])


def _scaled(candidate: Candidate, job: Job, subsets: list[Subset]) -> Candidate:
    """The user's least sizes in proportion, or a leaf that they allow could form in no fold."""
    in_folds = job.seen._replace(outcomes=joined_outcomes(subsets, job.seen.outcomes))
    share, given = in_folds.n_cases / len(subsets) / job.seen.n_cases, job.prepared.settings
    if candidate.settings.min_samples_leaf == given.min_samples_leaf:
        candidate = candidate.but(min_samples_leaf=max(1, int(share * given.min_samples_leaf)))
    return candidate.but(min_samples_split=int(share * given.min_samples_split))


def _penalties(prices: Floats) -> tuple[Floats, Ints]:
    """Falling penalties that prune differently, and how many of the branches each one keeps.

    As in CART, each lies midway, by ratio, between the prices of the branches on either side. The
    last is half of the least price, since the folds have tested nothing lower.
    """
    prices = np.sort(prices[prices > 0])[::-1]
    if not len(prices):
        return np.array([np.inf]), np.zeros(1, np.int64)
    step = np.floor(np.log(prices / prices[0]) / np.log(tuning.PENALTY_STEP) + 1e-6)
    n_kept = np.flatnonzero(np.diff(step, prepend=-1, append=np.inf))
    bounds = np.sqrt(np.concatenate([[np.inf], prices, prices[-1:] / 4]))
    return bounds[n_kept] * bounds[n_kept + 1], n_kept
