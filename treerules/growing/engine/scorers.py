"""Scoring cuts: by how far they move the mean, or by class impurity."""

from functools import cached_property

import numpy as np

from treerules.arrays import starts_of
from treerules.growing.engine.cuts import FULL_SCORE, Cuts
from treerules.growing.engine.frontier import FIXED_POINT, Amount, Cells, Frontier
from treerules.model import Array, Floats, Ints
from treerules.model.criteria import ClassCriterion, MeanCriterion

# Entropy terms of 1,000 classes sum to less than 10, which leaves room below 2**63.
_TERM_SCALE = 2.0**58


class MeanScorer:
    """Scores the cuts of one frontier. `target` is by position, and differs within each node.

    This serves regression, and Gini for two classes. With a node's deviations from its mean summing
    to zero, a cut removes `left_sum**2 * weight / (left_weight * right_weight)` of its squared
    error. So one running sum scores every cut, and the best subset of categories is a cut through
    them in order of their means.
    """

    n_lines = 1

    def __init__(self, frontier: Frontier, target: Array, lowest: Floats, extent: Floats) -> None:
        self._frontier = frontier
        # Scaled to 0..1 in its node, a target of any size has the same precision.
        deviation = (target - frontier.spread(lowest)) / frontier.spread(extent)
        deviation -= frontier.spread(frontier.sum(frontier.weighted(deviation)) / frontier.total)
        weighted = frontier.weighted(deviation)
        squares = frontier.sum(weighted * deviation)
        self.impurity: Floats = squares * np.square(extent) / frontier.scale
        # By Cauchy-Schwarz no partial sum can exceed this root, so none overflows.
        to_fixed = FIXED_POINT / np.sqrt(squares * frontier.total)
        fixed = (weighted * frontier.spread(to_fixed)).astype(np.int64)
        fixed[frontier.starts] -= frontier.sum(fixed)
        self._deviation = Amount(frontier, fixed)
        # By node: what turns a mean of the fixed-point deviations into standard deviations.
        self.to_standard_units: Floats = frontier.total / FIXED_POINT
        self._factor = np.square(self.to_standard_units) * FULL_SCORE
        self._cached: tuple[Cuts, Floats] | None = None

    def score_sorted(self, samples: Ints, cuts: Cuts) -> Floats:
        """The score of each cut through a block of sorted rankings."""
        return self.score(self._deviation.left_sums(samples)[None], cuts)

    def tally(self, cells: Cells) -> Ints:
        """What `score` needs to know of each cell, as (lines, cells)."""
        return cells.sums(self._deviation)[None]

    def score(self, left: Array, cuts: Cuts) -> Floats:
        """The score of cuts, given the tally of each one's left side."""
        # Without weights, all sorted rankings share their cuts, and so this factor.
        cached = self._cached
        if cached is None or cached[0] is not cuts:
            cached = self._cached = cuts, self._factor.take(cuts.node) / (cuts.left * cuts.right)
        scores: Floats = np.square(left[0], dtype=np.float64)
        scores *= cached[1]
        return scores


class DivergenceScorer(MeanScorer):
    """For a criterion other than squared error: a cut gains each side's divergence from the mean.

    The best subset of categories is still a cut in order of their means.
    """

    def __init__(self, frontier: Frontier, criterion: MeanCriterion, *spread: Floats) -> None:
        super().__init__(frontier, *spread)
        target, self._divergence = spread[0], criterion.divergence
        self._mean = frontier.sum(frontier.weighted(target)) / frontier.total
        variance = self.impurity * frontier.scale / frontier.total
        self._to_target = self.to_standard_units * np.sqrt(variance)
        rows = self._divergence(target, frontier.spread(self._mean))
        self._whole = np.maximum(frontier.sum(frontier.weighted(rows)), 1e-300)
        self.impurity = self._whole / frontier.scale

    def score(self, left: Array, cuts: Cuts) -> Floats:
        mean, shift = self._mean.take(cuts.node), left[0] * self._to_target.take(cuts.node)
        gain = cuts.left * self._divergence(np.maximum(mean + shift / cuts.left, 0), mean)
        gain += cuts.right * self._divergence(np.maximum(mean - shift / cuts.right, 0), mean)
        return np.asarray(np.clip(gain / self._whole.take(cuts.node), 0, 1) * FULL_SCORE)


