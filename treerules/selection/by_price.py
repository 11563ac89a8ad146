"""The curve of one tree's nested prunings, with every size scored from one tree per fold."""

from functools import partial

import numpy as np

from treerules.arrays.basics import Floats
from treerules.arrays.shape import Shape
from treerules.arrays.split_table import SplitTable
from treerules.arrays.stats import Stats
from treerules.arrays.to_nodes import make_tree
from treerules.model.schema import Schema
from treerules.model.tree import Tree
from treerules.pruning.cost_complexity import PruningPath, collapse_prices, gone_at
from treerules.pruning.curve import Curve, points_of
from treerules.selection.choice import chosen_size
from treerules.selection.trial import Job, Trial
from treerules.selection.tuning import TUNING


def curve_by_price(job: Job) -> Curve:
    """The curve behind `fit` without a budget."""
    trial = Trial(job)
    shape, stats, roots = trial.shape, trial.stats, trial.roots[:, 0]
    owner = shape.root_of_nodes()
    cost = stats.training_loss(job.loss) / stats.weight()[owner]
    prices = collapse_prices(shape, cost)
    path, *fold_paths = [
        PruningPath.of(shape, prices, np.flatnonzero(owner == root)) for root in roots
    ]
    alphas = path.alphas()
    # A pruning is the best from its own price up to the next, and is tested between the two.
    typical = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)
    estimate = trial.held_out().estimate(
        lambda by_node: np.sum([each.totals(by_node, typical) for each in fold_paths], axis=0)
    )
    leaves = path.n_leaves(alphas)
    points = points_of(
        leaves=leaves,
        training_loss=path.totals(cost, alphas),
        validation_loss=estimate.loss,
        standard_error=estimate.standard_error,
    )
    chosen = chosen_size(leaves, estimate, TUNING.thrift_for_risk if job.loss == "brier" else 1.0)
    parts = job.training.schema, shape, trial.forest.table, stats, prices, alphas
    return Curve(job.loss, points, chosen, partial(_tree_at, *parts))


def _tree_at(
    schema: Schema,
    shape: Shape,
    table: SplitTable,
    stats: Stats,
    prices: Floats,
    alphas: Floats,
    index: int,
) -> Tree:
    return make_tree(schema, shape.cut_at(gone_at(prices, alphas[index])), table, stats)
