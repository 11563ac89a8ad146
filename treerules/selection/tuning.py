"""The constants behind `fit` and `fit_rules`. docs/algorithms.md says what each one is for."""

from typing import NamedTuple

from treerules.data.leaks import LEAST_ROWS_TO_JUDGE


class Tuning(NamedTuple):
    """Amounts of data are in rows."""

    # The least leaf. A label needs fewer rows behind it than a mean or a probability does.
    least_rows_for_label: int = 2
    least_rows_for_mean: int = 6
    least_rows_under_heavy_tails: int = 20
    least_rows_for_category: int = LEAST_ROWS_TO_JUDGE
    # Even noise gains about one row's impurity for each category that it can be split by.
    category_penalty: float = 1
    # On a table of up to so many rows, trees start from this many columns, and the best is kept.
    starts: int = 5
    most_rows_for_starts: int = 10_000
    # Growing stops at nodes with this share of the root's impurity, unless that proves too soon.
    first_floor: float = 2e-3
    deepest: int = 60
    # The price of multiplying the leaves by e: a share of the loss, but no more than a share of
    # what the tree gains, and a share of the standard error.
    price_of_growth: float = 0.057
    highest_price: float = 0.1
    price_of_standard_error: float = 0.3
    # A tree must beat a single leaf by this many standard errors, unless its first split is
    # significant at this level, allowing for all the splits that were tried.
    least_z_score: float = 2.4
    significance: float = 0.02
    # Each leaf is a grade of risk, so people who rank it gain more from a longer list.
    penalty_for_risk: float = 0.25
    # A budget already keeps the tree readable, so size only settles near ties.
    penalty_in_budget: float = 0.15
    # Folds test greedy trees. What a wider search gains counts past this many standard errors.
    margin_of_search: float = 2.0

    # In a rule list a condition costs this many standard deviations of the count of mistakes.
    price_of_condition: float = 0.44
    least_mistakes: float = 4
    # As shares of that: a rule, each further listed category, and each of a column of many.
    price_of_rule: float = 0.7
    price_of_value: float = 0.15
    price_of_value_among_many: float = 0.5
    # A list that ranks risk is fitted to far fewer rows that count, so it pays more.
    price_factor_for_risk: float = 3.0
    # A budget already keeps a list short.
    price_factor_in_budget: float = 0.4
    # A node joins the pool if it is worth this share of the price.
    price_factor_for_pool: float = 0.3
    # The search runs once at each of these shares of the price.
    price_steps: tuple[float, ...] = (0.5, 1.0, 0.3, 1.0)
    # The pool has the nodes of this many trees, and numbers are cut at their cuts and these.
    pool_trees: int = 6
    quantiles: int = 20


TUNING = Tuning()
