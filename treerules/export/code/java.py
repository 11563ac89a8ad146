"""A tree as one Java 17 class with no dependencies."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import assert_never

from treerules.errors import ExportError
from treerules.export.code import java_readers as readers
from treerules.export.code.expressions import Blank, Compare, IsBlank, OneOf
from treerules.export.code.lowering import (
    Block,
    Guard,
    Outcome,
    Output,
    Program,
    Reader,
    lower,
    reader_of,
)
from treerules.export.code.printer import Printer, bracketed, function_name, identifiers, words
from treerules.model.column_types import Clock, micros, timestamp_at
from treerules.model.feature import Feature, Input
from treerules.model.tree import Tree, check_tree
from treerules.model.values import Value

MOST_LEAVES = 10_000
# A method holds 64 KB of bytecode, and no character of source makes more than two bytes of that.
_METHOD_CHARACTERS = 15_000
_MOST_CHARACTERS_AT_ONCE = 17_000
# A class holds 65,535 constants, and a number or a string takes two places.
_MOST_CONSTANTS = 28_000

_RESERVED = words("""
    abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package permits private protected public record return sealed short static
    strictfp super switch synchronized this throw throws transient true try var void volatile while
    yield clone equals finalize getClass hashCode notify notifyAll toString wait Boolean Character
    Class CLASSES Double IllegalArgumentException List LocalDate LocalDateTime Map Number Object
    String folded gist java moment number oneOf row text value _
