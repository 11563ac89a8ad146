"""Trees grown on all the rows and on each fold's, with what every node would cost as a leaf."""

from typing import NamedTuple

import numpy as np

from treerules.data.matching import Rows
from treerules.data.training import TrainingSet
from treerules.growing.forest import Forest, SortedSet, grow_many
from treerules.growing.settings import Progress, Settings
from treerules.model.schema import Loss
from treerules.model.stats import Stats
from treerules.model.values import Floats, Ints
from treerules.routing.router import Router
from treerules.selection.folds import Fold

# Mistakes alone are too coarse to rank prunings, so a little impurity breaks their ties.
_IMPURITY_SHARE = 0.1


class Job(NamedTuple):
    """What `fit` was asked to do."""

    data: SortedSet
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


def leaf_cost(stats: Stats, loss: Loss) -> Floats:
    """What pruning minimises: each node's cost as a leaf, on its training rows."""
    own = stats.training_loss(loss)
    return own + _IMPURITY_SHARE * (stats.impurity() - own) if loss == "mistakes" else own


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
        self._router = Router(job.training.schema, self.shape, self.forest.table)

    def leaves_of(self, rows: list[Ints], roots: Ints) -> Ints:
        """The leaf of each row, end to end, when each list of rows starts at its own root."""
        together = np.concatenate(rows)
        columns = {at: self.job.training.columns[at].take(together) for at in self._router.features}
        start = roots.repeat(list(map(len, rows)))
        nodes = np.arange(len(self.shape.left))
        return self._router.route(Rows(columns, len(together)), nodes, roots=start)

    def held_out(self) -> "HeldOut":
        """The losses of each fold's test rows, at every node of its tree."""
        training, tests = self.job.training, [fold.test for fold in self.job.folds]
        outcomes = training.outcomes.take(np.concatenate(tests))
        cost = outcomes.cost_or_ones(training.schema)
        weight = np.ones(len(cost)) if outcomes.weight is None else outcomes.weight
        n_rows = weight.sum() / self.job.unit_weight
        # Losses are squared below, so they are first brought near 1.
        root = self.roots[0, 0]
        scale = self.stats.training_loss(self.job.loss)[root] / self.stats.weight()[root] or 1.0
        share = cost / cost.sum()
        square_share = share * (cost / weight) * (weight.sum() / cost.sum())
        score = self.stats.scorer(self.job.loss)
        mean, square = np.zeros((2, len(self.shape.left)))
        for rows, nodes in self.shape.upward(self.leaves_of(tests, self.roots[1:, 0])):
            losses = score(nodes, outcomes.target.take(rows)) / scale
            np.add.at(mean, nodes, losses * share.take(rows))
            np.add.at(square, nodes, losses * losses * square_share.take(rows))
        return HeldOut(mean, square, float(scale), float(n_rows))


class HeldOut(NamedTuple):
    """By node: its part of the mean loss and of the mean squared loss, in units of `scale`."""

    mean: Floats
    square: Floats
    scale: float
    n_rows: float

    def estimate(self, mean: Floats, square: Floats) -> tuple[Floats, Floats]:
        """The loss and its standard error, from sums over the leaves of every fold's tree."""
        variance = np.maximum(square - mean * mean, 0) / self.n_rows
        return mean * self.scale, np.sqrt(variance) * self.scale
