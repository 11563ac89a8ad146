"""A tree as a standalone Python module."""

import ast
import keyword
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any, ClassVar, Literal

from treerules import options
from treerules.data.training import chosen_names
from treerules.export.code import Blank, Compare, OneOf
from treerules.export.code.lowering import Block, Outcome, Output, lower, reader_of
from treerules.export.code.printer import ByReader, FunctionPrinter, PlainReads, Spelling, bracketed
from treerules.formatting import number_text
from treerules.model.tree import Tree

# Each `elif` is one more level of the syntax tree, which compilers and type checkers recurse on.
_LONGEST_ELIF_CHAIN = 100
# Past this many rules nobody reads the code, and skipping a call for each float doubles its speed.
_MOST_RULES_TO_READ = 100
_ONE_RETURN_A_RULE = ["", "# Each rule has a return of its own.", "# ruff: noqa: RUF100, SIM103"]
# Linters object to the letters that look like digits.
_USED_NAMES = r"""
    Any Decimal Mapping Real ValueError TypeError __debug__ any bool bytes date datetime dict filter
    float int isinstance lru_cache map math re row str time tuple type unicodedata l I O _boolean
    _date _exact _flag _is_missing _moment _normalized _number _spelt _text _trimmed_lower _value
"""
_NAN, _NONE = ("math.isnan({})", "not math.isnan({})"), ("{} is None", "{} is not None")
_UNORDERED = Blank(passes_greater=None)
_SPELLINGS = ByReader(
    number=Spelling("float", "_number(row, {name})", _NAN),
    flag=Spelling("float", "_flag(row, {name})", _NAN),
    text=Spelling("str", "_text(row, {name}, {known}{had_blanks})", _NONE),
    exact=Spelling("str", "_exact(row, {name})", _NONE),
    boolean=Spelling("bool", "_boolean(row, {name})", _NONE),
    date=Spelling("date | str", "_date(row, {name})", _NONE, _UNORDERED),
    timestamp=Spelling("date | str", "_moment(row, {name}, zoned=False)", _NONE, _UNORDERED),
    instant=Spelling("date | str", "_moment(row, {name}, zoned=True)", _NONE, _UNORDERED),
)
_EMPTY = ('{} == ""', '{} != ""'), Blank(value="")
_IF_TEXT = '{} if isinstance({{value}}, str) else ""'.format
_IF_TIME = (
    'None if (_value := str({value}).strip()) in ("", "None", "nan", "NaT") '
    "else datetime.fromisoformat(_value)"
)
_PLAIN_MOMENT = Spelling("date | str", _IF_TIME, _NONE, _UNORDERED)
_PLAIN = PlainReads(
    number=Spelling("float", 'float("nan" if {value} is None else {value})', _NAN),
    text=Spelling("str", _IF_TEXT("{value}.strip().lower()"), *_EMPTY),
    odd_text=Spelling(
        "str", _IF_TEXT('re.sub("[A-Z]", lambda a: a[0].lower(), {value}.strip(" "))'), *_EMPTY
    ),
    exact=Spelling("str", "{value} if isinstance({value}, str) else None", _NONE),
    date=_PLAIN_MOMENT._replace(read=f"{_IF_TIME}.date()"),
    timestamp=_PLAIN_MOMENT,
    instant=_PLAIN_MOMENT,
)


def to_python(
    tree: Tree,
    *,
    name: str = "predict",
    arguments: Literal["mapping", "keywords"] = "mapping",
    output: Output = "prediction",
    checks: bool = True,
) -> str:
    """The source of a module that needs only the standard library, and agrees with `predict`.

    Args:
        tree: The tree.
        name: The function's name.
        arguments: "mapping" takes one row, keyed by column name. "keywords" takes a parameter
            for each column that the tree asks about.
        output: "prediction", "probability" (of the positive class), "probabilities" (a dict by
            class) or "rule" (its number).
        checks: False gives one short function with no helpers. It answers plain values alike, but
            does not refuse a wrong type or a misspelt category.

    >>> module = {}
    >>> exec(to_python(build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])), module)
    >>> module["predict"]({"age": 70})
    'yes'
    """
    program, names = lower(tree, output), list(tree.schema.positions)
    printer = _Printer(program, None if options.flag("checks", checks) else _PLAIN)
    name = printer.checked_name(name)
    by_keyword = options.one_of("arguments", arguments, ("mapping", "keywords")) == "keywords"
    body = list(printer.block(program.body, "    "))
    if not checks:
        return printer.plain_module(name, by_keyword, body)
    opening = printer.opening(name, by_keyword, names == chosen_names(None, len(names), None))
    helpers = printer.helpers(" ".join(printer.columns[each].read for each in program.tested))
    code = "".join(helpers) + ("" if by_keyword else " Mapping Any")
    imports = [line for line in printer.paragraphs[1].splitlines() if _is_used(line, code)]
    lines = [f'"""{program.heading[0]}"""']
    if program.remarks:  # from the third line, where a comment cannot declare an encoding
        lines += ["", *[f"# {remark}" for remark in program.remarks]]
    if program.returns is bool and program.output == "prediction":
        lines += _ONE_RETURN_A_RULE
    lines += ["", *imports] if imports else []
    function = "\n".join([*opening, *body])
    return "\n\n\n".join(["\n".join(lines), function, *helpers]) + "\n"


def _is_used(import_line: str, code: str) -> bool:
    name = import_line.split()[-1]
    return (f"{name}." if import_line.startswith("import") else name) in code


