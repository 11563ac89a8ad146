"""Speed against the peers, as ratios in one run: python tests/benchmarks/speed.py [SECTION ...]

Both sides start from the same user input. The `tables` and `fit` sections read the tables in
$TREERULES_TABLES, and `fit` needs Rscript with rpart.
"""

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from protocol import one_hot, read_tables, sklearn_cv, sklearn_tree, tables_named
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from timing import continuous, duration, print_header, print_row, ratio, seconds

import treerules as tr

KINDS = {
    "2 classes": 2,
    "10 classes": 10,
    "regression": None,
    "weights": 2,
    "blanks": 2,
    "entropy": 2,
}
RPART = """
library(rpart); given <- commandArgs(TRUE)
rows <- read.csv(given[1], stringsAsFactors = TRUE, na.strings = "")
if (given[2] == "classification") rows$y <- factor(rows$y)
best <- Inf; deadline <- Sys.time() + 0.6
while (best == Inf || Sys.time() < deadline) {
  start <- Sys.time(); rpart(y ~ ., rows, cp = 0, xval = 10)
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
}
cat(best)
"""


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def build(sizes):
    print_header(
        "`build`, 20 columns, against scikit-learn",
        *[f"{n:,} rows, {d}" for n in sizes for d in ("depth 6", "full")],
    )
    for kind, n_classes in KINDS.items():
        cells = []
        for n_rows in sizes:
            X, y = continuous(n_rows, n_classes=n_classes)
            random, task = np.random.default_rng(1), "classification" if n_classes else "regression"
            weights = random.random(n_rows) + 0.5 if kind == "weights" else None
            if kind == "blanks":
                X[random.random(X.shape) < 0.1] = np.nan
            for depth in (6, None):
                options = {"max_depth": depth} | ({"criterion": kind} if kind == "entropy" else {})
                ours = seconds(partial(tr.build, X, y, task=task, sample_weight=weights, **options))
                theirs = seconds(partial(sklearn_tree(task, **options).fit, X, y, weights))
                cells.append(ratio(ours, theirs))
        print_row(kind, *cells)


def lightgbm(sizes):
    import lightgbm

    def one_tree(X, y, objective):
        settings = {"objective": objective, "max_depth": 6, "num_leaves": 64, "verbose": -1}
        return lightgbm.train(settings, lightgbm.Dataset(X, y), num_boost_round=1)

    print_header("`build`, depth 6, against one LightGBM tree", "2 classes", "regression")
    for n_rows in (n for n in sizes if n >= 100_000):
        cells = []
        for n_classes, objective in ((2, "binary"), (None, "regression")):
            X, y = continuous(n_rows, n_classes=n_classes)
            ours = seconds(partial(tr.build, X, y, max_depth=6), patience=2)
            cells.append(ratio(ours, seconds(partial(one_tree, X, y, objective), patience=2)))
        print_row(f"{n_rows:,} rows", *cells)


def spread(ratios):
    return f"{geometric_mean(ratios):.1f}x ({min(ratios):.1f}x to {max(ratios):.1f}x)"


def tables(sizes):
    print_header("`build` in full, from a frame", "against scikit-learn")
    for which in ("public", "unseen"):
        ratios = [
            seconds(lambda X=X, y=y, task=task: sklearn_tree(task).fit(one_hot(X), y), patience=0.1)
            / seconds(partial(tr.build, X, y, task=task), patience=0.1)
            for _, X, y, task in tables_named(which)
        ]
        print_row(f"{len(ratios)} {which} tables", spread(ratios))
    X, y = continuous(40_000, 16, n_classes=7)
    ours = seconds(partial(tr.build, X, y, task="classification"))
    print_row(
        "7 classes, 40,000 x 16",
        ratio(ours, seconds(partial(sklearn_tree("classification").fit, X, y))),
    )


def rpart_seconds(X, y, task):
    with tempfile.TemporaryDirectory() as folder:
        X.assign(y=y).to_csv(path := f"{folder}/rows.csv", index=False)
        return float(subprocess.check_output(["Rscript", "-e", RPART, path, task]))


def fit(sizes):
    print_header("`fit` on the public tables", "Mean and range")
    ratios = []
    for _, X, y, task in read_tables():
        ours, budgeted = (
            seconds(partial(tr.fit, X, y, task=task, max_leaves=k), patience=0.2)
            for k in (None, 16)
        )
        recipe = seconds(lambda X=X, y=y, task=task: sklearn_cv(task, one_hot(X), y), patience=0.2)
        ratios.append((recipe / ours, recipe / budgeted, rpart_seconds(X, y, task) / ours))
    names = "against the grid search", "the same, with `max_leaves=16`", "against rpart"
    for name, each in zip(names, np.transpose(ratios), strict=True):
        print_row(name, spread(each))


def as_frame(X):
    return pd.DataFrame(X).add_prefix("x")


def predict(sizes):
    print_header(
        "`predict`, 1,000,000 rows, against scikit-learn", "from a frame", "from a row-major array"
    )
    X, y = continuous(100_000)
    rows, _ = continuous(1_000_000, seed=1)
    for n_leaves in (8, 32, 128, 1000, None):
        cells = []
        for convert in (as_frame, np.asarray):
            model = sklearn_tree("classification", max_leaf_nodes=n_leaves).fit(convert(X), y)
            tree, given = tr.from_sklearn(model), convert(rows)
            cells.append(
                ratio(
                    seconds(partial(tr.predict, tree, given)),
                    seconds(partial(model.predict, given)),
                )
            )
        print_row(f"{tree.n_leaves:,} leaves", *cells)


