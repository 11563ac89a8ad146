"""The chosen list as a tree in the table's own terms, and all the lists as a curve."""

from functools import reduce
from itertools import compress
from typing import NamedTuple

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.arrays.stats import tally
from treerules.arrays.to_nodes import make_leaves
from treerules.data.training import TrainingSet
from treerules.model import Flags
from treerules.model.conditions import Condition, Interval, Membership, Presence, both
from treerules.model.nodes import Branch, Leaf, Node, Override
from treerules.model.splits import AllOf
from treerules.model.tree import Tree
from treerules.pruning.cost_complexity import Curve, CurvePoint
from treerules.selection.lists.cuts import Body, Cut, passes
from treerules.selection.lists.listing import Listing
from treerules.selection.lists.objectives import Goal, Labels, Risk
from treerules.selection.lists.sizing import FoldLists, Job


class Chosen(NamedTuple):
    """The folds' lists, the point that they favour, and its list on all the rows, if it has one."""

    tried: FoldLists
    truth: TrainingSet
    point: int
    listing: Listing | None

    def tree(self) -> Tree:
        bodies = () if self.listing is None else self.listing.bodies
        return _list_as_tree(self.tried.job, self.truth, self.tried.objective, bodies)

    def curve(self) -> Curve:
        """For each number of rules, the chosen point or else the one with the least loss."""
        tried, held_out = self.tried, self.tried.held_out
        found = sorted(
            tried.lists(0), key=lambda pair: (pair[0] == self.point, -tried.mean_losses[pair[0]])
        )
        by_size = {len(listing.table): (point, listing) for point, listing in found}
        points, trees = [], []
        for size, (point, listing) in sorted(by_size.items(), reverse=True):
            rule, target = np.indices(listing.table.shape).reshape(2, -1)
            share = listing.table.ravel() / listing.table.sum()
            training = float(
                tried.objective.row_losses([listing.table], rule, target, share) @ share
            )
            losses = tried.losses(point, tried.loss)
            validation = held_out.mean(losses), held_out.standard_error(losses)
            points.append(CurvePoint(size, None, training, *validation))
            trees.append(self._replace(listing=listing).tree())
        chosen = [by_size[each.leaves][0] for each in points].index(self.point)
        return Curve(tried.loss, tuple(points), chosen, trees.__getitem__, is_of_lists=True)


def _list_as_tree(
    job: Job, truth: TrainingSet, objective: Labels, bodies: tuple[Body, ...]
) -> Tree:
    """The chain of `AllOf` splits, with leaves that count the true rows and classes."""
    schema, rule_of_row, splits = truth.schema, np.zeros(truth.n_rows, np.int64), []
    if isinstance(objective, Goal) or (bodies and isinstance(objective, Risk)):
        schema = attrs.evolve(schema, ranks_risk=isinstance(objective, Risk))
    for number, body in enumerate(bodies):
        conditions, meets = _conditions(job, body, rule_of_row == number)
        rule_of_row += (rule_of_row == number) & ~meets
        splits.append(AllOf(conditions))
    stats = tally(schema, rule_of_row, len(bodies) + 1, *truth.outcomes)
    leaves = make_leaves(stats, np.arange(len(bodies) + 1))
    if isinstance(objective, Goal) or (
        bodies and type(objective) is Labels and objective.positive is not None
    ):
        classes, positive = list(schema.class_codes), schema.target_type.positive_code or 0
        left = truth.outcomes.take(rule_of_row == len(bodies))
        others = sum_by(left.target, left.cost(schema), len(classes))
        others[positive] = -1
        for rule, label in enumerate([positive] * len(bodies) + [int(others.argmax())]):
            if isinstance(objective, Goal) or label != stats.prediction[rule]:
                leaves[rule] = Leaf(leaves[rule].summary, Override(classes[label], None))
    node: Node = leaves.pop()
    for split, leaf in zip(reversed(splits), reversed(leaves), strict=True):
        node = Branch(split, leaf, node)
    return Tree(node, schema)


def _conditions(job: Job, body: Body, reaches: Flags) -> tuple[list[Condition], Flags]:
    """A body's conditions, one for each column, and the rows that meet them."""
    passing = [passes(cut, job.grid.columns, job.grid_rows) for cut in body]
    by_column: dict[int, list[Condition]] = {}
    for place, cut in enumerate(body):
        feature = job.grid.columns[cut.column].feature
        condition: Condition = Presence(feature.name, cut.takes_blanks)
        if isinstance(cut.values, tuple) and cut.values:
            values = tuple([(feature.categories or ())[code - 1] for code in cut.values])
            condition = Membership(feature.name, values, cut.negated, cut.takes_blanks)
        elif cut.values:
            decided = reduce(np.logical_and, passing[:place] + passing[place + 1 :], reaches)
            condition, passing[place] = _on_a_scale(job, cut, passing[place], decided)
        by_column.setdefault(cut.column, []).append(condition)
    return [reduce(both, each) for each in by_column.values()], reduce(np.logical_and, passing)


def _on_a_scale(job: Job, cut: Cut, passing: Flags, decided: Flags) -> tuple[Condition, Flags]:
    """A bound midway between the rows that it alone decides, and the rows that pass it."""
    feature = job.grid.columns[cut.column].feature
    values = job.seen.columns[job.seen.schema.positions[feature.name]].astype(np.float64)
    sides = [~np.isnan(values) & (passing != is_low) for is_low in (cut.negated, not cut.negated)]
    low, high = (values[side & decided if (side & decided).any() else side] for side in sides)
    is_whole = (np.nan_to_num(values) % 1 == 0).all(keepdims=True)
    assert feature.scale
    end = feature.scale.thresholds(low.max(keepdims=True), high.min(keepdims=True), is_whole).item()
    passing = np.where(np.isnan(values), cut.takes_blanks, (values > end) == cut.negated)
    if feature.categories is None:
        bound = feature.scale.bound_at(end)
        above, up_to = (bound, None) if cut.negated else (None, bound)
        return Interval(feature.name, above, up_to, cut.takes_blanks), passing
    # An undeclared value joins the heavier side, so the lighter one is listed.
    weight = job.seen.outcomes.take(decided).weight
    is_heavier = bool(decided.any() and np.average(passing[decided], weights=weight) > 1 / 2)
    is_listed = ((np.arange(len(feature.codes)) > end) == cut.negated) != is_heavier
    levels = tuple(compress(feature.codes, is_listed))
    return Membership(feature.name, levels, is_heavier, cut.takes_blanks), passing