""")
_RETURNS = {str: "String", bool: "boolean", int: "long", float: "double"}
_TYPES: dict[Reader, str] = {
    "number": "double",
    "flag": "double",
    "text": "String",
    "boolean": "Boolean",
    "date": "LocalDateTime",
    "timestamp": "LocalDateTime",
}
_TIME_TESTS = {
    "<": "{}.isBefore({})",
    ">=": "!{}.isBefore({})",
    ">": "{}.isAfter({})",
    "<=": "!{}.isAfter({})",
}


def to_java(
    tree: Tree, *, name: str = "predict", class_name: str = "Rules", output: Output = "prediction"
) -> str:
    """The source of one class that agrees with `predict`. Save it as `<class_name>.java`.

    Its static method takes a map by column name. For `output="probabilities"` it returns an array
    in the order of the class's `CLASSES`.

    >>> "String predict(Map<String, ?> row)" in to_java(build({"x": [1, 2]}, ["a", "b"]))
    True
    """
    if check_tree(tree).n_leaves > MOST_LEAVES:
        raise ExportError(
            f"A Java class cannot take {tree.n_leaves:,} leaves. "
            f"Prune the tree to {MOST_LEAVES:,} or fewer."
        )
    name, class_name = (function_name(each, _is_reserved, "Java") for each in (name, class_name))
    return _Printer(lower(tree, output)).source(name, class_name)


def _is_reserved(name: str) -> bool:
    return name in _RESERVED or bool(re.fullmatch(r"rules\d*", name))


def _comment(text: str) -> str:
    """Java reads a backslash and a `u` as an escape even in a comment, and source by its locale."""
    return text.encode("ascii", "backslashreplace").decode().replace("\\", "\\\\")


def _fitting(source: str) -> str:
    if len(source) > _MOST_CHARACTERS_AT_ONCE:
        raise ExportError(
            "The tree lists more columns or categories than a Java method can hold. Prune it."
        )
    return source


class _Printer(Printer):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._fields = identifiers(program.inputs, _is_reserved)
        self._returns = {"probabilities": "double[]", "rule": "int"}.get(
            program.output, _RETURNS[program.returns]
        )
        self._methods: list[str] = []
        self._constants: set[str] = set()

    def source(self, name: str, class_name: str) -> str:
        program, used = (
            self.program,
            {reader_of(each.feature) for each in self.program.inputs.values()},
        )
        has_times = bool(used & {"date", "timestamp"})
        imports = (
            ["import java.time.LocalDate;", "import java.time.LocalDateTime;"] if has_times else []
        )
        lines = [
            *[f"// {_comment(line)}" for line in (program.heading, *program.remarks)],
            "",
            *imports,
            "import java.util.Map;",
            "",
            f"public final class {class_name} {{",
        ]
        if program.output == "probabilities":
            classes = _fitting(", ".join(map(self._literal, program.classes)))
            lines += [
                (
                    "    public static final java.util.List<Object> CLASSES = "
                    f"java.util.List.<Object>of({classes});"
                ),
                "",
            ]
        lines += [
            f"    /** Return {program.purpose}. null and NaN mean missing. */",
            f"    public static {self._returns} {name}(Map<String, ?> row) {{",
            f"        return new {class_name}(row).{self._method(program.body)};",
            "    }",
            *self._methods,
            "",
            *[
                f"    private final {_TYPES[reader_of(each.feature)]} {self._fields[n]};"
                for n, each in program.inputs.items()
            ],
            "",
            f"    private {class_name}(Map<String, ?> row) {{",
            _fitting(
                "".join(
                    f"        {self._fields[n]} = {self._reading(each)};\n"
                    for n, each in program.inputs.items()
                )
            )
            + "    }",
        ]
        if len(self._constants) > _MOST_CONSTANTS:
            raise ExportError(
                f"A Java class cannot take over {_MOST_CONSTANTS:,} distinct numbers and strings. "
                "Prune the tree."
            )
        helpers = {
            readers.VALUE: used,
            readers.NUMBER: used & {"number", "flag"},
            readers.TEXT: "text" in used,
            readers.MOMENT: has_times,
        }
        return (
            "\n".join(lines)
            + "\n"
            + "".join(each for each, is_used in helpers.items() if is_used)
            + "}\n"
        )

    def _reading(self, asked: Input) -> str:
        feature, name = asked.feature, self._literal(str(asked.feature.name))
        match reader := reader_of(feature):
            case "text" if not feature.exact:
                facts = self._literal(feature.has_missing), *map(self._literal, asked.known)
                return f"text(row, {name}, {', '.join(facts)})"
            case "text" | "boolean":
                return f"value(row, {name}, {_TYPES[reader]}.class)"
            case "number" | "flag":
                return f"number(row, {name}, {self._literal(reader == 'flag')})"
            case "date" | "timestamp":
                return f"moment(row, {name}, {self._literal(feature.zoned)})"
        assert_never(reader)

    def _method(self, block: Block) -> str:
        """Write a block as methods that each fit, and return the call of the first."""
        parts = [[*self._guard_lines(guard, " " * 8)] for guard in block.guards]
        parts.append([f"        {self._give(block.otherwise)}"])
        bodies = [""]
        for part in ("\n".join(lines) + "\n" for lines in parts):
            if len(bodies[-1]) > _METHOD_CHARACTERS:
                bodies.append("")
            bodies[-1] += _fitting(part)
        first = len(self._methods)
        for at, body in enumerate(bodies, first):
            onward = f"        return rules{at + 1}();\n" if at + 1 < first + len(bodies) else ""
            self._methods.append(
                f"\n    private {self._returns} rules{at or ''}() {{\n{body}{onward}    }}"
            )
        return f"rules{first or ''}()"

    def _guard_lines(self, guard: Guard, margin: str) -> Iterator[str]:
        conditions, then = guard
        yield f"{margin}if ({self.guard(conditions, margin + ' ' * 8)}) {{"
        if not isinstance(then, Block):
            yield f"{margin}    {self._give(then)}"
        elif _n_rules(then) * max(1, len(self.program.classes) // 10) > 30:
            yield f"{margin}    return {self._method(then)};"
        else:
            yield from (
                line for each in then.guards for line in self._guard_lines(each, margin + "    ")
            )
            yield f"{margin}    {self._give(then.otherwise)}"
        yield f"{margin}}}"

    def _give(self, outcome: Outcome) -> str:
        value = outcome.value
        if isinstance(value, list):
            text = f"new double[] {{{', '.join(map(self._literal, value))}}}"
        else:
            text = str(value) if self.program.output == "rule" else self._literal(value)
        return f"return {text}; // {_comment(outcome.note)}"

    def _literal(self, value: Value) -> str:
        self._constants.add(text := f"{value}L" if type(value) is int else json.dumps(value))
        return text

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        return (
            [Blank("null", passes_greater=None)]
            if isinstance(feature.column_type, Clock)
            else super().blanks(feature)
        )

    def compare(self, test: Compare) -> str:
        x, bound = self._fields[test.feature.name], test.bound
        if not isinstance(bound, date):
            return f"{x} {test.sign} {self._literal(bound)}"
        text = self._literal(timestamp_at(micros(bound), zoned=False).isoformat())
        return _TIME_TESTS[test.sign].format(x, f"LocalDateTime.parse({text})")

    def one_of(self, test: OneOf) -> str:
        listed = [self._literal(float(each) if type(each) is int else each) for each in test.values]
        return bracketed(
            "!oneOf(" if test.negated else "oneOf(", [self._fields[test.feature.name], *listed], ")"
        )

    def is_blank(self, test: IsBlank) -> str:
        x, no = self._fields[test.feature.name], "!" if test.negated else ""
        return (
            f"{no}Double.isNaN({x})"
            if _TYPES[reader_of(test.feature)] == "double"
            else f"{x} {no or '='}= null"
        )


def _n_rules(block: Block) -> int:
    return 1 + sum(_n_rules(then) if isinstance(then, Block) else 1 for _, then in block.guards)
