"""A training set made ready for the folds: what its rows are worth, and what the search sees."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.data.leaks import LEAST_ROWS_TO_JUDGE, is_varied
from treerules.data.training import Request, TrainingSet
from treerules.errors import OptionError
from treerules.growing import Settings, checked_settings
from treerules.model import Array, Floats, Ints
from treerules.model.feature import Input
from treerules.model.target_types import FEW_ROWS, Rate, event_size
from treerules.selection.tuning import DEEPEST, IMPURITY_FLOORS, OVERSAMPLING, SMALL_SHARE

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Prepared(NamedTuple):
    """A training set as `fit` and `fit_rules` see it.

    Its rare categories have the code of a new one, and its copied rows share a group.
    """

    training: TrainingSet
    settings: Settings  # the user's limits, and guards against overfitting and needless work
    event_size: float  # of a Poisson table whose events the folds share out, and otherwise 0


def prepare(training: TrainingSet, request: Request, least_for_category: int) -> Prepared:
    """Check what the weights are, find any copies, and pool categories of too few cases."""
    cases, size = training.schema.counts(training.outcomes.weight), 0.0
    is_rate = isinstance(training.schema.target_type, Rate)
    may_be_cells = is_rate and training.groups is None and training.independent_counts is None
    if may_be_cells and (size := _size_of_shared_events(training)):
        expected = _expected_events(training, np.zeros(training.n_rows, np.int64))
        cases = np.maximum(expected / size, 1)
    elif cases is None:
        alike = rows_alike(list(training.columns.values()), training.n_rows)
        if request.weights_are is None and not is_rate:
            _refuse_undeclared_counts(training.outcomes.weight, alike)
        if training.groups is None:
            training = training._replace(groups=_copies(training, alike))
    settings = checked_settings(training.n_cases, *request.limits)
    settings = settings._replace(
        max_depth=DEEPEST if settings.max_depth is None else settings.max_depth,
        min_impurity_share=min(IMPURITY_FLOORS[0], _share_of_rarest_class(training)),
        category_penalty=0.0 if size else _category_penalty(training),
    )
    training = _with_rare_categories_pooled(training, cases, least_for_category)
    return Prepared(training, settings, size)


def _share_of_rarest_class(training: TrainingSet) -> float:
    """About the least impurity of a node that holds a whole class, as a share of the root's."""
    if len(training.schema.class_codes) <= 2:
        return 1.0
    cases = sum_by(training.outcomes.target, training.independent_counts, 0)
    return float((cases / cases.sum()).min(where=cases >= LEAST_ROWS_TO_JUDGE, initial=1))


class Alike(NamedTuple):
    """By row: the first row with the same values in some columns, and how many have them."""

    first: Ints
    rows: Ints

    @property
    def are_most(self) -> bool:
        """Whether most rows are like another."""
        return bool(2 * np.count_nonzero(self.rows > 1) > len(self.rows))


def rows_alike(columns: Sequence[Array], n_rows: int) -> Alike:
    hashes = np.zeros(n_rows, np.uint64)
    for column in columns:
        hashes ^= np.asarray(column, np.float64).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _HASH_MULTIPLIER
    _, first, kind, rows = np.unique(hashes, True, True, True)
    return Alike(first[kind], rows[kind])


def _refuse_undeclared_counts(weight: Floats | None, alike: Alike) -> None:
    if weight is not None and np.ptp(weight) and not (weight % 1).any() and alike.are_most:
        raise OptionError(
            "sample_weight holds whole numbers, and most rows share all their columns with "
            'another, so it may count cases. Pass weights_are="counts" if a row stands for that '
            'many cases, or weights_are="importance" if each row is one case, as in a survey.'
        )


def _copies(training: TrainingSet, alike: Alike) -> Ints | None:
    """For each row, the first of which it is a copy, or itself. None if there are no copies.

    A copy in one fold and its original in another would make memorising look like skill. But rows
    also match by chance, or by a join, and those are real data. So is a very common row.
    """
    own, target = np.arange(training.n_rows), training.outcomes.target
    if (alike.first == own).all():
        return None
    if training.schema.classes is not None:
        rows, distinct = np.bincount(target), sum_by(target, 1 / alike.rows, 0)
        share = distinct / rows
        if share[distinct.argmax()] - share.min() > OVERSAMPLING:
            is_common = alike.rows * LEAST_ROWS_TO_JUDGE > rows[share.argmin()]
            return np.where(is_common, own, alike.first)
    return _repeated_rows(training, alike)


def _repeated_rows(training: TrainingSet, alike: Alike) -> Ints | None:
    """The same for rows that match more often than independent columns would, targets and all."""
    own, target = np.arange(training.n_rows), training.outcomes.target
    first = np.where(alike.rows > SMALL_SHARE * len(own), own, alike.first)
    chance_matches = len(own) * np.prod(list(map(_chance_of_a_match, training.columns.values())))
    times_stacked = int(np.gcd.reduce(alike.rows))  # if all rows repeat alike, less proof will do
    chance_matches /= times_stacked
    if chance_matches >= (SMALL_SHARE if times_stacked == 1 else 1 / 2):
        return None
    could_differ = np.count_nonzero(first != own) * (1 - _chance_of_a_match(target))
    differing = np.count_nonzero(target != target[first])
    return first if differing < (SMALL_SHARE + chance_matches) * could_differ else None