def _literal(value: Any) -> str:
    if isinstance(value, datetime):
        return f'datetime.fromisoformat("{value.isoformat()}")'
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    text = repr(value)
    return f'"{text[1:-1]}"' if text[0] == "'" and '"' not in text else text


def _indented(text: str, margin: str = "    ") -> str:
    return margin + text.replace("\n", f"\n{margin}")


class _Printer(FunctionPrinter):
    language, spellings, helpers_file = "Python", _SPELLINGS, "helpers.py"
    reserved = _USED_NAMES + " ".join(keyword.kwlist)
    words: ClassVar = {"and": "and", "or": "or"}

    def _signature(self, name: str, by_keyword: bool, row_type: str) -> str:
        parameters, returns = [f"row: {row_type}"], self.program.returns.__name__
        if by_keyword:
            types = {name: f"{self.columns[name].type} | None" for name in self.read_columns}
            typed = [f"{x}: {types.get(name, 'object')}" for name, x in self.variables.items()]
            parameters = ["*", *typed] if typed else []
        returns = f"dict[{returns}, float]" if self.program.output == "probabilities" else returns
        return bracketed(f"def {name}(", parameters, f") -> {returns}:")

    def plain_module(self, name: str, by_keyword: bool, body: list[str]) -> str:
        """One function, and only the imports that it uses."""
        program, signature = self.program, self._signature(name, by_keyword, "dict")
        lines = [signature, f'    """Return {program.purpose}. {program.heading[0]}"""']
        lines += [f"    # {remark}" for remark in program.remarks]
        for column in self.read_columns:
            value = self.variables[column] if by_keyword else f"row[{_literal(column)}]"
            read = self.columns[column].read.format(value=value)
            lines.append(f"    {self.variables[column]} = {read}")
        function = "\n".join([*lines, *body, ""])
        used = {each.id for each in ast.walk(ast.parse(function)) if isinstance(each, ast.Name)}
        imports = [f"import {each}\n" for each in ("math", "re") if each in used]
        if times := ", ".join(sorted(used & {"date", "datetime"})):
            imports.append(f"from datetime import {times}\n")
        return "\n\n".join(filter(None, ["".join(imports), function]))

    def opening(self, name: str, by_keyword: bool, is_numbered: bool) -> Iterator[str]:
        """The function, up to its first question. Numbered columns are x0, x1 and so on."""
        program, variables = self.program, self.variables
        by_name = all(isinstance(each, str) for each in variables) and not is_numbered
        yield self._signature(name, by_keyword, f"Mapping[{'str' if by_name else 'Any'}, Any]")
        yield f'    """Return {program.purpose}. None and NaN mean missing."""'
        if not program.tested:
            return
        if by_keyword:
            pairs = [f"{_literal(name)}: {variable}" for name, variable in variables.items()]
            yield _indented(bracketed("row = {", pairs, "}"))
        elif is_numbered:
            first = _literal(next(iter(variables)))
            yield f"    if {first} not in row:  # a frame without names numbers its columns"
            yield '        row = {f"x{key}": value for key, value in row.items()}'
        is_long = program.n_rules > _MOST_RULES_TO_READ and not by_keyword
        for column, asked in self.read_columns.items():
            key, known = _literal(column), list(map(_literal, asked.known))
            call = self.columns[column].read.format(
                name=key,
                known=bracketed("(", known, ",)" if len(known) == 1 else ")"),
                had_blanks=", had_blanks=True" * asked.feature.has_missing,
            )
            if is_long and reader_of(asked.feature) == "number":
                call = f"_value if type(_value := row[{key}]) is float else {call}"
            yield _indented(f"{variables[column]} = {call}")
        yield ""

    def block(self, block: Block | Outcome, margin: str) -> Iterator[str]:
        if isinstance(block, Outcome):
            yield _indented(self.give(block), margin)
            return
        is_chain = 0 < len(block.guards) <= _LONGEST_ELIF_CHAIN
        inner, word = margin + "    ", "if"
        for guard, then in block.guards:
            if "\n" in (test := self.guard(guard, inner)):
                test = f"(\n{inner}{test}\n{margin})"
            yield f"{margin}{word} {test}:"
            yield from self.block(then, inner)
            word = "elif" if is_chain else "if"
        if is_chain:
            yield f"{margin}else:"
        yield from self.block(block.otherwise, inner if is_chain else margin)

    def give(self, outcome: Outcome) -> str:
        if not isinstance(outcome.value, list):
            return f"return {_literal(outcome.value)}  # {outcome.note}"
        labels = map(_literal, self.program.classes)
        pairs = map("{}: {!r}".format, labels, outcome.value, strict=True)
        return f"{bracketed('return {', list(pairs), '}')}  # {outcome.note}"

    def compare(self, test: Compare) -> str:
        bound = number_text(test.bound) if isinstance(test.bound, float) else _literal(test.bound)
        return f"{self.variables[test.feature.name]} {test.sign} {bound}"

    def one_of(self, test: OneOf) -> str:
        x, listed = self.variables[test.feature.name], list(map(_literal, self.listed(test)))
        if len(listed) > 1:
            return bracketed(f"{x} {'not in' if test.negated else 'in'} {{", listed, "}")
        signs = ("is", "is not") if listed[0] in ("True", "False") else ("==", "!=")
        return f"{x} {signs[test.negated]} {listed[0]}"
