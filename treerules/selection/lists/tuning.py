"""The constants behind `fit_rules`. docs/algorithms.md says what each one is for."""

from typing import NamedTuple

# The cuts of one numeric column overlap so much that they are worth about this many separate tries.
TRIES_OF_A_NUMBER = 100


class Tuning(NamedTuple):
    """The constants of `fit_rules`. Amounts of data are in cases."""

    least_leaf: int = 2  # of the trees that offer candidates
    # A condition costs this many standard deviations of the count of mistakes.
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
