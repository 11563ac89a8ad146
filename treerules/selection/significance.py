"""Whether a split of the training rows is more than the luckiest of all that were tried.

The folds see only about half of a weak pattern's z-score, so this finds some that they would miss.
"""

import math
from statistics import NormalDist

import numpy as np

from treerules.arrays import sum_by
from treerules.arrays.stats import ClassStats, NumberStats
from treerules.data.training import TrainingSet
from treerules.growing import Settings
from treerules.growing.forest import RankedSet, Subset, grow_many
from treerules.model.criteria import likelihood_ratio
from treerules.model.target_types import FEW_ROWS
from treerules.selection import tuning


def _is_significant(chi_square: float, freedom: int, log_tries: float) -> bool:
    """Whether a chi-square statistic would be rare even as the best of `exp(log_tries)`."""
    chance = max(tuning.SIGNIFICANCE * math.exp(-log_tries), 1e-300)
    z, spread = -NormalDist().inv_cdf(chance), 2 / (9 * freedom)
    if freedom == 1:
        return chi_square > NormalDist().inv_cdf(chance / 2) ** 2
    return chi_square > freedom * (1 - spread + z * math.sqrt(spread)) ** 3  # Wilson and Hilferty


def _weight_of_evidence(training: TrainingSet) -> float:
    """The weight of one independent case. The design effect of weights and groups raises it."""
    target, weight = training.outcomes
    if training.groups is None and (weight is None or training.independent_counts is not None):
        return 1.0
    cases = np.ones(len(target)) if weight is None else weight / training.weight_of_a_case
    if training.schema.classes is not None:
        target = target == sum_by(target, cases, 0).argmax()
    residual = target - np.average(target, weights=cases)
    residual /= np.abs(residual).max() or 1.0
    sums = cases * residual
    if training.groups is not None:
        sums = sum_by(training.groups, sums, 0)
    design_effect = np.square(sums).sum() / ((cases * np.square(residual)).sum() or 1.0)
    return training.weight_of_a_case * max(1.0, float(design_effect))


def first_split_is_significant(data: RankedSet, settings: Settings, event_size: float) -> bool:
    """Whether the best split of all the rows passes a G test or, for numbers, a t test."""
    training = data.training
    if training.schema.classes is None and not event_size:
        # A few rows from a long tail would pass for a pattern.
        settings = settings._replace(min_samples_leaf=max(settings.min_samples_leaf, FEW_ROWS))
    every, no_picks = Subset(np.arange(training.n_rows)), np.zeros((1, 0), np.int64)
    stump = grow_many(data, [every], settings._replace(max_depth=1), None, no_picks)
    if not stump.shape.is_branch[0]:
        return False
    stats, freedom = stump.stats.rolled_up(stump.shape), 1
    sides, weight = stats.take(np.array([1, 2])), _weight_of_evidence(training)
    if isinstance(sides, ClassStats):
        counts = sides.probabilities() * sides.sample_weight()[:, None] / weight
        statistic, freedom = likelihood_ratio(counts)
    elif event_size:
        statistic = float(stump.shape.gains(stats.training_loss("poisson"))[0]) / event_size
    else:
        statistic = _squared_t(sides, weight)
    feature, tries = training.schema.features[stump.table.feature[0]], float(len(training.columns))
    if feature.scale:
        # Cuts overlap. Those with the root of the rows or more a side are worth about this many
        # tries (Miller and Siegmund's maximally selected chi-square).
        tries *= np.clip(statistic * math.log(training.n_rows) / 2, 1, training.n_rows)
    else:
        freedom *= max(1, len(feature.codes) + feature.has_missing - 1)
    return _is_significant(statistic, freedom, math.log(tries))


def _squared_t(sides: NumberStats, weight: float) -> float:
    """The squared t statistic of two sides, by the more cautious of its two usual forms."""
    rows, squares = sides.amount / weight, sides.squared_error / weight
    variance = max((squares / rows**2).sum(), squares.sum() / rows.sum() * (1 / rows).sum())
    return float(np.square(np.ptp(sides.mean)) / variance) if variance else math.inf
