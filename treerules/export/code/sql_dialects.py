"""How each SQL engine spells things, and what it cannot take."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Literal, NamedTuple

import numpy as np

from treerules.export.code.lowering import comment_text
from treerules.formatting import is_near_a_tie, number_text

DialectName = Literal["sqlite", "duckdb", "postgres", "spark", "mysql", "bigquery"]

_A_TO_Z = "abcdefghijklmnopqrstuvwxyz"
_TRANSLATE = f"TRANSLATE({{}}, '{_A_TO_Z.upper()}', '{_A_TO_Z}')"
_REPLACE = reduce(lambda inner, c: f"REPLACE({inner}, '{c.upper()}', '{c}')", _A_TO_Z, "{}")
_AS_DIGITS = "REPLACE(REPLACE(CAST({{}} AS {}), 'true', '1'), 'false', '0')"
_NILADIC = "current_date current_time current_timestamp current_user session_user user "


def standard_text(text: str) -> str:
    """Text in which only a quote is special."""
    return "'" + text.replace("'", "''") + "'"


def postgres_text(text: str) -> str:
    """An E string means the same whatever `standard_conforming_strings` is set to."""
    return "E" + standard_text(text.replace("\\", "\\\\")) if "\\" in text else standard_text(text)


def spark_text(text: str) -> str:
    """Escapes depend on a setting, and `${...}` is replaced even in quotes, so both are avoided."""
    pieces = enumerate(re.split(r"([\\']|\$(?=\{))", text))
    parts = [f"chr({ord(piece)})" if i % 2 else f"'{piece}'" for i, piece in pieces if piece]
    return f"concat({', '.join(parts)})" if len(parts) > 1 else "".join(parts) or "''"


def mysql_text(text: str) -> str:
    """Backslashes and '' depend on settings, and other letters on the client's character set."""
    if text.isascii() and text.isprintable() and "\\" not in text:
        return standard_text(text) if text else "SPACE(0)"
    return f"CONVERT(X'{text.encode().hex()}' USING utf8mb4) /* {comment_text(text)} */"


def googlesql_text(text: str, quote: str = "'") -> str:
    """Text, or a name, with backslash escapes."""
    escaped = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    return quote + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + quote


def with_exponent(number: float) -> str:
    """A float64, which most engines would otherwise read as a decimal."""
    text = number_text(number)
    return text if "e" in text else f"{text}e0"


def as_float32(number: float) -> float:
    return float(np.float32(number)) if abs(number) < 1e38 else math.inf


def plain_if_short(number: float) -> str:
    """A threshold for an engine that may misread a long decimal."""
    text = number_text(number)
    is_short = len(re.sub(r"\D", "", text)) <= 7 or (number.is_integer() and abs(number) < 2**53)
    return text if is_short else with_exponent(number)


def sqlite_number(number: float) -> str:
    """A literal that SQLite reads exactly, though it rounds twice and can miss by the last bit."""
    if number and not 1e-40 < abs(number) < 1e40:
        return _in_powers_of_two(number)
    if len(text := repr(number)) > 15:  # no harder to read in full
        return f"{number:#.17g}"
    return f"{number:.18e}" if is_near_a_tie(number) else text


def sqlite_threshold(number: float) -> str:
    """The same, but a whole number as people write it."""
    is_whole = number.is_integer() and abs(number) < 2**53
    return number_text(number) if is_whole else sqlite_number(number)


def _in_powers_of_two(number: float) -> str:
    fraction, power = math.frexp(number)
    whole_steps, rest = divmod(abs(power - 53), 62)
    terms = [f"CAST({int(fraction * 2**53)} AS REAL)", str(2**rest), *[str(2**62)] * whole_steps]
    return f"({(' * ' if power > 53 else ' / ').join(terms)})"


def _between(quote: str) -> Callable[[str], str]:
    return lambda name: quote + name.replace(quote, 2 * quote) + quote


