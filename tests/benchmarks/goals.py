"""`fit_rules` under each goal, against trees with a cut-off: python tests/benchmarks/goals.py"""

import argparse
import time

import numpy as np
from protocol import one_hot, outer_folds, sklearn_cv, tables_named
from timing import print_header, print_row

import treerules as tr


def figure_and_score(option, level, flagged, positive):
    """A list that misses or passes a share or a recall is moved to it by flagging at random."""
    hits, alarms = (flagged & positive).sum(), (flagged & ~positive).sum()
    positives, negatives = positive.sum(), (~positive).sum()
    if option == "min_precision":
        return hits / (hits + alarms) if flagged.any() else np.nan, hits / positives
    figure = flagged.mean() if option == "max_flagged" else hits / positives
    stays, joins = level / max(figure, level), max(level - figure, 0) / ((1 - figure) or 1)
    if option == "min_recall":
        return figure, 1 - (alarms * stays + (negatives - alarms) * joins) / negatives
    return figure, (hits * stays + (positives - hits) * joins) / min(
        positives, level * len(flagged)
    )


def rule_list(X, y, train, test, option, level):
    try:
        tree = tr.fit_rules(X.iloc[train], y[train], threads=1, **{option: level})
    except tr.DataError:  # out of reach
        return np.full(len(test), option == "min_recall"), 0
    return tr.predict(tree, X.iloc[test]), sum(len(rule.conditions) for rule in tr.rules(tree))


def tree_with_cutoff(X, y, train, test, option, level):
    """scikit-learn's tuned tree, at the cut-off that does best within the goal in training."""
    rows = one_hot(X).to_numpy(float)
    model = sklearn_cv("classification", rows[train], y[train])
    risk = model.predict_proba(rows)[:, 1]
    cutoffs = np.unique(risk[train])
    figures = np.array(
        [figure_and_score(option, level, risk[train] >= each, y[train])[0] for each in cutoffs]
    )
    meeting = cutoffs[figures <= level if option == "max_flagged" else figures >= level]
    cutoff = meeting[-1 if option == "min_recall" else 0] if len(meeting) else cutoffs[-1]
    flagged_leaves = np.unique(model.apply(rows[risk >= cutoff]), return_index=True)[1]
    paths = model.decision_path(rows[risk >= cutoff][flagged_leaves]).tolil().rows
    return risk[test] >= cutoff, sum(len({*model.tree_.feature[path[:-1]]}) for path in paths)


def measure(tool, table, option, seeds):
    """The score, conditions, held-out figure less the goal, and seconds, as means over folds."""
    y = (table[2] == table[2].value_counts().index[-1]).to_numpy()
    level = {"max_flagged": 0.05, "min_recall": 0.9, "min_precision": 0.6 + y.mean() / 2}[option]
    found = []
    for train, test in (pair for seed in seeds for pair in outer_folds(len(y), seed)):
        start = time.perf_counter()
        flagged, conditions = tool(table[1], y, train, test, option, level)
        figure, score = figure_and_score(option, level, flagged, y[test])
        found.append([score, conditions, figure - level, time.perf_counter() - start])
    return np.nanmean(found, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", choices=["public", "tuning", "unseen"], default="public")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[0, 1, 2], help="of the outer folds"
    )
    arguments = parser.parse_args()
    tables = [each for each in tables_named(arguments.tables) if each.y.nunique() == 2]
    print_header(f"{len(tables)} tables", "Tool", "Score", "Conditions", "Off the goal", "Seconds")
    for option in ("max_flagged", "min_recall", "min_precision"):
        for name, tool in (("`fit_rules`", rule_list), ("scikit-learn", tree_with_cutoff)):
            figures = np.array([measure(tool, table, option, arguments.seeds) for table in tables])
            score, _, off, _ = np.nanmean(figures, axis=0)
            conditions = np.exp(np.log(figures[:, 1].clip(min=1)).mean())
            print_row(
                f"`{option}`",
                name,
                f"{score:.3f}",
                f"{conditions:.1f}",
                f"{off:+.4f}",
                f"{figures[:, 3].sum():.1f}",
            )
