"""Many nodes' summaries as arrays: their predictions, impurities and losses.

This is the one place that decides what a node predicts.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.model import unchecked
from treerules.model.nodes import Leaf, Node
from treerules.model.schema import Loss, Schema
from treerules.model.shape import Shape
from treerules.model.summaries import ClassCounts, Moments, Summary, pooled
from treerules.model.tree import Tree, layout, once_per_tree
from treerules.model.values import ROUNDING, Floats, Ints, gather

# A target that is none of the classes, and so is always a mistake.
UNKNOWN_CLASS = -1


def sum_by(group: Ints, amounts: NDArray[Any] | None, n_groups: int) -> Floats:
    """The total of `amounts` (or the count) in each group."""
    return np.bincount(group, amounts, n_groups).astype(np.float64, copy=False)


class ClassStats(NamedTuple):
    """Class counts, stored sparsely: one entry per node and class present, sorted by both."""

    schema: Schema
    node: Ints  # by entry
    label: Ints  # by entry
    amount: Floats  # by entry: the weight, without class weights
    rows: Ints  # by node
    prediction: Ints  # by node

    @classmethod
    def of_entries(
        cls, schema: Schema, node: Ints, label: Ints, amount: Floats, rows: Ints
    ) -> "ClassStats":
        """Each node predicts its costliest class to get wrong, or the first of those tied."""
        stats = cls(schema, node, label, amount, rows, rows)
        cost = stats._cost()
        highest = np.zeros(len(rows))
        np.maximum.at(highest, node, cost)
        tied = cost >= highest[node] * (1 - ROUNDING)
        prediction = np.full(len(rows), len(schema.class_codes) - 1)
        np.minimum.at(prediction, node[tied], label[tied])
        return stats._replace(prediction=prediction)

    def _cost(self) -> Floats:
        costs = self.schema.class_weight
        return self.amount if costs is None else self.amount * np.take(costs, self.label)

    def _total(self, by_entry: Floats) -> Floats:
        return sum_by(self.node, by_entry, len(self.rows))

    def _of_real_rows(self, by_entry: Floats) -> Floats:
        return np.where(self.rows > 0, self._total(by_entry), 0.0)

    def _shares(self, by_entry: Floats) -> Floats:
        return by_entry / self._total(by_entry)[self.node]

    def sample_weight(self) -> Floats:
        """Each node's weight, without class weights."""
        return self._of_real_rows(self.amount)

    def weight(self) -> Floats:
        """Each node's weight, class weights included."""
        return self._of_real_rows(self._cost())

    def impurity(self) -> Floats:
        """Each node's impurity times its weight."""
        cost = self._cost()
        share = self._shares(cost)
        if self.schema.criterion == "entropy":
            return self._of_real_rows(-cost * np.log2(share, np.zeros_like(share), where=share > 0))
        return self._of_real_rows(cost * (1 - share))

    def probabilities(self) -> Floats:
        """The share of each class in each node, as (nodes, classes)."""
        table = np.zeros((len(self.rows), len(self.schema.class_codes)))
        table[self.node, self.label] = self._shares(self.amount)
        return table

    def confidence(self) -> Floats:
        """The share of each node's rows that are of the class that it predicts."""
        return self._total(self._shares(self.amount) * (self.label == self.prediction[self.node]))

    def scorer(self, loss: Loss) -> "Scorer":
        """The loss of each row, given the node that answers it and its true class."""
        if loss != "brier":
            return lambda nodes, truth: (self.prediction.take(nodes) != truth).astype(np.float64)
        share = self._shares(self.amount)
        if_absent = 1 + self._total(share * share)
        stride = len(self.schema.class_codes) + 1  # leaves a gap for UNKNOWN_CLASS
        keys = self.node * stride + self.label

        def brier(nodes: Ints, truth: NDArray[Any]) -> Floats:
            wanted = nodes * stride + truth
            entry = np.searchsorted(keys[:-1], wanted)
            credit: Floats = np.where(keys[entry] == wanted, 2 * share[entry], 0.0)
            return gather(if_absent, nodes) - credit

        return brier

    def training_loss(self, loss: Loss) -> Floats:
        """The weighted loss of each node's own rows."""
        return self._of_real_rows(self._cost() * self.scorer(loss)(self.node, self.label))

    def answers(self) -> NDArray[Any]:
        """Each node's predicted label."""
        return gather(self.schema.label_array(), self.prediction)

    def summaries(self, nodes: Ints) -> Sequence[Summary]:
        """The summary objects of some nodes."""
        entries, spans = unchecked.runs(self.node, nodes)
        labels = tuple(np.array(self.schema.classes, dtype=object)[self.label[entries]].tolist())
        weights = tuple(self.amount[entries].tolist())
        return unchecked.many(
            ClassCounts,
            len(nodes),
            labels=map(labels.__getitem__, spans),
            weights=map(weights.__getitem__, spans),
            rows=self.rows[nodes].tolist(),
        )

    def rolled_up(self, shape: Shape) -> "Stats":
        """The stats of every node, given those of the leaves."""
        entry, node = map(np.concatenate, zip(*shape.upward(self.node), strict=True))
        rows = shape.totals(self.rows)
        return _tally_classes(self.schema, node, self.label[entry], self.amount[entry], rows)


