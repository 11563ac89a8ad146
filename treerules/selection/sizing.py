"""The curve of a tree's sizes: by a price for each leaf, or within a budget of leaves."""

import math
from functools import partial
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from treerules.arrays.shape import NONE, Shape
from treerules.growing.forest import Forest
from treerules.model import ROUNDING, Floats, Ints
from treerules.model.tree import Tree
from treerules.options import portion
from treerules.pruning.budget import Knapsack, Pruning
from treerules.pruning.cost_complexity import Curve, PruningPath, branch_prices, gone_at, points_of
from treerules.selection.choice import Estimate, Sized, chosen_size, z_score_of
from treerules.selection.trial import Job, Trial
from treerules.selection.tuning import TUNING

# Growing stopped too soon if leaves that it left unsplit hold this share of the chosen tree's loss.
_MOST_LEFT_UNSPLIT = 0.1
# How many columns are tried at the root, and at each of its children.
_COLUMNS = (8, 4)
_COLUMNS_ON_MANY_ROWS = (4, 2)
_MANY_ROWS = 200_000
# In larger trees a poor start is mended lower down, and searching gains nothing.
_LARGEST_SEARCH = 64
# Runner-up trees grow this much deeper than a balanced tree of the budget.
_SPARE_DEPTH = 4
_SIZE_STEP = 1.12


def sized_by_price(job: Job) -> Sized:
    """The curve behind `fit` without a budget: one tree's nested prunings, scored by the folds.

    The greedy first split is often not the best one for a small tree. So a few runner-up columns
    each start a tree too, and the one that costs least at the chosen price is kept.
    """
    n_starts = TUNING.starts if job.training.n_rows <= TUNING.most_rows_for_starts else 1
    trial = Trial(job, np.arange(min(n_starts, len(job.training.columns)))[:, None])
    shape, owner = trial.shape, trial.shape.root_of_nodes()
    weight = trial.stats.weight()[owner]
    cost = trial.leaf_cost() / weight
    prices = branch_prices(shape, cost)
    roots = (*trial.roots, *trial.fold_roots)
    paths = {root: PruningPath(shape, prices, np.flatnonzero(owner == root)) for root in roots}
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


class _Search:
    """The best trees of each size, among those that pick any of `columns` at each depth."""

    def __init__(self, job: Job, most: int, columns: tuple[int, ...], max_depth: int) -> None:
        if job.settings.max_depth is not None:
            max_depth = min(max_depth, job.settings.max_depth)
        job = job._replace(settings=job.settings._replace(max_depth=max_depth))
        picks = np.array(list(product(*map(range, columns))), np.int64)
        self.trial = trial = Trial(job, picks)
        weight = trial.stats.weight()[trial.roots[0]]
        self._cost = trial.stats.training_loss(job.loss) / weight
        if job.charges_distortion:
            self._cost = trial.leaf_cost() / weight
        self._losses = trial.true_stats.training_loss(job.loss) / weight
        rivals = _rivals(trial.shape, trial.roots[None], columns)
        self._knapsack = Knapsack(trial.shape, self._cost, most, rivals)

    def found(self, size: int) -> _Found:
        """The best tree on all the rows, with at most `size` leaves."""
        pruning = self._knapsack.best(int(self.trial.roots[0]), size)
        cost, loss = (float(each[pruning.leaves].sum()) for each in (self._cost, self._losses))
        return _Found(cost, loss, self.trial, pruning)

    def cross_validated(self, sizes: list[int]) -> Estimate:
        """The held-out loss at each size."""
        held_out, roots = self.trial.held_out(), self.trial.fold_roots.tolist()
        best = [[self._knapsack.best(root, size).leaves for root in roots] for size in sizes]
        leaves = [list(chain.from_iterable(by_fold)) for by_fold in best]
        return held_out.estimate(lambda by_node: np.array([by_node[each].sum() for each in leaves]))


