"""`build`: a table into a tree."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from treerules.arrays.to_nodes import make_tree
from treerules.data.training import read_training_set
from treerules.growing.forest import grow_one
from treerules.growing.settings import Progress, checked_progress, checked_settings
from treerules.model.schema import Criterion, Task
from treerules.model.tree import Tree
from treerules.threads import thread_count


def build(
    X: Any,
    y: Any,
    *,
    task: Task | None = None,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    min_gain: float = 0.0,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    categorical: Iterable[str | int] | None = None,
    feature_names: Iterable[str] | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Tree:
    """Grow an exact greedy tree, in full unless limited. To have the size chosen, use `fit`.

    Args:
        X: A data frame, a 2-D array, a list of rows, a list of dicts or a dict of columns.
        y: One target for each row.
        task: Needed only when `y` is more than two whole numbers, which could be either.
        criterion: "gini" (the default) or "entropy" for classes; "squared_error" for numbers.
        max_depth: The most questions on any path.
        min_samples_split: The fewest rows that a node needs in order to split.
        min_samples_leaf: The fewest rows in a leaf.
        min_gain: The least fall in the whole tree's impurity that a split must bring.
        sample_weight: One weight for each row. Rows of zero weight are dropped.
        class_weight: The cost of getting each class wrong, by label, or "balanced".
        categorical: Names or positions of columns to take as categories just as they are.
        feature_names: Names for columns that have none.
        progress: Called now and then with the share of the work that is done, from 0 to 1.
        threads: The most threads to use on a large table. It never changes the result.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> tree.root.split
    Threshold(feature='age', value=50.0, missing='right')
    """
    settings = checked_settings(max_depth, min_samples_split, min_samples_leaf, min_gain)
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
    _, shape, table, stats = grow_one(training, settings, threads, progress)[:4]
    tree = make_tree(training.schema, shape, table, stats)
    if progress is not None:
        progress(1.0)
    return tree
