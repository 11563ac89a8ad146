"""A tree as a standalone Python module."""

import keyword
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Any, ClassVar, Literal

from treerules import options
from treerules.data.training import chosen_names
from treerules.export.code.expressions import Blank, Compare, IsBlank, OneOf
from treerules.export.code.lowering import Block, Outcome, Output, Program, Reader, lower, reader_of
from treerules.export.code.printer import Printer, bracketed, function_name, identifiers, words
from treerules.export.code.python_readers import HELPERS, imports_and_helpers
from treerules.formatting import number_text
from treerules.model.column_types import Clock
from treerules.model.feature import Feature, Input
from treerules.model.tree import Tree

# Each `elif` is one more level of the syntax tree, which compilers and type checkers recurse on.
_LONGEST_ELIF_CHAIN = 100
# Past this many rules nobody reads the code, and skipping a call for each float doubles its speed.
_MOST_RULES_TO_READ = 100
_ONE_RETURN_A_RULE = ["", "# Each rule has a return of its own.", "# ruff: noqa: RUF100, SIM103"]

_TYPES: dict[Reader, str] = {
    "number": "float",
    "flag": "float",
    "text": "str",
    "boolean": "bool",
    "date": "date | str",
    "timestamp": "date | str",
}
_USED_NAMES = frozenset(HELPERS) | words("""
    Any Decimal Mapping Real ValueError TypeError __debug__ any bool bytes date datetime dict filter
    float int isinstance lru_cache map math re row str time tuple type unicodedata _folded _gist
    _spelt _value
""")


def to_python(
    tree: Tree,
    *,
    name: str = "predict",
    arguments: Literal["mapping", "keywords"] = "mapping",
    output: Output = "prediction",
) -> str:
    """The source of a module that needs only the standard library, and agrees with `predict`.

    Args:
        tree: The tree.
        name: The function's name.
        arguments: "mapping" takes one row, keyed by column name. "keywords" takes a parameter
            for each column that the tree asks about.
        output: "prediction", "probability" (of the positive class), "probabilities" (a dict by
            class) or "rule" (its number).

    >>> module = {}
    >>> exec(to_python(build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])), module)
    >>> module["predict"]({"age": 70})
    'yes'
    """
    program = lower(tree, output)
    name = function_name(name, _is_reserved, "Python")
    by_keyword = options.one_of("arguments", arguments, ("mapping", "keywords")) == "keywords"
    printer = _Printer(
        program,
        by_keyword,
        is_numbered=list(tree.schema.positions)
        == chosen_names(None, len(tree.schema.features), None),
    )
    imports, helpers = imports_and_helpers(
        map(_helper_of, program.inputs.values()), takes_a_row=not by_keyword
    )
    lines = [f'"""{program.heading}"""']
    if program.remarks:  # from the third line, where a comment cannot declare an encoding
        lines += ["", *[f"# {remark}" for remark in program.remarks]]
    if program.returns is bool and program.output == "prediction":
        lines += _ONE_RETURN_A_RULE
    lines += ["", *imports, "", ""] if imports else ["", ""]
    lines += [*printer.signature(name), *printer.readings(), *printer.block(program.body, "    ")]
    return "\n".join(lines) + "\n" + "".join(f"\n{helper}" for helper in helpers)


def _is_reserved(name: str) -> bool:
    # Linters object to the letters that look like digits.
    return keyword.iskeyword(name) or name in _USED_NAMES or name in ("l", "I", "O")


def _helper_of(asked: Input) -> str:
    reader = reader_of(asked.feature)
    return (
        "_exact"
        if reader == "text" and asked.feature.exact
        else "_moment"
        if reader == "timestamp"
        else f"_{reader}"
    )


def _literal(value: Any) -> str:
    if isinstance(value, datetime):
        return f'datetime.fromisoformat("{value.isoformat()}")'
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    text = repr(value)
    return f'"{text[1:-1]}"' if text[0] == "'" and '"' not in text else text


def _indented(text: str, margin: str = "    ") -> str:
    return margin + text.replace("\n", f"\n{margin}")


