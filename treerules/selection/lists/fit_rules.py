"""`fit_rules` and `cross_validate_rules`: prepare, search in every fold, choose, and write."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

from treerules import options
from treerules.arrays import sum_by
from treerules.data.leaks import LEAST_ROWS_TO_JUDGE
from treerules.data.tables import read_table
from treerules.data.targets import read_target, read_weights
from treerules.data.training import Request, TrainingSet, read_training_set
from treerules.errors import DataError, OptionError
from treerules.growing.forest import ranked_set
from treerules.model import Direction, Name, Task, Value, WeightsAre
from treerules.model.tree import Tree
from treerules.options import Progress, reporting, stages
from treerules.pruning.cost_complexity import Curve
from treerules.selection import choice
from treerules.selection.fit import request_to, taking_options_of
from treerules.selection.folds import make_folds
from treerules.selection.lists.cuts import highest, make_grid
from treerules.selection.lists.listing import Limits
from treerules.selection.lists.objectives import Goal, Labels, Risk
from treerules.selection.lists.sizing import FoldLists, Job
from treerules.selection.lists.tuning import PRICE_OF_SIZE
from treerules.selection.lists.writing import Chosen
from treerules.selection.preparing import Prepared, against_the_rest, prepare, rows_alike
from treerules.selection.significance import first_split_is_significant
from treerules.selection.tuning import LOW_PRICE_OF_SIZE
from treerules.threads import thread_count

_FIGURES = {
    "max_flagged": "share of flagged rows",
    "min_recall": "recall",
    "min_precision": "precision",
}
# More whole numbers than this are probably amounts, unless the user says that they are classes.
_MOST_NUMBERED_CLASSES = 30


def fit_rules(
    X: Any,
    y: Any,
    *,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    max_flagged: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    folds: int | Iterable[tuple[Any, Any]] = 5,
    groups: Any = None,
    seed: int = 0,
    task: Task | None = None,
    min_samples_split: float = 2,
    min_samples_leaf: float | None = None,
    sample_weight: Any = None,
    weights_are: WeightsAre | None = None,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    positive: Value | None = None,
    categorical: Iterable[Name] | None = None,
    ordered: Mapping[Any, Iterable[Value]] | None = None,
    monotone: Mapping[Any, Direction] | None = None,
    feature_names: Iterable[Name] | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Tree:
    """A short, ordered list of rules for classes: the first rule that a row meets decides.

    The result is an ordinary `Tree`, sized by cross-validation. It may have one goal, which is to
    hold on new rows: every rule then flags the positive class. With none, and if no rule would
    change a label, the list picks out the rows at the highest risk.

    Args:
        X: A data frame, a 2-D array, a list of rows, a list of dicts or a dict of columns.
        y: One class for each row.
        max_rules: Search for the best list of at most this many rules, counting "otherwise".
        max_conditions: The most columns that any one rule tests.
        max_flagged: Catch the most positives, and flag at most this share of the rows.
        min_recall: Raise the fewest false alarms, and catch at least this share of the positives.
        min_precision: Catch the most positives, with at least this share of the flags right.
        positive: The class that rules pick out. Without a goal or `class_weight`, they rank risk.

    The other options are those of `fit`.

    >>> X = {"age": list(range(20, 70)) * 2, "plan": ["free"] * 50 + ["pro"] * 50}
    >>> y = ["yes" if age > 50 and plan == "pro" else "no" for age, plan in zip(*X.values())]
    >>> [(rule.when, rule.prediction) for rule in rules(fit_rules(X, y))]
    [('age > 50 and plan = pro', 'yes'), ('no earlier rule', 'no')]
    """
    return _fitted(Request(**locals()), Chosen.tree)


@taking_options_of(fit_rules)
def cross_validate_rules(X: Any, y: Any, **given: Any) -> Curve:
    """The curve behind `fit_rules`: the cross-validated loss at each number of rules.

    It takes the options of `fit_rules`, which returns `curve.tree_at(curve.chosen)`.

    >>> curve = cross_validate_rules({"x": list(range(60))}, sorted("abc" * 20))
    >>> curve[curve.chosen].leaves, curve.tree_at(-1).n_leaves
    (3, 1)
    """
    return _fitted(request_to(fit_rules, X, y, given), Chosen.curve)


def _fitted[Result](request: Request, finish: Callable[[Chosen], Result]) -> Result:
    threads = thread_count(request.threads)
    with reporting(request.progress) as progress:
        training = _read_classes(request)
        objectives = _objectives(request, training)
        tenth = training.n_cases // 10  # tiny tables get a lower floor
        prepared = prepare(training, request, max(2, min(LEAST_ROWS_TO_JUDGE, tenth)))
        job, single = _job(request, prepared, progress), None

        def is_plain() -> bool:
            with ranked_set(job.seen, threads) as data:
                return first_split_is_significant(data, prepared.settings, 0.0)

        for objective in objectives:
            tried = FoldLists(job, objective)
            single = single or Chosen(tried, prepared.training, 0, None)
            is_luck = choice.best_point(tried) > 0 and not choice.beats_a_single_leaf(
                [tried], is_plain
            )
            if choice.best_point(tried) and not is_luck:
                has_room = request.max_rules is not None or isinstance(objective, Risk)
                price = LOW_PRICE_OF_SIZE if has_room else PRICE_OF_SIZE
                costs = choice.choose([tried], price)[2]
                ties = highest(-costs)  # midway between the prices that give the same lists
                for found in tried.lists(ties.item(len(ties) // 2)):
                    return finish(Chosen(tried, prepared.training, *found))
            if isinstance(objective, Goal):
                raise _out_of_reach(objective, [] if is_luck else tried.figures)
        assert single
        return finish(single)


def _objectives(request: Request, training: TrainingSet) -> list[Labels]:
    """What to search for. The second serves if the first finds no rule."""
    seen = against_the_rest(training).schema
    positive = seen.target_type.positive_code if len(seen.class_codes) == 2 else None
    goals = [name for name in _FIGURES if getattr(request, name) is not None]
    if not goals:
        if request.positive is not None and request.class_weight is None:
            return [Risk(positive)]
        labels = Labels(positive if request.positive is not None or request.monotone else None)
        return [labels, Risk(positive, keeps_label=request.class_weight is not None)]
    name, *others = goals + ["class_weight"] * (request.class_weight is not None)
    if others:
        raise OptionError(f"Pass {name} or {others[0]}, not both: each says which rows to flag.")
    level = options.finite_number(name, getattr(request, name))
    if not 0 < level <= 1 or (name, level) == ("max_flagged", 1):
        raise OptionError(f"{name} is a share between 0 and 1, such as 0.05 for 5%, not {level:g}.")
    if positive is None:
        classes = options.show_some(seen.classes or ())
        raise OptionError(
            f"{name} needs a positive= class and at least one other. y has {classes}."
        )
    return [Goal(positive, name, level)]


def _job(request: Request, prepared: Prepared, progress: Progress | None) -> Job:
    limits = Limits(
        (options.optional_whole_number("max_rules", request.max_rules, 1) or math.inf) - 1,
        options.optional_whole_number("max_conditions", request.max_conditions, 1) or math.inf,
        prepared.settings.min_samples_leaf,
        prepared.settings.min_samples_split,
    )
    seen = against_the_rest(prepared.training)
    target, weight = seen.outcomes
    alike = rows_alike([*seen.columns.values(), target], seen.n_rows)
    rows, grid_rows = np.unique(alike.first, return_inverse=True)
    grid = make_grid(seen, rows, sum_by(grid_rows, weight, 0))
    folds = make_folds(request.folds, request.seed, prepared, deals_again=False)
    return Job(seen, grid, target[rows], grid_rows, folds, limits, stages(progress))


def _out_of_reach(goal: Goal, figures: list[float]) -> DataError:
    short = [figure for figure in figures if goal.shortfall(figure) > 0]
    reason = "No rule within the limits picks out the positive class better than chance."
    if short:
        best = min(short, key=goal.shortfall)
        reason = (
            f"The best {_FIGURES[goal.option]} that rules reached on held-out rows is {best:.3g}."
        )
    return DataError(
        f"{goal.option}={goal.level:g} is out of reach, but by flagging all rows or none. {reason}"
    )


def _read_classes(request: Request) -> TrainingSet:
    if request.task is None:
        table = read_table(request.X)
        y = read_target(table, request.y, read_weights(table, request.sample_weight)[0])
        if isinstance(y, np.ndarray):
            are_labels = (y == np.rint(y)).all() and len(np.unique(y)) <= _MOST_NUMBERED_CLASSES
            request.task = "classification" if are_labels else "regression"
    if isinstance(request.task, str) and request.task == "regression":
        raise DataError(
            "fit_rules is for classes, and y holds amounts. Use fit or, if each value is a class, "
            'pass task="classification".'
        )
    return read_training_set(request, guards_against_leaks=True)
