"""`build`: a table into a tree."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from treerules.data.training import Request, read_training_set
from treerules.growing import checked_settings
from treerules.growing.forest import grow_one
from treerules.model import Direction, Name, Task, Value, WeightsAre
from treerules.model.criteria import Criterion
from treerules.model.tree import Tree
from treerules.options import Progress, reporting
from treerules.threads import thread_count


def build(
    X: Any,
    y: Any,
    *,
    task: Task | None = None,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_samples_split: float = 2,
    min_samples_leaf: float = 1,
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
    """Grow an exact greedy tree, in full unless limited. To have the size chosen, use `fit`.

    For entropy or over two classes, a subset of over 10 categories is searched for, and not exact.

    Args:
        X: A data frame, a 2-D array, a list of rows, a list of dicts or a dict of columns.
        y: One target for each row.
        task: "classification" or "regression". Needed only if `y` has over two values, all whole.
        criterion: "gini" (the default) or "entropy" for classes; "squared_error" for numbers, or
            "poisson" for rates, with the exposure as `sample_weight`.
        max_depth: The most questions on any path.
        min_samples_split: The fewest rows that a node needs in order to split, or their share.
        min_samples_leaf: The fewest rows in a leaf, or their share, such as 0.05.
        min_gain: The least fall in the whole tree's impurity that a split must bring.
        sample_weight: One weight for each row. Rows of zero weight are dropped.
        weights_are: "counts" if a row stands for that many cases, or "importance" if it is one.
        class_weight: The cost of getting each class wrong, by label, or "balanced".
        positive: The class whose rate the rules are to lead with, in place of their label.
        categorical: Names or positions of columns to take as categories just as they are.
        ordered: The levels of columns that have an order, such as `{"grade": ["A", "B", "C"]}`.
        monotone: Columns that may move the mean or the positive rate only "up" or only "down".
        feature_names: Names for columns that have none.
        progress: Called now and then with the share of the work that is done, from 0 to 1.
        threads: The most threads to use on a large table. It never changes the result.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> tree.root.split
    Threshold(feature='age', value=50.0, missing='right')
    """
    request = Request(**locals())
    threads = thread_count(threads)
    with reporting(progress) as callback:
        training = read_training_set(request)
        settings = checked_settings(training.n_cases, *request.limits)
        return grow_one(training, settings, threads, callback).tree()