class NumberStats(NamedTuple):
    """Moments, by node."""

    amount: Floats
    mean: Floats
    squared_error: Floats
    rows: Ints
    prediction: Floats

    def weight(self) -> Floats:
        """Each node's weight."""
        return self.amount

    def sample_weight(self) -> Floats:
        """The same, since numbers have no class weights."""
        return self.amount

    def impurity(self) -> Floats:
        """Each node's variance times its weight."""
        return self.squared_error

    def spread(self) -> Floats:
        """Each node's standard deviation."""
        return np.sqrt(self.squared_error / np.where(self.rows > 0, self.amount, 1.0))

    def scorer(self, loss: Loss) -> "Scorer":
        """The loss of each row, given the node that answers it and its true value."""
        return lambda nodes, truth: np.square(self.prediction.take(nodes) - truth)

    def training_loss(self, loss: Loss) -> Floats:
        """The weighted loss of each node's own rows."""
        bias: Floats = np.square(self.prediction - self.mean)  # only an override has any
        return self.squared_error + self.amount * bias

    def answers(self) -> NDArray[Any]:
        """Each node's prediction."""
        return self.prediction

    def summaries(self, nodes: Ints) -> Sequence[Summary]:
        """The summary objects of some nodes."""
        return unchecked.many(
            Moments,
            len(nodes),
            mean=self.mean[nodes].tolist(),
            weight=_sharing(self.amount[nodes], 1.0),
            squared_error=_sharing(self.squared_error[nodes], 0.0),
            rows=self.rows[nodes].tolist(),
        )

    def rolled_up(self, shape: Shape) -> "NumberStats":
        """The stats of every node, given those of the leaves."""
        weight, mean = self.amount.copy(), self.mean.copy()
        error, rows = self.squared_error.copy(), self.rows.copy()
        for nodes in reversed(shape.branches_by_depth()):
            left, right = shape.left[nodes], shape.right[nodes]
            heavy, light = np.where(weight[left] >= weight[right], [left, right], [right, left])
            weight[nodes] = total = weight[heavy] + weight[light]
            share = np.divide(weight[light], total, np.full(len(nodes), 0.5), where=total > 0)
            mean[nodes], between = pooled(mean[heavy], weight[heavy], mean[light], share)
            error[nodes] = error[heavy] + error[light] + between
            rows[nodes] = rows[heavy] + rows[light]
        return NumberStats(weight, mean, error, rows, mean)


