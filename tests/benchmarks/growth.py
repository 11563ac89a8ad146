"""How time grows when one axis grows tenfold: python tests/benchmarks/growth.py"""

from functools import partial

import numpy as np
import pandas as pd
from timing import continuous, duration, print_header, print_row, seconds

import treerules as tr


def with_levels(n_rows, n_levels, n_classes=2, n_columns=4):
    random = np.random.default_rng(0)
    codes = random.integers(0, n_levels, (n_columns, n_rows))
    names = np.array([f"level {at}" for at in range(n_levels)], object)
    score = random.random(n_levels)[codes].sum(axis=0) + random.random(n_rows)
    y = np.digitize(score, np.quantile(score, np.arange(1, n_classes) / n_classes))
    return pd.DataFrame({f"c{at}": names[column] for at, column in enumerate(codes)}), y


def mostly_constant(n_rows):
    X, y = continuous(n_rows, 50)
    return np.where(np.abs(X) > 2.3, X, 0), y


def as_dicts(n_rows):
    X, y = continuous(n_rows, 10)
    return pd.DataFrame(X).add_prefix("x").to_dict("records"), y


TABLES = {
    "rows": (50_000, continuous),
    "columns, 10,000 rows": (20, lambda n: continuous(10_000, n)),
    "columns, 200 rows": (500, lambda n: continuous(200, n)),
    "columns of a frame, 200 rows": (
        500,
        lambda n: (pd.DataFrame((t := continuous(200, n))[0]), t[1]),
    ),
    "classes": (10, lambda n: continuous(20_000, n_classes=n)),
    "more classes": (100, lambda n: continuous(20_000, n_classes=n)),
    "levels, 2 classes": (200, lambda n: with_levels(50_000, n)),
    "levels, 10 classes": (50, lambda n: with_levels(50_000, n, 10)),
    "classes, 50 levels": (10, lambda n: with_levels(20_000, 50, n)),
    "rows of mostly constant columns": (10_000, mostly_constant),
    "rows of text": (100_000, lambda n: with_levels(n, 20)),
    "rows as dicts": (20_000, as_dicts),
}


def bushy(n_leaves):
    X, y = continuous(n_leaves, n_classes=None)
    return tr.build(X, y), X, y


def deep(depth):
    X, y = np.arange(depth)[:, None], np.arange(depth) % 2
    return tr.build(X, y), X, y


TOOLS = {
    "predict": lambda tree, X, y: tr.predict(tree, X),
    "prune": tr.prune,
    "prune_to_leaves": lambda tree, X, y: tr.prune_to_leaves(tree, tree.n_leaves // 10),
    "pruning_curve": tr.pruning_curve,
    "refit": tr.refit,
    "rules": tr.rules,
    "to_text": lambda tree, X, y: tr.to_text(tree),
    "to_python": lambda tree, X, y: tr.to_python(tree),
    "to_graphviz": lambda tree, X, y: tr.to_graphviz(tree),
    "from_json": lambda tree, X, y: tr.from_json(tr.to_json(tree)),
}


def growth(small, large):
    return f"{large / small:.1f}x ({duration(large)})"


def table_times(X, y):
    options = {"task": "classification", "max_depth": 10}
    tree = tr.build(X, y, **options)
    work = (
        partial(tr.build, X, y, **options),
        partial(tr.fit, X, y, **options),
        partial(tr.predict, tree, X),
    )
    return [seconds(each, patience=0.3) for each in work]


def tool_time(use, tree, X, y):
    return seconds(use, lambda: (tr.Tree(tree.root, tree.schema), X, y), 0.3)


if __name__ == "__main__":
    print_header("Axis, to depth 10", "Size", "`build`", "`fit`", "`predict`")
    for axis, (size, make) in TABLES.items():
        times = (table_times(*make(n)) for n in (size, 10 * size))
        print_row(axis, f"{size:,} to {10 * size:,}", *map(growth, *times, strict=True))
    print_header("Tool", "10,000 to 100,000 leaves", "Depth 500 to 5,000")
    pairs = [(bushy(10_000), bushy(100_000)), (deep(500), deep(5000))]
    for name, use in TOOLS.items():
        print_row(
            f"`{name}`", *[growth(*[tool_time(use, *each) for each in pair]) for pair in pairs]
        )
