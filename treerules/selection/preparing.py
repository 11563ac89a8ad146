"""A training set made ready for the folds: its weights, copied rows, rare categories and outliers.

Winsorised targets only choose splits and sizes. Leaves count the true ones.
"""

import math
from itertools import compress
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules.arrays import sum_by
from treerules.data.leaks import is_varied
from treerules.data.targets import Outcomes
from treerules.data.training import Request, TrainingSet
from treerules.growing import Settings
from treerules.model import Array, Floats, Ints
from treerules.model.feature import Input
from treerules.model.target_types import Rate
from treerules.selection.tuning import TUNING

# Larger whole weights, such as a survey's, say how much rows matter, not how often they were seen.
_MOST_MEAN_REPEATS = 10
# On tiny tables, a least number of rows is no more than one part in this many.
_LARGEST_LEAST_SHARE = 10
# Copying is taken to have happened when this share of the table, or of a class, repeats other rows,
_LEAST_REPEATS = 0.3
_FEWEST_ROWS = 20
# and a row would have fewer twins than this if the columns were independent.
_MOST_TWINS_BY_CHANCE = 0.01
# A row that makes up more of the table than this is a common case, such as all zeros.
_LARGEST_SHARE = 0.02
FEWEST_ROWS_TO_SHOW_COPIES = 2 / _LARGEST_SHARE
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MOST_OUTLIERS = 5
_ROWS_AN_OUTLIER = 50
_TAIL = 0.01
# Tails are heavy if cutting them off removes this share of the variance.
_HEAVY = 0.3


