"""Break the source on purpose, and check that the tests notice: python tests/mutations.py"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]

# (file, text, its replacement, the tests that must then fail)
MUTATIONS = [
    (
        "pruning/reduced_error.py",
        "as_leaf) * (1 + ROUNDING))",
        "as_leaf) * (1 - 1e-9) - 1e-99)",
        "pruning",
    ),
    ("pruning/reduced_error.py", "protected & shape.is_branch", "protected & False", "pruning"),
    (
        "pruning/cost_complexity.py",
        "(prices <= alpha * _SAME_PRICE)",
        "(prices < alpha)",
        "pruning",
    ),
    ("pruning/knapsack.py", "(root)[:most]) + 1", "(root)[: most - 1 or 1]) + 1", "pruning"),
    ("model/conditions.py", "value <= self.high", "value < self.high", "agreement"),
    (
        "model/splits.py",
        'self.value, None, self.missing != "left"',
        'self.value, None, self.missing == "left"',
        "agreement",
    ),
    ("routing/router.py", "value <= gather", "value < gather", "agreement"),
    ("routing/router.py", "column <= table", "column < table", "agreement"),
    (
        "routing/router.py",
        "and table.missing_left[node]",
        "and not table.missing_left[node]",
        "agreement",
    ),
    ("export/lowering.py", '("<=", side.high)', '("<", side.high)', "agreement"),
    (
        "export/python.py",
        "condition.missing != condition.negated",
        "condition.missing",
        "agreement",
    ),
    ("export/sql.py", 'f"{test} OR {x} IS NULL" if', "test if", "agreement"),
    ("growing/describing.py", "(left_is_heavier & ~seen", "(~left_is_heavier & ~seen", "growing"),
    (
        "growing/describing.py",
        "values_left > 0, left_is_heavier)",
        "values_left > 0, False)",
        "growing",
    ),
    (
        "growing/scanning.py",
        "scores.argmax(axis=0)",
        "len(scores) - 1 - scores[::-1].argmax(axis=0)",
        "growing",
    ),
    ("growing/level.py", "self.rows_right) >= min_rows", "self.rows_right) > min_rows", "growing"),
    ("model/stats.py", "np.minimum.at(prediction,", "np.maximum.at(prediction,", "growing"),
]


def is_noticed(file, text, replacement, tests):
    with tempfile.TemporaryDirectory() as folder:
        for part in ("treerules", "tests"):
            shutil.copytree(ROOT / part, Path(folder, part), ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        path = Path(folder, "treerules", file)
        source = path.read_text("utf-8")
        assert source.count(text) == 1, f"{file} no longer holds {text!r} just once"
        path.write_text(source.replace(text, replacement), "utf-8")
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-x",
            f"tests/test_{tests}.py",
            "-k",
            "not spark",
        ]
        return subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode == 1


if __name__ == "__main__":
    for tests in {mutation[-1] for mutation in MUTATIONS}:
        assert not is_noticed("errors.py", "The exceptions", "Harmless", tests), "fails unbroken"
    results = []
    for mutation in MUTATIONS:
        results.append(is_noticed(*mutation))
        print("noticed" if results[-1] else "MISSED", *mutation[:3], sep=" | ", flush=True)
    sys.exit(not all(results))
