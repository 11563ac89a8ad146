"""The chosen list as a tree in the table's own terms, and all the lists as a curve."""

from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import chain, compress
from typing import Any

import attrs
import numpy as np

from treerules.arrays.stats import tally
from treerules.arrays.to_nodes import make_leaves
from treerules.data.training import TrainingSet
from treerules.growing.forest import joined_outcomes
from treerules.model import Flags
from treerules.model.conditions import Condition, Interval, Membership, Presence, both
from treerules.model.feature import Feature
from treerules.model.nodes import Leaf, Override, from_parts
from treerules.model.splits import AllOf
from treerules.model.tree import Tree
from treerules.pruning.cost_complexity import Curve, CurvePoint
from treerules.routing.figures import Answers
from treerules.selection.first import behind
from treerules.selection.folds import counted_in
from treerules.selection.lists.cuts import Body, Cut, passes
from treerules.selection.lists.job import Job
from treerules.selection.lists.listing import Listing, listing_of
from treerules.selection.lists.objectives import Goal, Risk
from treerules.selection.lists.sizing import FoldLists, Point, finished_point, list_at


@attrs.frozen
class Chosen:
    """The folds' lists, the point that they favour, and its list on all the rows, if it has one."""

    job: Job
    tried: FoldLists
    point: int
    listing: Listing | None
    flags_all: bool = False  # of the rows that the rules of `first=` leave

    def curve(self) -> Curve:
        """For each number of rules, the chosen point or else the one with the least loss."""
        job, tried, by_size = self.job, self.tried, dict[int, Chosen]()
        for point in (-tried.mean_losses).argsort().tolist():
            is_usable = point and tried.mean_losses[point] < np.inf
            if is_usable and (listing := list_at(job, tried.points[point])):
                by_size[len(listing.table)] = Chosen(job, tried, point, listing)
        by_size[1] = Chosen(job, tried, 0, None)
        by_size[len(self.listing.table) if self.listing else 1] = self
        shown = [by_size[size] for size in sorted(by_size, reverse=True)]
        points, trees = tuple(map(Chosen._on_curve, shown)), list(map(Chosen.tree, shown))
        chosen = [each.point for each in shown].index(self.point)
        return Curve(tried.loss, points, chosen, trees.__getitem__, is_of_lists=True)

    @cached_property
    def _finished(self) -> Point:
        """The folds' lists, made as the one on all the rows is. Those for a goal already are."""
        point = self.tried.points[self.point]
        is_raw = self.point and not isinstance(point.objective, Goal)
        return finished_point(self.job, point, 0.0) if is_raw else point

    def _on_curve(self) -> CurvePoint:
        job, point = self.job, self._finished
        table = (self.listing or listing_of(job.whole, ())).table
        losses, size = point.losses(job.held_out), len(table) + job.first.n_rules
        validation = job.held_out.mean(losses), job.held_out.standard_error(losses)
        return CurvePoint(size, None, point.objective.mean_loss(table), *validation)

    def _held_out_answers(self) -> Iterator[Answers]:
        job, truth, point = self.job, self.job.truth, self._finished
        for number, (train, test) in enumerate(job.fold_rows):
            listing = listing_of(job.folds[number], point.bodies[number])
            rule_of_row = listing.rule_of_row[job.grid_rows].astype(np.int64)
            stats = counted_in(train, truth, rule_of_row, len(listing.table))
            stats.prediction[:] = self._labels(stats)
            outcomes = joined_outcomes([test], truth.outcomes)
            yield Answers.of(stats, rule_of_row[test.rows], outcomes, number)

    def tree(self) -> Tree:
        """The chain of `AllOf` splits, with leaves that count the true rows and classes."""
        truth, objective = self.job.truth, self.tried.points[self.point].objective
        schema, rule_of_row, splits = truth.schema, np.zeros(truth.n_rows, np.int64), []
        for rule, body in enumerate(self.listing.bodies if self.listing else ()):
            conditions, meets = self._conditions(body, rule_of_row == rule)
            rule_of_row += (rule_of_row == rule) & ~meets
            splits.append(AllOf(conditions))
        if isinstance(objective, Goal) or (splits and isinstance(objective, Risk)):
            schema = attrs.evolve(schema, ranks_risk=isinstance(objective, Risk))
        stats = tally(schema, rule_of_row, len(splits) + 1, *truth.outcomes)
        leaves = make_leaves(stats, np.arange(len(splits) + 1))
        for rule, label in enumerate(self._labels(stats)):
            if isinstance(objective, Goal) or label != stats.prediction[rule]:
                fixed = Override(list(schema.class_codes)[label], None)
                leaves[rule] = Leaf(leaves[rule].summary, fixed)
        parts: list[Any] = [*chain(*zip(splits, leaves[:-1], strict=True)), leaves[-1]]
        figures = self.job.first.cross_validated(*self._held_out_answers())
        return behind(self.job.first.policy, Tree(from_parts(parts), schema), figures)

    def _labels(self, stats: Any) -> list[int]:
        """Where rules flag: the positive class, and for "otherwise" the heaviest other in it."""
        objective, last = self.tried.points[self.point].objective, len(stats.rows) - 1
        if not objective.only_flags or isinstance(objective, Risk):
            return list(stats.prediction)
        others = stats.take(np.array([last])).probabilities()[0] * (stats.target.costs or 1)
        others[positive := stats.target.positive_code] = np.inf if self.flags_all else -1
        return [positive] * last + [int(others.argmax())]

    def _conditions(self, body: Body, reaches: Flags) -> tuple[list[Condition], Flags]:
        """A body's conditions, one for each column, and the rows that meet them."""
        truth, grid, by_column = self.job.truth, self.job.whole.grid, dict[int, list[Condition]]()
        passing = [passes(cut, grid, self.job.grid_rows) for cut in body]
        for own, cut in enumerate(body):
            feature = grid.columns[cut.column].feature
            condition: Condition = Presence(feature.name, cut.takes_blanks)
            if isinstance(cut.values, tuple) and cut.values:
                values = tuple([(feature.categories or ())[code - 1] for code in cut.values])
                condition = Membership(feature.name, values, cut.negated, cut.takes_blanks)
            elif cut.values:
                decided = reduce(np.logical_and, passing[:own] + passing[own + 1 :], reaches)
                condition, passing[own] = _bound(truth, feature, cut, passing[own], decided)
            by_column.setdefault(cut.column, []).append(condition)
        return [reduce(both, each) for each in by_column.values()], reduce(np.logical_and, passing)


