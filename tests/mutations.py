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
    ("formatting.py", "reading"): [('return ">99%" if 0.99 < share', 'return ">99%" if 1 < share')],
    ("options.py", "test_odd_arguments.py"): [("if not isinstance(value, kind):", "if False:")],
    ("model/conditions.py", "test_agreement.py"): [("value <= self.high", "value < self.high")],
    ("model/splits.py", "test_agreement.py"): [
        ('None, self.missing != "left"', 'None, self.missing == "left"')
    ],
    ("model/values.py", "model/test_spelling.py"): [
        ('text = text.strip(" ")', 'text = text.lstrip(" ")')
    ],
    ("model/criteria.py", "growing/test_against_scikit_learn.py"): [
        ("np.log2(x + _TINY)", "np.log(x + _TINY)")
    ],
    ("model/target_types.py", "export/test_report.py"): [
        ("[12.706, 4.303, 3.182]", "[6.314, 2.920, 2.353]"),
        ("sample.mean * exposure", "sample.mean * sample.rows"),
    ],
    ("arrays/stats.py", "growing/test_build.py"): [
        ("np.minimum.at(stats.prediction,", "np.maximum.at(stats.prediction,")
    ],
    ("data/targets.py", "data/test_refusals.py"): [
        ("keep & ~((weights >= 1 / _LARGEST_WEIGHT)", "keep & ~((weights != 0)")
    ],
    ("data/leaks.py", "data/test_guesses.py"): [("np.isin(target, column).mean() < 0.5", "True")],
    ("data/encoding.py", "export/test_report.py"): [
        ("is_new = ~is_missing & [", "is_new = is_missing | [")
    ],
    ("growing/engine/journal.py", "growing/test_build.py"): [
        ("(heavier_left & ~seen", "(~heavier_left & ~seen"),
        ("values_left > 0, heavier_left)", "values_left > 0, False)"),
    ],
    ("growing/engine/cuts.py", "growing/test_build.py"): [
        (">= self._min_rows", "> self._min_rows")
    ],
    ("growing/forest.py", "growing/test_monotone.py"): [("[rows[span]]", "[rows[: sum(sizes)]]")],
    ("routing/router.py", "test_agreement.py"): [
        ("value <= self._table", "value < self._table"),
        ("column <= table", "column < table"),
        ("and table.blank_is_yes", "and not table.blank_is_yes"),
    ],
    ("routing/scoring.py", "export/test_report.py"): [
        ("weight**2 / self.totals(self.weight)", "weight"),
    ],
    ("pruning/collapsing.py", "pruning/test_pruners.py"): [
        ("<= if_kept * (1 + ROUNDING)", "< if_kept"),
        (" and not flat.holds_override[branch]", ""),
    ],
    ("pruning/cost_complexity.py", "pruning/test_pruners.py"): [
        ("prices <= alpha * _SAME_PRICE", "prices < alpha")
    ],
    ("pruning/budget.py", "pruning/test_pruners.py"): [
        ("(root)[:most]) + 1", "(root)[: most - 1 or 1]) + 1")
    ],
    ("editing/regrowing.py", "editing/test_regrowing.py"): [
        ("y, sample_weight, columns)", "y, sample_weight, None)"),
        ("tree.schema.criterion if criterion is None else criterion", "tree.schema.criterion"),
        ("with_monotone(tree.schema.features, monotone)", "tree.schema.features"),
        (
            "tree.schema.features, monotone)",
            "[attrs.evolve(f, monotone=None) for f in tree.schema.features], monotone)",
        ),
        ("/ share, bounds=node.bounds", "/ share"),
        ("limits = max_depth,", "limits = None,"),
        ("max_depth, min_samples_split,", "max_depth, 2,"),
        ("min_samples_leaf, min_gain\n", "1, min_gain\n"),
        ("min_samples_leaf, min_gain\n", "min_samples_leaf, 0.0\n"),
        ("settings.min_gain / share", "settings.min_gain"),
        ("(node.n_table_rows, *limits)", "(len(node.outcomes.target), *limits)"),
        ("1, 2, min_samples_leaf,", "1, 2, 1,"),
        ("[0] / rows.table_cost", "[0] / len(rows.outcomes.target)"),
        ("counting.refuse_other_rows(tree, path, node.outcomes)", "pass"),
    ],
    ("editing/regrowing.py", "editing/test_edits.py"): [
        ("refuse_to_drop_overrides(descend(", "(descend("),
        ("Branch(each, leaf, leaf)", "Branch(each, leaf, type(leaf)(leaf.summary))"),
    ],
    ("editing/counting.py", "editing/test_regrowing.py"): [("elif not is_same:", "elif False:")],
    ("reading/assessing.py", "export/test_monotonicity.py"): [
        ('rate if feature.monotone == "up" else -rate', "rate"),
        ("if _differ_only_in(", "if True or _differ_only_in("),
    ],
    ("reading/explaining.py", "reading/test_explaining.py"): [
        ("is_novel and value is not None", "is_novel"),
        ('"yes" if value else "no"', '"no" if value else "yes"'),
        ("if name not in known and", "if False and"),
    ],
    ("selection/lists/search.py", "selection/test_rule_lists.py"): [
        ("return _settled(problem, bodies, price, sharpened)", "return listing_of(problem, bodies)")
    ],
    ("selection/lists/job.py", "selection/test_rule_lists.py"): [
        ("cases *= seen.n_cases / cases.sum()", "cases *= 1")
    ],
    ("selection/lists/changes.py", "selection/test_goals.py"): [
        ("cut.takes_blanks * by_rank[:, :1]", "0 * by_rank[:, :1]")
    ],
    ("selection/preparing.py", "selection"): [
        ("groups=_copies(training, alike)", "groups=None"),
        ("mean()), costs[code])", "mean()), costs[code])[::-1]"),
        ("min(dispersions, default=np.inf)", "0"),
    ],
    ("selection/candidates.py", "selection"): [
        ("found.append(first.but(allows_zero_rate=True))", "pass"),
        ("target if is_winsorised else None", "None"),
        ("first.but(monotone_share=share)", "first"),
    ],
    ("selection/search.py", "selection"): [("job.folds, job.truth", "job.folds, job.seen")],
    ("selection/choice.py", "selection"): [
        ("cost[_drops_a_class(each, best)] = np.inf", "pass"),
        (" or is_plain()", ""),
    ],
    ("export/code/python.py", "test_agreement.py"): [("signs[test.negated]", "signs[False]")],
    ("export/report.py", "export/test_report.py"): [
        ("and not schema.feature(name).has_missing", "and schema.feature(name).has_missing")
    ],
    ("reading/assessing.py", "export/test_report.py"): [
        ("_SHARE_OF_EMPTY_RULE = 1e-4", "_SHARE_OF_EMPTY_RULE = 1e-3"),
        ("< 0.1:", "< 0.11:"),
        ("psi < 0.25", "psi < 0.2"),
        ("if _could_be_chance(", "if False and _could_be_chance("),
    ],
    ("export/pages.py", "export/test_report.py"): [
        ("310 - 300 * (found", "10 + 300 * (found"),
        ('table[prefix + "share"]', 'table["share"]'),
    ],
    ("export/diagram/cards.py", "export/test_diagram.py"): [
        ("_WIDEST_LINE * self._share", "_WIDEST_LINE * (1 - self._share)"),
        ("[[0, -1]] + 1", "[[0, -1]] + [1, 2]"),
    ],
    ("export/diagram/figures.py", "export/test_diagram.py"): [
        ("[(shares[code], color)", "[(1 - shares[code], color)"),
        ("ends[int(offset > 0)]", "ends[int(offset < 0)]"),
    ],
    ("export/diagram/graph.py", "export/test_diagram.py"): [
        ("path.startswith(step.path)", "step.path.startswith(path)"),
        ("-float(gains[child])", "float(gains[child])"),
    ],
    ("export/plot.py", "export/test_plot.py"): [
        ("ax.plot(leaves, training,", "ax.plot(leaves, training[::-1],"),
        ("np.subtract(validation, errors)", "validation"),
    ],
    ("export/example_rows.py", "export/test_example_rows.py"): [
        ("chain(goals, _goals(conditions, allowed, probes))", "goals")
    ],
    ("storage/json_format.py", "storage/test_json.py"): [
        ('"exact", "monotone", ', '"exact", '),
        ("    if expected_depths:", "    if False:"),
        ("record.keys() - optional != keys", "keys - record.keys()"),
    ],
    ("sklearn/estimators.py", "scikit_learn/test_estimators.py"): [
        ("[:, self._class_order]", ""),
        ("groups=groups", "groups=None"),
        ("= 5 if folds is None else folds", "= 5"),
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
