"""How each SQL engine spells names, text and numbers, and what it cannot take."""

import math
import re
from collections.abc import Callable
from decimal import Context, Decimal
from typing import Literal, NamedTuple

from treerules.model.values import number_text

DialectName = Literal["sqlite", "duckdb", "postgres", "spark"]

_DECIMALS = Context(prec=28, traps=[])


class Dialect(NamedTuple):
    """One engine's spellings. Templates are filled with `str.format`."""

    quote: str
    text: Callable[[str], str]
    number: Callable[[float], str]
    # A column as float64, with NaN as NULL. These engines rank NaN above every number.
    as_number: str
    array: str
    # A result that must be float64.
    as_double: str = "{}"
    # A column that is a number or a Boolean, for an engine that cannot cast Booleans to numbers.
    as_flag: str = "{}"
    ignores_case: bool = True
    longest_name: int | None = None  # in bytes
    forbidden_in_names: str | None = None
    deepest_case: int | None = None
    longest_case: int | None = None  # in WHEN clauses
    most_leaves: int = 50_000


def _standard_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _postgres_text(text: str) -> str:
    # An E string means the same whatever `standard_conforming_strings` is set to.
    return (
        "E" + _standard_text(text.replace("\\", "\\\\")) if "\\" in text else _standard_text(text)
    )


def _spark_text(text: str) -> str:
    # Spark replaces ${...} with settings and environment variables, even inside quotes.
    return "'" + re.sub(r"([\\'])", r"\\\1", text).replace("${", "\\u0024{") + "'"


def _with_exponent(number: float) -> str:
    """Without an exponent, DuckDB and Spark read a number as a decimal, not as a float64."""
    text = repr(number).removesuffix(".0")
    return text if "e" in text else f"{text}e0"


def _sqlite_number(number: float) -> str:
    """A literal that SQLite reads exactly, though it rounds twice and can miss by the last bit."""
    if number and not 1e-40 < abs(number) < 1e40:
        return _in_powers_of_two(number)
    if len(text := repr(number)) > 15:  # no harder to read in full
        return f"{number:#.17g}"
    miss = abs(float(_DECIMALS.subtract(Decimal(text), Decimal.from_float(number))))
    is_near_a_tie = miss > 0.49 * math.ulp(math.nextafter(number, 0))
    return f"{number:.18e}" if is_near_a_tie else text


def _in_powers_of_two(number: float) -> str:
    fraction, power = math.frexp(number)
    whole_steps, rest = divmod(abs(power - 53), 62)
    terms = [f"CAST({int(fraction * 2**53)} AS REAL)", str(2**rest), *[str(2**62)] * whole_steps]
    return f"({(' * ' if power > 53 else ' / ').join(terms)})"


DIALECTS: dict[DialectName, Dialect] = {
    # A misspelt name in double quotes would be read as text by SQLite; in backticks it is an error.
    "sqlite": Dialect("`", _standard_text, _sqlite_number, "{}", "'[{}]'", deepest_case=15),
    "duckdb": Dialect(
        '"', _standard_text, _with_exponent, "NULLIF(CAST({} AS DOUBLE), 'NaN')", "[{}]"
    ),
    "postgres": Dialect(
        '"',
        _postgres_text,
        number_text,
        "NULLIF(CAST({} AS DOUBLE PRECISION), 'NaN')",
        "CAST(ARRAY[{}] AS DOUBLE PRECISION[])",
        as_double="CAST({} AS DOUBLE PRECISION)",
        as_flag="replace(replace(CAST({} AS TEXT), 'true', '1'), 'false', '0')",
        ignores_case=False,
        longest_name=63,
    ),
    "spark": Dialect(
        "`",
        _spark_text,
        _with_exponent,
        "nanvl(CAST({} AS DOUBLE), NULL)",
        "array({})",
        forbidden_in_names="${",
        # Its compiler needs memory for the square of a CASE's length, and fails at a few thousand.
        longest_case=64,
        most_leaves=20_000,
    ),
}