def _bound(
    truth: TrainingSet, feature: Feature, cut: Cut, passing: Flags, decided: Flags
) -> tuple[Condition, Flags]:
    """A bound midway between the rows that it alone decides, and the rows that pass it."""
    values = truth.columns[truth.schema.positions[feature.name]].astype(np.float64)
    sides = [~np.isnan(values) & (passing != is_low) for is_low in (cut.negated, not cut.negated)]
    low, high = (values[side & decided if (side & decided).any() else side] for side in sides)
    assert feature.scale
    end = feature.scale.thresholds(low.max(keepdims=True), high.min(keepdims=True)).item()
    passing = np.where(np.isnan(values), cut.takes_blanks, (values > end) == cut.negated)
    if feature.categories is None:
        bound = feature.scale.bound_at(end)
        above, up_to = (bound, None) if cut.negated else (None, bound)
        return Interval(feature.name, above, up_to, cut.takes_blanks), passing
    # An undeclared value joins the heavier side, so the lighter one is listed.
    weight = truth.outcomes.take(decided).weight
    is_heavier = bool(decided.any() and np.average(passing[decided], weights=weight) > 1 / 2)
    is_listed = ((np.arange(len(feature.codes)) > end) == cut.negated) != is_heavier
    levels = tuple(compress(feature.codes, is_listed))
    return Membership(feature.name, levels, is_heavier, cut.takes_blanks), passing
