"""`fit_rules` against C5.0's rules and RIPPER: python tests/benchmarks/rule_lists.py

It needs Java with Weka ($WEKA_JAR), and R with C50 ($C50_RSCRIPT).
"""

import argparse
import os
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from protocol import outer_folds, tables_named
from timing import print_header, print_row, seconds

import treerules as tr

C50 = """
library(C50); given <- commandArgs(TRUE)
rows <- read.csv(given[1], stringsAsFactors = TRUE, na.strings = "")
train <- rows[seq_len(as.integer(given[2])), ]; test <- rows[-seq_len(as.integer(given[2])), ]
X <- train[names(train) != "y"]; best <- Inf
for (run in 1:2) {
  start <- Sys.time(); model <- C5.0(X, train$y, rules = TRUE)
  best <- min(best, as.numeric(Sys.time() - start, units = "secs"))
}
cat(mean(predict(model, test) != test$y), best, "\\n", model$rules)
"""


def coded(X, y):
    """The table with plain names and values, which no peer can trip over."""
    table = X.set_axis([f"c{at}" for at in range(X.shape[1])], axis=1).assign(y=y.astype(str))
    for name, column in table.items():
        if column.dtype.kind not in "iuf":
            codes = pd.factorize(column)[0]
            table[name] = pd.Categorical.from_codes(
                codes, [f"v{at}" for at in range(codes.max() + 1)]
            )
    return table


def c50(X, y, train, test, folder):
    coded(X, y).iloc[[*train, *test]].to_csv(path := folder / "rows.csv", index=False)
    command = [os.environ.get("C50_RSCRIPT", "Rscript"), "-e", C50, path, str(len(train))]
    figures, model = subprocess.check_output(command, text=True).split("\n", 1)
    rules = [set(re.findall(r'att="(\w+)"', rule)) for rule in model.split("conds=")[1:]]
    mistakes, time = map(float, figures.split())
    return (
        mistakes,
        len(rules) + 1,
        sum(map(len, rules)),
        len(re.findall(r'"v\d+"', re.sub(r'(class|default)="\w+"', "", model))),
        time,
    )


def ripper(X, y, train, test, folder):
    table = coded(X, y)
    kinds = [
        "numeric" if c.dtype.kind in "iuf" else f"{{{','.join(c.cat.categories)}}}"
        for _, c in table.items()
    ]
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(table, kinds, strict=True))
    for name, rows in (("train", train), ("test", test)):
        data = table.iloc[rows].to_csv(index=False, header=False, na_rep="?")
        (folder / f"{name}.arff").write_text(f"@relation r\n{header}@data\n{data}")
    jar = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
    command = [
        "java",
        "-cp",
        jar,
        "weka.classifiers.rules.JRip",
        "-t",
        "train.arff",
        "-T",
        "test.arff",
    ]
    printed = subprocess.check_output(command, text=True, cwd=folder, stderr=subprocess.DEVNULL)
    rules = re.findall(r"^(.*)=> y=", printed, re.MULTILINE)
    mistakes = int(re.findall(r"Incorrectly Classified Instances\s+(\d+)", printed)[-1]) / len(test)
    conditions = sum(len(set(re.findall(r"c\d+", rule))) for rule in rules)
    time = float(re.search(r"build model: ([\d.]+)", printed)[1])
    return mistakes, len(rules), conditions, "".join(rules).count("= v"), time


def ours(learn, X, y, train, test, folder):
    work = partial(learn, X.iloc[train], y.iloc[train], task="classification", threads=1)
    tree = work()
    conditions = [each for rule in tr.rules(tree) for each in rule.conditions]
    listed = sum(len(each.values) for each in conditions if isinstance(each, tr.Membership))
    mistakes = tr.error(tree, X.iloc[test], y.iloc[test], loss="mistakes")
    return mistakes, tree.n_leaves, len(conditions), listed, seconds(work, patience=0.05)


TOOLS = {
    "`fit_rules`": partial(ours, tr.fit_rules),
    "`fit`": partial(ours, tr.fit),
    "C5.0's rules": c50,
    "RIPPER": ripper,
}


def measure(tool, table, seeds):
    """The error, rules, conditions, listed values and seconds, as means over the folds."""
    _, X, y, _ = table
    found = []
    for train, test in (pair for seed in seeds for pair in outer_folds(len(y), seed)):
        with tempfile.TemporaryDirectory() as folder:
            mistakes, *others = tool(X, y, train, test, Path(folder))
        found.append([mistakes / np.mean(y.iloc[train].mode()[0] != y.iloc[test]), *others])
    return np.mean(found, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", choices=["public", "tuning", "unseen"], default="public")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="of the outer folds")
    arguments = parser.parse_args()
    tables = [each for each in tables_named(arguments.tables) if each.task == "classification"]
    print_header(
        f"{len(tables)} tables", "Error", "Rules", "Conditions", "Listed values", "Seconds"
    )
    for name, tool in TOOLS.items():
        figures = np.array([measure(tool, table, arguments.seeds) for table in tables])
        rules, conditions = np.exp(np.log(figures[:, 1:3].clip(min=1)).mean(axis=0))
        error, _, _, listed, _ = figures.mean(axis=0)
        print_row(
            name,
            f"{error:.3f}",
            f"{rules:.1f}",
            f"{conditions:.1f}",
            f"{listed:.1f}",
            f"{figures[:, 4].sum():.2f}",
        )