def _bigquery_forbids(name: str) -> bool:
    """BigQuery's "flexible column names", which are stricter than the names of GoogleSQL."""
    reserved = "_TABLE_ _FILE_ _PARTITION _ROW_TIMESTAMP __ROOT__ _COLIDENTIFIER"
    reserved += " _CHANGE_SEQUENCE_NUMBER _CHANGE_TYPE _CHANGE_TIMESTAMP"
    kinds = [unicodedata.category(c) for c in name if not c.isspace() and c not in "&%=+:'<>#|"]
    is_plain = all(kind.startswith(("L", "M", "N", "Pc", "Pd")) for kind in kinds)
    return not is_plain or len(name) > 300 or name.upper().startswith(tuple(reserved.split()))


def _by_time_type(template: str, *types: str) -> dict[str, str]:
    kinds = zip(("date", "timestamp", "instant"), types, strict=False)
    return {kind: template.replace("TYPE", name) for kind, name in kinds}


# A column of times may be of the engine's own type, or be ISO text with blanks.
_POSTGRES_TIMES = _by_time_type(
    "CASE WHEN TRIM({0}::text) <> '' THEN {0}::TYPE END", "date", "timestamp", "timestamptz"
)
_BIGQUERY_TIMES = _by_time_type(
    "CAST(NULLIF(TRIM(CAST({} AS STRING)), '') AS TYPE)", "DATE", "DATETIME", "TIMESTAMP"
)
# SQLite reads an offset only as +HH:MM, and would round a fraction of a second up.
_SQLITE_OFFSET = "ltrim(substr(REPLACE(TRIM({0}), 'Z', '+00'), 17), ':.0123456789')"
_SQLITE_INSTANT = (
    "datetime(substr(TRIM({0}), 1, 16 + 3 * (substr(TRIM({0}), 17, 1) = ':')) || "
    f"printf('%.3s:%.2s', {_SQLITE_OFFSET}, substr(REPLACE({_SQLITE_OFFSET}, ':', ''), 4) || '00'))"
)
# Seconds since 1970. MariaDB drops the offset of text, and only a time type has no collation.
_MYSQL_INSTANT = (
    "IF(COLLATION({0}) = 'binary', UNIX_TIMESTAMP({0}), TIMESTAMPDIFF(MICROSECOND, '1970-01-01', "
    "CAST(REGEXP_SUBSTR({0}, '[0-9-]{{10}}.[0-9:.]{{5,15}}') AS DATETIME(6)) - "
    "INTERVAL INSERT(RPAD(REPLACE(REGEXP_SUBSTR(REPLACE(TRIM({0}), 'Z', '+00'), '[-+][0-9:]+$'), "
    "':', SPACE(0)), 5, '0'), 4, 0, ':') HOUR_MINUTE) * 0.000001)"
)


class Dialect(NamedTuple):
    """One engine's spellings. Templates are filled with `str.format`."""

    quoted: Callable[[str], str]
    text: Callable[[str], str]
    threshold: Callable[[float], str]
    double: Callable[[float], str]  # a number that must be a float64
    array: str
    as_time: Mapping[str, str]  # by "date", "timestamp" or "instant": such a column, or ISO text
    # A text column, under a collation that compares exactly; and a key that is made from that.
    as_text: str = "{}"
    as_padded_text: str | None = None  # if `as_text` drops the spaces that fill a CHAR(n)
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
    forbids_name: Callable[[str], object] = lambda name: False
    # Names that mean something else where the table lacks the column.
    builtin_names: str = ""
    longest_name: int | None = None  # in bytes
    rounds_decimals: bool = False  # to the type of a four-byte column beside them
    deepest_case: int | None = None
    longest_case: int | None = None  # in WHEN clauses
    most_leaves: int = 50_000
    longest_query: int | None = None  # in bytes

    def bound(self, number: float, sign: str) -> str:
        """A threshold, in a form that the engine cannot round to its wrong side."""
        stored = as_float32(number) if self.rounds_decimals else number
        is_safe = stored >= number if sign in ("<", ">=") else stored <= number
        return self.threshold(number) if is_safe else with_exponent(number)


