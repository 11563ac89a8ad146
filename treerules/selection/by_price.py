"""The curve of one tree's nested prunings, with every size scored from one tree per fold.

The greedy first split is often not the best one for a small tree. So a few runner-up columns each
start a tree too, and the one that costs least at the chosen price is kept.
"""

from functools import partial

import numpy as np

from treerules.growing.forest import Forest
from treerules.model.tree import Tree
from treerules.model.values import ROUNDING, Floats
from treerules.pruning.cost_complexity import PruningPath, collapse_prices, gone_at
from treerules.pruning.curve import Curve, points_of
from treerules.selection.choice import Sized, chosen_size, z_score_of
from treerules.selection.trial import Job, Trial
from treerules.selection.tuning import TUNING

# Growing stopped too soon if leaves that it left unsplit hold this share of the chosen tree's loss.
_MOST_LEFT_UNSPLIT = 0.1


def sized_by_price(job: Job) -> Sized:
    """The curve behind `fit` without a budget."""
    n_starts = TUNING.starts if job.training.n_rows <= TUNING.most_rows_for_starts else 1
    trial = Trial(job, np.arange(min(n_starts, len(job.training.columns)))[:, None])
    shape, owner = trial.shape, trial.shape.root_of_nodes()
    weight = trial.stats.weight()[owner]
    cost = trial.leaf_cost() / weight
    prices = collapse_prices(shape, cost)
    paths = {
        root: PruningPath.of(shape, prices, np.flatnonzero(owner == root))
        for root in (*trial.roots, *trial.fold_roots)
    }
    held_out, is_plain = trial.held_out(), trial.first_split_is_significant()
    penalty = TUNING.penalty_for_risk if job.loss == "brier" else 1.0

    def sized_from(root: int) -> tuple[Sized, float]:
        path = paths[root]
        alphas = path.alphas()
        # A pruning is the best from its own price up to the next, and is tested between the two.
        typical = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)

        def over_leaves(by_node: Floats) -> Floats:
            by_fold = [paths[each].totals(by_node, typical) for each in trial.fold_roots]
            return np.asarray(np.sum(by_fold, axis=0))

        estimate = held_out.estimate(over_leaves)
        leaves = path.n_leaves(alphas)
        training = path.totals(trial.true_stats.training_loss(job.loss) / weight, alphas)
        points = points_of(leaves, None, training, estimate.loss, estimate.standard_error)
        chosen = chosen_size(leaves, estimate, job.loss, penalty, is_plain)
        tree_at = partial(_tree_at, trial.forest._replace(roots=[root]), prices, alphas)
        curve = Curve(job.loss, points, chosen, tree_at)
        too_soon = _stopped_too_soon(trial, path, alphas[[chosen]])
        return Sized(curve, z_score_of(estimate), too_soon), typical[chosen]

    greedy, alpha = sized_from(0)
    if greedy.is_single_leaf:
        return greedy
    totals = np.ravel([paths[root].totals(cost + alpha, np.array([alpha])) for root in trial.roots])
    best = int(trial.roots[np.argmax(totals <= totals.min() * (1 + 1e-9))])
    return sized_from(best)[0] if best else greedy


def _stopped_too_soon(trial: Trial, path: PruningPath, alpha: Floats) -> bool:
    impurity = trial.stats.impurity()
    floor = trial.job.settings.min_impurity_share * impurity[0]
    is_unsplit = ~trial.shape.is_branch & (impurity < floor)
    unsplit, left = (path.totals(each, alpha)[0] for each in (impurity * is_unsplit, impurity))
    return bool(unsplit > _MOST_LEFT_UNSPLIT * left + ROUNDING * impurity[0])


def _tree_at(forest: Forest, prices: Floats, alphas: Floats, index: int) -> Tree:
    return forest._replace(shape=forest.shape.cut_at(gone_at(prices, alphas[index]))).tree()
