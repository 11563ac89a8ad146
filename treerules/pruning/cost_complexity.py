"""Pruning by a price for each leaf, and the curve of every such pruning with its loss."""

from collections.abc import Callable, Iterator
from functools import partial
from heapq import heappop, heappush
from itertools import repeat
from typing import Any, NamedTuple, overload

import attrs
import numpy as np

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.shape import Shape
from treerules.errors import OptionError
from treerules.formatting import amount, text_table
from treerules.model import ROUNDING, Array, Flags, Floats, Ints
from treerules.model.criteria import DEVIANCES, CurveLoss, Loss
from treerules.model.tree import Tree, check_tree, once_per_tree
from treerules.pruning.collapsing import collapsed
from treerules.routing.scoring import tally_if_given

# Prices this close are one price. They come from differences of sums, so they are less exact.
_SAME_PRICE = 1 + 1e-9
_MOST_LINES_IN_REPR = 40


def branch_prices(shape: Shape, cost: Floats, protected: Flags | None = None) -> Floats:
    """Each branch's effective alpha: the price per leaf at which it goes. `cost` is as a leaf.

    Each subtree keeps a heap of the groups of branches that would go together. A branch absorbs
    the groups below it that are worth more per leaf than it is, as it must be kept for them.
    `protected` branches never go, and must include all of their ancestors.
    """
    branches = np.flatnonzero(shape.is_branch)[::-1]
    by_branch = branches, shape.left[branches], shape.right[branches], shape.gains(cost)[branches]
    heaps: dict[int, list[tuple[float, float, int]]] = {}  # of (-price, gain, n_splits)
    own_prices = []
    for node, left, right, gain in zip(*[each.tolist() for each in by_branch], strict=True):
        heap, smaller = heaps.pop(left, []), heaps.pop(right, [])
        if len(heap) < len(smaller):
            heap, smaller = smaller, heap
        for group in smaller:
            heappush(heap, group)
        n_splits = 1
        while heap and -heap[0][0] * n_splits > gain:
            _, more_gain, more_splits = heappop(heap)
            gain, n_splits = gain + more_gain, n_splits + more_splits
        heappush(heap, (-gain / n_splits, gain, n_splits))
        heaps[node] = heap
        own_prices.append(gain / n_splits)

    prices = np.zeros(len(cost))
    prices[branches] = np.maximum(own_prices, 0)
    if protected is not None:
        prices[protected] = np.inf
    for level in shape.branches_by_depth[1:]:  # a branch goes no later than its parent
        prices[level] = np.minimum(prices[level], prices[shape.parent[level]])
    return prices


def gone_at(prices: Floats, alpha: float) -> Flags:
    """Which branches are not worth a price of `alpha`."""
    return (prices <= alpha * _SAME_PRICE) & (prices < np.inf)


class PruningPath:
    """The nested prunings of a tree, as the price per leaf rises."""

    def __init__(self, shape: Shape, prices: Floats) -> None:
        self.shape, self.leaves = shape, np.flatnonzero(~shape.is_branch)
        branches = np.flatnonzero(shape.is_branch & (prices < np.inf))
        self.branches = branches[prices[branches].argsort(kind="stable")]  # the first to go first
        self.prices = prices[self.branches]

    def alphas(self) -> Floats:
        """Zero, and each price at which the tree changes."""
        prices: Floats = np.concatenate([[0.0], self.prices, [np.inf]])
        return prices[:-1].compress(prices[1:] > prices[:-1] * _SAME_PRICE)

    def n_leaves(self, alphas: Floats) -> Ints:
        """The size of the pruning at each price."""
        return len(self.leaves) - self._n_gone(alphas)

    def _n_gone(self, alphas: Floats) -> Ints:
        return self.prices.searchsorted(alphas * _SAME_PRICE, side="right")

    def totals(self, by_node: Floats, alphas: Floats) -> Floats:
        """The sum of `by_node` over the leaves of the pruning at each price."""
        left, right = self.shape.left[self.branches], self.shape.right[self.branches]
        changes = by_node[self.branches] - by_node[left] - by_node[right]
        running = np.concatenate([[by_node[self.leaves].sum()], changes]).cumsum()
        return np.asarray(running[self._n_gone(alphas)].clip(min=0))


