"""Many nodes' summaries as arrays: their predictions, impurities and losses.

This is the one place that decides what a node predicts.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import sum_by
from treerules.arrays.shape import Shape
from treerules.errors import OptionError
from treerules.model.criteria import (
    POISSON,
    SQUARED_ERROR,
    ClassCriterion,
    criterion_named,
    x_log_x,
)
from treerules.model.schema import Loss, Schema
from treerules.model.summaries import pooled
from treerules.model.values import ROUNDING, Floats, Ints

# A target that is none of the classes, and so is always a mistake.
UNKNOWN_CLASS = -1
# Classes are summed up a tree in batches, so that many of them need no more memory than a few.
_MOST_DENSE_COUNTS = 1 << 22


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
        if schema.cutoff is not None and schema.positive is not None:
            positive = schema.class_codes[schema.positive]
            prediction = np.where(stats.rate() >= schema.cutoff, positive, 1 - positive)
        return stats._replace(prediction=prediction)

    def _cost(self) -> Floats:
        costs = self.schema.costs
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
        criterion, cost = criterion_named(self.schema.criterion), self._cost()
        assert isinstance(criterion, ClassCriterion)
        terms = self._total(criterion.term(self._shares(cost)))
        return self.weight() * criterion.impurity(1.0, terms)

    def probabilities(self) -> Floats:
        """The share of each class in each node, as (nodes, classes)."""
        table = np.zeros((len(self.rows), len(self.schema.class_codes)))
        table[self.node, self.label] = self._shares(self.amount)
        return table

    def confidence(self) -> Floats:
        """The share of each node's rows that are of the class that it predicts."""
        return self._total(self._shares(self.amount) * (self.label == self.prediction[self.node]))

    def rate(self) -> Floats:
        """The share of the positive class in each node or, if there is none, its confidence."""
        if self.schema.positive is None:
            return self.confidence()
        is_positive = self.label == self.schema.class_codes[self.schema.positive]
        return self._total(self._shares(self.amount) * is_positive)

    def scorer(self, loss: Loss) -> "RowLoss":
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
            return if_absent.take(nodes) - credit

        return brier

    def training_loss(self, loss: Loss) -> Floats:
        """The weighted loss of each node's own rows."""
        return self._of_real_rows(self._cost() * self.scorer(loss)(self.node, self.label))

    def answers(self) -> NDArray[Any]:
        """Each node's predicted label."""
        return label_array(self.schema).take(self.prediction)

    def take(self, nodes: Ints) -> "ClassStats":
        """The stats of some nodes, which are in rising order."""
        kept = np.isin(self.node, nodes)
        entries = nodes.searchsorted(self.node[kept]), self.label[kept], self.amount[kept]
        return ClassStats(self.schema, *entries, self.rows[nodes], self.prediction[nodes])

    def rolled_up(self, shape: Shape) -> "Stats":
        """The stats of every node, given those of the leaves."""
        rows, n_nodes = shape.totals(self.rows), len(self.rows)
        amount = self.amount * (self.rows > 0)[self.node]
        # A leaf that no row reached counts only in a branch that has no other kind.
        sources = [(amount, rows > 0)]
        if not self.rows[self.node].all():
            sources.append((self.amount, rows == 0))
        entries, step = [], max(1, _MOST_DENSE_COUNTS // n_nodes)
        for first, (amounts, counted) in product(range(0, self.label.max() + 1, step), sources):
            these = np.flatnonzero(self.label // step == first // step)
            table = np.zeros((n_nodes, min(step, self.label.max() + 1 - first)))
            table[self.node[these], self.label[these] - first] = amounts[these]
            table = shape.totals(table)
            node, label = ((table > 0) & counted[:, None]).nonzero()
            entries.append((node, label + first, table[node, label]))
        node, label, amount = map(np.concatenate, zip(*entries, strict=True))
        order = node.argsort(kind="stable")
        return ClassStats.of_entries(self.schema, node[order], label[order], amount[order], rows)


class NumberStats(NamedTuple):
    """Moments, by node."""

    amount: Floats
    mean: Floats
    squared_error: Floats
    rows: Ints
    prediction: Floats
    log_sum: Floats | None = None  # only for the Poisson criterion

    def weight(self) -> Floats:
        """Each node's weight."""
        return self.amount

    def sample_weight(self) -> Floats:
        """The same, since numbers have no class weights."""
        return self.amount

    def impurity(self) -> Floats:
        """Each node's variance, or half its mean Poisson deviance, times its weight."""
        if self.log_sum is None:
            return self.squared_error
        return np.asarray(self.log_sum - self.amount * x_log_x(self.mean)).clip(min=0)

    def rate(self) -> Floats:
        """What is ranked and constrained: each node's mean."""
        return self.mean

    def spread(self) -> Floats:
        """Each node's standard deviation."""
        return np.sqrt(self.squared_error / np.where(self.rows > 0, self.amount, 1.0))

    def scorer(self, loss: Loss) -> "RowLoss":
        """The loss of each row, given the node that answers it and its true value."""
        if loss == "poisson":
            return lambda nodes, truth: 2 * POISSON.divergence(truth, self.prediction.take(nodes))
        return lambda nodes, truth: SQUARED_ERROR.divergence(truth, self.prediction.take(nodes))

    def training_loss(self, loss: Loss) -> Floats:
        """The weighted loss of each node's own rows."""
        if loss == "poisson" and self.log_sum is None:
            raise OptionError(
                'Only a tree grown with criterion="poisson" knows that loss on its training rows.'
            )
        own = 2 * self.impurity() if loss == "poisson" else self.squared_error
        bias = self.scorer(loss)(np.arange(len(own)), self.mean)  # only an override has any
        return own + self.amount * bias

    def answers(self) -> NDArray[Any]:
        """Each node's prediction."""
        return self.prediction

    def take(self, nodes: Ints) -> "NumberStats":
        """The stats of some nodes."""
        return NumberStats._make(None if each is None else each[nodes] for each in self)

    def rolled_up(self, shape: Shape) -> "NumberStats":
        """The stats of every node, given those of the leaves."""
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
        return NumberStats(weight, mean, error, rows, mean, log_sum)


Stats = ClassStats | NumberStats
RowLoss = Callable[[Ints, NDArray[Any]], Floats]


def tally(
    schema: Schema, node: Ints, n_nodes: int, target: NDArray[Any], weight: Floats | None
) -> Stats:
    """The stats of `n_nodes` nodes, given the node, target and weight of each row."""
    rows = np.bincount(node, minlength=n_nodes)
    if schema.classes is None:
        weight = np.ones(len(node)) if weight is None else weight
        stats = _tally_numbers(node, target, weight, rows)
        if schema.criterion != "poisson":
            return stats
        return stats._replace(log_sum=sum_by(node, weight * x_log_x(target), n_nodes))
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


def label_array(schema: Schema) -> NDArray[Any]:
    """The classes as an array. Text is held as objects, which keeps it exactly."""
    classes = schema.classes or ()
    return np.array(classes, dtype=object if str in map(type, classes[:1]) else None)
