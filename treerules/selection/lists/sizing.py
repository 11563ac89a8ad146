"""Lists in every fold at falling prices, and the list on all the rows at any of those."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.model import Array, Floats, Ints
from treerules.model.criteria import CurveLoss
from treerules.selection.folds import HeldOut
from treerules.selection.lists import tuning
from treerules.selection.lists.changes import refined
from treerules.selection.lists.cuts import TOLERANCE, Body
from treerules.selection.lists.job import Job
from treerules.selection.lists.listing import Listing, cheapest, listing_of
from treerules.selection.lists.objectives import Goal, Labels, Risk, share
from treerules.selection.lists.search import finished, searched, swept

_NUDGE = 1e-7


class Point(NamedTuple):
    """The folds' lists at one price. `rules` is by held-out row, with the lists end to end."""

    objective: Labels
    price: float
    bodies: list[tuple[Body, ...]]
    tables: list[Floats]
    rules: Array
    margin: float = 0.0  # that a goal needs in training

    @property
    def size(self) -> float:
        return 1 + sum(len(body) for each in self.bodies for body in each) / len(self.bodies)

    def predictions(self) -> Ints:
        return np.concatenate(list(map(self.objective.labels, self.tables))).take(self.rules)

    def losses(self, held_out: HeldOut, strictness: float = 1) -> Floats:
        if isinstance(goal := self.objective, Goal):
            return self.by_row(held_out, attrs.evolve(goal, strictness=strictness).mean_loss)
        by_rule = np.concatenate(list(map(goal.losses, self.tables)))
        return np.asarray(by_rule[self.rules, held_out.outcomes.target])

    def beats_chance(self, held_out: HeldOut) -> bool:
        chance = self.objective.mean_loss(np.ones((1, 2)))
        return held_out.mean(self.losses(held_out)) < chance - TOLERANCE

    def by_row(self, held_out: HeldOut, measure: Callable[[Floats], float]) -> Floats:
        """Values with the mean and standard error of a measure of flags: the delta method."""
        cells = 2 * (1 - self.predictions()) + held_out.outcomes.target
        table = sum_by(cells, held_out.share, 4)
        here, *nudged = map(measure, (table + _NUDGE * np.eye(5, 4, -1)).reshape(5, 2, 2))
        slopes = np.round((np.array(nudged) - here) / _NUDGE, 6)  # the rest is rounding
        return np.asarray((here + slopes - slopes @ table)[cells])


def _point(job: Job, price: float, lists: list[Listing]) -> Point:
    firsts = np.cumsum([0, *[len(each.table) for each in lists]])
    by_fold = np.array([each.rule_of_row for each in lists], np.min_scalar_type(firsts[-1]))
    rules = by_fold[job.held_out.fold, job.grid_rows[job.held_out.rows]]
    rules += firsts.astype(rules.dtype)[job.held_out.fold]
    bodies, tables = [each.bodies for each in lists], [each.table for each in lists]
    return Point(job.whole.objective, price, bodies, tables, rules)


def single_leaf(job: Job) -> Point:
    point = _point(job, np.inf, [listing_of(each, ()) for each in job.folds])
    may_flag_all = type(point.objective) is Labels
    return point._replace(objective=Labels(False)) if may_flag_all else point


def path(job: Job) -> list[Point]:
    """A single leaf, and then points at falling prices, for as long as longer lists may pay."""
    objective, points = job.whole.objective, [single_leaf(job)]
    costs = job.seen.schema.costs or [1.0]
    floor = tuning.LUCK_OF_A_CUT if isinstance(objective, Risk) else tuning.LEAST_PRICE
    price = max(map(objective.loss, points[0].tables)) / 4  # a rule that halves the loss pays this
    best = job.held_out.mean(points[0].losses(job.held_out)), 2.0
    while points[-1].size <= tuning.OVERSHOOT * (best[1] + 1):
        if (progress := next(job.stages)) is not None:
            progress(0)
        lists = map(partial(searched, price=price), job.folds, points[-1].bodies, strict=True)
        points.append(point := _point(job, price, list(lists)))
        best = min(best, (job.held_out.mean(point.losses(job.held_out)), point.size))
        if (price := price / 2) < floor * min(costs) / np.mean(costs):
            break
    return points


