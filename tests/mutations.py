"""Break the source on purpose, and check that the tests notice: python tests/mutations.py"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]

# (file, text, its replacement, the tests that must then fail)
MUTATIONS = [
    ("pruning/reduced_error.py", "<= if_kept * (1 + ROUNDING)", "< if_kept", "pruning"),
    ("pruning/reduced_error.py", " and not flat.holds_override[branch]", "", "pruning"),
    ("pruning/cost_complexity.py", "prices <= alpha * _SAME_PRICE", "prices < alpha", "pruning"),
    ("pruning/knapsack.py", "(root)[:most]) + 1", "(root)[: most - 1 or 1]) + 1", "pruning"),
    ("model/conditions.py", "value <= self.high", "value < self.high", "agreement"),
    (
        "model/splits.py",
        'None, self.missing != "left"',
        'None, self.missing == "left"',
        "agreement",
    ),
    ("routing/router.py", "value <= self._table", "value < self._table", "agreement"),
    ("routing/router.py", "column <= table", "column < table", "agreement"),
    ("routing/router.py", "and table.blank_is_yes", "and not table.blank_is_yes", "agreement"),
    ("export/code/python.py", "signs[test.negated]", "signs[False]", "agreement"),
    ("growing/describing.py", "(heavier_left & ~seen", "(~heavier_left & ~seen", "growing"),
    (
        "growing/describing.py",
        "values_left > 0, heavier_left)",
        "values_left > 0, False)",
        "growing",
    ),
    ("growing/engine/cut_filter.py", ">= self._min_rows", "> self._min_rows", "growing"),
    ("arrays/stats.py", "np.minimum.at(prediction,", "np.maximum.at(prediction,", "growing"),
    ("selection/lists/search.py", "if listing.mistakes < math.inf:", "if True:", "rule_lists"),
]
# The engines that take long to start add nothing here.
QUICK = "not (spark or bigquery or mysql or mariadb or postgres or excel or java_ or public)"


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
            QUICK,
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
