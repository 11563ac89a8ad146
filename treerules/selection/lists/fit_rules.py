"""`fit_rules` and `cross_validate_rules`: prepare, search in every fold, choose, and write."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import attrs
import numpy as np

from treerules import options
from treerules.data.tables import read_table
from treerules.data.targets import read_target, read_weights
from treerules.data.training import Request, TrainingSet, read_training_set
from treerules.editing.policies import Policy
from treerules.errors import DataError, OptionError
from treerules.model import ROUNDING, Direction, Name, Task, Value, WeightsAre
from treerules.model.tree import Tree
from treerules.options import Progress, reporting
from treerules.pruning.cost_complexity import Curve
from treerules.selection import choice
from treerules.selection.fit import request_to, taking_options_of
from treerules.selection.lists.job import Job, make_job
from treerules.selection.lists.objectives import Goal, Labels, Risk
from treerules.selection.lists.sizing import list_at, path, single_leaf, tested
from treerules.selection.lists.tuning import PRICE_OF_SIZE
from treerules.selection.lists.writing import Chosen
from treerules.selection.tuning import LOW_PRICE_OF_SIZE
from treerules.threads import thread_count

_FIGURES = {"max_flagged": "share flagged", "min_recall": "recall", "min_precision": "precision"}
# More whole numbers than this are probably amounts, unless the user says that they are classes.
_MOST_NUMBERED_CLASSES = 30


def fit_rules(
    X: Any,
    y: Any,
    *,
    first: Policy | None = None,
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
        first: Rules of your own, as for `write_rules`. They come first, and count in `max_rules`
            and towards a goal.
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
    thread_count(request.threads)  # only checked: the search's steps are too small to share
    with reporting(request.progress) as progress:
        training = _read_classes(request)
        has_positive = training.schema.positive is not None and len(training.schema.class_codes) > 1
        objective = _goal(request, has_positive) or _objective(request, has_positive)
        job = make_job(request, training, objective, progress)
        if isinstance(objective, Goal):
            return finish(_meeting(job, objective))
        chosen = _choose(job)
        if not chosen.listing and type(objective) is Labels:
            risk = _choose(job.aiming(Risk(has_positive)))
            # The folds have found that no label is worth changing at the user's costs.
            if risk.listing and not (request.class_weight and np.ptp(risk.listing.table.argmax(1))):
                chosen = risk
        return finish(chosen)


def _objective(request: Request, has_positive: bool) -> Labels:
    if request.positive is not None and request.class_weight is None:
        return Risk(has_positive)
    return Labels(has_positive and (request.positive is not None or bool(request.monotone)))


def _goal(request: Request, has_positive: bool) -> Goal | None:
    if not (goals := [name for name in _FIGURES if getattr(request, name) is not None]):
        return None
    name, *others = goals + ["class_weight"] * (request.class_weight is not None)
    if others:
        raise OptionError(f"Pass {name} or {others[0]}, not both: each says which rows to flag.")
    level = options.finite_number(name, getattr(request, name))
    if not 0 < level <= 1 or (name, level) == ("max_flagged", 1):
        raise OptionError(f"{name} is a share between 0 and 1, such as 0.05 for 5%, not {level:g}.")
    if not has_positive:
        raise OptionError(f"{name} needs y to have two classes, or more with one named positive=.")
    return Goal(True, name, level)


def _choose(job: Job) -> Chosen:
    """The list at the price that does best in the folds or, failing that, at the next best."""
    tried = tested(job, path(job))
    if choice.best_point(tried) and choice.beats_a_single_leaf([tried], job.has_a_plain_split):
        has_room = job.whole.most_rules < math.inf or type(job.whole.objective) is not Labels
        costs = choice.choose([tried], LOW_PRICE_OF_SIZE if has_room else PRICE_OF_SIZE)[2]
        for point in costs.argsort(stable=True)[: np.isfinite(costs).sum()].tolist():
            if listing := list_at(job, tried.points[point]):
                return Chosen(job, tried, point, listing)
    return Chosen(job, tried, 0, None)


def _meeting(job: Job, goal: Goal) -> Chosen:
    """The list that meets a goal together with the rules that come first, or else a refusal."""
    asked, own, start, span, plainest = f"{goal.option}={goal.level:g}", goal, 0.0, 1.0, None
    if job.first.n_rules:
        flagged, cleared, left = job.first.weights()
        # The goal's figure if none of the rows left is flagged, and if all are.
        if_none = goal.figure(np.array([flagged, cleared + left]))
        if_all = goal.figure(np.array([flagged + left, cleared]))
        none_will_do = flagged.any() and goal.shortfall(if_none) <= 0
        all_will_do = cleared.any() and goal.shortfall(if_all) <= 0
        seeks_positives = goal.option != "min_recall"
        if none_will_do or all_will_do:
            flags_all = all_will_do and (seeks_positives or not none_will_do)
            plainest = Chosen(job, tested(job, [single_leaf(job)]), 0, None, bool(flags_all))
            if flags_all == seeks_positives:  # no list can do better
                return plainest
        if goal.option == "min_precision":
            own = attrs.evolve(goal, ahead=tuple(flagged / left.sum()))
        elif goal.shortfall(best := min(if_none, if_all, key=goal.shortfall)) > 0:
            figure = f"{_FIGURES[goal.option]} of {best:.3g} at best"
            raise DataError(f"{asked} is out of reach: the rules of first= leave a {figure}.")
        else:  # the figure of all the rows is a straight line in that of the rows left
            start, span = if_none, if_all - if_none
            own = attrs.evolve(goal, level=max((goal.level - start) / span, ROUNDING))
    if (chosen := _choose(job.aiming(own))).listing:
        return chosen
    if plainest:
        return plainest
    reason = "No rule within the limits picks out the positive class better than chance."
    if (best_left := _best_within_reach(chosen, own)) is not None:
        best = start + span * best_left
        reason = f"The best {_FIGURES[goal.option]} within reach is about {best:.3g}."
    raise DataError(f"{asked} is out of reach, but by flagging all rows or none. {reason}")


def _best_within_reach(chosen: Chosen, goal: Goal) -> float | None:
    """From the best figure in the folds, goals nearer to the user's are tried by bisection."""
    short = [each for each in chosen.tried.figures_reached(goal) if goal.shortfall(each) > 0]
    if not (short and chosen.job.has_a_plain_split()):
        return None
    best, refused = min(short, key=goal.shortfall), goal.level
    for _ in range(3):
        level = (best + refused) / 2
        is_met = _choose(chosen.job.aiming(attrs.evolve(goal, level=level))).listing
        best, refused = (level, refused) if is_met else (best, level)
    return best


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
    return read_training_set(request, drops_identifiers=True, refuses_leaks=True)