DIALECTS: dict[DialectName, Dialect] = {
    "sqlite": Dialect(
        _between("`"),  # in double quotes, a misspelt name would be read as text
        standard_text,
        sqlite_threshold,
        sqlite_number,
        "'[{}]'",
        {
            "date": "NULLIF(TRIM({}), '')",
            "timestamp": "REPLACE(NULLIF(TRIM({}), ''), 'T', ' ')",
            "instant": _SQLITE_INSTANT,
        },
        lower_a_to_z="LOWER({})",
        boolean_tests=("{} = 0", "{} <> 0"),  # TRUE could be a column
        as_flag="{}",
        builtin_names="oid rowid _rowid_",
        deepest_case=15,
    ),
    "duckdb": Dialect(
        _between('"'),
        standard_text,
        plain_if_short,
        with_exponent,
        "[{}]",
        _POSTGRES_TIMES,
        as_text="{}::TEXT COLLATE C",
        trimmed="TRIM({}, ' ')",
        nan_tests=("isnan({})", "NOT isnan({})"),
        instant="TIMESTAMPTZ '{}+00'",
        builtin_names=_NILADIC
        + "current_catalog current_role current_schema localtime localtimestamp rowid",
        rounds_decimals=True,
    ),
    "postgres": Dialect(
        _between('"'),
        postgres_text,
        number_text,
        lambda number: f"'{number!r}'::float8" if number < 0 else f"{number!r}::float8",
        "ARRAY[{}]",
        _POSTGRES_TIMES,
        as_text='{}::text COLLATE "C"',
        as_padded_text='CASE WHEN {0} IS NOT NULL THEN CONCAT({0}) END COLLATE "C"',
        lower_a_to_z="LOWER({})",
        nan_tests=("{} = 'NaN'::float8", "{} <> 'NaN'::float8"),
        as_flag=_AS_DIGITS.format("TEXT") + "::float8",
        instant="TIMESTAMPTZ '{}+00'",
        ignores_case=False,
        builtin_names="cmax cmin ctid tableoid xmax xmin",
        longest_name=63,
    ),
    "spark": Dialect(
        _between("`"),
        spark_text,
        plain_if_short,
        with_exponent,
        "array({})",
        _by_time_type(
            "CAST(IF(TRIM({0}) = '', NULL, {0}) AS TYPE)", "DATE", "TIMESTAMP_NTZ", "TIMESTAMP"
        ),
        as_text="CAST({} AS STRING)",
        nan_tests=("isnan({})", "NOT isnan({})"),
        timestamp="TIMESTAMP_NTZ '{}'",
        forbids_name=re.compile(r"\$\{").search,
        builtin_names=_NILADIC + "grouping__id _metadata",
        # Its compiler needs memory for the square of a CASE's length, and fails at a few thousand.
        longest_case=64,
        most_leaves=20_000,
        rounds_decimals=True,
    ),
    "mysql": Dialect(
        _between("`"),
        mysql_text,
        number_text,
        with_exponent,
        "JSON_ARRAY({})",
        _by_time_type("CAST(IF(LENGTH(TRIM({0})), {0}, NULL) AS TYPE)", "DATE", "DATETIME(6)")
        | {"instant": _MYSQL_INSTANT},
        as_text="CONVERT({} USING utf8mb4)",
        as_key="CAST({} AS BINARY)",
        lower_a_to_z=_REPLACE,
        boolean_tests=("{} = 0", "{} <> 0"),  # its BOOLEAN can hold 2
        as_flag="{}",
        forbids_name=re.compile(r"\s\Z|(?s:.){65}|[^\0-\uffff]").search,
        builtin_names="_rowid",
        longest_query=16_000_000,  # MariaDB's max_allowed_packet
        most_leaves=20_000,
    ),
    "bigquery": Dialect(
        partial(googlesql_text, quote="`"),
        googlesql_text,
        number_text,
        with_exponent,
        "[{}]",
        _BIGQUERY_TIMES,
        as_text="CAST(CAST({} AS BYTES) AS STRING)",
        trimmed="TRIM({}, ' ')",
        nan_tests=("IS_NAN({})", "NOT IS_NAN({})"),
        nan_is_highest=False,
        as_flag=f"CAST({_AS_DIGITS.format('STRING')} AS FLOAT64)",
        timestamp="DATETIME '{}'",
        builtin_names="current_date current_datetime current_time current_timestamp",
        forbids_name=_bigquery_forbids,
        longest_case=256,
        most_leaves=5_000,
        longest_query=1_000_000,  # it allows 1,024K, with the rest of the query
    ),
}
NOT_SUPPORTED = ("snowflake", "sqlserver", "sql_server", "mssql", "tsql", "t_sql", "oracle")
