"""Trees grown on all the rows and on each fold's, with what every node would cost as a leaf."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treerules.arrays import sum_by
from treerules.arrays.stats import ClassStats, tally
from treerules.data.encoding import Rows
from treerules.data.training import TrainingSet
from treerules.growing import Settings
from treerules.growing.forest import RankedSet, Subset, grow_many, joined_outcomes
from treerules.model import Floats, Ints
from treerules.model.criteria import Loss, likelihood_ratio
from treerules.options import Progress
from treerules.routing.router import Router
from treerules.selection import choice
from treerules.selection.choice import Estimate
from treerules.selection.folds import Fold
from treerules.selection.preparing import Prepared

# What an outlier does to its leaf's mean is charged no more than this share of the loss at the
# root. Otherwise one row could prune a whole tree away.
_MOST_DISTORTION = 0.1


class Job(NamedTuple):
    """One attempt at a tree. If there is a `true_target`, that of `data` is a winsorised one."""

    data: RankedSet
    true_target: Floats | None
    prepared: Prepared
    folds: list[Fold]
    settings: Settings
    loss: Loss
    progress: Progress | None
    charges_distortion: bool  # whether pruning minds how far true means are from winsorised ones

    @property
    def training(self) -> TrainingSet:
        return self.data.training


class Trial:
    """One tree on all the rows for each line of `picks`, and then a greedy one for each fold."""

    def __init__(self, job: Job, picks: Ints) -> None:
        self.job, training = job, job.training
        subsets = [Subset(np.arange(training.n_rows))] * len(picks)
        subsets += [fold.train for fold in job.folds]
        padded = np.concatenate([picks, np.zeros((len(job.folds), picks.shape[1]), np.int64)])
        forest = grow_many(job.data, subsets, job.settings, job.progress, padded, job.true_target)
        self.shape, self.table = forest.shape, forest.table
        self.roots, self.fold_roots = np.split(np.array(forest.roots), [len(picks)])
        self.stats = self.true_stats = forest.stats.rolled_up(self.shape)
        if job.true_target is not None:
            truth = joined_outcomes(subsets, training.outcomes._replace(target=job.true_target))
            at_leaves = tally(training.schema, forest.leaf_of_sample, len(self.shape.left), *truth)
            self.true_stats = at_leaves.rolled_up(self.shape)
        # A curve keeps this to make its trees from, so it holds nothing by row.
        self.forest = forest._replace(stats=self.true_stats, leaf_of_sample=np.zeros(0, np.int64))

    def leaf_cost(self) -> Floats:
        """What pruning minimises: each node's cost as a leaf."""
        stats, job = self.stats, self.job
        # A few rows of a rare class lower the Brier loss by luck far more than they lower entropy.
        cost = stats.impurity() if job.loss == "brier" else stats.training_loss(job.loss)
        if not job.charges_distortion:
            return cost
        distortion = stats.weight() * np.square(self.true_stats.rate() - stats.rate())
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            share_charged = np.fmin(1, _MOST_DISTORTION * cost[0] / distortion[0])
            return np.asarray(cost + distortion * share_charged)

    def first_split_is_significant(self) -> bool:
        """Whether the first split on all the rows is plainly more than the best of many tries."""
        shape, training = self.shape, self.job.training
        if not shape.is_branch[0]:
            return False
        sides = self.stats.take(np.sort([shape.left[0], shape.right[0]]))
        row_weight = self.job.prepared.row_weight * self.job.prepared.design_effect
        if isinstance(sides, ClassStats):
            counts = sides.probabilities() * sides.sample_weight()[:, None] / row_weight
            statistic, freedom = likelihood_ratio(counts)
        else:
            statistic, freedom = choice.difference_of_means(sides, row_weight), 1
        feature, tries = training.schema.features[self.table.feature[0]], len(training.columns)
        if not feature.scale:
            freedom *= max(1, len(feature.codes) + feature.has_missing - 1)
        else:
            tries *= choice.TRIES_OF_A_NUMBER
        return choice.is_significant(statistic, freedom, math.log(tries))

    def held_out(self) -> HeldOut:
        """The losses of each fold's test rows, at every node of its tree."""
        job, training, tests = self.job, self.job.training, [fold.test for fold in self.job.folds]
        tested = np.concatenate([each.rows for each in tests])
        roots = self.fold_roots.repeat([len(each.rows) for each in tests])
        outcomes = joined_outcomes(tests, training.outcomes)
        cost = outcomes.cost_or_ones(training.schema)
        weight = np.ones(len(cost)) if outcomes.weight is None else outcomes.weight
        share = cost / cost.sum()
        square_share = share * (cost / weight) * (weight.sum() / cost.sum())
        # A row that several folds test is still one row of evidence.
        whole = 1 if training.outcomes.weight is None else training.outcomes.weight
        tested_weight = np.minimum(sum_by(tested, weight, training.n_rows), whole).sum()
        # Losses are squared below, so they are first brought near 1.
        scale = self.stats.training_loss(job.loss)[0] / self.stats.weight()[0] or 1.0
        score = self.stats.scorer(job.loss)
        at_root = score(roots, outcomes.target) / scale
        sums = np.zeros((3, len(self.shape.left)))
        for rows, nodes in self.shape.upward(self._leaves(tested, roots)):
            losses, squared = score(nodes, outcomes.target[rows]) / scale, square_share[rows]
            np.add.at(sums[0], nodes, losses * share[rows])
            np.add.at(sums[1], nodes, np.square(losses) * squared)
            np.add.at(sums[2], nodes, np.square(at_root[rows] - losses) * squared)
        n_rows = tested_weight / job.prepared.row_weight / job.prepared.design_effect
        return HeldOut(sums, float(at_root @ share), float(scale), float(n_rows))

    def _leaves(self, rows: Ints, roots: Ints) -> Ints:
        training = self.job.training
        router = Router(training.schema, self.table)
        columns = {feature: training.columns[feature].take(rows) for feature in router.features}
        return router.route(Rows(columns, len(rows)), np.arange(len(self.shape.left)), roots=roots)


class HeldOut(NamedTuple):
    """Losses on test rows, in units of `scale`."""

    # (3, nodes): each node's part of the mean loss, of its mean square, and of the mean square of
    # its gain over a single leaf.
    by_node: Floats
    single_leaf: float
    scale: float
    n_rows: float

    def estimate(self, over_leaves: Callable[[Floats], Floats]) -> Estimate:
        """`over_leaves` sums an array by node over the leaves of all folds' trees, at each size."""
        mean, square, gain_square = map(over_leaves, self.by_node)
        variances = [square - np.square(mean), gain_square - np.square(self.single_leaf - mean)]
        of_loss, of_gain = np.sqrt(np.maximum(variances, 0) / self.n_rows) * self.scale
        return Estimate(mean * self.scale, of_loss, np.minimum(of_loss, of_gain))
