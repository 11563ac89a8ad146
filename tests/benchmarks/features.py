"""The time of each further feature, at two sizes: python tests/benchmarks/features.py"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from timing import continuous, duration, print_header, print_row, seconds

import treerules as tr


def learning(learn, convert=np.asarray, **options):
    def prepare(n_rows):
        X, y = continuous(n_rows)
        return partial(learn, convert(X), y, **options)

    return prepare


def as_whole(X):
    return pd.DataFrame((X * 400 + 19_000).astype(int))


def as_dates(X):
    return pd.DataFrame(as_whole(X).to_numpy().astype("M8[D]"))


def as_ordered(X):
    grades = pd.CategoricalDtype([f"grade {at}" for at in range(12)], ordered=True)
    codes = (X * 2 + 6).clip(0, 11).astype(int)
    return pd.DataFrame(
        {at: pd.Categorical.from_codes(each, dtype=grades) for at, each in enumerate(codes.T)}
    )


def many_levels(n_classes):
    def prepare(n_levels):
        random = np.random.default_rng(0)
        level, x = random.permutation(10 * n_levels) % n_levels, random.random(10 * n_levels)
        own, other = random.integers(0, n_classes, (2, len(x)))
        y = np.where(random.random(len(x)) < 0.6, own[level], np.where(x > 0.5, 0, other))
        X = pd.DataFrame({"shop": [f"shop-{at}" for at in level], "x": x})
        return partial(tr.fit, X, y, task="classification")

    return prepare


def on_rows(use):
    def prepare(n_rows):
        X, y = continuous(n_rows)
        return partial(use, tr.prune_to_leaves(tr.build(X, y, max_depth=6), 20), X, y)

    return prepare


def pipeline(n_leaves):
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_leaf_nodes=n_leaves))
    return model.fit(*continuous(20_000))


def on_tree(use, **options):
    def prepare(n_leaves):
        tree = tr.from_sklearn(pipeline(n_leaves))
        return lambda: use(tr.Tree(tree.root, tree.schema), **options)

    return prepare


def excel(tree):
    cells = {name: f"{chr(65 + at)}2" for at, name in enumerate(tree.schema.positions)}
    return tr.to_excel(tree, cells=cells)


WORK = {
    "`fit`": (100_000, "rows", learning(tr.fit)),
    "`fit_rules`": (10_000, "rows", learning(tr.fit_rules)),
    "`fit`, 2 classes, 10 rows a level": (5000, "levels", many_levels(2)),
    "`fit`, 5 classes, 10 rows a level": (5000, "levels", many_levels(5)),
    "`build` to depth 8, whole numbers": (
        10_000,
        "rows",
        learning(tr.build, as_whole, max_depth=8),
    ),
    "the same, dates": (10_000, "rows", learning(tr.build, as_dates, max_depth=8)),
    "the same, ordered": (10_000, "rows", learning(tr.build, as_ordered, max_depth=8)),
    "`report`, as HTML": (10_000, "rows", on_rows(lambda *given: tr.report(*given).to_html())),
    "`best_splits`": (10_000, "rows", on_rows(lambda tree, X, y: tr.best_splits(tree, "", X, y))),
    "`from_sklearn`, a pipeline": (100, "leaves", lambda n: partial(tr.from_sklearn, pipeline(n))),
    "`example_rows`": (20, "leaves", on_tree(tr.example_rows)),
    "`to_excel`": (10, "leaves", on_tree(excel)),
    "`to_java`": (100, "leaves", on_tree(tr.to_java)),
    "`to_typescript`": (100, "leaves", on_tree(tr.to_typescript)),
    "`to_expression`": (100, "leaves", on_tree(tr.to_expression)),
    "`to_sql`, MySQL": (100, "leaves", on_tree(tr.to_sql, dialect="mysql")),
}

if __name__ == "__main__":
    print_header("Work", "Size", "Time", "On ten times as many")
    for name, (size, unit, prepare) in WORK.items():
        small, large = (seconds(prepare(n), patience=0.2) for n in (size, 10 * size))
        print_row(name, f"{size:,} {unit}", duration(small), f"{large / small:.1f}x")