def finished_point(job: Job, point: Point, margin: float) -> Point:
    """The point with exact bounds, and with any goal met in training."""
    finish = partial(finished, price=point.price, margin=margin)
    return _point(job, point.price, list(map(finish, job.folds, point.bodies, strict=True)))


def _held_to_goal(job: Job, goal: Goal, start: Point) -> Point | None:
    """The finished point with the margin that it needs, unless held-out rows still fall short."""
    point, used = start, -np.inf
    while all(start.bodies):
        by_row = point.by_row(job.held_out, goal.figure)
        shortfall = goal.shortfall(job.held_out.mean(by_row))
        error = job.held_out.standard_error(by_row)
        in_training = np.sum([[each[:-1].sum(axis=0), each[-1]] for each in point.tables], axis=0)
        margin = shortfall - goal.shortfall(goal.figure(in_training))
        # Training flatters a recall or a precision, but a share of rows varies mostly by chance.
        margin *= margin > (error if goal.option == "max_flagged" else 0)
        allowed = min(tuning.SHORTFALL_IN_ERRORS * error, tuning.MOST_SHORTFALL) + TOLERANCE
        if point is not start and shortfall <= allowed:
            return point._replace(margin=margin) if point.beats_chance(job.held_out) else None
        if margin <= used + allowed / 2:
            break
        point, used = finished_point(job, start, margin), margin
    return None


@attrs.define
class FoldLists:
    """Points as `choice` takes them. Those that are of no use have an infinite loss."""

    points: list[Point]
    held_out: HeldOut
    loss: CurveLoss
    sizes: Floats
    mean_losses: Floats

    def predictions(self, point: int) -> Ints:
        return self.points[point].predictions()

    def losses(self, point: int, loss: Any) -> Floats:
        if loss != "brier":
            return self.points[point].losses(self.held_out)
        table = np.concatenate(self.points[point].tables)
        shares = share(table, table.sum(axis=1, keepdims=True))
        by_class: Floats = 1 + np.square(shares).sum(axis=1, keepdims=True) - 2 * shares
        return by_class[self.points[point].rules, self.held_out.outcomes.target]

    def figures_reached(self, goal: Goal) -> list[float]:
        held_out = self.held_out
        useful = [each for each in self.points if all(each.bodies) and each.beats_chance(held_out)]
        return [held_out.mean(each.by_row(held_out, goal.figure)) for each in useful]


def tested(job: Job, points: list[Point]) -> FoldLists:
    """The search's luck makes a curve rough, so losses and margins are smoothed along it."""
    held_out, objective, usable = job.held_out, job.whole.objective, dict(enumerate(points))
    loss: CurveLoss = "log_loss" if isinstance(objective, Risk) else "mistakes"
    if isinstance(objective, Goal):
        loss = "missed" if objective.counted else "false_alarms"
        held = {index: _held_to_goal(job, objective, each) for index, each in usable.items()}
        usable = {index: each for index, each in held.items() if each}
    points, losses = list(points), np.full(len(points), np.inf)
    # To fall short of a goal counts for more than to pass it.
    rough = {
        index: (held_out.mean(each.losses(held_out, 2)), each.margin)
        for index, each in usable.items()
    }
    for index, own in rough.items():
        near = [rough.get(index - 1, own), own, own, rough.get(index + 1, own)]
        losses[index], margin = np.mean(near, axis=0)
        points[index] = usable[index]._replace(margin=margin)
    losses[0] = held_out.mean(points[0].losses(held_out, 2))
    return FoldLists(points, held_out, loss, np.array([each.size for each in points]), losses)


def list_at(job: Job, point: Point) -> Listing | None:
    """The list on all the rows, from the fold's that does best on them, if it is of use."""
    problem, goal, price = job.whole, point.objective, point.price
    starts = [listing_of(problem, each) for each in dict.fromkeys(point.bodies)]
    starts = [swept(problem, each, price, refined) for each in starts]
    start = reduce(partial(cheapest, price), starts)
    found = finished(problem, searched(problem, start.bodies, price).bodies, price, point.margin)
    is_short = isinstance(goal, Goal) and goal.shortfall(goal.figure(found.table)) > 2 * TOLERANCE
    return found if found.bodies and not is_short else None
