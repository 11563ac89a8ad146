"""The curve of one tree's nested prunings, with every size scored from one tree per fold.

Each fold's tree is also a second opinion on the structure. Counted again on all the rows, one of
them often costs less than the tree that was grown on them all, and then takes its place.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from treerules.growing.describing import describe, observe
from treerules.model.schema import Loss, Schema
from treerules.model.shape import Shape
from treerules.model.split_table import SplitTable, make_tree
from treerules.model.stats import Stats, tally
from treerules.model.tree import Tree
from treerules.model.values import Floats, Ints
from treerules.pruning.cost_complexity import PruningPath, collapse_prices, gone_at
from treerules.pruning.curve import Curve, points_of
from treerules.pruning.reduced_error import least_losses
from treerules.selection.choice import chosen_size
from treerules.selection.trial import Job, Trial

# Each leaf is a grade of risk, so people who rank it gain more from a longer list.
_THRIFT_FOR_RISK = 0.25


class _Candidate(NamedTuple):
    """A tree of the forest, counted on all the rows. Arrays are by node of the forest."""

    schema: Schema
    root: int
    shape: Shape
    table: SplitTable
    stats: Stats
    prices: Floats

    def path(self) -> PruningPath:
        return PruningPath.of(self.shape, self.prices, self.shape.reached(self.root))

    def tree_at(self, alphas: Floats, index: int) -> Tree:
        shape = self.shape.cut_at(gone_at(self.prices, alphas[index]))
        return make_tree(self.schema, shape, self.table, self.stats, self.root)


def curve_by_price(job: Job) -> Curve:
    """The curve behind `fit` without a budget."""
    trial = Trial(job)
    shape, roots = trial.shape, trial.roots[:, 0]
    owner = shape.root_of_nodes()
    cost = trial.leaf_cost(trial.stats) / trial.stats.weight()[owner]
    prices = _prices(shape, cost, trial.stats, job.loss)
    fold_paths = [
        PruningPath.of(shape, prices, np.flatnonzero(owner == root)) for root in roots[1:]
    ]
    held_out = trial.held_out()

    def curve_of(candidate: _Candidate) -> tuple[Curve, float]:
        path, stats = candidate.path(), candidate.stats
        alphas = path.alphas()
        # A pruning is the best from its own price up to the next, and is tested between the two.
        typical = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)
        estimate = held_out.estimate(
            lambda by_node: np.sum([each.totals(by_node, typical) for each in fold_paths], axis=0)
        )
        leaves, weight = path.n_leaves(alphas), stats.weight()[candidate.root]
        chosen = chosen_size(leaves, estimate, _THRIFT_FOR_RISK if job.loss == "brier" else 1.0)
        points = points_of(
            leaves=leaves,
            training_loss=path.totals(stats.training_loss(job.loss), alphas) / weight,
            validation_loss=estimate.loss,
            standard_error=estimate.standard_error,
        )
        return Curve(job.loss, points, chosen, partial(candidate.tree_at, alphas)), typical[chosen]

    own = _Candidate(job.training.schema, roots[0], shape, trial.forest.table, trial.stats, prices)
    curve, alpha = curve_of(own)
    rival = _better_fold_tree(trial, owner, alpha) if alpha < np.inf else None
    return curve if rival is None else curve_of(rival)[0]


def _prices(shape: Shape, cost: Floats, stats: Stats, loss: Loss) -> Floats:
    prices = collapse_prices(shape, cost)
    if loss == "mistakes":
        # A split whose two sides give one label goes as soon as nothing below it is kept.
        for level in reversed(shape.branches_by_depth()):
            left, right = shape.left[level], shape.right[level]
            idle = stats.prediction[left] == stats.prediction[right]
            prices[level[idle]] = np.maximum(prices[left], prices[right])[idle]
    return prices


def _better_fold_tree(trial: Trial, owner: Ints, alpha: float) -> _Candidate | None:
    """The fold's tree that costs least on all the rows at this price, if it beats their own."""
    job, roots = trial.job, trial.roots[:, 0]
    training, shape = job.training, trial.shape
    leaves = _leaves_in_every_tree(trial)
    outcomes = training.outcomes.take(np.tile(job.all_rows, len(roots)))
    stats = tally(training.schema, leaves.ravel(), len(owner), *outcomes).rolled_up(shape)
    weight = stats.weight()[roots[0]]
    if job.settings.min_gain:
        shape = shape.cut_at(shape.gains(stats.impurity()) / weight < job.settings.min_gain)
    cost = trial.leaf_cost(stats) / weight
    totals = least_losses(shape, cost + alpha)[roots]
    winner = int(np.argmax(totals <= totals.min() * (1 + 1e-9)))
    if not winner:
        return None
    alone = trial.shape.cut_at(owner != roots[winner])
    seen = observe(training, alone, trial.forest.table.feature, leaves[winner])
    described, table = describe(alone, seen, job.data.orders.whole)
    shape = described.cut_at(~shape.is_branch)
    prices = _prices(shape, cost, stats, job.loss)
    return _Candidate(training.schema, roots[winner], shape, table, stats, prices)


def _leaves_in_every_tree(trial: Trial) -> Ints:
    """The leaf of each row, as (trees, rows). Only rows that a tree has not seen are routed."""
    job = trial.job
    subsets = [job.all_rows, *[fold.train for fold in job.folds]]
    leaves = np.full((len(subsets), len(subsets[0])), -1)
    tree = np.arange(len(subsets)).repeat(list(map(len, subsets)))
    leaves[tree, np.concatenate(subsets)] = trial.forest.leaf_of_sample
    unseen = leaves < 0
    leaves[unseen] = trial.leaves_of(list(map(np.flatnonzero, unseen)), trial.roots[:, 0])
    return leaves
