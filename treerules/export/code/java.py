"""A tree as one Java 17 class with no dependencies."""

import json
from collections.abc import Iterable, Iterator
from datetime import date

from treerules.errors import ExportError
from treerules.export.code import Blank, Compare, OneOf
from treerules.export.code.lowering import Block, Outcome, Output, Program, lower
from treerules.export.code.printer import ByReader, FunctionPrinter, Spelling, bracketed
from treerules.model import Value
from treerules.model.column_types import micros, timestamp_at
from treerules.model.feature import Input
from treerules.model.tree import Tree, check_tree

MOST_LEAVES = 10_000
# A method holds 64 KB of bytecode, and no character of source makes more than two bytes of that.
_METHOD_CHARACTERS = 15_000
_MOST_CHARACTERS_AT_ONCE = 17_000
# A class holds 65,535 constants, and a number or a string takes two places.
_MOST_CONSTANTS = 28_000

_RESERVED = r"""
    abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package permits private protected public record return sealed short static
    strictfp super switch synchronized this throw throws transient true try var void volatile while
    yield clone equals finalize getClass hashCode notify notifyAll toString wait Boolean Character
    Class CLASSES Double IllegalArgumentException List LocalDate LocalDateTime Map Number Object
    String java moment normalized number oneOf row text trimmedLower value _ rules\d*
"""
_RETURNS = {str: "String", bool: "boolean", int: "long", float: "double"}
_NAN, _NULL = ("Double.isNaN({})", "!Double.isNaN({})"), ("{} == null", "{} != null")
_UNORDERED = Blank(passes_greater=None)
_SPELLINGS = ByReader(
    number=Spelling("double", "number(row, {name}, false)", _NAN),
    flag=Spelling("double", "number(row, {name}, true)", _NAN),
    text=Spelling("String", "text(row, {name}, {had_blanks}{known})", _NULL),
    exact=Spelling("String", "value(row, {name}, String.class)", _NULL),
    boolean=Spelling("Boolean", "value(row, {name}, Boolean.class)", _NULL),
    date=Spelling("LocalDateTime", "moment(row, {name}, false)", _NULL, _UNORDERED),
    timestamp=Spelling("LocalDateTime", "moment(row, {name}, false)", _NULL, _UNORDERED),
    instant=Spelling("LocalDateTime", "moment(row, {name}, true)", _NULL, _UNORDERED),
)
_TIME_TESTS = {"<": "{}.isBefore", ">=": "!{}.isBefore", ">": "{}.isAfter", "<=": "!{}.isAfter"}


def to_java(
    tree: Tree, *, name: str = "predict", class_name: str = "Rules", output: Output = "prediction"
) -> str:
    """The source of one class that agrees with `predict`. Save it as `<class_name>.java`.

    Its static method takes a map by column name. For `output="probabilities"` it returns an array
    in the order of the class's `CLASSES`.

    >>> "String predict(Map<String, ?> row)" in to_java(build({"x": [1, 2]}, ["a", "b"]))
    True
    """
    if (n_leaves := check_tree(tree).n_leaves) > MOST_LEAVES:
        mend = f"Prune the tree to {MOST_LEAVES:,} or fewer."
        raise ExportError(f"A Java class cannot take {n_leaves:,} leaves. {mend}")
    printer = _Printer(lower(tree, output))
    return "\n".join(printer.source(printer.checked_name(name), printer.checked_name(class_name)))


def _comment(text: str) -> str:
    """Java reads a backslash and a `u` as an escape even in a comment, and source by its locale."""
    return text.encode("ascii", "backslashreplace").decode().replace("\\", "\\\\")


def _fitting(source: str) -> str:
    if len(source) > _MOST_CHARACTERS_AT_ONCE:
        raise ExportError(
            "The tree lists more columns or categories than a Java method can hold. Prune it."
        )
    return source


