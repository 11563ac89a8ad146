"""The whole sequence of cost-complexity prunings, with the loss at each size."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple, overload

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.arrays.flat import flatten
from treerules.errors import OptionError
from treerules.formatting import amount
from treerules.model.schema import Loss
from treerules.model.tree import Tree, check_tree
from treerules.model.values import ROUNDING, Floats
from treerules.pruning.cost_complexity import PruningPath, impurity_prices, prune_cost_complexity
from treerules.routing.scoring import loss_as_leaf

_MOST_LINES_IN_REPR = 40


class CurvePoint(NamedTuple):
    """One size of tree. Losses are means per row, as from `error`.

    `pruning_curve` gives `alpha`, and `cross_validate` gives `standard_error`.
    """

    leaves: int
    alpha: float | None
    training_loss: float | None
    validation_loss: float | None
    standard_error: float | None


@attrs.frozen(repr=False)
class Curve:
    """Trees of falling size and their losses, from `pruning_curve` or `cross_validate`.

    It is a sequence of `CurvePoint`, and prints as a table. `chosen` is the index of the point that
    the validation loss favours, or None if there is no such loss.

    >>> curve = pruning_curve(build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"]))
    >>> [point.leaves for point in curve], curve.tree_at(1).n_leaves
    ([4, 2, 1], 2)
    """

    loss: Loss
    points: tuple[CurvePoint, ...]
    chosen: int | None
    _make_tree: Callable[[int], Tree] = attrs.field(eq=False)

    def tree_at(self, index: int) -> Tree:
        """The tree at a point. Negative indexes count from the smallest tree."""
        if options.whole_number("index", index, -len(self)) >= len(self):
            raise OptionError(f"index is {index}, but the curve has only {len(self)} points.")
        return self._make_tree(int(index))

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Iterator[CurvePoint]:
        return iter(self.points)

    @overload
    def __getitem__(self, index: int) -> CurvePoint: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[CurvePoint, ...]: ...
    def __getitem__(self, index: int | slice) -> CurvePoint | tuple[CurvePoint, ...]:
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
            rows.append([str(index), str(leaves), *[amount(x) for x in figures if x is not None]])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        if self.chosen is not None:
            lines[self.chosen + 1] += "  <- chosen"
        return lines


def points_of(**columns: NDArray[Any] | None) -> tuple[CurvePoint, ...]:
    """Points from one array for each field that they have."""
    fields = [columns.get(name) for name in CurvePoint._fields]
    return tuple(map(CurvePoint, *[repeat(None) if f is None else f.tolist() for f in fields]))


def _pruned_at(tree: Tree, alphas: Floats, index: int) -> Tree:
    return prune_cost_complexity(tree, alphas[index])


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
    validation = loss_as_leaf(tree, X, y, loss, sample_weight)
    prices, stats = impurity_prices(tree), flatten(tree).node_stats
    path = PruningPath.of(flatten(tree).shape, prices, np.arange(len(prices)))
    alphas = path.alphas()
    losses = chosen = None
    if validation is not None:
        losses = path.totals(validation[0], alphas) / validation[1]
        chosen = last_of_least(losses)
    training = None  # only a Poisson tree keeps what that loss needs
    if loss != "poisson" or tree.schema.criterion == "poisson" or validation is None:
        training = path.totals(stats.training_loss(loss), alphas) / (stats.weight()[0] or 1.0)
    points = points_of(
        leaves=path.n_leaves(alphas),
        alpha=alphas,
        training_loss=training,
        validation_loss=losses,
    )
    return Curve(loss, points, chosen, partial(_pruned_at, tree, alphas))


def last_of_least(losses: Floats) -> int:
    """The index of the smallest tree among those tied for the least loss."""
    return int(np.flatnonzero(losses <= losses.min() + ROUNDING * losses.max())[-1])