@once_per_tree
def impurity_prices(tree: Tree) -> Floats:
    """`branch_prices` for the tree's own impurity, per unit of training weight."""
    flat, stats = flatten(tree), flatten(tree).node_stats
    cost = stats.impurity() / (stats.weight()[0] or 1.0)
    return branch_prices(flat.shape, cost, flat.holds_override)


def prune_cost_complexity(tree: Tree, alpha: float) -> Tree:
    """The smallest pruning with the least `impurity + alpha * leaves`.

    `alpha` means what scikit-learn's `ccp_alpha` means.

    >>> tree = build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"])
    >>> [prune_cost_complexity(tree, alpha).n_leaves for alpha in (0, 0.15, 0.3)]
    [4, 2, 1]
    """
    prices = impurity_prices(tree)
    return collapsed(tree, gone_at(prices, options.finite_number("alpha", alpha, 0)))


class CurvePoint(NamedTuple):
    """One size of tree. Losses are means per row, as from `error`.

    `pruning_curve` gives `alpha`, and cross-validation gives `standard_error`.
    """

    leaves: int
    alpha: float | None
    training_loss: float | None
    validation_loss: float | None
    standard_error: float | None


@attrs.frozen(repr=False)
class Curve:
    """Trees of falling size and their losses, from `pruning_curve` or cross-validation.

    It is a sequence of `CurvePoint`, and prints as a table. `chosen` is the index of the point that
    the validation loss favours, or None if there is no such loss. A list's leaves are its rules.
    Under a goal, `loss` is the share of positives "missed", or of negatives with "false_alarms".

    >>> curve = pruning_curve(build({"x": [1, 2, 3, 4, 5, 6]}, ["a", "a", "a", "b", "a", "b"]))
    >>> [point.leaves for point in curve], curve.tree_at(1).n_leaves
    ([4, 2, 1], 2)
    """

    loss: CurveLoss
    points: tuple[CurvePoint, ...]
    chosen: int | None
    _make_tree: Callable[[int], Tree] = attrs.field(eq=False)
    is_of_lists: bool = attrs.field(default=False, kw_only=True)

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
        fields[0] = "rules" if self.is_of_lists else "leaves"
        rows = []
        for index, (leaves, *figures) in enumerate(self.points):
            shown = [amount(figure) for figure in figures if figure is not None]
            rows.append([str(index), str(leaves), *shown, "<- chosen" * (index == self.chosen)])
        header = ["index", *[name.replace("_", " ") for name in fields], ""]
        return list(text_table(header, rows, ()))


def points_of(*fields: Array | None) -> tuple[CurvePoint, ...]:
    """Points from an array, or None, for each of their fields."""
    columns = [repeat(None) if field is None else field.tolist() for field in fields]
    return tuple(map(CurvePoint, *columns, strict=False))


def _pruned_at(tree: Tree, alphas: Floats, index: int) -> Tree:
    return prune_cost_complexity(tree, alphas[index])


def pruning_curve(
    tree: Tree, X: Any = None, y: Any = None, *, loss: Loss | None = None, sample_weight: Any = None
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
    rows = tally_if_given(tree, X, y, sample_weight)
    prices, stats = impurity_prices(tree), flatten(tree).node_stats
    path = PruningPath(flatten(tree).shape, prices)
    alphas = path.alphas()
    training = validation = chosen = None
    if rows is not None:
        validation = path.totals(rows.loss_as_leaf(loss), alphas) / rows.cost.sum()
        chosen = last_of_least(validation)
    if rows is None or loss not in DEVIANCES or loss == tree.schema.criterion:
        training = path.totals(stats.training_loss(loss), alphas) / (stats.weight()[0] or 1.0)
    points = points_of(path.n_leaves(alphas), alphas, training, validation, None)
    return Curve(loss, points, chosen, partial(_pruned_at, tree, alphas))


def last_of_least(losses: Floats) -> int:
    """The index of the smallest tree among those tied for the least loss."""
    return int(np.flatnonzero(losses <= losses.min() + ROUNDING * losses.max())[-1])