class _Printer(Printer):
    words: ClassVar = {"and": "and", "or": "or"}

    def __init__(self, program: Program, by_keyword: bool, *, is_numbered: bool) -> None:
        super().__init__(program)
        self._by_keyword, self._is_numbered = by_keyword, is_numbered
        self._variables = identifiers(program.inputs, _is_reserved, ascii_only=False)

    def signature(self, name: str) -> Iterator[str]:
        program = self.program
        by_name = all(isinstance(n, str) for n in program.inputs) and not self._is_numbered
        parameters = [f"row: Mapping[{'str' if by_name else 'Any'}, Any]"]
        if self._by_keyword:
            typed = [
                f"{self._variables[n]}: {_TYPES[reader_of(each.feature)]} | None"
                for n, each in program.inputs.items()
            ]
            parameters = ["*", *typed] if typed else []
        returns = program.returns.__name__
        returns = f"dict[{returns}, float]" if program.output == "probabilities" else returns
        yield bracketed(f"def {name}(", parameters, f") -> {returns}:")
        yield f'    """Return {program.purpose}. None and NaN mean missing."""'

    def readings(self) -> Iterator[str]:
        if self._by_keyword and self._variables:
            pairs = [f"{_literal(name)}: {variable}" for name, variable in self._variables.items()]
            yield _indented(bracketed("row = {", pairs, "}"))
        elif self._is_numbered and self._variables:
            yield (
                f"    if {_literal(next(iter(self._variables)))} not in row: "
                " # a frame without names numbers its columns"
            )
            yield '        row = {f"x{key}": value for key, value in row.items()}'
        yield from (_indented(self._reading(each)) for each in self.program.inputs.values())
        if self._variables:
            yield ""

    def _reading(self, asked: Input) -> str:
        feature, helper = asked.feature, _helper_of(asked)
        name, more = _literal(feature.name), ""
        if helper == "_text":
            more = ", " + bracketed(
                "(", list(map(_literal, asked.known)), ",)" if len(asked.known) == 1 else ")"
            )
            more += ", had_blanks=True" if feature.has_missing else ""
        elif helper == "_moment":
            more = f", zoned={feature.zoned}"
        call = f"{helper}(row, {name}{more})"
        if (
            helper == "_number"
            and self.program.n_rules > _MOST_RULES_TO_READ
            and not self._by_keyword
        ):
            call = f"_value if type(_value := row[{name}]) is float else {call}"
        return f"{self._variables[feature.name]} = {call}"

    def block(self, block: Block, margin: str) -> Iterator[str]:
        is_chain = 0 < len(block.guards) <= _LONGEST_ELIF_CHAIN
        inner, word = margin + "    ", "if"
        for guard, then in block.guards:
            test = self.guard(guard, inner)
            yield (
                f"{margin}{word} (\n{inner}{test}\n{margin}):"
                if "\n" in test
                else f"{margin}{word} {test}:"
            )
            yield from (
                self.block(then, inner) if isinstance(then, Block) else [self._return(then, inner)]
            )
            word = "elif" if is_chain else "if"
        if is_chain:
            yield f"{margin}else:"
        yield self._return(block.otherwise, inner if is_chain else margin)

    def _return(self, outcome: Outcome, margin: str) -> str:
        if not isinstance(outcome.value, list):
            return f"{margin}return {_literal(outcome.value)}  # {outcome.note}"
        pairs = [
            f"{_literal(label)}: {share!r}"
            for label, share in zip(self.program.classes, outcome.value, strict=True)
        ]
        return f"{_indented(bracketed('return {', pairs, '}'), margin)}  # {outcome.note}"

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        return (
            [Blank("None", passes_greater=None)]
            if isinstance(feature.column_type, Clock)
            else super().blanks(feature)
        )

    def compare(self, test: Compare) -> str:
        bound = number_text(test.bound) if isinstance(test.bound, float) else _literal(test.bound)
        return f"{self._variables[test.feature.name]} {test.sign} {bound}"

    def one_of(self, test: OneOf) -> str:
        x, listed = self._variables[test.feature.name], list(map(_literal, test.values))
        if len(listed) > 1:
            return bracketed(f"{x} {'not in' if test.negated else 'in'} {{", listed, "}")
        signs = ("is", "is not") if isinstance(test.values[0], bool) else ("==", "!=")
        return f"{x} {signs[test.negated]} {listed[0]}"

    def is_blank(self, test: IsBlank) -> str:
        x, no = self._variables[test.feature.name], "not " if test.negated else ""
        return (
            f"{no}math.isnan({x})"
            if reader_of(test.feature) in ("number", "flag")
            else f"{x} is {no}None"
        )
