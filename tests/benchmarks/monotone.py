"""Monotone trees against scikit-learn's `monotonic_cst`: python tests/benchmarks/monotone.py

Each numeric column that correlates with the target is held to that direction.
"""

import numpy as np
from protocol import one_hot, outer_folds, read_tables, relative_error, sklearn_tree
from timing import print_header, print_row

import treerules as tr

LEAST_CORRELATION = 0.1


def errors(table, train, test, n_leaves):
    """Ours and theirs, at our size. Two classes are scored by the squared error of their rate."""
    _, X, y, task = table
    y = y if task == "regression" else (y == y.value_counts().index[-1]).astype(int)
    rows, known = X.iloc[train], y.iloc[train]
    numbers = rows.select_dtypes("number")
    correlation = numbers.loc[:, numbers.nunique() > 1].corrwith(known)
    signs = np.sign(correlation[correlation.abs() > LEAST_CORRELATION]).astype(int)
    monotone = {name: "up" if sign > 0 else "down" for name, sign in signs.items()}
    loss = "squared_error" if task == "regression" else "brier"
    tree = tr.fit(rows, known, task=task, loss=loss, monotone=monotone, max_leaves=n_leaves)
    encoded = one_hot(X.fillna(numbers.median()))  # monotonic_cst takes no blanks
    constraints = [signs.get(name, 0) for name in encoded]
    model = sklearn_tree(task, max_leaf_nodes=max(2, tree.n_leaves), monotonic_cst=constraints)
    model.fit(encoded.iloc[train], known)
    if task == "regression":
        answers = tr.predict(tree, X.iloc[test]), model.predict(encoded.iloc[test])
    else:
        shares = tr.predict_proba(tree, X.iloc[test]), model.predict_proba(encoded.iloc[test])
        answers = [each[:, 1] for each in shares]
    return [relative_error("regression", known, y.iloc[test], each) for each in answers]


if __name__ == "__main__":
    tables = [
        each
        for each in read_tables()
        if (each.task == "regression" or each.y.nunique() == 2)
        and each.X.select_dtypes("number").size
    ]
    print_header(f"Budget, {len(tables)} tables", "Error", "scikit-learn's")
    for n_leaves in (8, 32):
        found = [
            errors(table, *fold, n_leaves) for table in tables for fold in outer_folds(len(table.y))
        ]
        print_row(n_leaves, *[f"{each:.3f}" for each in np.mean(found, axis=0)])
