"""Cross-validated accuracy against that on held-out rows: python tests/benchmarks/honesty.py"""

import argparse
from functools import partial

import numpy as np
from protocol import outer_folds, tables_named

import treerules as tr

LEARNERS = {
    "fit": tr.fit,
    "fit, max_leaves=8": partial(tr.fit, max_leaves=8),
    "fit_rules": tr.fit_rules,
}


def measure(learner, table, seeds):
    """The cross-validated, training and held-out accuracy, as means over the outer folds."""
    _, X, y, task = table
    found = []
    for train, test in (pair for seed in seeds for pair in outer_folds(len(y), seed)):
        tree = learner(X.iloc[train], y.iloc[train], task=task)
        actual = [np.mean(tr.predict(tree, X.iloc[rows]) == y.iloc[rows]) for rows in (train, test)]
        found.append([tree.cross_validated["accuracy"], *actual])
    return np.mean(found, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", choices=["public", "tuning", "unseen"], default="public")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of outer folds")
    arguments = parser.parse_args()
    tables = [each for each in tables_named(arguments.tables) if each.task == "classification"]
    print("| Learner | Held out | Cross-validated | Mean gap, either way | Training |")
    print("|---|--:|--:|--:|--:|")
    for name, learner in LEARNERS.items():
        claimed, training, actual = np.transpose(
            [measure(learner, table, arguments.seeds) for table in tables]
        )
        means = actual, claimed, np.abs(claimed - actual), training
        print(f"| {name} | {' | '.join(f'{each.mean():.4f}' for each in means)} |", flush=True)


if __name__ == "__main__":
    main()
