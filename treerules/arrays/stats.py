"""The tally of each type of target: many nodes' summaries as arrays, with their losses.

This is the one place that decides what a node predicts.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple, Self

import numpy as np

from treerules.arrays import sum_by
from treerules.arrays.shape import Shape
from treerules.errors import OptionError
from treerules.model import ROUNDING, Array, Floats, Ints, Value
from treerules.model.criteria import DEVIANCES, MEAN_CRITERIA, Loss
from treerules.model.schema import Schema
from treerules.model.summaries import ClassCounts, Moments, pooled
from treerules.model.target_types import Amount, Classes

# A target that is none of the classes, and so is always a mistake.
UNKNOWN_CLASS = -1
# Classes are summed up a tree in batches, so that many of them need no more memory than a few.
_MOST_DENSE_COUNTS = 1 << 22


class ClassStats(NamedTuple):
    """Class counts, stored sparsely: one entry per node and class present, sorted by both."""

    target: Classes
    node: Ints  # by entry
    label: Ints  # by entry
    amount: Floats  # by entry: the weight, without class weights
    rows: Ints  # by node
    prediction: Ints  # by node

    @classmethod
    def of_entries(cls, target: Classes, node: Ints, label: Ints, amount: Any, rows: Ints) -> Self:
        """Each node predicts its costliest class to get wrong, or the first of those tied."""
        stats = cls(target, node, label, amount, rows, np.full(len(rows), len(target.labels) - 1))
        if target.cutoff is not None and (positive := target.positive_code) is not None:
            stats.prediction[:] = np.where(stats.rate() >= target.cutoff, positive, 1 - positive)
            return stats
        cost, highest = stats._cost(), np.zeros(len(rows))
        np.maximum.at(highest, node, cost)
        tied = cost >= highest[node] * (1 - ROUNDING)
        np.minimum.at(stats.prediction, node[tied], label[tied])
        return stats

    @classmethod
    def of_rows(cls, target: Classes, node: Ints, label: Ints, weight: Any, rows: Ints) -> Self:
        """From the node, class and weight of each row."""
        n_classes = len(target.labels)
        keys = node * n_classes + label
        if len(rows) * n_classes <= 16 * len(keys):  # a table of them all is small enough
            table = sum_by(keys, weight, 0)
            present = np.flatnonzero(table)
            amount = table[present]
        else:
            present, entry = np.unique(keys, return_inverse=True)
            amount = sum_by(entry, weight, 0)
        return cls.of_entries(target, present // n_classes, present % n_classes, amount, rows)

    @classmethod
    def of_summaries(cls, target: Classes, summaries: list[ClassCounts], rows: Ints) -> Self:
        code_of = {label: code for code, label in enumerate(target.labels)}
        labels = [summary.labels for summary in summaries]
        node = np.arange(len(labels)).repeat(list(map(len, labels)))
        label = np.fromiter(map(code_of.get, chain.from_iterable(labels)), np.int64)
        amount = np.fromiter(chain.from_iterable([each.weights for each in summaries]), np.float64)
        return cls.of_entries(target, node, label, amount, rows)

    def _cost(self) -> Floats:
        costs = self.target.costs
        return self.amount if costs is None else self.amount * np.take(costs, self.label)

    def _total(self, by_entry: Floats) -> Floats:
        return sum_by(self.node, by_entry, len(self.rows))

    def _of_real_rows(self, by_entry: Floats) -> Floats:
        return np.where(self.rows > 0, self._total(by_entry), 0.0)

    def _shares(self, by_entry: Floats) -> Floats:
        return by_entry / self._total(by_entry)[self.node]

    def real_amount(self) -> Floats:
        """`amount`, with nothing for a node that no row reached."""
        return np.asarray(self.amount * (self.rows > 0)[self.node])

    def sample_weight(self) -> Floats:
        """Each node's weight, without class weights."""
        return self._of_real_rows(self.amount)

    def weight(self) -> Floats:
        """Each node's weight, class weights included."""
        return self._of_real_rows(self._cost())

    def impurity(self) -> Floats:
        """Each node's impurity times its weight."""
        criterion = self.target.criterion
        terms = self._total(criterion.term(self._shares(self._cost())))
        return self.weight() * criterion.impurity(1.0, terms)

    def probabilities(self) -> Floats:
        """The share of each class in each node, as (nodes, classes)."""
        table = np.zeros((len(self.rows), len(self.target.labels)))
        table[self.node, self.label] = self._shares(self.amount)
        return table

    def confidence(self) -> Floats:
        """The share of each node's rows that are of the class that it predicts."""
        return self._total(self._shares(self.amount) * (self.label == self.prediction[self.node]))

    def rate(self) -> Floats:
        """The share of the positive class in each node or, if there is none, its confidence."""
        if self.target.positive_code is None:
            return self.confidence()
        return self._total(self._shares(self.amount) * (self.label == self.target.positive_code))

    def scorer(self, loss: Loss) -> RowLoss:
        """The loss of each row, given the node that answers it and its true class."""
        if loss == "mistakes":
            return lambda nodes, truth: (self.prediction.take(nodes) != truth).astype(np.float64)
        assert loss == "brier"
        share = self._shares(self.amount)
        if_absent = 1 + self._total(share * share)
        stride = len(self.target.labels) + 1  # leaves a gap for UNKNOWN_CLASS
        keys = self.node * stride + self.label

        def brier(nodes: Ints, truth: Array) -> Floats:
            wanted = nodes * stride + truth
            entry = np.searchsorted(keys[:-1], wanted)
            credit: Floats = np.where(keys[entry] == wanted, 2 * share[entry], 0.0)
            return if_absent.take(nodes) - credit

        return brier

    def training_loss(self, loss: Loss) -> Floats:
        """The weighted loss of each node's own rows."""
        return self._of_real_rows(self._cost() * self.scorer(loss)(self.node, self.label))

    def answers(self) -> Array:
        return np.asarray(label_array(self.target.labels).take(self.prediction))

    def take(self, nodes: Ints) -> ClassStats:
        """The stats of some nodes, which are in rising order."""
        kept = np.isin(self.node, nodes)
        entries = nodes.searchsorted(self.node[kept]), self.label[kept], self.amount[kept]
        return ClassStats(self.target, *entries, self.rows[nodes], self.prediction[nodes])

    def rolled_up(self, shape: Shape) -> Stats:
        """The stats of every node, given those of the leaves."""
        rows, n_nodes = shape.totals(self.rows), len(self.rows)
        # A leaf that no row reached counts only in a branch that has no other kind.
        sources = [(self.real_amount(), rows > 0)]
        if not self.rows[self.node].all():
            sources.append((self.amount, rows == 0))
        n_classes, step = int(self.label.max()) + 1, max(1, _MOST_DENSE_COUNTS // n_nodes)
        entries = []
        for first, (amounts, counted) in product(range(0, n_classes, step), sources):
            these = np.flatnonzero(self.label // step == first // step)
            table = np.zeros((n_nodes, min(step, n_classes - first)))
            table[self.node[these], self.label[these] - first] = amounts[these]
            table = shape.totals(table)
            node, label = ((table > 0) & counted[:, None]).nonzero()
            entries.append((node, label + first, table[node, label]))
        node, label, amount = map(np.concatenate, zip(*entries, strict=True))
        order = node.argsort(kind="stable")
        return ClassStats.of_entries(self.target, node[order], label[order], amount[order], rows)


class NumberStats(NamedTuple):
    target: Amount
    amount: Floats
    mean: Floats
    squared_error: Floats
    rows: Ints
    prediction: Floats
    log_sum: Floats | None  # if the criterion has a `term`

    @classmethod
    def of_rows(cls, target: Amount, node: Ints, value: Floats, weight: Any, rows: Ints) -> Self:
        weight = np.ones(len(node)) if weight is None else weight
        total = partial(sum_by, node, n_groups=len(rows))
        amount = total(weight)
        share = weight / amount.take(node)
        # Starting from one of its own values makes a pure node exact. A second pass mends rounding.
        mean = np.zeros(len(rows))
        mean[node] = value
        for _ in range(2):
            mean += total(share * (value - mean.take(node)))
        squared_error = total(weight * np.square(value - mean.take(node)))
        term = target.criterion.term
        log_sum = None if term is None else total(weight * term(value))
        return cls(target, amount, mean, squared_error, rows, mean, log_sum)

    @classmethod
    def of_summaries(cls, target: Amount, summaries: list[Moments], rows: Ints) -> Self:
        mean = np.array([summary.mean for summary in summaries])
        weight = np.array([summary.weight for summary in summaries])
        squared_error = np.array([summary.squared_error for summary in summaries])
        log_sum = None
        if (term := target.criterion.term) is not None:
            kept = np.array([summary.log_sum for summary in summaries], np.float64)
            log_sum = np.where(np.isnan(kept), weight * term(mean), kept)
        return cls(target, weight, mean, squared_error, rows, mean, log_sum)

    def weight(self) -> Floats:
        return self.amount

    def sample_weight(self) -> Floats:
        """The same, since numbers have no class weights."""
        return self.amount

    def impurity(self) -> Floats:
        """Each node's mean divergence, such as its variance, times its weight."""
        if (term := self.target.criterion.term) is None:
            return self.squared_error
        return np.asarray(self.log_sum - self.amount * term(self.mean)).clip(min=0)

    def rate(self) -> Floats:
        """What is ranked and constrained: each node's mean."""
        return self.mean

    def spread(self) -> Floats:
        """Each node's standard deviation."""
        return np.sqrt(self.squared_error / np.where(self.rows > 0, self.amount, 1.0))

    def scorer(self, loss: Loss) -> RowLoss:
        divergence, factor = MEAN_CRITERIA[loss].divergence, MEAN_CRITERIA[loss].loss_factor
        return lambda nodes, truth: factor * divergence(truth, self.prediction.take(nodes))

    def training_loss(self, loss: Loss) -> Floats:
        if loss in DEVIANCES and loss != self.target.criterion_name:
            grown = f'a tree grown with criterion="{loss}"'
            raise OptionError(f"Only {grown} knows that loss on its training rows.")
        factor = MEAN_CRITERIA[loss].loss_factor
        own = factor * self.impurity() if loss in DEVIANCES else self.squared_error
        bias = self.scorer(loss)(np.arange(len(own)), self.mean)  # only an override has any
        return own + self.amount * bias

    def answers(self) -> Array:
        return self.prediction

    def take(self, nodes: Ints) -> NumberStats:
        taken: list[Any] = [None if each is None else each[nodes] for each in self[1:]]
        return NumberStats(self.target, *taken)

    def rolled_up(self, shape: Shape) -> NumberStats:
        weight, mean = self.amount.copy(), self.mean.copy()
        error, rows = self.squared_error.copy(), self.rows.copy()
        for nodes in reversed(shape.branches_by_depth):
            left, right = shape.left[nodes], shape.right[nodes]
            heavy, light = np.where(weight[left] >= weight[right], [left, right], [right, left])
            weight[nodes] = total = weight[heavy] + weight[light]
            share = np.divide(weight[light], total, np.full(len(nodes), 0.5), where=total > 0)
            mean[nodes], between = pooled(mean[heavy], weight[heavy], mean[light], share)
            error[nodes] = error[heavy] + error[light] + between
            rows[nodes] = rows[heavy] + rows[light]
        log_sum = None if self.log_sum is None else shape.totals(self.log_sum)
        return NumberStats(self.target, weight, mean, error, rows, mean, log_sum)


Stats = ClassStats | NumberStats
RowLoss = Callable[[Ints, Array], Floats]


def tally(schema: Schema, node: Ints, n_nodes: int, y: Any, weight: Floats | None) -> Stats:
    """The stats of `n_nodes` nodes, given the node, target and weight of each row."""
    target = schema.target_type
    rows = np.bincount(node, schema.counts(weight), n_nodes).astype(np.int64, copy=False)
    if isinstance(target, Classes):
        return ClassStats.of_rows(target, node, y, weight, rows)
    return NumberStats.of_rows(target, node, y, weight, rows)


def stats_of(schema: Schema, summaries: list[Any]) -> Stats:
    target, rows = schema.target_type, np.array([summary.rows for summary in summaries])
    if isinstance(target, Classes):
        return ClassStats.of_summaries(target, summaries, rows)
    return NumberStats.of_summaries(target, summaries, rows)


def label_array(labels: Sequence[Value]) -> Array:
    """The classes as an array. Text is held as objects, which keeps it exactly."""
    return np.array(labels, dtype=object if isinstance(labels[0], str) else None)
