"""`fit` and `cross_validate`: prepare, grow candidates in every fold, draw their curves, choose."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Literal

import attrs
import numpy as np

from treerules import options
from treerules.data.training import Request, read_training_set
from treerules.editing.policies import Policy
from treerules.growing.forest import ranked_set
from treerules.model import Direction, Name, Task, Value, WeightsAre
from treerules.model.criteria import DEVIANCES, Criterion, Loss
from treerules.model.tree import Tree
from treerules.options import Progress, reporting, stages
from treerules.pruning.cost_complexity import Curve
from treerules.selection import choice, tuning
from treerules.selection.candidates import Candidate, FoldTrees, Job, candidates_for
from treerules.selection.first import First
from treerules.selection.folds import make_folds
from treerules.selection.preparing import against_the_rest, prepare, winsorised
from treerules.selection.search import Chosen
from treerules.selection.significance import first_split_is_significant
from treerules.threads import thread_count


def fit(
    X: Any,
    y: Any,
    *,
    first: Policy | None = None,
    max_leaves: int | None = None,
    loss: Loss | None = None,
    folds: int | Iterable[tuple[Any, Any]] = 5,
    groups: Any = None,
    seed: int = 0,
    task: Task | None = None,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_samples_split: float = 2,
    min_samples_leaf: float | None = None,
    min_gain: float = 0.0,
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
    """A small, accurate tree, with its size chosen by cross-validation.

    Args:
        X: A data frame, a 2-D array, a list of rows, a list of dicts or a dict of columns.
        y: One target for each row.
        first: Rules of your own, as for `write_rules`. They come first, and count in `max_leaves`.
        max_leaves: Search for the most accurate tree with at most this many leaves.
        loss: "mistakes" for labels, or "brier" to rank risk by probability. By default it ranks
            risk if `positive` is given, or if counting mistakes leaves one leaf. For numbers it is
            "squared_error", or "poisson" for rates.
        folds: A number, or (train, test) pairs of row positions, as for rows in order of time.
        groups: A column's name, or one value a row, where several rows are of one subject.
            A group stays in one fold, and its column is never split on.
        seed: Decides which rows go in which fold.
        min_samples_leaf: The fewest rows in a leaf, or their share. The folds may choose more.
        weights_are: As for `build`. Whole weights that may be either are refused until you say.

    The other options are those of `build`. Identifiers are left out, where `build` refuses them.

    >>> ages = list(range(20, 70))
    >>> tree = fit({"age": ages}, ["yes" if age > 50 or age == 33 else "no" for age in ages])
    >>> [(rule.when, rule.prediction) for rule in rules(tree)]
    [('age <= 50', 'no'), ('age > 50', 'yes')]
    """
    return _fitted(Request(**locals()), Chosen.tree)


def taking_options_of[**Options](
    model: Callable[Options, Tree],
) -> Callable[[Any], Callable[Options, Curve]]:
    """Show editors, type checkers and `help` another function's signature."""

    def decorate(function: Any) -> Any:
        function.__signature__ = inspect.signature(model).replace(return_annotation=Curve)
        return function

    return decorate


@taking_options_of(fit)
def cross_validate(X: Any, y: Any, **given: Any) -> Curve:
    """The curve behind `fit`: the cross-validated loss at each size, and its standard error.

    It takes the options of `fit`, which returns `curve.tree_at(curve.chosen)`.

    >>> curve = cross_validate({"x": list(range(40))}, ["a"] * 20 + ["b"] * 20)
    >>> [point.leaves for point in curve], curve.chosen
    ([2, 1], 0)
    """
    return _fitted(request_to(fit, X, y, given), Chosen.curve)


def request_to(function: Callable[..., Tree], X: Any, y: Any, given: dict[str, Any]) -> Request:
    call = inspect.signature(function).bind(X, y, **given)
    call.apply_defaults()
    return Request(**call.arguments)


def _fitted[Result](request: Request, finish: Callable[[Chosen], Result]) -> Result:
    threads = thread_count(request.threads)
    max_leaves = options.optional_whole_number("max_leaves", request.max_leaves, 1)
    if request.criterion is None and isinstance(request.loss, str) and request.loss in DEVIANCES:
        request.criterion = request.loss
    with reporting(request.progress) as progress:
        training = read_training_set(request, drops_identifiers=True, refuses_leaks=True)
        prepared = prepare(training, request, least_for_category=2)  # one row cannot be tested
        loss = training.schema.loss(request.loss)
        first = First(request.first, training)
        max_leaves = first.room_within("max_leaves", max_leaves)
        folds = make_folds(request.folds, request.seed, prepared)
        prepared, folds = first.rows_left(prepared, folds)
        with ranked_set(against_the_rest(prepared.training), threads) as data:
            job = Job(data, prepared, first, folds, loss, max_leaves, stages(progress))
            chosen = _choose(job, request.criterion)
            if chosen.is_single_leaf and request.loss is None and loss == "mistakes":
                risk = _choose(job._replace(loss="brier"), request.criterion)
                chosen = chosen if risk.is_single_leaf else risk
            return finish(chosen)


def _choose(job: Job, criterion: Criterion | None) -> Chosen:
    """The candidate and the penalty for a leaf that do best in the folds."""
    if job.loss == "brier":  # class weights change labels, and leave probabilities alone
        job = job.seeing(schema=attrs.evolve(job.seen.schema, class_weight=None))
    candidates = candidates_for(job, criterion)
    if job.seen.schema.criterion == "squared_error":
        job = _without_outliers(job, candidates[0])
    has_room = job.max_leaves is not None or job.loss == "brier"
    price = tuning.LOW_PRICE_OF_SIZE if has_room else tuning.PRICE_OF_SIZE
    data, settings = job.grown_by(candidates[0].criterion), candidates[0].settings
    is_plain = partial(first_split_is_significant, data, settings, job.prepared.event_size)
    for floor in tuning.IMPURITY_FLOORS:
        tried = [FoldTrees(job, each.with_floor(floor)) for each in candidates]
        if job.max_leaves == 1 or not choice.beats_a_single_leaf(tried, is_plain):
            return Chosen(tried[0], 0, tried[0].mean_losses)
        trees, point, costs = choice.choose(tried, price)
        if not trees.stopped_too_soon(point):
            break
        candidates = [trees.candidate]
    return Chosen(trees, point, costs)


def _without_outliers(job: Job, candidate: Candidate) -> Job:
    """Winsorise outliers, unless the folds predict that they lie in the tail. Those are real."""
    target, pulled_in = job.seen.outcomes.target, winsorised(job.seen)
    if (pulled_in == target).all():
        return job
    trees = FoldTrees(job, candidate)
    rows, predicted = trees.held_out.rows, trees.predictions(choice.best_point(trees))
    real = rows[(predicted - pulled_in[rows]) * np.sign(target - pulled_in)[rows] > 0]
    pulled_in[real] = target[real]
    return job.seeing(outcomes=job.seen.outcomes._replace(target=pulled_in))
