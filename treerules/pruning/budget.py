"""The best pruning within a number of leaves."""

from typing import Any

import numpy as np

from treerules import options
from treerules.arrays.basics import Flags
from treerules.arrays.flat import flatten
from treerules.errors import OptionError
from treerules.model.schema import Loss
from treerules.model.tree import Tree, check_tree
from treerules.pruning.collapsing import collapsed
from treerules.pruning.knapsack import Knapsack
from treerules.pruning.reduced_error import no_worse_as_leaf
from treerules.routing.scoring import loss_as_leaf


def prune_to_leaves(
    tree: Tree,
    max_leaves: int,
    X: Any = None,
    y: Any = None,
    *,
    loss: Loss | None = None,
    sample_weight: Any = None,
) -> Tree:
    """The best of all prunings with at most `max_leaves` leaves; of those tied, the smallest.

    Best is by training loss or, when rows are given, by the loss on them. `loss` is as for `error`.

    >>> tree = build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"])
    >>> prune_to_leaves(tree, 3).n_leaves
    2
    """
    loss = check_tree(tree).schema.loss(loss)
    max_leaves = options.whole_number("max_leaves", max_leaves, 1)
    flat = flatten(tree)
    protected = flat.holds_override
    _check_room(max_leaves, protected & flat.shape.is_branch)
    validation = loss_as_leaf(tree, X, y, loss, sample_weight)
    as_leaf = flat.node_stats.training_loss(loss) if validation is None else validation[0]
    unlimited = no_worse_as_leaf(flat, as_leaf)
    if len(flat.shape.cut_at(unlimited).reached(0)) < 2 * max_leaves:
        return collapsed(tree, unlimited)
    as_leaf = np.where(protected & flat.shape.is_branch, np.inf, as_leaf)
    knapsack = Knapsack(flat.shape.cut_at(unlimited), as_leaf, max_leaves)
    cut = np.zeros(len(as_leaf), np.bool_)
    cut[knapsack.best(0, max_leaves).leaves] = True
    return collapsed(tree, cut)


def _check_room(max_leaves: int, needed_branches: Flags) -> None:
    if max_leaves < (needed := np.count_nonzero(needed_branches) + 1):
        raise OptionError(
            f"max_leaves is {max_leaves}, but keeping the tree's overrides takes {needed} leaves. "
            "Raise it, or lift an override with override(tree, path, None)."
        )