class _Found(NamedTuple):
    cost: float
    training_loss: float
    trial: Trial
    pruning: Pruning

    def tree(self) -> Tree:
        shape = self.pruning.shape(self.trial.shape.depth)
        return self.trial.forest._replace(shape=shape, roots=[self.pruning.root]).tree()


def sized_by_budget(job: Job, max_leaves: int) -> Sized:
    """The curve behind `fit(max_leaves=...)`: the most accurate tree at each size.

    Near the top, where a poor choice costs most, trees are also grown from the runner-up columns. A
    knapsack then takes the best of them at each node and size.
    """
    most = min(max_leaves, job.training.n_rows)
    job = job._replace(settings=job.settings._replace(min_impurity_share=0.0))
    sizes, columns = _sizes(most), _columns(job, most)
    halfway = 0.3 if columns else 1.0
    greedy = _Search(job._replace(progress=portion(job.progress, 0, halfway)), most, (), most - 1)
    loss, standard_error, gain_error = greedy.cross_validated(sizes)
    found = list(map(greedy.found, sizes))
    if columns:
        job = job._replace(folds=[], progress=portion(job.progress, halfway, 1))
        wider = _Search(job, most, columns, min(most - 1, (most - 1).bit_length() + _SPARE_DEPTH))
        for index, other in enumerate(map(wider.found, sizes)):
            if other.cost * (1 + 1e-9) < found[index].cost:
                gain = found[index].cost - other.cost
                margin = TUNING.margin_of_search * standard_error[index]
                loss[index] -= np.clip(gain - margin, 0, loss[index])
                found[index] = other

    trees = [each.tree() for each in found]
    leaves = np.array([tree.n_leaves for tree in trees])
    kept = _one_for_each_size(leaves, loss)
    training = np.array([each.training_loss for each in found])
    points = points_of(leaves[kept], None, training[kept], loss[kept], standard_error[kept])
    estimate = Estimate(loss[kept], standard_error[kept], gain_error[kept])
    is_plain = greedy.trial.first_split_is_significant()
    chosen = chosen_size(leaves[kept], estimate, job.loss, TUNING.penalty_in_budget, is_plain)
    curve = Curve(job.loss, points, chosen, [trees[index] for index in kept].__getitem__)
    return Sized(curve, z_score_of(estimate))


def _sizes(most: int) -> list[int]:
    """The sizes to try, rising from 1: all small ones, and then in steps."""
    steps = _SIZE_STEP ** np.arange(math.log(most, _SIZE_STEP))
    return sorted({*np.rint(steps).astype(np.int64).tolist(), most})


def _columns(job: Job, most: int) -> tuple[int, ...]:
    n_features = len(job.training.columns)
    if not 2 < most <= _LARGEST_SEARCH or n_features == 1:
        return ()
    widths = _COLUMNS if job.training.n_rows < _MANY_ROWS else _COLUMNS_ON_MANY_ROWS
    return tuple(min(width, n_features) for width in widths)


def _one_for_each_size(leaves: Ints, loss: Floats) -> Ints:
    """Budgets can give trees of one size. This keeps the best of each, largest first."""
    order = np.lexsort((np.where(leaves > 1, loss, 0), leaves))
    return order[np.unique(leaves[order], return_index=True)[1]][::-1]


def _rivals(shape: Shape, roots: Ints, columns: tuple[int, ...]) -> list[Ints]:
    """By depth, the nodes that hold the same rows: their trees picked alike above them."""
    nodes, rivals = roots, []  # (teams, trees)
    for count in columns:
        by_pick = nodes.reshape(len(nodes), count, -1)
        rivals.append(by_pick[:, :, 0])
        splitting = by_pick[shape.left[by_pick[:, :, 0]] != NONE]
        if not len(splitting):
            break
        nodes = np.concatenate([shape.left[splitting], shape.right[splitting]])
    return rivals
