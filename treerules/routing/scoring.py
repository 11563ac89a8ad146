"""Losses on rows whose targets are known."""

from typing import Any, NamedTuple

import numpy as np

from treerules.arrays.flat import FlatTree, flatten
from treerules.arrays.stats import RowLoss, Stats
from treerules.data.encoding import read_labelled_rows
from treerules.data.targets import Outcomes, refuse_negative_rates
from treerules.errors import DataError, OptionError
from treerules.model.schema import Loss
from treerules.model.tree import Tree, check_tree, inputs
from treerules.model.values import Floats, Ints
from treerules.routing.router import router
from treerules.threads import thread_count


class Routed(NamedTuple):
    """Labelled rows, each at the node where it ends."""

    node: Ints
    outcomes: Outcomes
    cost: Floats  # sample weight times class weight

    def _scorer(self, stats: Stats, loss: Loss) -> RowLoss:
        if loss == "poisson":
            refuse_negative_rates(self.outcomes.target)
        return stats.scorer(loss)

    def losses(self, stats: Stats, loss: Loss, answering: Ints) -> Floats:
        """Each row's weighted loss, when it is answered by `stats` at `answering`."""
        return self._scorer(stats, loss)(answering, self.outcomes.target) * self.cost

    def loss_as_leaf(self, flat: FlatTree, loss: Loss) -> Floats:
        """For each node, the weighted loss of the rows that reach it, were it a leaf."""
        score, totals = self._scorer(flat.node_stats, loss), np.zeros(len(flat.nodes))
        for rows, nodes in flat.shape.upward(self.node):
            np.add.at(
                totals, nodes, score(nodes, self.outcomes.target.take(rows)) * self.cost.take(rows)
            )
        return totals


def refuse_missing_exposure(tree: Tree, sample_weight: Any) -> None:
    """A plain mean of rates over unequal exposures is not the rate that the tree estimates."""
    if tree.schema.criterion != "poisson" or sample_weight is not None:
        return
    stats = flatten(tree).leaf_stats
    if not np.allclose(stats.sample_weight(), stats.rows):
        raise DataError(
            "The tree counted its rates over exposures, so pass these rows' as sample_weight "
            "(all ones, if they are equal)."
        )


def route_labelled(
    tree: Tree, X: Any, y: Any, sample_weight: Any, threads: int | None = 1
) -> Routed:
    """Check labelled rows and route them once, to pre-order nodes."""
    count, routes = thread_count(threads), router(tree)
    rows, outcomes = read_labelled_rows(X, y, sample_weight, tree.schema, inputs(tree))
    refuse_missing_exposure(tree, sample_weight)
    node = routes.route(rows, np.arange(len(flatten(tree).nodes)), count)
    return Routed(node, outcomes, outcomes.cost_or_ones(tree.schema))


def route_if_given(tree: Tree, X: Any, y: Any, sample_weight: Any) -> Routed | None:
    """`route_labelled`, for the functions whose rows are optional."""
    if X is None and y is None and sample_weight is None:
        return None
    if X is None or y is None:
        raise OptionError("Give both X and y to score on rows, or neither, nor sample_weight.")
    return route_labelled(tree, X, y, sample_weight)


def loss_as_leaf(
    tree: Tree, X: Any, y: Any, loss: Loss, sample_weight: Any
) -> tuple[Floats, float] | None:
    """Given rows: each pre-order node's weighted loss as a leaf, and the rows' total weight."""
    routed = route_if_given(tree, X, y, sample_weight)
    if routed is None:
        return None
    return routed.loss_as_leaf(flatten(tree), loss), float(routed.cost.sum())


def error(
    tree: Tree,
    X: Any,
    y: Any,
    *,
    loss: Loss | None = None,
    sample_weight: Any = None,
    threads: int | None = None,
) -> float:
    """The mean loss per row, weighted by `sample_weight` and the tree's class weights.

    `loss` is "mistakes" (the default) or "brier" for classes, and "squared_error" or "poisson"
    for numbers. A Poisson tree's default is its mean deviance.
    The Brier loss is summed over the classes, so it runs from 0 to 2.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> error(tree, {"age": [30, 40, 45, 70]}, ["no", "no", "yes", "yes"])
    0.25
    """
    loss = check_tree(tree).schema.loss(loss)
    routed = route_labelled(tree, X, y, sample_weight, threads)
    losses = routed.losses(
        flatten(tree).leaf_stats, loss, flatten(tree).first_leaf.take(routed.node)
    )
    return float(losses.sum() / routed.cost.sum())
