"""Break the source on purpose, and check that the tests notice.

python tests/mutations.py [package ...]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]

# (a file in treerules/, the path in tests/ that must fail): [(text, its replacement), ...]
MUTATIONS = {
    ("model/conditions.py", "test_agreement.py"): [("value <= self.high", "value < self.high")],
    ("model/splits.py", "test_agreement.py"): [
        ('None, self.missing != "left"', 'None, self.missing == "left"')
    ],
    ("model/spelling.py", "model/test_spelling.py"): [
        ('text = text.strip(" ")', 'text = text.lstrip(" ")')
    ],
    ("arrays/stats.py", "growing/test_build.py"): [
        ("np.minimum.at(prediction,", "np.maximum.at(prediction,")
    ],
    ("arrays/criteria.py", "growing/test_against_scikit_learn.py"): [
        ("np.log2(x + _TINY)", "np.log(x + _TINY)")
    ],
    ("data/targets.py", "data/test_refusals.py"): [
        ("keep & ~((weights >= 1 / _LARGEST_WEIGHT)", "keep & ~((weights != 0)")
    ],
    ("data/checks/leaks.py", "data/test_guesses.py"): [
        ("np.isin(target, column).mean() < 0.5", "True")
    ],
    ("growing/describing.py", "growing/test_build.py"): [
        ("(heavier_left & ~seen", "(~heavier_left & ~seen"),
        ("values_left > 0, heavier_left)", "values_left > 0, False)"),
    ],
    ("growing/engine/cut_filter.py", "growing/test_build.py"): [
        (">= self._min_rows", "> self._min_rows")
    ],
    ("routing/router.py", "test_agreement.py"): [
        ("value <= self._table", "value < self._table"),
        ("column <= table", "column < table"),
        ("and table.blank_is_yes", "and not table.blank_is_yes"),
    ],
    ("pruning/reduced_error.py", "pruning/test_pruners.py"): [
        ("<= if_kept * (1 + ROUNDING)", "< if_kept"),
        (" and not flat.holds_override[branch]", ""),
    ],
    ("pruning/cost_complexity.py", "pruning/test_pruners.py"): [
        ("prices <= alpha * _SAME_PRICE", "prices < alpha")
    ],
    ("pruning/knapsack.py", "pruning/test_pruners.py"): [
        ("(root)[:most]) + 1", "(root)[: most - 1 or 1]) + 1")
    ],
    ("editing/regrowing.py", "editing/test_regrowing.py"): [
        ("sample_weight), columns)", "sample_weight), None)"),
        ("schema.criterion if criterion is None else criterion", "schema.criterion"),
        ("with_monotone(schema.features, monotone)", "schema.features"),
        (
            "schema.features, monotone)",
            "[attrs.evolve(f, monotone=None) for f in schema.features], monotone)",
        ),
        (", bounds=self.bounds", ""),
        ('"max_depth": max_depth', '"max_depth": None'),
        ('"min_samples_split": min_samples_split', '"min_samples_split": 2'),
        ('"min_samples_leaf": min_samples_leaf', '"min_samples_leaf": 1'),
        ('"min_gain": min_gain', '"min_gain": 0.0'),
        ("settings.min_gain / share", "settings.min_gain"),
        ("(request, self.n_table_rows)", "(request, len(self.training.outcomes.target))"),
        ("max_depth=1, min_samples_leaf=least_leaf", "max_depth=1"),
        ("[0] / node.table_cost", "[0] / len(training.outcomes.target)"),
        ("refuse_other_rows(tree, path, outcomes)", "pass"),
    ],
    ("editing/regrowing.py", "editing/test_edits.py"): [
        ("refuse_to_drop_overrides(descend(", "(descend(")
    ],
    ("editing/counting.py", "editing/test_regrowing.py"): [
        ("own.rows != found.rows or not is_same", "own.rows != found.rows")
    ],
    ("editing/splitting.py", "editing/test_edits.py"): [
        ("Branch(each, leaf, leaf)", "Branch(each, leaf, type(leaf)(leaf.summary))")
    ],
    ("reading/report.py", "export/test_report.py"): [
        ('"stable" if made.psi < 0.1', '"stable" if True'),
        ("made.psi < 0.1 ", "made.psi < 0.11 "),
        ("made.psi < 0.25", "made.psi < 0.2"),
        ("total**2 / sum_by(leaf, weight**2, count)", "total"),
        ("poisson_interval(mean, total)", "poisson_interval(mean, rows)"),
        ("values == 0 if is_coded else np.isnan(values)", "np.isnan(values)"),
        ("and not schema.feature(name).has_missing", "and schema.feature(name).has_missing"),
    ],
    ("reading/statistics.py", "export/test_report.py"): [
        ("_SHARE_OF_EMPTY_RULE = 1e-4", "_SHARE_OF_EMPTY_RULE = 1e-3"),
        ("[12.706, 4.303, 3.182]", "[6.314, 2.920, 2.353]"),
    ],
    ("reading/monotonicity.py", "reading/test_monotonicity.py"): [
        ('rate if feature.monotone == "up" else -rate', "rate"),
        ("if _differ_only_in(", "if True or _differ_only_in("),
    ],
    ("reading/explaining.py", "reading/test_explaining.py"): [
        ("is_novel and value is not None", "is_novel"),
        ('"yes" if value else "no"', '"no" if value else "yes"'),
        ("if name not in trail.known)", "if False)"),
    ],
    ("selection/lists/search.py", "selection/test_rule_lists.py"): [
        ("if listing.mistakes < math.inf:", "if True:")
    ],
    ("selection/evidence.py", "selection/test_fit.py"): [
        ("groups=original_rows(training)", "groups=None")
    ],
    ("export/code/python.py", "test_agreement.py"): [("signs[test.negated]", "signs[False]")],
    ("export/report_page.py", "export/test_report.py"): [
        ("310 - 300 * y", "10 + 300 * y"),
        ('("held_out_share", f', '("share", f'),
    ],
    ("export/diagram/cards.py", "export/test_diagram.py"): [
        ("WIDEST_LINE * share_of(card, tree)", "WIDEST_LINE * (1 - share_of(card, tree))"),
        ("first + card.node.n_leaves - 1", "first + card.node.n_leaves"),
    ],
    ("export/diagram/branching.py", "export/test_diagram.py"): [
        ("path.startswith(card.path)", "card.path.startswith(path)")
    ],
    ("export/diagram/faces.py", "export/test_diagram.py"): [
        ("[(share[at], color)", "[(1 - share[at], color)"),
        ("ends[side > 0]", "ends[side < 0]"),
    ],
    ("export/diagram/outline.py", "export/test_diagram.py"): [
        ("-float(gains[child])", "float(gains[child])")
    ],
    ("export/plot.py", "export/test_plot.py"): [
        ("ax.plot(leaves, training,", "ax.plot(leaves, training[::-1],"),
        ("np.subtract(validation, errors)", "validation"),
    ],
    ("export/example_rows.py", "export/test_example_rows.py"): [
        ("chain(goals, _goals(conditions, allowed, probes))", "goals")
    ],
    ("storage/writing.py", "storage/test_json.py"): [('    "monotone": None,\n', "")],
    ("storage/reading.py", "storage/test_json.py"): [
        ("if expected_depths:", "if False:"),
        ("record.keys() - optional != keys", "keys - record.keys()"),
    ],
    ("sklearn/estimators.py", "scikit_learn/test_estimators.py"): [
        ("[:, self._class_order]", ""),
        ("groups=groups", "groups=None"),
        ("folds=5 if folds is None else folds", "folds=5"),
        ("[shares[name] for name in self.tree_.schema.positions]", "list(shares.values())"),
        (
            'task="classification", **given',
            'task="classification", sample_weight=given["sample_weight"]',
        ),
    ],
}
# The engines that take long to start add nothing here.
QUICK = "not (spark or bigquery or mysql or mariadb or postgres or excel or java_ or public)"


def broken(file, text, replacement):
    source = (ROOT / "treerules" / file).read_text("utf-8")
    assert source.count(text) == 1, f"{file} no longer holds {text!r} just once"
    return source.replace(text, replacement)


def outcome(tests, sources):
    """pytest's exit code, in a copy of the project with these sources by file."""
    with tempfile.TemporaryDirectory() as folder:
        for part in ("treerules", "tests"):
            shutil.copytree(ROOT / part, Path(folder, part), ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        for file, source in sources.items():
            Path(folder, "treerules", file).write_text(source, "utf-8")
        command = [sys.executable, "-m", "pytest", "-x", f"tests/{tests}", "-k", QUICK]
        return subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode


def main():
    known = list(dict.fromkeys(file.split("/")[0] for file, _ in MUTATIONS))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("package", nargs="*", help=f"{', '.join(known)}; by default, all")
    packages = parser.parse_args().package or known
    if unknown := set(packages) - set(known):
        parser.error(f"no such package: {', '.join(sorted(unknown))}")
    chosen = [
        (file, tests, change, broken(file, *change))
        for (file, tests), changes in MUTATIONS.items()
        for change in changes
        if file.split("/")[0] in packages
    ]
    for tests in dict.fromkeys(tests for _, tests, _, _ in chosen):
        assert outcome(tests, {}) == 0, f"{tests} does not pass unbroken"
    results = []
    for file, tests, change, source in chosen:
        results.append(outcome(tests, {file: source}) == 1)
        print(
            "noticed" if results[-1] else "MISSED", file, *map(repr, change), sep=" | ", flush=True
        )
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
