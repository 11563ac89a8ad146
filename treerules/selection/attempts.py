"""What `fit` tries, and what it tries next if that finds nothing."""

from typing import Any

import attrs

from treerules import options
from treerules.data.training import Request, read_training_set
from treerules.growing import checked_settings
from treerules.growing.forest import RankedSet, ranked_set
from treerules.model.criteria import DEVIANCES, Loss
from treerules.model.values import Floats
from treerules.options import Progress, portion, reporting
from treerules.pruning.curve import Curve
from treerules.selection.by_budget import sized_by_budget
from treerules.selection.by_price import sized_by_price
from treerules.selection.choice import Sized
from treerules.selection.evidence import Evidence, guarded, weigh
from treerules.selection.folds import make_folds
from treerules.selection.taming import without_heavy_tails, without_outliers
from treerules.selection.trial import Job
from treerules.selection.tuning import TUNING
from treerules.threads import thread_count

# With a gain of this many standard errors, a target's tails have hidden nothing that matters.
_AMPLE_Z_SCORE = 4.0
_FLOOR_STEP = 30
# Each run of the builder takes this share of the progress that is left, as more may follow.
_SHARE_OF_PROGRESS = 0.8


def choose_curve(request: Request) -> Curve:
    """The curve behind `fit`."""
    threads = thread_count(request.threads)
    if request.criterion is None and isinstance(request.loss, str) and request.loss in DEVIANCES:
        request = request._replace(criterion=request.loss)
    with reporting(request.progress) as progress:
        evidence = weigh(read_training_set(request, guards_against_leaks=True))
        schema = evidence.training.schema
        loss = schema.loss(request.loss)
        with ranked_set(evidence.training, threads) as data:
            attempts = _Attempts(request, evidence, data, progress)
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
    def __init__(
        self, request: Request, evidence: Evidence, data: RankedSet, progress: Progress | None
    ) -> None:
        self._request, self._evidence, self._data = request, evidence, data
        self._progress, self._done = progress, 0.0
        self._max_leaves = options.optional_whole_number("max_leaves", request.max_leaves, 1)
        self._settings = checked_settings(data.training.n_rows, *request.limits)
        self._folds = make_folds(request.folds, request.seed, evidence)

    def ranking_risk(self) -> Sized:
        """Score probabilities. Where a class is rare, Gini would cut off a few lucky rows."""
        schema, training = self._data.training.schema, self._data.training
        criterion: Any = self._request.criterion or "entropy"
        schema = attrs.evolve(schema, criterion=criterion, ranks_risk=schema.positive is not None)
        data = self._data._replace(training=training._replace(schema=schema))
        return self.run(data, "brier", TUNING.least_rows_for_mean)

    def winsorised(self) -> Sized:
        """Pull in any outliers and then, if little is found, heavy tails as a whole."""
        data, outcomes = self._data, self._data.training.outcomes
        clipped = without_outliers(outcomes, self._evidence.row_weight)
        sized = self.run(data, "squared_error", TUNING.least_rows_for_mean, clipped, True)
        if sized.z_score >= _AMPLE_Z_SCORE or (clipped := without_heavy_tails(outcomes)) is None:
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
        settings = guarded(self._settings, self._request, self._evidence, least_leaf)
        truth, outcomes = None, data.training.outcomes
        if clipped is not None:
            truth, outcomes = outcomes.target, outcomes._replace(target=clipped)
        data = data._replace(training=data.training._replace(outcomes=outcomes))
        charges = charges_distortion and clipped is not None
        while True:
            start, self._done = self._done, self._done + _SHARE_OF_PROGRESS * (1 - self._done)
            stage = portion(self._progress, start, self._done)
            job = Job(data, truth, self._evidence, self._folds, settings, loss, stage, charges)
            if self._max_leaves is not None:
                return sized_by_budget(job, self._max_leaves)
            if not (sized := sized_by_price(job)).stopped_too_soon:
                return sized
            floor = settings.min_impurity_share / _FLOOR_STEP
            settings = settings._replace(min_impurity_share=floor if floor > 1e-5 else 0.0)
