"""A tree as one SQL CASE expression."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar, NoReturn

from treerules import options
from treerules.errors import ExportError
from treerules.export.code.expressions import Blank, Compare, IsBlank, OneOf
from treerules.export.code.lowering import Block, Guard, Outcome, Output, Program, lower
from treerules.export.code.printer import Printer
from treerules.export.code.sql_dialects import DIALECTS, DialectName
from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.model.values import Value

_SQLITE_TYPES = {
    "number": "('text', 'blob')",
    "boolean": "('text', 'blob')",
    "text": "('integer', 'real', 'blob')",
}


def to_sql(tree: Tree, *, dialect: DialectName, output: Output = "prediction") -> str:
    """A CASE expression that agrees with `predict`. Put it in a SELECT over the tree's columns.

    `dialect` is "sqlite", "duckdb", "postgres" or "spark". Probabilities come as an array in the
    order of the classes, which in SQLite is JSON text.

    >>> print(to_sql(build({"plan": ["free", "pro", "pro"]}, ["a", "b", "b"]), dialect="duckdb"))
    CASE
      WHEN "plan" = 'free' THEN 'a' -- rule 1: 100% of 1 row
      ELSE 'b' -- rule 2: 100% of 2 rows
    END
    """
    program = lower(tree, output)
    printer = _Printer(program, options.one_of("dialect", dialect, list(DIALECTS)), tree)
    return printer.expression()


class _Printer(Printer):
    words: ClassVar = {"and": "AND", "or": "OR"}

    def __init__(self, program: Program, name: DialectName, tree: Tree) -> None:
        self.program, self._name, self._dialect = program, name, DIALECTS[name]
        if tree.n_leaves > (most := self._dialect.most_leaves):
            self._refuse(f"a tree of {tree.n_leaves:,} leaves. Prune it to {most:,} or fewer.")
        self._alike = Counter(column.lower() for column in tree.schema.positions)
        self._columns = {
            each.feature.name: self._column(each.feature) for each in program.inputs.values()
        }

    def expression(self) -> str:
        program = self.program
        checks = [
            self._type_check(each.feature)
            for each in program.inputs.values()
            if self._name == "sqlite"
        ]
        if not program.body.guards:
            checks = [f"  WHEN 1 = 1 THEN {self._result(program.body.otherwise)}"]
        case = "\n".join(["CASE", *checks, *self._clauses(program.body, "  "), "END"])
        is_double = program.returns is float and program.output == "prediction"
        return self._dialect.as_double.format(case) if is_double else case

    def _refuse(self, what: str) -> NoReturn:
        raise ExportError(f"The {self._name} dialect cannot take {what}")

    def _storable(self, text: str) -> str:
        if re.search("[\0\ud800-\udfff]", text):
            self._refuse(f"{options.show(text)}: it has a NUL or is not UTF-8.")
        return text

    def _quoted(self, name: str) -> str:
        dialect, shown = self._dialect, options.show(name)
        if not self._storable(name) or (dialect.forbidden_in_names or "\0") in name:
            self._refuse(f"the column name {shown}. Rename the column.")
        if dialect.longest_name is not None and len(name.encode()) > dialect.longest_name:
            self._refuse(
                f"the column name {shown}: it is over {dialect.longest_name} bytes. Rename it."
            )
        if dialect.ignores_case and self._alike[name.lower()] > 1:
            self._refuse(f"the column {shown}: another differs from it only by case. Rename one.")
        return dialect.quote + name.replace(dialect.quote, 2 * dialect.quote) + dialect.quote

    def _column(self, feature: Feature) -> str:
        quoted = self._quoted(feature.name)
        if feature.takes_booleans:
            quoted = self._dialect.as_flag.format(quoted)
        return self._dialect.as_number.format(quoted) if feature.kind == "number" else quoted

    def _type_check(self, feature: Feature) -> str:
        """SQLite lets any column hold anything, and ranks text above numbers. A bad path raises."""
        column = self._columns[feature.name]
        message = self._literal(f"wrong type in {feature.name}: ")
        return (
            f"  WHEN typeof({column}) IN {_SQLITE_TYPES[feature.kind]} "
            f"THEN json_extract('0', {message} || typeof({column}))"
        )

    def _clauses(self, block: Block, margin: str) -> Iterator[str]:
        step = self._dialect.longest_case or len(block.guards) or 1
        first, *rest = [
            block.guards[at : at + step] for at in range(0, len(block.guards) or 1, step)
        ]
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
            when = f"{margin}WHEN {self.spelt(self.lowered(guard))} THEN"
            if isinstance(then, Block):
                yield f"{when} CASE"
                yield from self._clauses(then, margin + "  ")
                yield f"{margin}END"
            else:
                yield f"{when} {self._result(then)} -- {then.note}"

    def _literal(self, value: Value) -> str:
        if isinstance(value, str):
            return self._dialect.text(self._storable(value))
        return self._dialect.number(value) if isinstance(value, float) else str(value).upper()

    def _result(self, outcome: Outcome) -> str:
        if not isinstance(outcome.value, list):
            return self._literal(outcome.value)
        spell = repr if self._name == "sqlite" else self._dialect.number
        return self._dialect.array.format(", ".join(map(spell, outcome.value)))

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        return (Blank("null", passes_none_of=False),)

    def compare(self, test: Compare) -> str:
        return f"{self._columns[test.feature.name]} {test.sign} {self._dialect.number(test.bound)}"

    def one_of(self, test: OneOf) -> str:
        x, listed = self._columns[test.feature.name], list(map(self._literal, test.values))
        if len(listed) == 1:
            return f"{x} {'<>' if test.negated else '='} {listed[0]}"
        return f"{x} {'NOT IN' if test.negated else 'IN'} ({', '.join(listed)})"

    def is_blank(self, test: IsBlank) -> str:
        return f"{self._columns[test.feature.name]} IS {'NOT NULL' if test.negated else 'NULL'}"