class Prepared(NamedTuple):
    """A training set as `fit` and `fit_rules` see it.

    Its rare categories have the code of a new one, and its copied rows share a group.
    """

    training: TrainingSet
    is_counts: bool
    row_weight: float  # the sample weight that stands for one row
    design_effect: float  # how many rows are worth one independent row

    def at_most_a_tenth(self, rows: int) -> int:
        """A least number of rows, lowered for a tiny table."""
        weight = self.training.outcomes.weight
        n_rows = self.training.n_rows if weight is None else round(weight.sum() / self.row_weight)
        return min(rows, n_rows // _LARGEST_LEAST_SHARE)


def prepare(training: TrainingSet) -> Prepared:
    """What a training set is worth."""
    if is_table_of_counts(training):
        prepared = Prepared(training, True, 1.0, 1.0)
    else:
        if training.groups is None:
            training = training._replace(groups=original_rows(training))
        row_weight = _row_weight(training.outcomes.weight)
        prepared = Prepared(training, False, row_weight, _design_effect(training, row_weight))
    least = max(2, prepared.at_most_a_tenth(TUNING.least_rows_for_category)) * prepared.row_weight
    return prepared._replace(training=_with_rare_categories_pooled(training, least * (1 - 1e-9)))


def _row_weight(weight: Floats | None) -> float:
    """Small multiples of one unit count as repeated rows, and others go by their mean."""
    if weight is None:
        return 1.0
    for unit in (float(weight.min()), 1.0):
        repeats = weight / unit
        is_whole = np.allclose(repeats, np.rint(repeats), rtol=1e-9, atol=0)
        if is_whole and repeats.mean() <= _MOST_MEAN_REPEATS:
            return unit
    return float(weight.mean())


def _design_effect(training: TrainingSet, row_weight: float) -> float:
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
    sums = rows * residual
    if training.groups is not None:
        sums = sum_by(training.groups, sums, 0)
    return max(1.0, float(np.square(sums).sum() / ((rows * np.square(residual)).sum() or 1.0)))


def _with_rare_categories_pooled(training: TrainingSet, least_weight: float) -> TrainingSet:
    """Give rare categories the code of an unseen one, so that no split can list them."""
    schema, columns = training.schema, dict(training.columns)
    features = list(schema.features)
    for position, codes in training.columns.items():
        if (feature := features[position]).scale:
            continue
        weights = sum_by(codes, training.outcomes.weight, len(feature.codes) + 1)
        common = frozenset(compress(feature.codes, weights[1:] >= least_weight))
        if len(common) == len(feature.codes):
            continue
        if common and is_varied(len(feature.codes), int(np.count_nonzero(codes))):
            # One-off values may be names or addresses, which a saved tree should not hold. Those
            # stay that `predict` would otherwise refuse, as near misses.
            near = set(Input(feature, common).known).intersection(feature.codes)
            features[position] = feature = attrs.evolve(feature, categories=common | near)
        unseen, old_categories = len(feature.codes) + 1, schema.features[position].codes
        recoded = [feature.codes[value] if value in common else unseen for value in old_categories]
        columns[position] = np.array([0, *recoded], codes.dtype).take(codes)
    if tuple(features) != schema.features:  # it no longer lists all that training saw
        schema = attrs.evolve(schema, features=features, from_training=False)
    return training._replace(schema=schema, columns=columns)


def guarded(settings: Settings, request: Request, prepared: Prepared, least_leaf: int) -> Settings:
    """A user's settings, with guards against overfitting and against needless work."""
    least_leaf = prepared.at_most_a_tenth(least_leaf) if request.min_samples_leaf is None else 0
    return settings._replace(
        max_depth=TUNING.deepest if settings.max_depth is None else settings.max_depth,
        min_leaf_weight=least_leaf * prepared.row_weight if least_leaf > 1 else 0,
        category_penalty=_category_penalty(prepared.training) * prepared.row_weight,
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


def original_rows(training: TrainingSet) -> Ints | None:
    """For each row, the first row of which it is a copy, or itself. None if there are no copies.

    A copy in one fold and its original in another would make memorising look like skill. But equal
    rows also arise by chance in tables of few values, where they are real data and must stay apart.
    """
    target = training.outcomes.target
    own = np.arange(len(target))
    fingerprints = _fingerprints([*training.columns.values(), target])
    if _are_distinct(fingerprints):
        return None
    _, first, kind, count = np.unique(fingerprints, True, True, True)
    original: Ints = np.where(count[kind] <= _LARGEST_SHARE * len(own), first[kind], own)
    group = np.zeros_like(own) if training.schema.classes is None else target
    rows, repeats = np.bincount(group), np.bincount(group, original != own)
    if not ((rows >= _FEWEST_ROWS) & (repeats >= _LEAST_REPEATS * rows)).any():
        return None
    counts = [np.unique(column, return_counts=True)[1] for column in training.columns.values()]
    chance = np.prod([np.square(each / len(own)).sum() for each in counts])  # that two rows match
    return original if len(own) * chance < _MOST_TWINS_BY_CHANCE else None


def is_table_of_counts(training: TrainingSet) -> bool:
    """Whether each row stands for as many independent rows as its weight says.

    Such a table has whole weights, and no two rows alike. Most rows share their columns with one of
    another target, or the classified rows fill a grid of few values. A survey's does neither.
    """
    (target, weight), columns = training.outcomes, list(training.columns.values())
    is_exposure = isinstance(training.schema.target_type, Rate)
    if weight is None or is_exposure or training.groups is not None:
        return False
    is_whole = (weight == np.rint(weight)).all() and weight.max() <= 2**53
    if not (is_whole and _are_distinct(_fingerprints([*columns, target]))):
        return False
    _, kind, count = np.unique(_fingerprints(columns), return_inverse=True, return_counts=True)
    if 2 * max(np.mean(count[kind] > 1), np.average(count[kind] > 1, weights=weight)) > 1:
        return True
    n_values = [len(np.unique(column)) for column in columns]
    is_grid = max(n_values) <= _FEWEST_ROWS and math.prod(n_values) <= 4 * len(target)
    return is_grid and training.schema.classes is not None


def _are_distinct(fingerprints: NDArray[np.uint64]) -> bool:
    return bool(np.diff(np.sort(fingerprints)).all())


def _fingerprints(columns: list[Array]) -> NDArray[np.uint64]:
    prints = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        prints ^= np.asarray(column, np.float64).view(np.uint64)
        prints ^= prints >> np.uint64(32)
        prints *= _MIXER
    return prints


def _inner_range(target: Floats, weight: Floats | None, outer: float) -> tuple[float, float]:
    """The lowest and highest values once a weight of `outer` is set aside at each end."""
    if weight is None:
        low, high = np.sort(target)[[int(outer), -1 - int(outer)]]
        return low, high
    order = target.argsort()
    low, high = (
        target[rows[weight[rows].cumsum().searchsorted(outer * (1 + 1e-9), "right")]]
        for rows in (order, order[::-1])
    )
    return low, high


def without_outliers(outcomes: Outcomes, row_weight: float) -> Floats | None:
    """The target with a few values that stand far from all others pulled in, if there are any."""
    target, weight = outcomes
    n_rows = len(target) if weight is None else round(weight.sum() / row_weight)
    if n_rows < _ROWS_AN_OUTLIER / 2:
        return None
    n_outliers = min(_MOST_OUTLIERS, round(n_rows / _ROWS_AN_OUTLIER) or 1)
    low, high = _inner_range(target, weight, n_outliers * row_weight)
    is_outlier = np.abs(target - (low / 2 + high / 2)) > high - low
    if low < high and is_outlier.any():
        return np.where(is_outlier, target.clip(low, high), target)
    return None


def without_heavy_tails(outcomes: Outcomes) -> Floats | None:
    """The target with its outer hundredths pulled in, if they hold much of its variance."""
    target, weight = outcomes
    total = len(target) if weight is None else weight.sum()
    low, high = _inner_range(target, weight, _TAIL * total)
    clipped: Floats = target.clip(low, high)
    return clipped if low < high and clipped.var() < (1 - _HEAVY) * target.var() else None