class ClassScorer:
    """Scores cuts at a cost that does not grow with the number of classes. `labels` is by sample.

    Moving a sample across a cut changes only its own class's term, by an amount that depends on how
    much of that class has moved before it. Sorting by class lines those amounts up; they are then
    put back in the column's order and summed. A *run* is the samples of one class in one node.
    """

    def __init__(self, frontier: Frontier, labels: Array, criterion: ClassCriterion) -> None:
        self._frontier, self._labels, self._criterion = frontier, labels, criterion
        label = labels.take(frontier.samples)
        self._by_class = label.argsort(kind="stable")
        node = frontier.node.take(self._by_class)
        run_id = label.take(self._by_class).astype(np.int64) * len(frontier.sizes) + node
        run_starts = np.append(0, (run_id[1:] != run_id[:-1]).nonzero()[0] + 1)
        self._run_sizes = np.append(run_starts[1:], len(node)) - run_starts
        self._run_node = node.take(run_starts)
        self._run_weight = self._run_sizes
        if frontier.weight is not None:
            weights = frontier.weight.by_position.take(self._by_class)
            self._run_weight = np.add.reduceat(weights, run_starts)
        # Weights are counted in a power of two for each node, which keeps equal gains equal.
        self._unit = np.ldexp(1.0, -np.frexp(frontier.total)[1])
        self._terms = np.zeros(len(frontier.sizes), np.int64)
        run_terms = self._fixed_term(self._run_weight * self._unit.take(self._run_node))
        np.add.at(self._terms, self._run_node, run_terms)
        self._parent = criterion.impurity(frontier.total * self._unit, self._terms / _TERM_SCALE)
        self.impurity: Floats = self._parent / self._unit / frontier.scale
        self.n_lines = int(np.bincount(self._run_node).max())
        self._cached: tuple[Cuts, tuple[Floats, Floats, Floats]] | None = None

    def _fixed_term(self, weight: Floats) -> Ints:
        return np.asarray(self._criterion.term(weight) * _TERM_SCALE).astype(np.int64)

    def _from_terms(self, left_terms: Array, right_terms: Array, cuts: Cuts) -> Floats:
        """`1 - (left + right) / parent` impurity, where each side's is `base - slope * terms`."""
        cached = self._cached  # without weights, all sorted rankings share their cuts
        if cached is None or cached[0] is not cuts:
            criterion, unit = self._criterion, self._unit.take(cuts.node)
            sides = cuts.left * unit, cuts.right * unit
            scale = (FULL_SCORE / np.maximum(self._parent, 1e-18)).take(cuts.node)
            constant = FULL_SCORE - (criterion.base(sides[0]) + criterion.base(sides[1])) * scale
            slopes = [criterion.slope(side) * (scale / _TERM_SCALE) for side in sides]
            cached = self._cached = cuts, (constant, slopes[0], slopes[1])
        constant, left_slope, right_slope = cached[1]
        scores: Floats = left_terms * left_slope
        scores += right_terms * right_slope
        scores += constant
        return scores.clip(0, FULL_SCORE, out=scores)

    @cached_property
    def _runs_by_place(self) -> list[Array]:
        """For each sample in class order: the weight before its run, the run's, and the unit."""
        parts = starts_of(self._run_weight), self._run_weight, self._unit.take(self._run_node)
        return [each.repeat(self._run_sizes) for each in parts]

    def _steps(self, weight: Ints) -> tuple[Ints, Ints]:
        """How the left and the right terms change as each sample crosses, in class order."""
        before, whole, unit = self._runs_by_place
        moved = weight.cumsum(axis=-1) - before
        kept = whole - moved
        gained = self._fixed_term(moved * unit) - self._fixed_term((moved - weight) * unit)
        lost = self._fixed_term(kept * unit) - self._fixed_term((kept + weight) * unit)
        return gained, lost

    @cached_property
    def _unweighted_steps(self) -> tuple[Ints, Ints]:
        return self._steps(np.ones(len(self._by_class), np.int64))

    def score_sorted(self, samples: Ints, cuts: Cuts) -> Floats:
        weight, starts = self._frontier.weight, self._frontier.starts
        by_class = self._labels.take(samples).argsort(axis=1, kind="stable")
        by_class += np.arange(0, samples.size, samples.shape[1])[:, None]
        if weight is None:
            gained, lost = self._unweighted_steps
        else:
            gained, lost = self._steps(weight.by_sample.take(samples.take(by_class)))
        left, right = np.empty((2, *samples.shape), np.int64)
        left.ravel()[by_class], right.ravel()[by_class] = gained, lost
        left[:, starts[1:]] -= self._terms[:-1]  # each node starts with nothing on the left
        right[:, starts] += self._terms  # and with everything on the right
        left.cumsum(axis=1, out=left)
        return self._from_terms(left, right.cumsum(axis=1, out=right), cuts)

    @cached_property
    def _local_classes(self) -> tuple[Ints, Ints]:
        """Each position's class, numbered within its node, and the weights as (classes, nodes)."""
        n_classes = np.bincount(self._run_node)
        local = np.empty(len(self._run_node), np.int64)
        places = np.arange(len(local)) - starts_of(n_classes).repeat(n_classes)
        local[self._run_node.argsort(kind="stable")] = places
        by_position = np.empty(len(self._by_class), np.int64)
        by_position[self._by_class] = local.repeat(self._run_sizes)
        totals = np.zeros((self.n_lines, len(n_classes)), np.int64)
        totals[local, self._run_node] = self._run_weight
        return by_position, totals

    def tally(self, cells: Cells) -> Ints:
        """The weight of each class in each cell, as (lines, cells)."""
        return cells.class_sums(self._local_classes[0], self.n_lines, self._frontier.weight)

    def score(self, left: Array, cuts: Cuts) -> Floats:
        right = np.maximum(self._local_classes[1].take(cuts.node, axis=1) - left, 0)
        unit, term = self._unit.take(cuts.node), self._criterion.term
        terms = [term(side * unit).sum(axis=0) * _TERM_SCALE for side in (left, right)]
        return self._from_terms(terms[0], terms[1], cuts)
