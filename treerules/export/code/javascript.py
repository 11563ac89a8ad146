"""A tree as an ES module, in JavaScript or TypeScript."""

import json
import re
from collections.abc import Iterator
from datetime import datetime

from treerules import options
from treerules.export.code import Blank, Compare, OneOf
from treerules.export.code.lowering import Outcome, Output, Program, lower
from treerules.export.code.printer import ByReader, FunctionPrinter, PlainReads, Spelling, bracketed
from treerules.formatting import number_text
from treerules.model.column_types import iso_text, micros, timestamp_at
from treerules.model.tree import Tree

_RESERVED = r"""
    arguments await break case catch class const continue debugger default delete do else enum
    eval export extends false finally for function if implements import in instanceof interface
    let new null package private protected public return static super switch this throw true try
    typeof undefined var void while with yield Boolean Date Infinity JSON Map NaN Number Object
    RangeError Reflect String TypeError classes normalized read readText readTime row trimmedLower
"""
_RETURNS = {str: "string", bool: "boolean", int: "number", float: "number"}
_NAN, _NULL = ("Number.isNaN({})", "!Number.isNaN({})"), ("{} === null", "{} !== null")
# null compares as 0, but NaN fails every comparison.
_SPELLINGS = ByReader(
    number=Spelling("number | bigint", 'read(row, {name}, "number") ?? NaN', _NAN),
    flag=Spelling("number | boolean", 'read(row, {name}, "flag") ?? NaN', _NAN),
    text=Spelling("string", "readText(row, {name}, {known}{had_blanks})", _NULL),
    exact=Spelling("string", 'read(row, {name}, "string")', _NULL),
    boolean=Spelling("boolean", 'read(row, {name}, "boolean")', _NULL),
    date=Spelling("Date | string", 'readTime(row, {name}, "date")', _NAN),
    timestamp=Spelling("Date | string", 'readTime(row, {name}, "timestamp")', _NAN),
    instant=Spelling("Date | string", 'readTime(row, {name}, "instant")', _NAN),
)
_EMPTY = ('{} === ""', '{} !== ""'), Blank(value="")
_IF_TEXT = 'typeof {{value}} === "string" ? {{value}}{} : ""'.format
# Milliseconds since 1970. Text gets a "T", and the zone that it lacks; Date drops microseconds.
_TIME = (
    '{{value}} instanceof Date ? +{{value}} : Date.parse(String({{value}}).trim().replace(" ", "T")'
    r'.replace({})) + Number("0." + (/\.\d\d\d(\d\d?\d?)/.exec(String({{value}}))?.[1] ?? 0))'
).format
_PLAIN_CLOCK = Spelling("Date | string", _TIME('/T.*/, "$&Z"'), _NAN)
_ONLY_A_TO_Z = '.replace(/^ +|(?<! ) +$/g, "").replace(/[A-Z]/g, (a) => a.toLowerCase())'
_PLAIN = PlainReads(
    number=Spelling("number | bigint | boolean", "Number({value} ?? NaN)", _NAN),
    text=Spelling("string", _IF_TEXT(".trim().toLowerCase()"), *_EMPTY),
    odd_text=Spelling("string", _IF_TEXT(_ONLY_A_TO_Z), *_EMPTY),
    exact=Spelling("string", "Number.isNaN({value}) ? null : {value} ?? null", _NULL),
    date=_PLAIN_CLOCK,
    timestamp=_PLAIN_CLOCK,
    instant=Spelling("Date | string", _TIME(r'/T.*[-+]\d\d$/, "$&:00"'), _NAN),
)


def to_javascript(
    tree: Tree, *, name: str = "predict", output: Output = "prediction", checks: bool = True
) -> str:
    """The source of an ES module, with JSDoc types, that agrees with `predict`.

    The function takes an object keyed by column name. For `output="probabilities"` it returns an
    array in the order of the module's `classes`. `checks` is as for `to_python`.

    >>> "export function predict(row)" in to_javascript(build({"x": [1, 2]}, ["a", "b"]))
    True
    """
    return _module(lower(tree, output), name, checks, is_typed=False)


def to_typescript(
    tree: Tree, *, name: str = "predict", output: Output = "prediction", checks: bool = True
) -> str:
    """The module of `to_javascript` in TypeScript, with a `Row` type and a union of the labels.

    >>> 'export type Label = "a" | "b";' in to_typescript(build({"x": [1, 2]}, ["a", "b"]))
    True
    """
    return _module(lower(tree, output), name, checks, is_typed=True)


