"""Timing two tools side by side, and the synthetic tables that they are timed on."""

import gc
import time

import numpy as np


def seconds(work, prepare=lambda: (), patience=0.6):
    """The best of as many runs as fit in `patience` seconds. `prepare` makes fresh arguments."""
    best, deadline = np.inf, time.perf_counter() + patience
    gc.collect()
    while best == np.inf or time.perf_counter() < deadline:
        arguments = prepare()
        start = time.perf_counter()
        result = work(*arguments)
        best = min(best, time.perf_counter() - start)
        del result
    return best


def duration(time):
    scale, unit = (1e6, "µs") if time < 1e-3 else (1e3, "ms") if time < 1 else (1, "s")
    return f"{time * scale:.3g} {unit}"


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def ratio(ours, theirs):
    """Our time, and how many times as fast that is."""
    return f"{theirs / ours:.1f}x ({duration(ours)})"


def continuous(n_rows, n_columns=20, n_classes=2, seed=0):
    """Normal columns, and a noisy target that depends on six. `n_classes=None` gives numbers."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((n_rows, n_columns))
    score = X[:, :4].sum(axis=1) + X[:, 4] * X[:, 5] + random.standard_normal(n_rows)
    if n_classes is None:
        return X, score
    return X, np.digitize(score, np.quantile(score, np.arange(1, n_classes) / n_classes))
