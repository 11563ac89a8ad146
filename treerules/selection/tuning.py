"""The constants behind `fit`'s judgement. docs/algorithms.md says what each one gains."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Amounts of data are in rows."""

    # The least leaf. A label needs fewer rows behind it than a mean or a probability does.
    least_rows_for_label: int = 2
    least_rows_for_mean: int = 6
    # Even noise gains about one row's impurity for each category that it can be split by.
    level_price: float = 1
    # The price of multiplying the leaves by e: a share of the loss, and of its standard error.
    price_of_growth: float = 0.057
    price_of_doubt: float = 0.3
    # A tree must beat a single leaf by this many standard errors.
    least_evidence: float = 1.0
    # Each leaf is a grade of risk, so people who rank it gain more from a longer list.
    thrift_for_risk: float = 0.25
    # A budget already keeps the tree readable, so size only settles near ties.
    thrift_in_budget: float = 0.15
    # Folds test greedy trees. What a wider search gains counts past this many standard errors.
    doubt_of_search: float = 2.0


TUNING = Tuning()