def _chance_of_a_match(values: Array) -> float:
    return float(np.square(np.unique(values, return_counts=True)[1] / len(values)).sum())


def _size_of_shared_events(training: TrainingSet) -> float:
    """What one independent event amounts to, if rows are cells that gather several. Otherwise 0.

    Events may vary more than Poisson's do, as money does. Rows that differ in only one column bound
    that dispersion from above, if there are enough of them to tell it from that column's effect.
    """
    events = training.outcomes.cost_or_ones(training.schema) * training.outcomes.target
    if (size := event_size(events)) > events.mean():
        return 0.0
    columns, dispersions = list(training.columns.values()), []
    for place in range(len(columns)):
        alike = rows_alike(columns[:place] + columns[place + 1 :], len(events))
        expected = _expected_events(training, alike.first)
        if alike.are_most and (freedom := (1 - 1 / alike.rows) @ (expected > 0)):
            pearson = np.square(events - expected) / np.where(expected > 0, expected, 1)
            dispersions.append(pearson.sum() / freedom if len(events) >= FEW_ROWS else 0.0)
    size = max(size, min(dispersions, default=np.inf))
    return float(size) if size <= events.mean() else 0.0


def _expected_events(training: TrainingSet, group: Ints) -> Floats:
    """Each row's exposure times the rate of its group."""
    exposure = training.outcomes.cost_or_ones(training.schema)
    events = sum_by(group, exposure * training.outcomes.target, 0)
    return np.asarray(exposure * events[group] / sum_by(group, exposure, 0)[group])


def _category_penalty(training: TrainingSet) -> float:
    """Even noise gains about one case's impurity for each category that it can be split by.

    Noise in many classes points many ways, and one split can gain from only some of it.
    """
    if all(each.scale for each in training.schema.features):
        return 0.0
    if training.schema.classes is None:
        return training.weight_of_a_case
    weights = sum_by(*training.outcomes, 0)
    effective_classes = 1 / np.square(weights / weights.sum()).sum()
    return training.weight_of_a_case / float(np.sqrt(max(1, effective_classes - 1)))


def _with_rare_categories_pooled(
    training: TrainingSet, cases: Floats | None, least: int
) -> TrainingSet:
    """Give rare categories the code of an unseen one, so that no split can list them."""
    schema, columns = training.schema, dict(training.columns)
    features = list(schema.features)
    for position, codes in training.columns.items():
        if (feature := features[position]).scale:
            continue
        sizes = sum_by(codes, cases, len(feature.codes) + 1)[1:]
        # Values that seldom repeat may be names or addresses, which a saved tree should not hold.
        is_private = is_varied(len(feature.codes), int(sizes.sum()))
        is_common = sizes >= (LEAST_ROWS_TO_JUDGE if is_private else least)
        if is_common.all():
            continue
        common = frozenset(compress(feature.codes, is_common))
        if common and is_private:
            # Those stay that `predict` would otherwise refuse, as near misses.
            near = set(Input(feature, common).known).intersection(feature.codes)
            features[position] = feature = attrs.evolve(feature, categories=common | near)
        unseen, old_categories = len(feature.codes) + 1, schema.features[position].codes
        recoded = [feature.codes[value] if value in common else unseen for value in old_categories]
        columns[position] = np.array([0, *recoded], codes.dtype).take(codes)
    if tuple(features) != schema.features:  # it no longer lists all that training saw
        schema = attrs.evolve(schema, features=features, from_training=False)
    return training._replace(schema=schema, columns=columns)


def against_the_rest(training: TrainingSet, least_classes: int = 3) -> TrainingSet:
    """The positive class as 1 and all others as 0, if there is one among enough classes."""
    schema, target = training.schema, training.outcomes.target
    code = schema.target_type.positive_code
    if code is None or len(schema.class_codes) < least_classes:
        return training
    costs = schema.class_weight
    costs = costs and (float(np.delete(costs, code).mean()), costs[code])
    schema = attrs.evolve(schema, classes=(0, 1), positive=1, class_weight=costs, class_order=None)
    outcomes = training.outcomes._replace(target=(target == code).astype(np.int64))
    return training._replace(schema=schema, outcomes=outcomes)


def winsorised(training: TrainingSet) -> Floats:
    """The target with its outliers pulled in: those that stand far from all but a few values."""
    target, counts = training.outcomes.target, training.schema.counts(training.outcomes.weight)
    order = target.argsort()
    outer = min(math.ceil(SMALL_SHARE * training.n_cases), training.n_cases // 2)
    places = np.array([outer, training.n_cases - 1 - outer])
    if counts is not None:
        places = counts[order].cumsum().searchsorted(places, "right")
    low, high = target[order[places]]
    is_outlier = (low < high) & (np.abs(target - (low / 2 + high / 2)) > high - low)
    return np.where(is_outlier, target.clip(low, high), target)