def _sharing(values: Floats, usual: float) -> list[float]:
    """Floats in which every `usual` value is one object, to save memory in full trees."""
    shared = np.array([usual], object).repeat(len(values))
    others = (values != usual).nonzero()[0]
    shared[others] = values[others]
    return list(shared.tolist())


Stats = ClassStats | NumberStats
Scorer = Callable[[Ints, NDArray[Any]], Floats]


def tally(
    schema: Schema, node: Ints, n_nodes: int, target: NDArray[Any], weight: Floats | None
) -> Stats:
    """The stats of `n_nodes` nodes, given the node, target and weight of each row."""
    rows = np.bincount(node, minlength=n_nodes)
    if schema.classes is None:
        return _tally_numbers(node, target, np.ones(len(node)) if weight is None else weight, rows)
    return _tally_classes(schema, node, target, weight, rows)


def _tally_classes(
    schema: Schema, node: Ints, label: Ints, weight: Floats | None, rows: Ints
) -> ClassStats:
    n_classes = len(schema.class_codes)
    keys = node * n_classes + label
    if len(rows) * n_classes <= 16 * len(keys):
        table = sum_by(keys, weight, 0)
        present = np.flatnonzero(table)
        amount = table[present]
    else:
        present, entry = np.unique(keys, return_inverse=True)
        amount = sum_by(entry, weight, 0)
    return ClassStats.of_entries(schema, present // n_classes, present % n_classes, amount, rows)


def _tally_numbers(node: Ints, target: Floats, weight: Floats, rows: Ints) -> NumberStats:
    amount = sum_by(node, weight, len(rows))
    share = weight / amount.take(node)
    # Starting from one of its own values makes a pure node exact. The second pass mends rounding.
    mean = np.zeros(len(rows))
    mean[node] = target
    for _ in range(2):
        mean += sum_by(node, share * (target - mean.take(node)), len(rows))
    squared_error = sum_by(node, weight * np.square(target - mean.take(node)), len(rows))
    return NumberStats(amount, mean, squared_error, rows, mean)


def stats_of(nodes: Sequence[Node], schema: Schema) -> Stats:
    """The stats of some nodes, with their overrides applied."""
    summaries: list[Any] = [node.summary for node in nodes]
    rows = np.array([summary.rows for summary in summaries])
    stats: Stats
    if schema.classes is None:
        mean = np.array([summary.mean for summary in summaries])
        amount = np.array([summary.weight for summary in summaries])
        squared_error = np.array([summary.squared_error for summary in summaries])
        stats = NumberStats(amount, mean, squared_error, rows, mean.copy())
    else:
        labels = [summary.labels for summary in summaries]
        owner = np.arange(len(nodes)).repeat(list(map(len, labels)))
        label = np.fromiter(map(schema.class_codes.get, chain.from_iterable(labels)), np.int64)
        amount = np.fromiter(chain.from_iterable([each.weights for each in summaries]), np.float64)
        stats = ClassStats.of_entries(schema, owner, label, amount, rows)
    for index, node in enumerate(nodes):
        if isinstance(node, Leaf) and node.override is not None:
            forced = node.override.prediction
            stats.prediction[index] = schema.class_codes.get(forced, forced)
    return stats


@once_per_tree
def leaf_stats(tree: Tree) -> Stats:
    """The stats of the leaves, in rule order."""
    return stats_of(layout(tree).leaves, tree.schema)


@once_per_tree
def node_stats(tree: Tree) -> Stats:
    """The stats of every node, in pre-order, as if it were a leaf."""
    numbered = layout(tree)
    if tree.schema.classes is not None:
        return stats_of(numbered.nodes, tree.schema)
    by_leaf: Any = leaf_stats(tree)
    at_leaves = NumberStats._make(each[numbered.first_leaf] for each in by_leaf)
    whole = at_leaves.rolled_up(numbered.shape)
    is_branch = numbered.shape.is_branch
    return whole._replace(prediction=np.where(is_branch, whole.prediction, at_leaves.prediction))
