"""`fit` on noise, weak patterns and mistyped targets: python tests/benchmarks/robustness.py"""

import numpy as np
from timing import print_header, print_row

import treerules as tr


def classes_or_numbers(random, rate, shift):
    """Classes whose rate, or numbers whose mean, is raised by `shift` standard deviations."""
    if rate is None:
        return shift + random.normal(size=len(shift))
    return random.random(len(shift)) < rate + shift * np.sqrt(rate * (1 - rate))


def splits_on_the_pattern(random, n_rows, rate, z_score):
    """A quarter of the rows differ by `z_score` standard errors. With none, any split counts."""
    X = random.random((n_rows, 8))
    shift = (X[:, 0] < 0.25) * z_score / np.sqrt(n_rows * 0.25 * 0.75)
    tree = tr.fit(X, classes_or_numbers(random, rate, shift))
    return tree.n_leaves > 1 and (not z_score or tree.root.split.feature == "x0")


def cost_of_a_typo(random, n_rows=2000):
    X = random.random((2 * n_rows, 4))
    y = 10 + (X[:, :3] > [0.5, 0.3, 0.6]) @ [5, 3, 2] + random.normal(size=2 * n_rows)
    typed = np.where(np.arange(n_rows) == 0, 10 * y.max(), y[:n_rows])
    trees = (tr.fit(X[:n_rows], each) for each in (typed, y[:n_rows]))
    return np.divide(*[tr.error(tree, X[n_rows:], y[n_rows:]) for tree in trees])


def mean_of(trial, *arguments):
    return np.mean([trial(np.random.default_rng(seed), *arguments) for seed in range(100)])


if __name__ == "__main__":
    print_header("Tables that give a split", "Pure noise", "4 standard errors", "5", "6")
    for name, *table in [
        ("numbers", 1000, None),
        ("classes", 1000, 0.5),
        ("a 2% class", 5000, 0.02),
    ]:
        shares = [mean_of(splits_on_the_pattern, *table, z_score) for z_score in (0, 4, 5, 6)]
        print_row(f"{table[0]:,} rows, {name}", *[f"{share:.0%}" for share in shares])
    print(f"\nOne mistyped target gives {mean_of(cost_of_a_typo):.2f} times the error.")
