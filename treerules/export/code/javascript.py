"""A tree as an ES module, in JavaScript or TypeScript."""

import json
from collections.abc import Iterator
from datetime import date, datetime
from typing import assert_never

from treerules.export.code.expressions import Compare, IsBlank, OneOf
from treerules.export.code.javascript_readers import READ, READ_TEXT, READ_TIME, in_language
from treerules.export.code.lowering import Outcome, Output, Program, Reader, lower, reader_of
from treerules.export.code.printer import Printer, bracketed, function_name, identifiers, words
from treerules.formatting import number_text
from treerules.model.column_types import iso_text
from treerules.model.feature import Input
from treerules.model.tree import Tree

_RESERVED = words("""
    arguments await break case catch class const continue debugger default delete do else enum
    eval export extends false finally for function if implements import in instanceof interface
    let new null package private protected public return static super switch this throw true try
    typeof undefined var void while with yield Boolean Date Infinity JSON Map NaN Number Object
    RangeError Reflect String TypeError classes folded gist read readText readTime row
""")
_RETURNS = {str: "string", bool: "boolean", int: "number", float: "number"}
_TYPES: dict[Reader, str] = {
    "number": "number | bigint",
    "flag": "number | boolean",
    "text": "string",
    "boolean": "boolean",
    "date": "Date | string",
    "timestamp": "Date | string",
}


def to_javascript(tree: Tree, *, name: str = "predict", output: Output = "prediction") -> str:
    """The source of an ES module, with JSDoc types, that agrees with `predict`.

    The function takes an object keyed by column name. For `output="probabilities"` it returns an
    array in the order of the module's `classes`.

    >>> "export function predict(row)" in to_javascript(build({"x": [1, 2]}, ["a", "b"]))
    True
    """
    return _Printer(lower(tree, output), is_typed=False).module(name)


def to_typescript(tree: Tree, *, name: str = "predict", output: Output = "prediction") -> str:
    """The module of `to_javascript` in TypeScript, with a `Row` type and a union of the labels.

    >>> 'export type Label = "a" | "b";' in to_typescript(build({"x": [1, 2]}, ["a", "b"]))
    True
    """
    return _Printer(lower(tree, output), is_typed=True).module(name)


def _give(outcome: Outcome) -> str:
    value = outcome.value
    return f"return {json.dumps(value) if isinstance(value, (str, bool)) else value};"


def _reading(asked: Input) -> str:
    feature, name = asked.feature, json.dumps(str(asked.feature.name))
    match reader := reader_of(feature):
        case "text" if not feature.exact:
            return (
                f"readText(row, {name}, {json.dumps(asked.known)}"
                f"{', true' if feature.has_missing else ''})"
            )
        case "text" | "boolean":
            return f'read(row, {name}, "{_TYPES[reader]}")'
        case "number" | "flag":  # null compares as 0, but NaN fails every comparison
            return f'read(row, {name}, "{reader}") ?? NaN'
        case "date" | "timestamp":
            return f'readTime(row, {name}, "{"instant" if feature.zoned else reader}")'
    assert_never(reader)


class _Printer(Printer):
    def __init__(self, program: Program, *, is_typed: bool) -> None:
        super().__init__(program)
        self._is_typed = is_typed
        self._variables = identifiers(program.inputs, _RESERVED.__contains__)

    def module(self, name: str) -> str:
        program = self.program
        name = function_name(name, _RESERVED.__contains__, "JavaScript")
        calls = list(map(_reading, program.inputs.values()))
        readings = [
            f"  const {self._variables[n]} = {call};"
            for n, call in zip(program.inputs, calls, strict=True)
        ]
        lines = [*[f"// {line}" for line in (program.heading, *program.remarks)], ""]
        if program.output == "probabilities":
            lines += [f"export const classes = {json.dumps(program.classes)};", ""]
        lines += self._typed_header(name) if self._is_typed else self._header(name)
        lines += [*readings, ""] if readings else []
        lines += [*self.early_returns(program.body, _give, "  ", "  "), "}", ""]
        helpers = {"read": READ, "readText": READ_TEXT, "readTime": READ_TIME}
        used = [
            source
            for helper, source in helpers.items()
            if any(call.startswith(helper) for call in calls)
        ]
        return "\n".join(lines) + in_language("".join(used), is_typed=self._is_typed)

    def _returns(self) -> str:
        return (
            "number[]" if self.program.output == "probabilities" else _RETURNS[self.program.returns]
        )

    def _header(self, name: str) -> list[str]:
        return [
            "/**",
            f" * Return {self.program.purpose}. null, undefined and NaN mean missing.",
            " * @param {object} row",
            f" * @returns {{{self._returns()}}}",
            " */",
            f"export function {name}(row) {{",
        ]

    def _typed_header(self, name: str) -> Iterator[str]:
        program = self.program
        yield "export interface Row {"
        for column, asked in program.inputs.items():
            yield (
                f"  {json.dumps(str(column))}: {_TYPES[reader_of(asked.feature)]} | null | "
                "undefined;"
            )
        yield from ("}", "")
        if program.classes:
            yield from (f"export type Label = {' | '.join(map(json.dumps, program.classes))};", "")
        returns = "Label" if program.classes and program.output == "prediction" else self._returns()
        yield f"/** Return {program.purpose}. null, undefined and NaN mean missing. */"
        yield f"export function {name}(row: Readonly<Row>): {returns} {{"

    def compare(self, test: Compare) -> str:
        bound = test.bound
        if isinstance(bound, datetime):  # as text, so "at most" needs all of its digits
            bound = bound.replace(tzinfo=None)
            bound = json.dumps(
                iso_text(bound)
                if test.sign in ("<", ">=")
                else bound.isoformat(timespec="microseconds")
            )
        text = (
            number_text(bound)
            if isinstance(bound, float)
            else f'"{bound}"'
            if isinstance(bound, date)
            else bound
        )
        return f"{self._variables[test.feature.name]} {test.sign} {text}"

    def one_of(self, test: OneOf) -> str:
        x, listed = self._variables[test.feature.name], list(map(json.dumps, test.values))
        if len(listed) == 1:
            return f"{x} {'!==' if test.negated else '==='} {listed[0]}"
        return bracketed("![" if test.negated else "[", listed, f"].includes({x})", "  ")

    def is_blank(self, test: IsBlank) -> str:
        x = self._variables[test.feature.name]
        if reader_of(test.feature) in ("text", "boolean"):
            return f"{x} {'!==' if test.negated else '==='} null"
        return f"{'!' if test.negated else ''}Number.isNaN({x})"
