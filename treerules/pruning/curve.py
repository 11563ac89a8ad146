"""The whole sequence of cost-complexity prunings, with the loss at each size."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple

import attrs
import numpy as np

from treerules import options
from treerules.errors import OptionError
from treerules.model.schema import Loss
from treerules.model.stats import node_stats
from treerules.model.tree import Tree, check_tree, layout
from treerules.model.values import Floats
from treerules.pruning.collapsing import collapsed
from treerules.pruning.cost_complexity import PruningPath, gone_at, impurity_prices
from treerules.routing.scoring import loss_as_leaf

_MOST_LINES_IN_REPR = 40


class CurvePoint(NamedTuple):
    """One size of tree. Losses are means per row, as from `error`."""

    leaves: int
    alpha: float
    training_loss: float
    validation_loss: float | None
    standard_error: float | None


@attrs.frozen(repr=False)
class Curve:
    """The nested prunings of `tree`, largest first, from `pruning_curve` or `cross_validate`.

    It is a sequence of `CurvePoint`, and prints as a table. `chosen` is the index of the point that
    the validation loss favours, or None if there is no such loss.

    >>> curve = pruning_curve(build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"]))
    >>> [point.leaves for point in curve], curve.tree_at(1).n_leaves
    ([4, 2, 1], 2)
    """

    tree: Tree
    loss: Loss
    points: tuple[CurvePoint, ...]
    chosen: int | None
    _prices: tuple[float, ...]  # by pre-order node

    def tree_at(self, index: int) -> Tree:
        """The tree at a point. Negative indexes count from the smallest tree."""
        if options.whole_number("index", index, -len(self)) >= len(self):
            raise OptionError(f"index is {index}, but the curve has only {len(self)} points.")
        return collapsed(self.tree, gone_at(np.array(self._prices), self.points[index].alpha))

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Iterator[CurvePoint]:
        return iter(self.points)

    def __getitem__(self, index: int) -> CurvePoint:
        return self.points[index]

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def __repr__(self) -> str:
        header, *lines = self._lines()
        if (hidden := len(lines) - _MOST_LINES_IN_REPR) > 0:
            lines[:hidden] = [f"... {hidden:,} larger trees; print() shows them all"]
        return "\n".join([header, *lines])

    def _lines(self) -> list[str]:
        fields = [name for name, value in self.points[0]._asdict().items() if value is not None]
        rows = [["index", *[name.replace("_", " ") for name in fields]]]
        for index, (leaves, *figures) in enumerate(self.points):
            rows.append([str(index), str(leaves), *[f"{x:.4g}" for x in figures if x is not None]])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        if self.chosen is not None:
            lines[self.chosen + 1] += "  <- chosen"
        return lines


def make_curve(
    tree: Tree,
    loss: Loss,
    prices: Floats,
    validation: Floats | None = None,
    standard_error: Floats | None = None,
    chosen: int | None = None,
) -> Curve:
    """The curve of a tree with these collapse prices. The other arrays are by point."""
    path, stats = whole_path(tree, prices), node_stats(tree)
    alphas = path.alphas()
    columns = [
        path.totals(np.ones(len(prices)), alphas).astype(np.int64),
        alphas,
        path.totals(stats.training_loss(loss), alphas) / (stats.weight()[0] or 1.0),
        validation,
        standard_error,
    ]
    points = map(CurvePoint, *[repeat(None) if each is None else each.tolist() for each in columns])
    return Curve(tree, loss, tuple(points), chosen, tuple(prices.tolist()))


def whole_path(tree: Tree, prices: Floats) -> PruningPath:
    """The pruning path of a tree with these collapse prices."""
    return PruningPath.of(layout(tree).shape, prices, np.arange(len(prices)))


def pruning_curve(
    tree: Tree,
    X: Any = None,
    y: Any = None,
    *,
    loss: Loss | None = None,
    sample_weight: Any = None,
) -> Curve:
    """Every tree that `prune_cost_complexity` can give, with its size, alpha and losses.

    Given rows, each point has a validation loss, and the smallest tree with the least is chosen.

    >>> print(pruning_curve(build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"])))
    index  leaves   alpha  training loss
        0       4       0              0
        1       2  0.1111         0.1667
        2       1  0.2222         0.3333
    """
    loss = check_tree(tree).schema.loss(loss)
    prices, validation = impurity_prices(tree), loss_as_leaf(tree, X, y, loss, sample_weight)
    if validation is None:
        return make_curve(tree, loss, prices)
    as_leaf, weight = validation
    path = whole_path(tree, prices)
    losses = path.totals(as_leaf, path.alphas()) / weight
    chosen = int(np.flatnonzero(losses <= losses.min() * (1 + 1e-9))[-1])
    return make_curve(tree, loss, prices, losses, chosen=chosen)
