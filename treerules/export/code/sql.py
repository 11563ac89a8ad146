"""A tree as one SQL CASE expression."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import ClassVar, Literal, NoReturn, assert_type

from treerules import options
from treerules.errors import ExportError, OptionError
from treerules.export.code import Blank, Compare, IsBlank, OneOf
from treerules.export.code.lowering import Block, Guard, Outcome, Output, Program, lower, reader_of
from treerules.export.code.printer import UNSTORABLE, InfixPrinter, as_sortable_text, bracketed
from treerules.export.code.sql_dialects import DIALECTS, NOT_SUPPORTED, DialectName, as_float32
from treerules.model import Value
from treerules.model.column_types import Clock, iso_text, micros
from treerules.model.feature import Feature, Input
from treerules.model.schema import Schema
from treerules.model.tree import Tree

# PostgreSQL compiles a costly query before it runs it, which takes 3 seconds at this size.
_MOST_LEAVES_UNDER_JIT = 1000


def to_sql(
    tree: Tree, *, dialect: DialectName, output: Output = "prediction", jit_is_off: bool = False
) -> str:
    """A CASE expression, for a SELECT, that agrees with `predict` on every row that it accepts.

    `dialect` is "sqlite", "duckdb", "postgres", "mysql", "spark" or "bigquery". `output` is
    "prediction", "rule" (its number), "probability" (of the positive class) or "probabilities" (an
    array in the order of the classes, which in SQLite and MySQL is JSON). For PostgreSQL, a
    tree of over 1,000 leaves needs `SET jit = off`, and `jit_is_off=True` to say so.

    >>> print(to_sql(build({"age": [22, 35, 58]}, ["a", "b", "b"]), dialect="duckdb"))
    CASE
      -- The rules' figures are of training rows.
      WHEN "age" <= 30 THEN 'a' -- rule 1: 100% of 1 row
      ELSE 'b' -- rule 2: 100% of 2 rows
    END
    """
    if isinstance(dialect, str) and re.sub(r"[- ]", "_", dialect.lower()) in NOT_SUPPORTED:
        raise OptionError(
            f"The dialect {dialect!r} is not supported, since it cannot be tested here on the real "
            "engine. Another dialect is not safe there: it may run, and give wrong answers."
        )
    name = options.one_of("dialect", dialect, list(DIALECTS))
    kind = _SqlitePrinter if name == "sqlite" else _Printer
    printer = kind(lower(tree, output), name, tree.schema)
    is_compiled = not options.flag("jit_is_off", jit_is_off) and name == "postgres"
    if is_compiled and tree.n_leaves > _MOST_LEAVES_UNDER_JIT:
        raise ExportError(
            f"PostgreSQL would take far longer to compile {tree.n_leaves:,} leaves than to run "
            f"them. Prune the tree to {_MOST_LEAVES_UNDER_JIT:,}, "
            "or run SET jit = off before the query and pass jit_is_off=True."
        )
    return printer.expression()


class _Printer(InfixPrinter):
    """Line breaks inside quotes are text, so they are NUL until the lines have been indented."""

    words: ClassVar = {"and": "AND", "or": "OR"}

    def __init__(self, program: Program, name: DialectName, schema: Schema) -> None:
        self._name, self._dialect = name, DIALECTS[name]
        super().__init__(program)
        if program.n_rules > (most := self._dialect.most_leaves):
            self._refuse(f"a tree of {program.n_rules:,} leaves. Prune it to {most:,} or fewer.")
        self._alike = Counter(str(column).lower() for column in schema.positions)
        self._quoted = {column: self._checked_name(str(column)) for column in program.inputs}
        self._values = {column: self._value(asked) for column, asked in program.inputs.items()}

    def expression(self) -> str:
        body = self.program.body
        first = [f"  WHEN 1 = 1 THEN {self._result(body.otherwise)}"]  # a CASE needs a WHEN
        first = self._checks() if body.guards else first
        remarks = [f"  -- {remark}" for remark in self.program.remarks]
        lines = ["CASE", *remarks, *first, *self._clauses(body, "  "), "END"]
        text = "\n".join(lines).replace("\0", "\n")
        if (most := self._dialect.longest_query) and (size := len(text.encode())) > most:
            mend = "Prune the tree, or ask for a shorter output."
            self._refuse(f"a query of {size:,} bytes: its limit is about {most:,}. {mend}")
        return text

    def _checks(self) -> list[str]:
        return []

    def _refuse(self, what: str) -> NoReturn:
        raise ExportError(f"The {self._name} dialect cannot take {what}")

    def _storable(self, text: str) -> str:
        if UNSTORABLE.search(text):
            self._refuse(f"{options.show(text)}: it has a NUL or is not UTF-8.")
        return text

    def _checked_name(self, name: str) -> str:
        if (fault := self._fault_in_name(self._storable(name))) is not None:
            mend = "Rename it, with rename(tree, ...)."
            self._refuse(f"the column name {options.show(name)}: {fault}. {mend}")
        return self._dialect.quoted(name).replace("\n", "\0")

    def _fault_in_name(self, name: str) -> str | None:
        dialect = self._dialect
        if not name or dialect.forbids_name(name):
            return "the engine does not allow it"
        if name.lower() in dialect.builtin_names.split():
            return "without such a column it would mean something else"
        if dialect.longest_name is not None and len(name.encode()) > dialect.longest_name:
            return f"it is over {dialect.longest_name} bytes"
        if dialect.ignores_case and self._alike[name.lower()] > 1:
            return "another differs from it only by case"
        return None

    def _value(self, asked: Input) -> str:
        """What is compared of a column."""
        dialect, feature, column = self._dialect, asked.feature, self._quoted[asked.feature.name]
        match reader := reader_of(feature):
            case "number" | "boolean":
                return column
            case "flag":
                return dialect.as_flag.format(column)
            case "date" | "timestamp" | "instant":
                return dialect.as_time[reader].format(column)
        assert_type(reader, Literal["text", "exact"])
        is_padded = feature.exact and any(str(each).endswith(" ") for each in feature.codes)
        text = ((is_padded and dialect.as_padded_text) or dialect.as_text).format(column)
        if not feature.exact:
            lower = "LOWER({})" if all(map(str.isascii, asked.known)) else dialect.lower_a_to_z
            text = lower.format(dialect.trimmed.format(text))
        return dialect.as_key.format(text)

    def _clauses(self, block: Block, margin: str) -> Iterator[str]:
        step = self._dialect.longest_case or len(block.guards) or 1
        first, *rest = [block.guards[i : i + step] for i in range(0, len(block.guards) or 1, step)]
        yield from self._whens(first, margin)
        last = f"{self._result(block.otherwise)} -- {block.otherwise.note}"
        if not rest:
            yield f"{margin}ELSE {last}"
            return
        # No result is NULL, so this takes the first of the shorter CASEs that has an answer.
        yield f"{margin}ELSE COALESCE("
        for guards in rest:
            yield from [f"{margin}  CASE", *self._whens(guards, margin + "    "), f"{margin}  END,"]
        yield from [f"{margin}  {last}", f"{margin})"]

    def _whens(self, guards: list[Guard], margin: str) -> Iterator[str]:
        deepest = self._dialect.deepest_case
        if deepest is not None and len(margin) // 2 > deepest:
            self._refuse(f"over {deepest} levels of CASE. Prune the tree to {2**deepest:,} leaves.")
        for guard, then in guards:
            when = f"{margin}WHEN {self.guard(guard, margin + '  ')} THEN"
            if isinstance(then, Block):
                yield from (f"{when} CASE", *self._clauses(then, margin + "  "), f"{margin}END")
            else:
                yield f"{when} {self._result(then)} -- {then.note}"

    def _literal(self, value: Value) -> str:
        if isinstance(value, str):
            return self._dialect.text(self._storable(value)).replace("\n", "\0")
        return self._dialect.double(value) if isinstance(value, float) else str(value).upper()

    def _result(self, outcome: Outcome) -> str:
        if not isinstance(outcome.value, list):
            return self._literal(outcome.value)
        return self._dialect.array.format(", ".join(map(self._dialect.double, outcome.value)))

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        null, reader = Blank("null", passes_none_of=False), reader_of(feature)
        if reader == "text":
            return null, Blank("empty", value="")
        if reader in ("number", "flag") and self._dialect.nan_tests:
            return null, Blank("nan", passes_greater=self._dialect.nan_is_highest)
        return (null,)

    def compare(self, test: Compare) -> str:
        x, bound, dialect = self._values[test.feature.name], test.bound, self._dialect
        if not isinstance(bound, date):
            return f"{x} {test.sign} {dialect.bound(bound, test.sign)}"
        if not isinstance(bound, datetime):
            return f"{x} {test.sign} DATE '{bound}'"
        if test.feature.zoned and self._name == "mysql":  # a literal follows the connection's zone
            return f"{x} {test.sign} {Decimal(micros(bound)) / 10**6:f} /* {iso_text(bound)} */"
        template = dialect.instant if test.feature.zoned else dialect.timestamp
        return f"{x} {test.sign} {template.format(bound.replace(tzinfo=None))}"

    def one_of(self, test: OneOf) -> str:
        x, feature = self._values[test.feature.name], test.feature
        if feature.kind == "boolean":
            passing = [flag for flag in (False, True) if (flag in test.values) != test.negated]
            if len(passing) == 1:
                return self._dialect.boolean_tests[passing[0]].format(x)
            return f"{x} {'=' if passing else '<>'} {x}"
        # A whole number that a four-byte float cannot hold must be compared as a float64 too.
        keys = map(feature.key, test.values)
        values = [v if isinstance(v, str) or as_float32(v) == v else float(v) for v in keys]
        listed = list(map(self._literal, values))
        if len(listed) == 1:
            return f"{x} {'<>' if test.negated else '='} {listed[0]}"
        return bracketed(f"{x} {'NOT IN' if test.negated else 'IN'} (", listed, ")", "  ")

    def is_blank(self, test: IsBlank) -> str:
        feature, nan_tests = test.feature, self._dialect.nan_tests
        x = self._values[feature.name]
        if test.form == "nan" and nan_tests:
            return nan_tests[test.negated].format(x)
        if test.form == "empty":
            return f"{x} {'<>' if test.negated else '='} {self._literal('')}"
        if not isinstance(feature.column_type, Clock):  # the bare column is NULL just as often
            x = self._quoted[feature.name]
        if self._name == "mysql" and reader_of(feature) == "text":
            x = f"TRIM({x})"  # which is NULL for spaces, in MariaDB's Oracle mode
        return f"{x} IS {'NOT NULL' if test.negated else 'NULL'}"


class _SqlitePrinter(_Printer):
    """SQLite lets any column hold anything, and has no type for times but ISO text."""

    def _checks(self) -> list[str]:
        """It ranks text above numbers, so a value of the wrong type raises, as a bad JSON path."""
        checks = []
        for name, feature in self.features.items():
            column = self._quoted[name]
            wrong = f"typeof({column}) IN ('text', 'blob')"
            if feature.kind == "text":
                wrong = f"typeof({column}) IN ('integer', 'real', 'blob')"
            elif isinstance(feature.column_type, Clock):
                wrong = self._is_not_iso(feature)
            # Before 3.32, a path that is a constant would be read, and raise, for every query.
            path = f"{self._literal(f'wrong type in {name}: ')} || typeof({column})"
            checks.append(f"  WHEN {wrong} THEN json_extract('0', {path})")
        return checks

    def _is_not_iso(self, feature: Feature) -> str:
        text = f"TRIM({self._quoted[feature.name]})"
        faults = [
            f"{text} NOT LIKE '____-__-__%'",
            f"date({self._values[feature.name]}) IS NULL",
            f"substr({text}, 12) GLOB '* *'",
            f"substr({text}, 11) {'NOT GLOB' if feature.zoned else 'GLOB'} '*[Z+-]*'",
        ]
        return f"{text} <> '' AND (\n    " + "\n    OR ".join(faults) + "\n  )"

    def _value(self, asked: Input) -> str:
        return super()._value(asked) + " COLLATE BINARY" * (reader_of(asked.feature) == "exact")

    def _result(self, outcome: Outcome) -> str:
        if isinstance(outcome.value, list):
            return f"'{outcome.value}'"
        if isinstance(outcome.value, bool):
            return str(int(outcome.value))
        return super()._result(outcome)

    def compare(self, test: Compare) -> str:
        if not isinstance(test.bound, date):
            return super().compare(test)
        sign, text = as_sortable_text(test.sign, test.bound)
        if test.feature.zoned and "." in text:
            self._refuse(f"a cut within a second, {text}, in a column with time zones.")
        return f"{self._values[test.feature.name]} {sign} '{text}'"
