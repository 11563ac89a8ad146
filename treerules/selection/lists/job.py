"""A table as the search sees it: on a grid, where rows that are alike in every way are one."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from treerules.arrays import sum_by
from treerules.data.leaks import LEAST_ROWS_TO_JUDGE
from treerules.data.training import Request, TrainingSet
from treerules.growing.forest import Subset, joined_outcomes, ranked_set
from treerules.model import Ints
from treerules.options import Progress, optional_whole_number, stages
from treerules.selection.first import First
from treerules.selection.folds import Fold, HeldOut, make_folds
from treerules.selection.lists.cuts import make_grid
from treerules.selection.lists.listing import Problem
from treerules.selection.lists.objectives import Goal, Labels
from treerules.selection.preparing import against_the_rest, prepare, rows_alike
from treerules.selection.significance import first_split_is_significant


class Job(NamedTuple):
    """Rules are chosen on what is `seen`, with any positive class against the rest."""

    truth: TrainingSet
    seen: TrainingSet
    has_a_plain_split: Callable[[], bool]
    grid_rows: Ints  # by row of the table
    whole: Problem
    folds: list[Problem]
    held_out: HeldOut
    first: First
    fold_rows: list[Fold]
    stages: Iterator[Progress | None]

    def aiming(self, objective: Labels) -> Job:
        folds = [each.aiming(objective) for each in self.folds]
        return self._replace(whole=self.whole.aiming(objective), folds=folds)


def make_job(
    request: Request, training: TrainingSet, objective: Labels, progress: Progress | None
) -> Job:
    least_for_category = min(LEAST_ROWS_TO_JUDGE, training.n_cases // 10)  # fewer in tiny tables
    prepared = prepare(training, request, max(2, least_for_category))
    first = First(request.first, training)
    # Dealing a small table again steadies a goal's margin. Labels took 30% longer, for no gain.
    most_rounds = 3 if isinstance(objective, Goal) else 1
    folds = make_folds(request.folds, request.seed, prepared, most_rounds)
    (truth, settings, _), folds = first.rows_left(prepared, folds)
    max_rules = optional_whole_number("max_rules", request.max_rules, 1)
    most_rules = first.room_within("max_rules", max_rules) or math.inf
    most_conditions = optional_whole_number("max_conditions", request.max_conditions, 1) or math.inf
    limits = most_rules - 1, most_conditions, settings.min_samples_leaf, settings.min_samples_split
    seen = against_the_rest(truth, least_classes=2)
    alike = rows_alike([*seen.columns.values(), seen.outcomes.target], seen.n_rows)
    firsts, grid_rows = np.unique(alike.first, return_inverse=True)
    grid = make_grid(seen, firsts, sum_by(grid_rows, seen.outcomes.weight, 0))
    schema, target = seen.schema, seen.outcomes.target[firsts]
    cost_of_a_case = seen.outcomes.cost_or_ones(schema).sum() / seen.n_cases

    def problem(subset: Subset) -> Problem:
        outcomes, rows = joined_outcomes([subset], seen.outcomes), grid_rows[subset.rows]
        weight, cases = sum_by(rows, outcomes.cost(schema), len(target)) / cost_of_a_case, None
        if limits[2:] != (1, 2):
            cases = sum_by(rows, schema.counts(outcomes.weight), len(target))
            cases *= seen.n_cases / cases.sum()  # so a fold's limits are in proportion
        # What noise can gain goes as the root of the rows: of a fold, or of a rarer class.
        sizes = sum_by(target, weight, len(schema.class_codes)) + 1
        shares = np.minimum(1, sizes / np.sort(sizes)[-2:][0]) * weight.sum() / seen.n_cases
        return Problem(grid, target, *limits, weight, cases, np.sqrt(shares), objective)

    @cache
    def has_a_plain_split() -> bool:
        with ranked_set(seen, threads=1) as data:
            return first_split_is_significant(data, settings, 0.0)

    whole, held_out = problem(Subset(np.arange(seen.n_rows))), HeldOut(folds, seen)
    by_fold = [problem(each.train) for each in folds]
    rows = truth, seen, has_a_plain_split, grid_rows
    return Job(*rows, whole, by_fold, held_out, first, folds, stages(progress))
