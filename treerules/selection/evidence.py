"""How far a table's rows can be trusted: what one row weighs, and which are independent."""

from itertools import compress
from typing import NamedTuple

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.data.leaks import is_varied
from treerules.data.training import Request, TrainingSet
from treerules.growing import Settings
from treerules.model.feature import Input
from treerules.model.values import Floats
from treerules.selection.copies import FEWEST_ROWS_TO_SHOW_COPIES, is_table_of_counts, original_rows
from treerules.selection.tuning import TUNING

# Larger whole weights, such as a survey's, say how much rows matter, not how often they were seen.
_MOST_MEAN_REPEATS = 10
# On tiny tables, a least number of rows is no more than one part in this many.
_LARGEST_LEAST_SHARE = 10


class Evidence(NamedTuple):
    """A training set as `fit` and `fit_rules` see it.

    Its rare categories have the code of a new one, and its copied rows share a group.
    """

    training: TrainingSet
    is_counts: bool
    row_weight: float  # the sample weight that stands for one row
    dependence: float  # how many rows are worth one independent row

    def at_most_a_tenth(self, rows: int) -> int:
        """A least number of rows, lowered for a tiny table."""
        weight = self.training.outcomes.weight
        n_rows = self.training.n_rows if weight is None else round(weight.sum() / self.row_weight)
        return min(rows, n_rows // _LARGEST_LEAST_SHARE)


def weigh(training: TrainingSet) -> Evidence:
    """What a training set is worth."""
    if is_table_of_counts(training):
        evidence = Evidence(training, True, 1.0, 1.0)
    else:
        if training.groups is None:
            training = training._replace(groups=original_rows(training))
        row_weight = _row_weight(training.outcomes.weight)
        evidence = Evidence(training, False, row_weight, _dependence(training, row_weight))
    least = max(2, evidence.at_most_a_tenth(TUNING.least_rows_for_category)) * evidence.row_weight
    return evidence._replace(training=_with_rare_categories_pooled(training, least * (1 - 1e-9)))


def _row_weight(weight: Floats | None) -> float:
    """Small multiples of one unit count as repeated rows, and others go by their mean."""
    if weight is None:
        return 1.0
    for unit in (float(weight.min()), 1.0):
        repeats = weight / unit
        if repeats.mean() <= _MOST_MEAN_REPEATS and np.allclose(
            repeats, np.rint(repeats), rtol=1e-9, atol=0
        ):
            return unit
    return float(weight.mean())


def _dependence(training: TrainingSet, row_weight: float) -> float:
    """The design effect: how much uneven weights and groups raise the variance of a mean."""
    target, weight = training.outcomes
    if weight is None and training.groups is None:
        return 1.0
    rows = np.ones(len(target)) if weight is None else weight / row_weight
    if training.groups is None and rows.sum() < FEWEST_ROWS_TO_SHOW_COPIES and not (rows % 1).any():
        return 1.0  # as for the repeated rows that these weights stand for
    if training.schema.classes is not None:
        target = target == sum_by(target, rows, 0).argmax()
    residual = target - np.average(target, weights=rows)
    residual /= np.abs(residual).max() or 1.0
    sums = (
        rows * residual if training.groups is None else sum_by(training.groups, rows * residual, 0)
    )
    return max(1.0, float(np.square(sums).sum() / ((rows * np.square(residual)).sum() or 1.0)))


def _with_rare_categories_pooled(training: TrainingSet, least_weight: float) -> TrainingSet:
    schema, columns = training.schema, dict(training.columns)
    features = list(schema.features)
    for at, codes in training.columns.items():
        if (feature := features[at]).scale:
            continue
        weights = sum_by(codes, training.outcomes.weight, len(feature.codes) + 1)
        common = frozenset(compress(feature.codes, weights[1:] >= least_weight))
        if len(common) == len(feature.codes):
            continue
        if common and is_varied(len(feature.codes), int(np.count_nonzero(codes))):
            # One-off values may be names or addresses, which a saved tree should not hold. Those
            # stay that `predict` would otherwise refuse, as near misses.
            near = set(Input(feature, common).known).intersection(feature.codes)
            features[at] = feature = attrs.evolve(feature, categories=common | near)
        rare = len(feature.codes) + 1
        recoded = [feature.codes[v] if v in common else rare for v in schema.features[at].codes]
        columns[at] = np.array([0, *recoded], codes.dtype).take(codes)
    if tuple(features) != schema.features:  # only the exact wording is true of unrecorded values
        schema = attrs.evolve(schema, features=features, from_training=False)
    return training._replace(schema=schema, columns=columns)


def guarded(settings: Settings, request: Request, evidence: Evidence, least_leaf: int) -> Settings:
    """A user's settings, with guards against overfitting and against needless work."""
    least_leaf = evidence.at_most_a_tenth(least_leaf) if request.min_samples_leaf is None else 0
    return settings._replace(
        max_depth=TUNING.deepest if settings.max_depth is None else settings.max_depth,
        min_leaf_weight=least_leaf * evidence.row_weight if least_leaf > 1 else 0,
        category_penalty=_category_penalty(evidence.training) * evidence.row_weight,
        min_impurity_share=TUNING.first_floor,
    )


def _category_penalty(training: TrainingSet) -> float:
    """Noise in many classes points many ways, and one split can gain from only some of it."""
    if all(each.scale for each in training.schema.features):
        return 0.0
    if training.schema.classes is None:
        return TUNING.category_penalty
    weights = sum_by(*training.outcomes, 0)
    effective_classes = 1 / np.square(weights / weights.sum()).sum()
    return float(TUNING.category_penalty / np.sqrt(max(1, effective_classes - 1)))