def mixed(sizes):
    """scikit-learn's time includes turning text and dates into numbers."""
    print_header("`predict`, 1,000,000 rows, 32 leaves", "against scikit-learn")
    X, y = continuous(1_000_000, 6)
    levels = np.array([f"level {at}" for at in range(12)], object)
    text = as_frame(levels[(X * 2 + 6).clip(0, 11).astype(int)])
    dates = as_frame((X * 400 + 19_000).astype(int).astype("M8[D]"))
    to_numbers = FunctionTransformer(lambda frame: frame.astype("int64"))
    for name, rows, encoder, learn in (
        ("text", text, OneHotEncoder(), partial(tr.fit, max_leaves=32)),
        ("dates", dates, to_numbers, partial(tr.fit, max_leaves=32)),
        ("a rule list", as_frame(X), "passthrough", partial(tr.fit_rules, max_rules=32)),
    ):
        model = make_pipeline(encoder, sklearn_tree("classification", max_leaf_nodes=32))
        tree, _ = learn(rows[:20_000], y[:20_000]), model.fit(rows[:20_000], y[:20_000])
        ours, theirs = (
            seconds(partial(tr.predict, tree, rows)),
            seconds(partial(model.predict, rows)),
        )
        print_row(name, ratio(ours, theirs))


def one_row(sizes):
    print_header("One row, against scikit-learn's `predict`", "32 leaves", "1,000 leaves")
    X, y = continuous(20_000)
    arrays, records = list(X[:200, None]), as_frame(X[:200]).to_dict("records")
    cells = {"`predict_one`": [], "generated Python": []}
    for n_leaves in (32, 1000):
        model = sklearn_tree("classification", max_leaf_nodes=n_leaves).fit(X, y)
        tree, module = tr.from_sklearn(model), {}
        exec(tr.to_python(tree), module)  # noqa: S102
        theirs, *ours = (
            seconds(lambda use=use, rows=rows: list(map(use, rows))) / len(rows)
            for use, rows in (
                (model.predict, arrays),
                (partial(tr.predict_one, tree), records),
                (module["predict"], records),
            )
        )
        for found, time in zip(cells.values(), ours, strict=True):
            found.append(ratio(time, theirs))
    for name, found in cells.items():
        print_row(name, *found)


def tools(sizes):
    """Each tool gets a tree that is fresh from the builder, so nothing about it is remembered."""
    import m2cgen

    cases = [continuous(n_rows, n_classes=k) for n_rows, k in ((105_000, 2), (10_000, None))]
    held_out = [
        continuous(len(y) // 3, n_classes=k, seed=1)
        for (_, y), k in zip(cases, (2, None), strict=True)
    ]
    builds = [partial(tr.build, X, y) for X, y in cases]
    costs = [seconds(each) for each in builds]
    names = [
        f"{kind}, {each().n_leaves:,} leaves"
        for kind, each in zip(("2 classes", "regression"), builds, strict=True)
    ]
    print_header("Against building that tree", *names)
    uses = {
        "prune": lambda tree, rows: tr.prune(tree, *rows),
        "prune_cost_complexity": lambda tree, rows: tr.prune_cost_complexity(tree, 2e-5),
        "prune_to_leaves": lambda tree, rows: tr.prune_to_leaves(tree, 100),
        "pruning_curve": lambda tree, rows: tr.pruning_curve(tree, *rows),
        "to_sql": lambda tree, rows: tr.to_sql(tree, dialect="duckdb"),
    }
    for name in ("simplify", "rules", "to_json", "to_python", "to_javascript", "to_c"):
        uses[name] = lambda tree, rows, name=name: getattr(tr, name)(tree)
    for name, use in uses.items():
        times = [
            seconds(use, lambda b=b, rows=rows: (b(), rows), 1)
            for b, rows in zip(builds, held_out, strict=True)
        ]
        print_row(f"`{name}`", *map(ratio, times, costs, strict=True))
    times = [seconds(partial(tr.from_json, tr.to_json(each()))) for each in builds]
    print_row("`from_json`", *map(ratio, times, costs, strict=True))
    cells = []
    for (X, y), task, each in zip(cases, ("classification", "regression"), builds, strict=True):
        theirs = seconds(partial(m2cgen.export_to_python, sklearn_tree(task).fit(X, y)))
        cells.append(ratio(seconds(tr.to_python, lambda each=each: (each(),), 1), theirs))
    print_row("`to_python` against m2cgen", *cells)


def footprint(sizes):
    print_header("Footprint", "Measured")

    def importing(module):
        script = f"import time; t = time.perf_counter(); {module}; print(time.perf_counter() - t)"
        return min(
            float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(15)
        )

    ours, numpy = importing("from treerules import from_json, predict"), importing("import numpy")
    print_row(
        "Importing `from_json` and `predict`, as a multiple of `import numpy`",
        f"{ours / numpy:.2f}x ({duration(ours)})",
    )
    for learn, kind in ((tr.build, "2 classes"), (tr.build, "regression"), (tr.fit, "2 classes")):
        X, y = continuous(1_000_000, n_classes=KINDS[kind])
        tracemalloc.start()
        learn(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(
            f"Peak memory of `{learn.__name__}` over its 1,000,000 x 20 input, {kind}",
            f"{peak / X.nbytes:.1f}x",
        )


SECTIONS = {
    each.__name__: each
    for each in (build, lightgbm, tables, fit, predict, mixed, one_row, tools, footprint)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    arguments = parser.parse_args()
    for section in arguments.sections or SECTIONS:
        SECTIONS[section](arguments.rows)
