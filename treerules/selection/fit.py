"""`fit` and `cross_validate`: a table into a tree of the right size."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from treerules import options
from treerules.arrays.basics import Floats
from treerules.data.training import TrainingSet, read_training_set
from treerules.growing.forest import ranked_set
from treerules.growing.settings import (
    Progress,
    Settings,
    checked_progress,
    checked_settings,
    portion,
)
from treerules.model.schema import Criterion, Loss, Task
from treerules.model.tree import Tree
from treerules.pruning.curve import Curve
from treerules.selection.by_budget import curve_by_budget
from treerules.selection.by_price import curve_by_price
from treerules.selection.folds import make_folds
from treerules.selection.trial import Job
from treerules.selection.tuning import TUNING
from treerules.threads import thread_count

# On tiny tables, the least leaf is no more than one part in this many.
_MOST_LEAVES_RULED_OUT = 10
# Larger whole weights, such as a survey's, say how much rows matter, not how often they were seen.
_MOST_MEAN_REPEATS = 10


def fit(
    X: Any,
    y: Any,
    *,
    max_leaves: int | None = None,
    loss: Loss | None = None,
    folds: int | Iterable[tuple[Any, Any]] = 5,
    seed: int = 0,
    task: Task | None = None,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int | None = None,
    min_gain: float = 0.0,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    categorical: Iterable[str | int] | None = None,
    feature_names: Iterable[str] | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Tree:
    """A small, accurate tree, with its size chosen by cross-validation.

    Args:
        X: A data frame, a 2-D array, a list of rows, a list of dicts or a dict of columns.
        y: One target for each row.
        max_leaves: Search for the most accurate tree with at most this many leaves.
        loss: "mistakes" (the default) for labels, or "brier" to rank risk by probability.
            For numbers it is "squared_error".
        folds: A number, or (train, test) pairs of row positions for grouped or ordered data.
        seed: Decides which rows go in which fold.
        min_samples_leaf: By default a leaf weighs at least 2 rows, or 6 if its mean or its
            probabilities are what is scored.

    The other options are those of `build`.

    >>> ages = list(range(20, 70))
    >>> rules(fit({"age": ages}, ["yes" if age > 50 or age == 33 else "no" for age in ages]))
    rule 1 [L]: if age <= 50 or missing then no (97% of 31 rows)
    rule 2 [R]: if age > 50 then yes (100% of 19 rows)
    """
    curve = cross_validate(**locals())
    return curve.tree_at(curve.chosen or 0)


def cross_validate(
    X: Any,
    y: Any,
    *,
    max_leaves: int | None = None,
    loss: Loss | None = None,
    folds: int | Iterable[tuple[Any, Any]] = 5,
    seed: int = 0,
    task: Task | None = None,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int | None = None,
    min_gain: float = 0.0,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    categorical: Iterable[str | int] | None = None,
    feature_names: Iterable[str] | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Curve:
    """The curve behind `fit`'s choice: the cross-validated loss at each size, and its doubt.

    It takes the options of `fit`, which returns `curve.tree_at(curve.chosen)`.

    >>> curve = cross_validate({"x": list(range(40))}, ["a"] * 20 + ["b"] * 20)
    >>> [point.leaves for point in curve], curve.chosen
    ([2, 1], 0)
    """
    max_leaves = options.optional_whole_number("max_leaves", max_leaves, 1)
    least_rows = 1 if min_samples_leaf is None else min_samples_leaf
    settings = checked_settings(max_depth, min_samples_split, least_rows, min_gain)
    progress, threads = checked_progress(progress), thread_count(threads)
    training = read_training_set(
        X,
        y,
        task=task,
        criterion=criterion,
        sample_weight=sample_weight,
        class_weight=class_weight,
        categorical=categorical,
        feature_names=feature_names,
    )
    loss, splits = training.schema.loss(loss), make_folds(folds, seed, training)
    unit = _unit_weight(training.outcomes.weight)
    least_leaf = TUNING.least_rows_for_label if loss == "mistakes" else TUNING.least_rows_for_mean
    least_leaf = least_leaf if min_samples_leaf is None else 0
    settings = _guarded(settings, training, least_leaf, unit)
    with ranked_set(training, threads) as data:
        job = Job(data, splits, settings, loss, unit, portion(progress, 0, 0.9))
        curve = curve_by_price(job) if max_leaves is None else curve_by_budget(job, max_leaves)
    if progress is not None:
        progress(1.0)
    return curve


def _unit_weight(weight: Floats | None) -> float:
    """The weight that stands for one row. Small multiples of one unit count as repeated rows."""
    if weight is None:
        return 1.0
    for unit in (float(weight.min()), 1.0):
        repeats = weight / unit
        if repeats.mean() <= _MOST_MEAN_REPEATS and np.allclose(
            repeats, np.rint(repeats), rtol=1e-9, atol=0
        ):
            return unit
    return float(weight.mean())


def _guarded(settings: Settings, training: TrainingSet, least_leaf: int, unit: float) -> Settings:
    """The settings with guards against overfitting, which go by weight."""
    weight = training.outcomes.weight
    n_rows = len(training.outcomes.target) if weight is None else round(weight.sum() / unit)
    least_leaf = min(least_leaf, n_rows // _MOST_LEAVES_RULED_OUT)
    return settings._replace(
        min_weight_leaf=least_leaf * unit if least_leaf > 1 else 0.0,
        level_price=TUNING.level_price
        * unit
        * any(each.categories for each in training.schema.features),
    )
