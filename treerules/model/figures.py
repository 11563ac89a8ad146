"""How counts, shares and amounts are put into words, the same in every output."""

import math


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


def rate_text(rate: float) -> str:
    """A percentage with enough digits to tell small risks apart."""
    return f"{100 * rate:#.2g}%" if 1e-6 < rate < 0.0995 else percent(rate)
