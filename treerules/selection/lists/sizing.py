"""Lists in every fold at falling prices, and then on all the rows."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.data.training import TrainingSet
from treerules.growing.forest import Subset, joined_outcomes
from treerules.model import Array, Floats, Ints
from treerules.model.criteria import CurveLoss
from treerules.options import Progress
from treerules.selection.folds import Fold, HeldOut
from treerules.selection.lists import tuning
from treerules.selection.lists.cuts import Grid
from treerules.selection.lists.listing import Limits, Listing, Problem, listing_of
from treerules.selection.lists.objectives import Goal, Labels, Risk
from treerules.selection.lists.search import descent, finished


class Job(NamedTuple):
    """A table to fit. The grid has one row for all that are alike in every way."""

    seen: TrainingSet
    grid: Grid
    target: Ints  # by row of the grid
    grid_rows: Ints  # by row of the table
    folds: list[Fold]
    limits: Limits
    stages: Iterator[Progress | None]

    def problem(self, subset: Subset, objective: Labels) -> Problem:
        seen, schema, rows = self.seen, self.seen.schema, self.grid_rows[subset.rows]
        outcomes, cases = joined_outcomes([subset], seen.outcomes), None
        unit = seen.outcomes.cost_or_ones(schema).sum() / seen.n_cases
        weight = sum_by(rows, outcomes.cost(schema), len(self.target)) / unit
        if self.limits.least_cases > 1 or self.limits.least_reaching > 2:
            cases = sum_by(rows, schema.counts(outcomes.weight), len(self.target))
            cases *= seen.n_cases / cases.sum()  # so a fold's limits are in proportion
        # What noise can gain goes as the root of the rows: of a fold, or of a rarer class.
        sizes = sum_by(self.target, weight, len(schema.class_codes)) + 1
        shares = np.minimum(1, sizes / np.sort(sizes)[-2:][0]) ** (type(objective) is Labels)
        factors = np.sqrt(shares * weight.sum() / seen.n_cases)
        return Problem(self.grid, self.target, weight, cases, factors, objective, self.limits)


class Point(NamedTuple):
    """One or more lists, with their rules end to end, and the rule that each tested row meets."""

    objective: Labels
    size: float
    table: Floats
    labels: Ints
    rules: Array

    def losses(self, loss: CurveLoss, goal: Labels, target: Ints, share: Floats) -> Floats:
        if isinstance(goal, Goal):
            return goal.row_losses(self.labels[self.rules], target, share)
        if loss == "mistakes":
            return np.asarray(self.labels[self.rules] != target, np.float64)
        shares = self.table / self.table.sum(axis=1, keepdims=True)
        return np.asarray(
            1 + np.square(shares).sum(axis=1)[self.rules] - 2 * shares[self.rules, target]
        )


def point_of(objective: Labels, lists: list[Listing], tested: list[Ints]) -> Point:
    is_natural = isinstance(objective, Risk) or (
        type(objective) is Labels and not any(each.bodies for each in lists)
    )
    labels = [(Labels(None) if is_natural else objective).labels(each.table) for each in lists]
    firsts = np.cumsum([0, *map(len, labels)])
    rules = [
        each.rule_of_row[rows] + first
        for each, rows, first in zip(lists, tested, firsts, strict=False)
    ]
    size = 1 + sum(len(body) for each in lists for body in each.bodies) / len(lists)
    table, kind = np.concatenate([each.table for each in lists]), np.min_scalar_type(firsts[-1])
    return Point(objective, size, table, np.concatenate(labels), np.concatenate(rules).astype(kind))


class FoldLists:
    """Each fold's list at falling prices, for as long as longer ones may do better.

    Under a goal, a point that misses it has an infinite loss, and `figures` has what the lists reach.
    """

    def __init__(self, job: Job, objective: Labels) -> None:
        self.job, self.objective, self.held_out = job, objective, HeldOut(job.folds, job.seen)
        self.loss: CurveLoss = "brier" if isinstance(objective, Risk) else "mistakes"
        if isinstance(objective, Goal):
            self.loss = "false_alarms" if objective.option == "min_recall" else "missed"
        problems = [job.problem(fold.train, objective) for fold in job.folds]
        tested = [job.grid_rows[fold.test.rows] for fold in job.folds]
        singles = [listing_of(each, ()) for each in problems]
        costs = np.array(job.seen.schema.costs or [1.0])
        self._prices = _prices(max(each.loss for each in singles), costs.min() / costs.mean())
        self.points, self.figures = [point_of(objective, singles, tested)], list[float]()
        losses, path = [self._mean_loss(self.points[0])], list(self._descents(problems, tested))
        for price, (own, longer) in zip(self._prices, pairwise(path + path[-1:]), strict=False):
            point, is_met = self._finished(
                problems, tested, list(zip(own, longer, strict=True)), price
            )
            self.points.append(point)
            losses.append(self._mean_loss(point) if is_met else np.inf)
        self.mean_losses, self.sizes = (
            np.array(losses),
            np.array([each.size for each in self.points]),
        )

    def _descents(self, problems: list[Problem], tested: list[Ints]) -> Iterator[list[Any]]:
        best = self._mean_loss(self.points[0]), tuning.OVERSHOOT
        for lists in zip(*[descent(each, self._prices) for each in problems], strict=True):
            if (progress := next(self.job.stages)) is not None:
                progress(0)
            yield [each.bodies for each in lists]
            point = point_of(self.objective, list(lists), tested)
            if isinstance(self.objective, Goal) and all(each.bodies for each in lists):
                self.figures.append(self._figure(self.objective, point)[0])
            best = min(best, (self._mean_loss(point), point.size))
            if point.size > tuning.OVERSHOOT * (best[1] + 1):
                return

    def _finished(
        self, problems: list[Problem], tested: list[Ints], pairs: list[Any], price: float
    ) -> tuple[Point, bool]:
        """A point, and whether it meets any goal. Its own goal has the margin that this takes."""
        goal, own = self.objective, self.points[-1].objective
        while True:
            lists = [
                finished(each._replace(objective=own), *pair, price)
                for each, pair in zip(problems, pairs, strict=True)
            ]
            point = point_of(own, lists, tested)
            if not isinstance(goal, Goal) or not isinstance(own, Goal) or point.size == 1:
                return point, not isinstance(goal, Goal)
            figure, error = self._figure(goal, point)
            margin = goal.sign * (own.level - goal.level) + (shortfall := goal.shortfall(figure))
            # Training flatters a recall or a precision, but a share of rows differs mostly by chance.
            margin *= margin > (error if goal.option == "max_flagged" else 0)
            level = min(max(goal.level + goal.sign * margin, goal.level / 100), 1)
            if shortfall <= error or level == own.level:
                point = point._replace(objective=attrs.evolve(own, level=level))
                return point, shortfall <= tuning.MOST_SHORTFALL * error + 1e-9
            own = attrs.evolve(own, level=level)

    def _figure(self, goal: Goal, point: Point) -> tuple[float, float]:
        """The goal's figure on the held-out rows, and its standard error."""
        held_out, is_flagged = self.held_out, 1.0 * (point.labels[point.rules] == goal.positive)
        is_positive = 1.0 * (held_out.outcomes.target == goal.positive)
        part, whole = goal.ratio(
            is_flagged * is_positive, is_flagged * (1 - is_positive), is_positive, 1 - is_positive
        )
        figure = held_out.mean(part) / (size := held_out.mean(whole) or 1.0)
        return figure, held_out.standard_error(part - figure * whole) / size

    def _losses(self, point: Point, loss: CurveLoss) -> Floats:
        return point.losses(
            loss, self.objective, self.held_out.outcomes.target, self.held_out.share
        )

    def _mean_loss(self, point: Point) -> float:
        return self.held_out.mean(self._losses(point, self.loss))

    def losses(self, point: int, loss: CurveLoss) -> Floats:
        return self._losses(self.points[point], loss)

    def predictions(self, point: int) -> Array:
        return np.asarray(self.points[point].labels[self.points[point].rules])

    def training_loss(self, listing: Listing) -> float:
        rules, target = np.indices(listing.table.shape).reshape(2, -1)
        point = point_of(self.objective, [listing], [rules[:0]])._replace(rules=rules)
        share = listing.table.ravel() / listing.table.sum()
        return float(point.losses(self.loss, self.objective, target, share) @ share)

    def lists(self, first: int) -> Iterator[tuple[int, Listing]]:
        """From a point on, each that has a list on all the rows which meets any goal, and that list."""
        problem = self.job.problem(Subset(np.arange(self.job.seen.n_rows)), goal := self.objective)
        if not first:
            yield 0, listing_of(problem, ())
        path = (each.bodies for each in descent(problem, self._prices[: len(self.points) - 1]))
        pairs = enumerate(pairwise(chain(path, [None])), 1)
        for point, (own, longer) in islice(pairs, max(first - 1, 0), None):
            if self.mean_losses[point] < np.inf:
                own_problem = problem._replace(objective=self.points[point].objective)
                found = finished(
                    own_problem, own or (), longer or own or (), self._prices[point - 1]
                )
                if found.bodies and not (
                    isinstance(goal, Goal) and goal.shortfall(goal.figure(found.table)) > 1e-9
                ):
                    yield point, found


def _prices(single_loss: float, least_cost: float) -> list[float]:
    prices = [single_loss / 4]  # a rule that removes half of the loss pays this
    while prices[-1] * tuning.PRICE_STEP >= tuning.LEAST_PRICE * least_cost:
        prices.append(prices[-1] * tuning.PRICE_STEP)
    return prices
