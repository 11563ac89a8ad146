"""Test error and size of `fit` against scikit-learn: python tests/benchmarks/accuracy.py"""

import argparse

import numpy as np
from protocol import one_hot, outer_folds, relative_error, sklearn_cv, sklearn_tree, tables_named

import treerules as tr


def measure(table, seeds, budgets):
    """(error, leaves) as means over the folds, for each (budget, tool). No budget is None."""
    _, X, y, task = table
    encoded, results = one_hot(X), {}
    for train, test in (pair for seed in seeds for pair in outer_folds(len(y), seed)):
        y_train, rows = y.iloc[train], encoded.iloc[train]
        for budget in (None, *budgets):
            ours = tr.fit(X.iloc[train], y_train, task=task, max_leaves=budget)
            if budget is None:
                theirs = sklearn_cv(task, rows, y_train)
            else:
                theirs = sklearn_tree(task, max_leaf_nodes=budget).fit(rows, y_train)
            for tool, predicted, leaves in (
                ("ours", tr.predict(ours, X.iloc[test]), ours.n_leaves),
                ("theirs", theirs.predict(encoded.iloc[test]), theirs.get_n_leaves()),
            ):
                error = relative_error(task, y_train, y.iloc[test], predicted)
                results.setdefault((budget, tool), []).append((error, leaves))
    return {key: np.mean(values, axis=0) for key, values in results.items()}


def across_tables(results, key):
    errors, leaves = np.transpose([each[key] for each in results])
    return errors.mean(), np.exp(np.log(leaves).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", choices=["public", "tuning", "unseen"], default="public")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="of outer folds")
    parser.add_argument("--budgets", type=int, nargs="*", default=[4, 8, 16, 32])
    arguments = parser.parse_args()
    print("| Table | `fit` error | leaves | Grid search error | leaves |\n|---|--:|--:|--:|--:|")
    results = []
    for table in tables_named(arguments.tables):
        results.append(found := measure(table, arguments.seeds, arguments.budgets))
        cells = ["{:.3f} | {:.1f}".format(*found[None, tool]) for tool in ("ours", "theirs")]
        print(f"| {table.name} | {' | '.join(cells)} |", flush=True)
    # A hundredth is added to both errors, since a ratio of two near zero says little.
    worst = max(
        (each[None, "ours"][0] + 0.01) / (each[None, "theirs"][0] + 0.01) for each in results
    )
    print(f"\nThe worst table has {worst:.2f} times the grid search's error.")
    print("\n| Budget | Error | scikit-learn's | Ratio | Leaves | scikit-learn's | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for budget in (None, *arguments.budgets):
        ours, theirs = (across_tables(results, (budget, tool)) for tool in ("ours", "theirs"))
        print(
            f"| {budget or 'none'} | {ours[0]:.4f} | {theirs[0]:.4f} | {ours[0] / theirs[0]:.3f} "
            f"| {ours[1]:.1f} | {theirs[1]:.1f} | {ours[1] / theirs[1]:.2f} |"
        )


if __name__ == "__main__":
    main()
