"""`build` gives the textbook's trees, by every path that the engine can take."""

import math
import threading
from contextlib import ExitStack
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, strategies as st
from support import oracles, plain_cart, strategies

import treerules as tr

# Limits that only large inputs pass, lowered so that small ones pass them.
PATHS = {
    "usual": {},
    "sorted columns": {"growing.forest._SMALL_TABLE": 0, "growing.forest._MOST_BINS": 0},
    "binned columns": {"growing.forest._SMALL_TABLE": 0, "growing.forest._MOST_BINS": 999},
    "both kinds": {"growing.forest._SMALL_TABLE": 0, "growing.forest._MOST_BINS": 5},
    "cells by sorting": {"growing.engine.frontier._MOST_EMPTY": 0},
    "blocks and batches": {
        "growing.forest._SMALL_TABLE": 0,
        "growing.forest._MOST_BINS": 5,
        "growing.forest._BATCH_SAMPLES": 1,
        "growing.engine.rankings.BLOCK_ENTRIES": 1,
        "growing.engine.search._MOST_COUNTS": 4,
        "growing.engine.subsets._MOST_CANDIDATE_COUNTS": 1,
        "arrays.stats._MOST_DENSE_COUNTS": 1,
        "arrays.to_nodes._BATCH": 2,
        "routing.router._STEP_BLOCK_ROWS": 5,
        "routing.router._MOST_FLAGS": 0,
    },
    "threads": {
        "growing.forest.FEWEST_FOR_THREADS": 0,
        "growing.engine.search.FEWEST_FOR_THREADS": 0,
        "growing.engine.rankings.BLOCK_ENTRIES": 1,
        "routing.router._ROWS_PER_THREAD": 1,
        "routing.router._FEWEST_ROWS_FOR_MASKS": 0,
        "routing.router._MASK_BLOCK_ROWS": 5,
        "threads.os.process_cpu_count": lambda: 4,
    },
}


def taking(path):
    stack = ExitStack()
    for name, value in PATHS[path].items():
        stack.enter_context(mock.patch(f"treerules.{name}", value))
    return stack


def plain_tree(training, schema, **limits):
    weights = training.options.get("sample_weight") or [1] * len(training.y)
    examples = [
        (row, schema.class_codes[y], weight * oracles.class_cost(schema, y))
        if schema.classes
        else (row, y, weight)
        for row, y, weight in zip(training.rows, training.y, weights, strict=True)
    ]
    by_mean = schema.criterion != "entropy" and len(schema.classes or ()) <= 2
    return plain_cart.grow(examples, schema.criterion, by_mean, **limits)


def assert_same(node, plain):
    assert node.summary.rows == len(plain.examples)
    assert getattr(getattr(node, "split", None), "feature", None) == plain.column
    if plain.column is not None:
        # A list names its lighter side, so the two may be swapped.
        sides = plain.left, plain.right
        turns = [{oracles.goes_left(node.split, row) for row, _, _ in s.examples} for s in sides]
        assert turns in ([{True}, {False}], [{False}, {True}])
        for side, turn in zip(sides, turns, strict=True):
            assert_same(node.left if True in turn else node.right, side)


@pytest.mark.parametrize("path", PATHS)
@given(
    strategies.training_sets(),
    st.sampled_from([1, 1, 2, 3]),
    st.sampled_from([2, 5]),
    st.sampled_from([None, 2]),
)
def test_build_is_plain_cart(path, training, min_leaf, min_split, max_depth):
    with taking(path):
        tree = training.build(
            min_samples_leaf=min_leaf, min_samples_split=min_split, max_depth=max_depth
        )
        numbers = tr.apply(tree, training.rows).tolist()
    limits = {"min_leaf": min_leaf, "min_split": min_split, "max_depth": max_depth or math.inf}
    assert_same(tree.root, plain_tree(training, tree.schema, **limits))
    assert numbers == [oracles.follow(tree.root, row)[1] for row in training.rows]


@pytest.mark.parametrize("path", list(PATHS)[1:])
@given(strategies.training_sets(40), st.sampled_from([None, 4]))
def test_fit_is_the_same_by_every_path(path, training, max_leaves):
    options = training.options | {"max_leaves": max_leaves}
    expected = tr.cross_validate(training.rows, training.y, **options).tree_at(0)
    with taking(path):
        assert tr.cross_validate(training.rows, training.y, **options).tree_at(0) == expected


@pytest.mark.parametrize(
    "use",
    [
        tr.build,
        tr.fit,
        lambda X, y, threads: tr.predict(tr.build(X, y, threads=1), X, threads=threads),
    ],
)
def test_threads_really_start_and_stop(use):
    X = np.random.default_rng(0).random((200, 4))
    before = threading.active_count()
    for threads in (1, 3):
        with (
            taking("threads"),
            mock.patch.object(
                threading.Thread, "start", autospec=True, side_effect=threading.Thread.start
            ) as start,
        ):
            use(X, X[:, 0] > 0.5, threads=threads)
        assert start.called == (threads > 1)
        assert threading.active_count() == before