class _Printer(FunctionPrinter):
    language, spellings, helpers_file, reserved = "Java", _SPELLINGS, "Helpers.java", _RESERVED

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        special = {"probabilities": "double[]", "rule": "int"}
        self._returns = special.get(program.output, _RETURNS[program.returns])
        self._methods: list[str] = []
        self._constants: set[str] = set()

    def source(self, name: str, class_name: str) -> Iterator[str]:
        program = self.program
        yield from [*[f"// {_comment(line)}" for line in program.heading], ""]
        if any(column.type == "LocalDateTime" for column in self.columns.values()):
            yield from ("import java.time.LocalDate;", "import java.time.LocalDateTime;")
        yield from ("import java.util.Map;", "", f"public final class {class_name} {{")
        if program.output == "probabilities":
            classes = f"java.util.List.<Object>of({_fitting(self._listed(program.classes))})"
            yield f"    public static final java.util.List<Object> CLASSES = {classes};\n"
        yield f"    /** Return {program.purpose}. null and NaN mean missing. */"
        yield f"    public static {self._returns} {name}(Map<String, ?> row) {{"
        yield f"        return new {class_name}(row).{self._method(program.body)};\n    }}"
        yield from [*self._methods, ""]
        for key, column in self.columns.items():
            yield f"    private final {column.type} {self.variables[key]};"
        readings = _fitting("".join(map(self._reading, program.inputs.values())))
        yield f"\n    private {class_name}(Map<String, ?> row) {{\n{readings}    }}"
        if len(self._constants) > _MOST_CONSTANTS:
            too_many = f"over {_MOST_CONSTANTS:,} distinct numbers and strings"
            raise ExportError(f"A Java class cannot take {too_many}. Prune the tree.")
        yield from [f"\n{helper}" for helper in self.helpers(readings + "".join(self._methods))]
        yield "}\n"

    def _reading(self, asked: Input) -> str:
        name = asked.feature.name
        call = self.columns[name].read.format(
            name=self._literal(str(name)),
            known="".join(f", {self._literal(text)}" for text in asked.known),
            had_blanks=json.dumps(asked.feature.has_missing),
        )
        return f"        {self.variables[name]} = {call};\n"

    def _method(self, block: Block) -> str:
        """Write a block as methods that each fit, and return the call of the first."""
        margin = 2 * self.indent
        parts = ["\n".join(self.if_statement(guard, margin)) for guard in block.guards]
        bodies = [""]
        for part in [*parts, margin + self.give(block.otherwise)]:
            if len(bodies[-1]) > _METHOD_CHARACTERS:
                bodies.append("")
            bodies[-1] += _fitting(part + "\n")
        first = len(self._methods)
        for number, body in enumerate(bodies, first):
            if number + 1 < first + len(bodies):
                body += f"{margin}return rules{number + 1}();\n"
            signature = f"private {self._returns} rules{number or ''}()"
            self._methods.append(f"\n    {signature} {{\n{body}    }}")
        return f"rules{first or ''}()"

    def early_returns(self, block: Block | Outcome, margin: str) -> Iterator[str]:
        """A large block gets a method of its own."""
        size_of_rule = max(1, len(self.program.classes) // 10)
        if isinstance(block, Block) and _n_rules(block) * size_of_rule > 30:
            return iter([f"{margin}return {self._method(block)};"])
        return super().early_returns(block, margin)

    def give(self, outcome: Outcome) -> str:
        if isinstance(value := outcome.value, list):
            text = f"new double[] {{{self._listed(value)}}}"
        else:
            text = str(value) if self.program.output == "rule" else self._literal(value)
        return f"return {text}; // {_comment(outcome.note)}"

    def _literal(self, value: Value) -> str:
        self._constants.add(text := f"{value}L" if type(value) is int else json.dumps(value))
        return text

    def _listed(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self._literal, values))

    def compare(self, test: Compare) -> str:
        x, bound = self.variables[test.feature.name], test.bound
        if not isinstance(bound, date):
            return f"{x} {test.sign} {self._literal(bound)}"
        text = self._literal(timestamp_at(micros(bound), zoned=False).isoformat())
        return f"{_TIME_TESTS[test.sign].format(x)}(LocalDateTime.parse({text}))"

    def one_of(self, test: OneOf) -> str:
        listed = [self._literal(float(each) if type(each) is int else each) for each in test.values]
        opening = "!oneOf(" if test.negated else "oneOf("
        return bracketed(opening, [self.variables[test.feature.name], *listed], ")")


def _n_rules(block: Block | Outcome) -> int:
    return 1 + sum(_n_rules(then) for _, then in block.guards) if isinstance(block, Block) else 1
