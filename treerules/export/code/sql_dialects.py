"""How each SQL engine spells things, and what it cannot take."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Literal, NamedTuple

from treerules.export.code import sql_literals as literals
from treerules.export.code.names import words
from treerules.model.values import number_text

DialectName = Literal["sqlite", "duckdb", "postgres", "spark", "mysql", "bigquery"]

_A_TO_Z = "abcdefghijklmnopqrstuvwxyz"
_TRANSLATE = f"TRANSLATE({{}}, '{_A_TO_Z.upper()}', '{_A_TO_Z}')"
_REPLACE = reduce(lambda inner, c: f"REPLACE({inner}, '{c.upper()}', '{c}')", _A_TO_Z, "{}")
_AS_DIGITS = "REPLACE(REPLACE(CAST({{}} AS {}), 'true', '1'), 'false', '0')"
_NILADIC = "current_date current_time current_timestamp current_user session_user user "


def _between(quote: str) -> Callable[[str], str]:
    return lambda name: quote + name.replace(quote, 2 * quote) + quote


class Dialect(NamedTuple):
    """One engine's spellings. Templates are filled with `str.format`."""

    quoted: Callable[[str], str]
    text: Callable[[str], str]
    threshold: Callable[[float], str]
    double: Callable[[float], str]  # a number that must be a float64
    array: str
    # A text column, under a collation that compares exactly; and a key that is made from that.
    as_text: str = "{}"
    as_key: str = "{}"
    trimmed: str = "TRIM({})"
    lower_a_to_z: str = _TRANSLATE  # for values that LOWER, which knows more letters, could merge
    nan_tests: tuple[str, str] | None = None  # is NaN, and is not, where a column can hold one
    nan_is_highest: bool = True
    boolean_tests: tuple[str, str] = ("{} = FALSE", "{} = TRUE")
    as_flag: str = "CAST({} AS DOUBLE)"  # a column that is a number or a Boolean
    timestamp: str = "TIMESTAMP '{}'"
    instant: str = "TIMESTAMP '{}+00:00'"
    ignores_case: bool = True
    # Names that it cannot take, or that mean something else where the table lacks the column.
    bad_names: str = r"^\Z"
    builtin_names: frozenset[str] = frozenset()
    longest_name: int | None = None  # in bytes
    deepest_case: int | None = None
    longest_case: int | None = None  # in WHEN clauses
    most_leaves: int = 50_000


DIALECTS: dict[DialectName, Dialect] = {
    "sqlite": Dialect(
        _between("`"),  # in double quotes, a misspelt name would be read as text
        literals.standard_text,
        literals.sqlite_threshold,
        literals.sqlite_number,
        "'[{}]'",
        lower_a_to_z="LOWER({})",
        boolean_tests=("{} = 0", "{} <> 0"),  # TRUE could be a column
        as_flag="{}",
        builtin_names=words("oid rowid _rowid_"),
        deepest_case=15,
    ),
    "duckdb": Dialect(
        _between('"'),
        literals.standard_text,
        literals.plain_where_safe,
        literals.with_exponent,
        "[{}]",
        as_text="{}::TEXT COLLATE C",
        trimmed="TRIM({}, ' ')",
        nan_tests=("isnan({})", "NOT isnan({})"),
        instant="TIMESTAMPTZ '{}+00'",
        builtin_names=words(
            _NILADIC + "current_catalog current_role current_schema localtime localtimestamp rowid"
        ),
    ),
    "postgres": Dialect(
        _between('"'),
        literals.postgres_text,
        number_text,
        lambda number: f"'{number!r}'::float8" if number < 0 else f"{number!r}::float8",
        "ARRAY[{}]",
        as_text='{}::text COLLATE "C"',
        lower_a_to_z="LOWER({})",
        nan_tests=("{} = 'NaN'::float8", "{} <> 'NaN'::float8"),
        as_flag=_AS_DIGITS.format("TEXT") + "::float8",
        instant="TIMESTAMPTZ '{}+00'",
        ignores_case=False,
        builtin_names=words("cmax cmin ctid tableoid xmax xmin"),
        longest_name=63,
    ),
    "spark": Dialect(
        _between("`"),
        literals.spark_text,
        literals.plain_where_safe,
        literals.with_exponent,
        "array({})",
        as_text="CAST({} AS STRING)",
        nan_tests=("isnan({})", "NOT isnan({})"),
        timestamp="TIMESTAMP_NTZ '{}'",
        bad_names=r"^\Z|\$\{",
        builtin_names=words(_NILADIC + "grouping__id _metadata"),
        # Its compiler needs memory for the square of a CASE's length, and fails at a few thousand.
        longest_case=64,
        most_leaves=20_000,
    ),
    "mysql": Dialect(
        _between("`"),
        literals.mysql_text,
        number_text,
        literals.with_exponent,
        "JSON_ARRAY({})",
        as_text="CONVERT({} USING utf8mb4)",
        as_key="CAST({} AS BINARY)",
        lower_a_to_z=_REPLACE,
        boolean_tests=("{} = 0", "{} <> 0"),  # its BOOLEAN can hold 2
        as_flag="{}",
        bad_names=r"^\Z|\s\Z|(?s:.){65}|[^\0-\uffff]",
        builtin_names=words("_rowid"),
        most_leaves=20_000,
    ),
    "bigquery": Dialect(
        partial(literals.googlesql_text, quote="`"),
        literals.googlesql_text,
        number_text,
        literals.with_exponent,
        "[{}]",
        as_text="CAST(CAST({} AS BYTES) AS STRING)",
        trimmed="TRIM({}, ' ')",
        nan_tests=("IS_NAN({})", "NOT IS_NAN({})"),
        nan_is_highest=False,
        as_flag=f"CAST({_AS_DIGITS.format('STRING')} AS FLOAT64)",
        timestamp="DATETIME '{}'",
        builtin_names=words("current_date current_datetime current_time current_timestamp"),
        longest_name=300,
        longest_case=256,
        most_leaves=5_000,  # a query is at most 1 MB
    ),
}
NOT_SUPPORTED = words("snowflake sqlserver sql_server mssql tsql t_sql oracle")
