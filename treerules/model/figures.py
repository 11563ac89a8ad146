"""How counts, shares and predictions are put into words, the same in every output."""

import math

from treerules.model.values import Value, value_text


def plural(count: int, noun: str) -> str:
    """Such as "1 row" or "1,309 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float) -> str:
    """A whole percentage that says 0% and 100% only when they are exact."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 - 1e-12 else f"{share:.0%}"


def amount(number: float, spread: float = 0.0) -> str:
    """A measured number to four digits, or to more where its `spread` is finer than that."""
    size = abs(number)
    if 1000 <= size < 1e15 and not 0 < spread < 10:
        return f"{number:,.0f}"
    finer = 0 if not 0 < spread * 100 < size else min(11, round(math.log10(size / spread)) - 1)
    return f"{number:,.{4 + finer}g}"


def prediction_text(prediction: Value, spread: float | None) -> str:
    """A label as it is, or a regression's number (which has a `spread`) rounded for reading."""
    return value_text(prediction) if spread is None else amount(float(prediction), spread)


def evidence(rows: int, confidence: float | None, spread: float | None) -> str:
    """What stands behind a prediction, such as "93% of 250 rows" or "40 rows, sd 2.5"."""
    if not rows:
        return "no rows"
    if confidence is not None:
        return f"{percent(confidence)} of {plural(rows, 'row')}"
    return f"{plural(rows, 'row')}, sd {amount(spread or 0.0)}" if rows > 1 else "1 row"
