"""Trees grown on all the rows and on each fold's, with what every node would cost as a leaf."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treerules.arrays.basics import Floats, Ints
from treerules.data.matching import Rows
from treerules.data.training import TrainingSet
from treerules.growing.forest import Forest, RankedSet, grow_many
from treerules.growing.settings import Progress, Settings
from treerules.model.schema import Loss
from treerules.routing.router import Router
from treerules.selection.choice import Estimate
from treerules.selection.folds import Fold


class Job(NamedTuple):
    """What `fit` was asked to do."""

    data: RankedSet
    folds: list[Fold]
    settings: Settings
    loss: Loss
    unit_weight: float  # the sample weight that stands for one row
    progress: Progress | None

    @property
    def training(self) -> TrainingSet:
        """The rows."""
        return self.data.training

    @property
    def all_rows(self) -> Ints:
        """The position of every row."""
        return np.arange(len(self.training.outcomes.target))


class Trial:
    """For all the rows and then for each fold, one tree for each line of `picks`."""

    def __init__(self, job: Job, picks: Ints | None = None) -> None:
        self.job = job
        subsets = [job.all_rows, *[fold.train for fold in job.folds]]
        n_trees = 1 if picks is None else len(picks)
        self.forest: Forest = grow_many(
            job.data,
            [subset for subset in subsets for _ in range(n_trees)],
            job.settings,
            job.progress,
            None if picks is None else np.tile(picks, (len(subsets), 1)),
        )
        self.shape = self.forest.shape
        self.roots = np.reshape(self.forest.roots, (len(subsets), n_trees))
        self.stats = self.forest.stats.rolled_up(self.shape)

    def held_out(self) -> "HeldOut":
        """The losses of each fold's test rows, at every node of its tree."""
        training, tests = self.job.training, [fold.test for fold in self.job.folds]
        tested, roots = np.concatenate(tests), self.roots[1:, 0].repeat(list(map(len, tests)))
        outcomes = training.outcomes.take(tested)
        cost = outcomes.cost_or_ones(training.schema)
        weight = np.ones(len(cost)) if outcomes.weight is None else outcomes.weight
        share = cost / cost.sum()
        square_share = share * (cost / weight) * (weight.sum() / cost.sum())
        # A row that several folds test is still one row of evidence.
        n_rows = (weight / np.bincount(tested)[tested]).sum() / self.job.unit_weight
        # Losses are squared below, so they are first brought near 1.
        top = self.roots[0, 0]
        scale = self.stats.training_loss(self.job.loss)[top] / self.stats.weight()[top] or 1.0
        score = self.stats.scorer(self.job.loss)
        at_root = score(roots, outcomes.target) / scale
        sums = np.zeros((3, len(self.shape.left)))
        router = Router(training.schema, self.forest.table)
        given = Rows({at: training.columns[at].take(tested) for at in router.features}, len(tested))
        for rows, nodes in self.shape.upward(
            router.route(given, np.arange(len(sums[0])), 1, roots)
        ):
            losses, squared = score(nodes, outcomes.target[rows]) / scale, square_share[rows]
            np.add.at(sums[0], nodes, losses * share[rows])
            np.add.at(sums[1], nodes, np.square(losses) * squared)
            np.add.at(sums[2], nodes, np.square(at_root[rows] - losses) * squared)
        return HeldOut(sums, float(at_root @ share), float(scale), float(n_rows))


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
