"""`fit` and `cross_validate`: a table into a tree of the right size."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from treerules.data.training import Request
from treerules.model.criteria import Criterion, Loss
from treerules.model.feature import Direction
from treerules.model.target_types import Task
from treerules.model.tree import Tree
from treerules.model.values import Name, Value
from treerules.options import Progress
from treerules.pruning.curve import Curve
from treerules.selection.attempts import choose_curve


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


def cross_validate(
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
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    positive: Value | None = None,
    categorical: Iterable[Name] | None = None,
    ordered: Mapping[Any, Iterable[Value]] | None = None,
    monotone: Mapping[Any, Direction] | None = None,
    feature_names: Iterable[Name] | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Curve:
    """The curve behind `fit`'s choice: the cross-validated loss at each size, and its doubt.

    It takes the options of `fit`, which returns `curve.tree_at(curve.chosen)`.

    >>> curve = cross_validate({"x": list(range(40))}, ["a"] * 20 + ["b"] * 20)
    >>> [point.leaves for point in curve], curve.chosen
    ([2, 1], 0)
    """
    return choose_curve(Request(**locals()))
