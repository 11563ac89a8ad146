"""Lists in every fold at falling prices, and then on all the rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays import sum_by
from treerules.data.training import TrainingSet
from treerules.growing.forest import Subset, joined_outcomes
from treerules.model import ROUNDING, Array, Floats, Ints
from treerules.model.criteria import CurveLoss
from treerules.options import Progress
from treerules.selection.folds import Fold, HeldOut
from treerules.selection.lists import tuning
from treerules.selection.lists.cuts import Body, Grid
from treerules.selection.lists.listing import Limits, Listing, Problem, listing_of
from treerules.selection.lists.objectives import Goal, Labels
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
        shares = np.minimum(1, sizes / np.sort(sizes)[-2:][0]) ** (objective.name == "mistakes")
        factors = np.sqrt(shares * weight.sum() / seen.n_cases)
        return Problem(self.grid, self.target, weight, cases, factors, objective, self.limits)


class Point(NamedTuple):
    """The folds' lists at one price, with their rules end to end."""

    aims: tuple[Labels, ...]  # what they were trained for and, if a goal needs more margin, that
    size: float
    tables: list[Floats]
    rules: Array  # by held-out row


class FoldLists:
    """Each fold's list at falling prices, for as long as longer ones may do better.

    Under a goal, a point that misses it has an infinite loss. `figures` are all that were reached.
    """

    def __init__(self, job: Job, objective: Labels) -> None:
        self.job, self.objective, self.loss = job, objective, objective.name
        self.held_out, self.figures = HeldOut(job.folds, job.seen), list[float]()
        problems = [job.problem(fold.train, objective) for fold in job.folds]
        singles = [listing_of(each, ()) for each in problems]
        self._prices = _prices(max(each.loss for each in singles), job, objective)
        self.points = [self._point(objective, singles)]
        judge, path = objective.stricter(2), list(self._descents(problems))  # a shortfall is worse
        losses = [self._mean_loss(self.points[0], judge)]
        for price, (own, longer) in zip(self._prices, pairwise(path + path[-1:]), strict=False):
            point, objective, is_met = self._finished(problems, objective, own, longer, price)
            self.points.append(point)
            losses.append(self._mean_loss(point, judge) if is_met else np.inf)
        self.mean_losses = np.array(losses)
        if not isinstance(objective, Goal):
            kernel = tuning.SMOOTHING, 1 - 2 * tuning.SMOOTHING, tuning.SMOOTHING
            self.mean_losses[1:] = np.convolve([*losses, losses[-1]], kernel, "valid")
        self.sizes = np.array([each.size for each in self.points])

    def _point(self, objective: Labels, lists: Sequence[Listing]) -> Point:
        rules, first = [], 0
        for fold, each in zip(self.job.folds, lists, strict=True):
            rules.append(first + each.rule_of_row[self.job.grid_rows[fold.test.rows]])
            first += len(each.table)
        size = 1 + sum(len(body) for each in lists for body in each.bodies) / len(lists)
        joined = np.concatenate(rules).astype(np.min_scalar_type(first))
        return Point((objective,), size, [each.table for each in lists], joined)

    def _descents(self, problems: list[Problem]) -> Iterator[list[tuple[Body, ...]]]:
        least = chance = self._mean_loss(self.points[0], self.objective)
        best_size = tuning.OVERSHOOT
        for lists in zip(*[descent(each, self._prices) for each in problems], strict=True):
            if (progress := next(self.job.stages)) is not None:
                progress(0)
            yield [each.bodies for each in lists]
            point = self._point(self.objective, lists)
            loss = self._mean_loss(point, self.objective)
            if (
                isinstance(self.objective, Goal)
                and all(each.bodies for each in lists)
                and loss < chance
            ):
                self.figures.append(self._figure(self.objective, point)[0])
            least, best_size = min((least, best_size), (loss, point.size))
            if point.size > tuning.OVERSHOOT * (best_size + 1):
                return

    def _finished(
        self, problems: list[Problem], aim: Any, own: Any, longer: Any, price: float
    ) -> tuple[Point, Labels, bool]:
        """A point; what the next should `aim` at in training; and whether this meets any goal."""
        goal = self.objective
        while all(own) or not isinstance(goal, Goal):
            aiming = [each._replace(objective=aim) for each in problems]
            lists = list(
                map(
                    partial(finished, price=price, is_final=False), aiming, own, longer, strict=True
                )
            )
            point = self._point(aim, lists)
            if not isinstance(goal, Goal):
                return point, aim, True
            figure, error = self._figure(goal, point)
            in_training = goal.figure(*point.tables)
            used, aim = aim, goal.with_margin(goal.sign * (in_training - figure), error)
            allowed = min(tuning.SHORTFALL_IN_ERRORS * error, tuning.MOST_SHORTFALL)
            is_met = goal.shortfall(figure) <= allowed + ROUNDING
            if is_met or goal.sign * (aim.level - used.level) <= allowed / 2:
                chance = self._mean_loss(self.points[0], goal)
                point = point._replace(
                    aims=(used, aim) if goal.sign * (aim.level - used.level) > 0 else (used,)
                )
                return point, aim, is_met and self._mean_loss(point, goal) < chance
        return self.points[0], aim, False

    def _figure(self, goal: Goal, point: Point) -> tuple[float, float]:
        """The goal's figure on the held-out rows, and its standard error."""
        held_out, flagged = self.held_out, self._predictions(point) == goal.positive
        positive = 1.0 * (held_out.outcomes.target == goal.positive)
        part, whole = goal.ratio(
            flagged * positive, flagged * (1 - positive), positive, 1 - positive
        )
        figure = held_out.mean(part) / (size := held_out.mean(whole) or 1.0)
        return figure, held_out.standard_error(part - figure * whole) / size

    def _mean_loss(self, point: Point, judge: Labels) -> float:
        target, share = self.held_out.outcomes.target, self.held_out.share
        return self.held_out.mean(judge.row_losses(point.tables, point.rules, target, share))

    def _predictions(self, point: Point) -> Ints:
        return np.concatenate(list(map(self.objective.labels, point.tables))).take(point.rules)

    def losses(self, point: int, loss: CurveLoss) -> Floats:
        *_, tables, rules = self.points[point]
        target = self.held_out.outcomes.target
        if loss != "brier":
            return self.objective.row_losses(tables, rules, target, self.held_out.share)
        shares = (table := np.concatenate(tables)) / table.sum(axis=1, keepdims=True)
        by_class: Floats = 1 + np.square(shares).sum(axis=1, keepdims=True) - 2 * shares
        return by_class[rules, target]

    def predictions(self, point: int) -> Ints:
        return self._predictions(self.points[point])

    def lists(self, first: int) -> Iterator[tuple[int, Listing]]:
        """Each point from `first` on whose list on all the rows is of use, and that list."""
        problem = self.job.problem(Subset(np.arange(self.job.seen.n_rows)), self.objective)
        if not first:
            yield 0, listing_of(problem, ())
        prices = self._prices[: len(self.points) - 1]
        pairs = enumerate(pairwise(descent(problem, prices + prices[-1:])), 1)
        for point, (own, longer) in islice(pairs, max(first - 1, 0), None):
            if self.mean_losses[point] < np.inf:
                aims, price = self.points[point].aims, prices[point - 1]
                found = [
                    finished(
                        problem._replace(objective=aim),
                        own.bodies,
                        longer.bodies,
                        price,
                        is_final=True,
                    )
                    for aim in aims
                ]
                usable = [
                    each for each in found if each.bodies and self.objective.is_met(each.table)
                ]
                if usable:  # more margin is taken, unless only flagging nearly all would give it
                    yield point, min(usable, key=lambda each: aims[-1].stricter(2).loss(each.table))


def _prices(loss_of_a_leaf: float, job: Job, objective: Labels) -> list[float]:
    costs = np.array(job.seen.schema.costs or [1.0])
    least = tuning.LUCK_OF_A_CUT if objective.name == "log_loss" else tuning.LEAST_PRICE
    prices = [loss_of_a_leaf / 4]  # a rule that halves the loss pays this
    while prices[-1] * tuning.PRICE_STEP >= least * costs.min() / costs.mean():
        prices.append(prices[-1] * tuning.PRICE_STEP)
    return prices
