"""What a call that learns from a table was given, before any of it is checked."""

from typing import Any, NamedTuple


class Request(NamedTuple):
    """The arguments of `build`, `fit` and their kin, which spell them out for editors to show."""

    X: object
    y: object
    task: object = None
    criterion: Any = None
    sample_weight: object = None
    class_weight: object = None
    positive: Any = None
    categorical: object = None
    ordered: object = None
    monotone: object = None
    feature_names: object = None
    groups: object = None
    max_depth: object = None
    min_samples_split: object = 2
    min_samples_leaf: object = None
    min_gain: object = 0.0
    max_leaves: object = None
    max_rules: object = None
    max_conditions: object = None
    loss: object = None
    folds: object = 5
    seed: object = 0
    progress: object = None
    threads: object = None
