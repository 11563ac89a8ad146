"""`fit` and `cross_validate`: what they try, and what they try next if that finds nothing."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import attrs

from treerules import options
from treerules.data.training import Request, read_training_set
from treerules.growing import checked_settings
from treerules.growing.forest import RankedSet, ranked_set
from treerules.model import Direction, Floats, Name, Task, Value, WeightsAre
from treerules.model.criteria import DEVIANCES, Criterion, Loss
from treerules.model.tree import Tree
from treerules.options import Progress, portion, reporting
from treerules.pruning.cost_complexity import Curve
from treerules.selection import preparing
from treerules.selection.choice import Sized
from treerules.selection.folds import make_folds
from treerules.selection.preparing import Prepared
from treerules.selection.sizing import sized_by_budget, sized_by_price
from treerules.selection.trial import Job
from treerules.selection.tuning import TUNING
from treerules.threads import thread_count

# With a gain of this many standard errors, a target's tails have hidden nothing that matters.
_AMPLE_Z_SCORE = 4.0
_FLOOR_STEP = 30
# Each run of the builder takes this share of the progress that is left, as more may follow.
_SHARE_OF_PROGRESS = 0.8


def fit(
    X: Any,
    y: Any,
    *,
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
        max_leaves: Search for the most accurate tree with at most this many leaves.
        loss: "mistakes" for labels, or "brier" to rank risk by probability. By default it counts
            mistakes, and ranks risk if that leaves one leaf. For numbers it is "squared_error",
            or "poisson" for rates.
        folds: A number, or (train, test) pairs of row positions, as for rows in order of time.
        groups: A column's name, or one value a row, where several rows are of one subject.
            A group stays in one fold, and its column is never split on.
        seed: Decides which rows go in which fold.
        min_samples_leaf: By default a leaf weighs at least 2 rows, or 6 if its mean or its
            probabilities are what is scored.

    The other options are those of `build`. Identifiers are left out, where `build` refuses them.

    >>> ages = list(range(20, 70))
    >>> tree = fit({"age": ages}, ["yes" if age > 50 or age == 33 else "no" for age in ages])
    >>> [(rule.when, rule.prediction) for rule in rules(tree)]
    [('age <= 50', 'no'), ('age > 50', 'yes')]
    """
    curve = choose_curve(Request(**locals()))
    return curve.tree_at(curve.chosen or 0)


def _taking_options_of[**Options](
    model: Callable[Options, Tree],
) -> Callable[[Any], Callable[Options, Curve]]:
    """Show editors, type checkers and `help` another function's signature."""

    def decorate(function: Any) -> Any:
        function.__signature__ = inspect.signature(model).replace(return_annotation=Curve)
        return function

    return decorate


@_taking_options_of(fit)
def cross_validate(X: Any, y: Any, **given: Any) -> Curve:
    """The curve behind `fit`: the cross-validated loss at each size, and its standard error.

    It takes the options of `fit`, which returns `curve.tree_at(curve.chosen)`.

    >>> curve = cross_validate({"x": list(range(40))}, ["a"] * 20 + ["b"] * 20)
    >>> [point.leaves for point in curve], curve.chosen
    ([2, 1], 0)
    """
    call = inspect.signature(fit).bind(X, y, **given)
    call.apply_defaults()
    return choose_curve(Request(**call.arguments))


def choose_curve(request: Request) -> Curve:
    threads = thread_count(request.threads)
    if request.criterion is None and isinstance(request.loss, str) and request.loss in DEVIANCES:
        request.criterion = request.loss
    with reporting(request.progress) as progress:
        prepared = preparing.prepare(read_training_set(request, guards_against_leaks=True))
        schema = prepared.training.schema
        loss = schema.loss(request.loss)
        with ranked_set(prepared.training, threads) as data:
            attempts = _Attempts(request, prepared, data, progress)
            if loss == schema.criterion == "squared_error":
                return attempts.winsorised().curve
            if loss == "brier":
                return attempts.ranking_risk().curve
            if loss != "mistakes":
                return attempts.run(data, loss, TUNING.least_rows_for_mean).curve
            sized = attempts.run(data, loss, TUNING.least_rows_for_label)
            if sized.is_single_leaf and request.loss is None:
                risk = attempts.ranking_risk()
                sized = sized if risk.is_single_leaf else risk
            return sized.curve


class _Attempts:
    """Fits of one table on the same folds, under different losses or targets."""

    def __init__(
        self, request: Request, prepared: Prepared, data: RankedSet, progress: Progress | None
    ) -> None:
        self._request, self._prepared, self._data = request, prepared, data
        self._progress, self._share = progress, 0.0
        self._max_leaves = options.optional_whole_number("max_leaves", request.max_leaves, 1)
        self._settings = checked_settings(data.training.n_cases, *request.limits)
        self._folds = make_folds(request.folds, request.seed, prepared)

    def ranking_risk(self) -> Sized:
        """Score probabilities. Where a class is rare, Gini would cut off a few lucky rows."""
        schema, training = self._data.training.schema, self._data.training
        criterion: Any = self._request.criterion or "entropy"
        schema = attrs.evolve(schema, criterion=criterion, ranks_risk=len(schema.class_codes) > 1)
        data = self._data._replace(training=training._replace(schema=schema))
        return self.run(data, "brier", TUNING.least_rows_for_mean)

    def winsorised(self) -> Sized:
        """Pull in any outliers and then, if little is found, heavy tails as a whole."""
        data, outcomes = self._data, self._data.training.outcomes
        clipped = preparing.without_outliers(outcomes, self._prepared.row_weight)
        sized = self.run(data, "squared_error", TUNING.least_rows_for_mean, clipped, True)
        if (
            sized.z_score >= _AMPLE_Z_SCORE
            or (clipped := preparing.without_heavy_tails(outcomes)) is None
        ):
            return sized
        other = self.run(data, "squared_error", TUNING.least_rows_under_heavy_tails, clipped)
        is_only_tree = sized.is_single_leaf and not other.is_single_leaf
        return other if is_only_tree or other.z_score > _AMPLE_Z_SCORE else sized

    def run(
        self,
        data: RankedSet,
        loss: Loss,
        least_leaf: int,
        clipped: Floats | None = None,
        charges_distortion: bool = False,
    ) -> Sized:
        """Grow and size a tree. Most keep few leaves, so small nodes are split only if need be."""
        settings = preparing.guarded(self._settings, self._request, self._prepared, least_leaf)
        truth, outcomes = None, data.training.outcomes
        if clipped is not None:
            truth, outcomes = outcomes.target, outcomes._replace(target=clipped)
        data = data._replace(training=data.training._replace(outcomes=outcomes))
        charges = charges_distortion and clipped is not None
        while True:
            start, self._share = self._share, self._share + _SHARE_OF_PROGRESS * (1 - self._share)
            stage = portion(self._progress, start, self._share)
            job = Job(data, truth, self._prepared, self._folds, settings, loss, stage, charges)
            if self._max_leaves is not None:
                return sized_by_budget(job, self._max_leaves)
            if not (sized := sized_by_price(job)).stopped_too_soon:
                return sized
            floor = settings.min_impurity_share / _FLOOR_STEP
            settings = settings._replace(min_impurity_share=floor if floor > 1e-5 else 0.0)
