"""The overall figures, such as accuracy, recall and R², of training, held-out or folds' rows."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays import members_by_group, sum_by
from treerules.arrays.stats import ClassStats, Stats
from treerules.data.targets import Outcomes
from treerules.model import Array, Flags, Floats, Ints, Value
from treerules.model.criteria import POISSON
from treerules.model.target_types import Z_95, Amount, Classes, Rate, Sample, TargetType


class Estimate(NamedTuple):
    """A figure and its 95% interval. What the rows cannot tell is None."""

    value: float | None
    low: float | None = None
    high: float | None = None


class Answers(NamedTuple):
    """By row: what a model said, beside the truth. Each fold has a model of its own."""

    predicted: Array  # a number, or the position of a class
    rate: Floats
    target: Array
    weight: Floats
    fold: Ints

    @classmethod
    def of(cls, stats: Stats, node: Ints, outcomes: Outcomes, fold: Ints | int = 0) -> Answers:
        weight = np.ones(len(node)) if outcomes.weight is None else outcomes.weight
        said = stats.prediction.take(node), stats.rate().take(node)
        return cls(*said, outcomes.target, weight, np.broadcast_to(fold, len(node)))

    @classmethod
    def joined(cls, parts: Sequence[Answers]) -> Answers:
        fields: Any = map(np.concatenate, zip(*parts, strict=True))
        return cls(*fields)


@np.errstate(all="ignore")
def figures(target: TargetType, answers: Answers, *, are_counts: bool) -> dict[str, Estimate]:
    """Every figure of a type of target. They go by sample weight, and never by class weights."""
    # Uneven weights are worth fewer rows: their sum squared, over the sum of these.
    squares = answers.weight if are_counts else np.square(answers.weight)
    if isinstance(target, Classes):
        found = _of_classes(target, answers, squares)
    else:
        found = _of_numbers(target, answers, squares)
    return {
        name: Estimate(*[float(each) if math.isfinite(each) else None for each in estimate])
        for name, estimate in found.items()
    }


def values_of(estimates: dict[str, Estimate]) -> dict[str, float]:
    return {name: each.value for name, each in estimates.items() if each.value is not None}


def _sample(values: Array, weight: Floats, squares: Floats) -> Sample:
    """The weighted mean and variance, and the effective number of rows."""
    total: Any = weight.sum()
    mean = (weight * values).sum() / total
    variance = (weight * (values - mean) ** 2).sum() / total
    return Sample(mean, variance, total**2 / squares.sum(), total)


def _of_classes(target: Classes, answers: Answers, squares: Floats) -> dict[str, Any]:
    # With no positive class, the position -2 makes every row negative and unflagged.
    code = -2 if target.positive_code is None else target.positive_code
    is_positive = answers.target == code
    # Each row falls in one of eight cells, whose three bits say: right, flagged, positive.
    cell = 4 * (answers.predicted == answers.target) + 2 * (answers.predicted == code) + is_positive
    by_cell = sum_by(cell, answers.weight, 8), sum_by(cell, squares, 8)
    right, flagged, positive = (np.arange(8) & bit > 0 for bit in (4, 2, 1))

    def share(hits: Flags, among: Flags | slice = slice(None)) -> tuple[Any, ...]:
        sample = _sample(hits[among], *[each[among] for each in by_cell])
        return sample.mean, *target.interval(sample)

    if target.positive_code is None:
        return {"accuracy": share(right)}
    return {
        "accuracy": share(right),
        "recall": share(flagged, positive),
        "specificity": share(~flagged, ~positive),
        "precision": share(positive, flagged),
        "npv": share(~positive, ~flagged),
        "flagged": share(flagged),
        "auc": _area_within_folds(answers, is_positive, squares),
    }


def _area_within_folds(answers: Answers, is_positive: Flags, squares: Floats) -> Any:
    """Each fold's model has rates of its own, so rows are ranked within folds if they can be."""
    columns: Any = answers.rate, is_positive, answers.weight, squares
    folds = [rows for _, rows in members_by_group(answers.fold)]
    areas = np.array([area_under_roc(*[each[rows] for each in columns]) for rows in folds])
    areas = areas[~np.isnan(areas[:, 0])]
    return areas.mean(axis=0) if len(areas) else area_under_roc(*columns)


@np.errstate(all="ignore")
def area_under_roc(score: Floats, is_positive: Flags, weight: Floats, squares: Floats) -> Floats:
    """The chance that a positive outscores a negative, ties as half, and DeLong's interval."""
    levels, rank = np.unique(score, return_inverse=True)
    cell, size = rank + len(levels) * is_positive, 2 * len(levels)
    weights, sums = (sum_by(cell, each, size).reshape(2, -1) for each in (weight, squares))
    below = (weights.cumsum(axis=1) - weights / 2) / weights.sum(axis=1, keepdims=True)
    sides = [_sample(below[1 - own], weights[own], sums[own]) for own in (0, 1)]
    reach = Z_95 * np.sqrt(sum(side.variance / (side.rows - 1) for side in sides))
    return np.asarray(np.clip(sides[1].mean + np.array([0, -reach, reach]), 0, 1))


def _of_numbers(target: Amount, answers: Answers, squares: Floats) -> dict[str, Any]:
    def mean(values: Floats) -> Floats:
        sample = _sample(values, answers.weight, squares)
        return np.array([sample.mean, *Amount.interval(target, sample)])

    if isinstance(target, Rate):
        losses = POISSON.loss_factor * POISSON.divergence(answers.target, answers.predicted)
        return {"deviance": mean(losses).clip(min=0)}
    errors = np.square(answers.target - answers.predicted)
    spread = np.square(answers.target - mean(answers.target)[0])
    squared_error, variance = mean(errors), mean(spread)[0] * (np.ptp(answers.target) > 0)
    unexplained = squared_error[0] / variance
    return {  # R² is a ratio of means, so its interval is by the delta method
        "r2": mean(1 - unexplained - (errors - unexplained * spread) / variance).clip(max=1),
        "rmse": np.sqrt(squared_error.clip(min=0)),
        "mae": mean(np.sqrt(errors)).clip(min=0),
    }


def confusion_of(
    labels: Sequence[Value], actual: Ints, predicted: Ints, weight: Floats | None
) -> Counter[tuple[Value, Value]]:
    """The weight of each pair of labels that occurs. Any other counts as 0."""
    cells, cell = np.unique(actual * len(labels) + predicted, return_inverse=True)
    pairs = [(labels[each // len(labels)], labels[each % len(labels)]) for each in cells.tolist()]
    return Counter(dict(zip(pairs, np.bincount(cell, weight).tolist(), strict=True)))


def training_figures(stats: Stats) -> dict[str, float]:
    """What the leaves' summaries can tell, which for numbers is all but the absolute error."""
    if isinstance(stats, ClassStats):
        answers = Answers.of(stats, stats.node, Outcomes(stats.label, stats.real_amount()))
        return values_of(figures(stats.target, answers, are_counts=True))
    if not (weight := stats.amount.sum()):
        return {}
    loss = float(stats.training_loss(stats.target.default_loss).sum() / weight)
    if isinstance(stats.target, Rate):
        return {"deviance": loss}
    between = _sample(stats.mean, stats.amount, stats.amount).variance
    variance = float(stats.squared_error.sum() / weight + between)
    return ({"r2": 1 - loss / variance} if variance else {}) | {"rmse": math.sqrt(loss)}