def _module(program: Program, name: str, checks: bool, *, is_typed: bool) -> str:
    printer = _Printer(program, None if options.flag("checks", checks) else _PLAIN)
    name = printer.checked_name(name)
    lines = [*[f"// {line}" for line in program.heading], ""]
    returns = _RETURNS[program.returns]
    if program.output == "probabilities":
        lines += [f"export const classes = {json.dumps(program.classes)};", ""]
        returns = "number[]"
    summary = f"Return {program.purpose}. null, undefined and NaN mean missing."
    if is_typed:
        lines += printer.types()
        returns = "Label" if program.classes and program.output == "prediction" else returns
        lines += [f"/** {summary} */", f"export function {name}(row: Readonly<Row>): {returns} {{"]
    else:
        row = f" * @param {{{'object' if checks else 'Record<string, any>'}}} row"
        lines += ["/**", f" * {summary}", row, f" * @returns {{{returns}}}"]
        lines += [" */", f"export function {name}(row) {{"]
    lines += [*printer.readings(is_typed), *printer.early_returns(program.body, "  "), "}"]
    helpers = printer.helpers(" ".join(printer.columns[each].read for each in program.tested))
    return "\n\n".join(["\n".join(lines), *(map(_typed, helpers) if is_typed else helpers)]) + "\n"


def _typed(helper: str) -> str:
    """A helper in TypeScript: the types of its JSDoc move into its signature."""
    for kind, name in re.findall(r"@param \{(\S+)\} (\w+)", helper):
        helper = re.sub(rf"(function \w+\([^)]*?\b{name}\b)", rf"\1: {kind}", helper)
    if returns := re.search(r"@returns \{(\S+)\}", helper):
        helper = helper.replace(") {\n", f"): {returns[1]} {{\n", 1)
    return re.sub(r"(?m)^( \*|/\*\*) @.*\n", "", helper)


class _Printer(FunctionPrinter):
    language, spellings, helpers_file = "JavaScript", _SPELLINGS, "helpers.js"
    reserved, indent = _RESERVED, "  "

    def types(self) -> Iterator[str]:
        yield "export interface Row {"
        for name, column in self.columns.items():
            yield f"  {json.dumps(str(name))}: {column.type} | null | undefined;"
        yield from ("}", "")
        if labels := " | ".join(map(json.dumps, self.program.classes)):
            yield from (f"export type Label = {labels};", "")

    def readings(self, is_typed: bool) -> Iterator[str]:
        for name, asked in self.read_columns.items():
            key, known = json.dumps(str(name)), json.dumps(asked.known)
            read, had_blanks = self.columns[name].read, ", true" * asked.feature.has_missing
            call = read.format(name=key, known=known, had_blanks=had_blanks, value=f"row[{key}]")
            # TypeScript would not look for null in a list of text.
            loose = ": any" * (is_typed and self.columns[name] is _PLAIN.exact)
            yield f"  const {self.variables[name]}{loose} = {call};"
        if self.read_columns:
            yield ""

    def give(self, outcome: Outcome) -> str:
        value = outcome.value
        text = json.dumps(value) if isinstance(value, (str, bool)) else value
        return f"return {text}; // {outcome.note}"

    def compare(self, test: Compare) -> str:
        x, bound = self.variables[test.feature.name], test.bound
        if isinstance(bound, float):
            return f"{x} {test.sign} {number_text(bound)}"
        if self.is_plain:
            finer = micros(bound) % 1000
            text = timestamp_at(micros(bound) - finer, zoned=False).isoformat("T", "milliseconds")
            moment = f'Date.parse("{text}Z")'.replace("T00:00:00.000Z", "")
            return f"{x} {test.sign} {moment}" + f" + {finer / 1000}" * bool(finer)
        if isinstance(bound, datetime):
            bound = bound.replace(tzinfo=None)
        # Times are compared as text, so "at most" needs all of its digits.
        text = iso_text(bound) if test.sign in ("<", ">=") else bound.isoformat("T", "microseconds")
        return f'{x} {test.sign} "{text}"'

    def one_of(self, test: OneOf) -> str:
        x, listed = self.variables[test.feature.name], list(map(json.dumps, self.listed(test)))
        if len(listed) == 1:
            return f"{x} {'!==' if test.negated else '==='} {listed[0]}"
        return bracketed("![" if test.negated else "[", listed, f"].includes({x})", "  ")
