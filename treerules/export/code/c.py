"""A tree as one C99 file that allocates nothing."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal

from treerules import options
from treerules.errors import ExportError
from treerules.export.code.expressions import Compare, IsBlank, OneOf
from treerules.export.code.lowering import Outcome, Output, Program, comment_text, lower, reader_of
from treerules.export.code.printer import Printer, function_name, identifiers, is_near_a_tie, words
from treerules.model.column_types import MICROS_A_DAY, iso_text, micros
from treerules.model.tree import Tree
from treerules.model.values import Value

_KEYWORDS = words("""
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof
    typeof_unqual union unsigned void volatile while errno i386 linux math_errhandling stderr
    stdin stdout unix
""")
# What the file's own headers declare, and so what the function cannot be called.
_LIBRARY = (
    r"(a?(sin|cos|tan)h?|atan2|cbrt|ceil|copysign|erfc?|exp(2|m1)?|fabs|fdim|floor|fma|fmax|fmin"
    r"|fmod|frexp|hypot|ilogb|ldexp|[lt]?gamma|l{0,2}(rint|round)|log(10|1p|2|b)?|modf|nan|nearbyint"
    r"|next(after|toward)|pow|remainder|remquo|scalbl?n|sqrt|trunc|[jy][01n]|abs)[fl]?"
    r"|fpclassify|signbit|is(nan|inf|finite|normal|unordered|(less|greater)\w*)|r?index|main|exit"
    r"|mem(chr|cmp|cpy|move|set)|str(n?(cat|cmp|cpy)|r?chr|c?spn|coll|error|len|pbrk|str|tok|xfrm)"
    r"|(m|c|re|aligned_)alloc|free|abort|_Exit|l{1,2}abs|v?(f|s|sn)?(printf|scanf)|f?put(s|c|char)|fwrite"
    r"|(is|to)w?(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)|strftime"
    r"|c(a?(sin|cos|tan)h?|abs|arg|exp|imag|log|onj|pow|proj|real|sqrt)[fl]?"
    r"|(size|float|double)_t|_\w*|row|probabilities"
)
_TYPES = {str: "const char *", bool: "bool ", int: "long long ", float: "double "}
_ESCAPES = {ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?"}

_PREAMBLE = """#include <math.h>
#include <stdbool.h>
#include <string.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Missing values are NAN: compile without -ffast-math and -ffinite-math-only."
#endif
"""
# By the end of its name, each function that a file may need. `NAME` is the user's.
_HELPERS = {
    "_is_exactly(": """static bool NAME_is_exactly(const char *text, const char *value) {
    return text != NULL && strcmp(text, value) == 0;
}
""",
    "_text_is(": """// Spaces around the text do not count, nor does the case of A to Z.
static bool NAME_text_is(const char *text, const char *value) {
    if (text == NULL) return false;
    for (text += strspn(text, " "); *value != '\\0'; text++, value++) {
        bool is_letter = (*value | 32) >= 'a' && (*value | 32) <= 'z';
        if (is_letter ? (*text | 32) != (*value | 32) : *text != *value) return false;
    }
    return text[strspn(text, " ")] == '\\0';
}
""",
    "_is_blank(": """static bool NAME_is_blank(const char *text) {
    return text == NULL || text[strspn(text, " ")] == '\\0';
}
""",
}
_FIELD_NOTES = {
    "boolean": "1 is true, 0 is false",
    "date": "days since 1970-01-01",
    "timestamp": "seconds since 1970-01-01 00:00",
}


def to_c(tree: Tree, *, name: str = "predict", output: Output = "prediction") -> str:
    """The source of a C99 file that agrees with `predict`.

    The function takes a pointer to a struct, `<name>_row`, with a field for each column that the
    tree asks about. For `output="probabilities"` it fills an array, in the order of the classes.

    >>> "const char *predict(const predict_row *row)" in to_c(build({"x": [1, 2]}, ["a", "b"]))
    True
    """
    program = lower(tree, output)
    name = function_name(name, _is_taken, "C")
    printer = _Printer(program, name)
    body = "\n".join(printer.early_returns(program.body, _give, "    ", "    "))
    helpers = [
        source.replace("NAME", name)
        for ending, source in _HELPERS.items()
        if ending in printer.called
    ]
    lines = [
        *[f"// {line}" for line in (program.heading, *program.remarks)],
        "",
        _PREAMBLE,
        *printer.struct(),
        "",
        *helpers,
        *printer.signature(),
    ]
    if not program.inputs:
        lines.append("    (void)row;")
    return "\n".join([*lines, body, "}", ""])


def _is_reserved(name: str) -> bool:
    """Keywords, and the names that the headers define as macros."""
    macros = r"NAN|NULL|INFINITY|MAXFLOAT|EOF|(M|FP|MATH|HUGE)_\w+[^_]|M_E"
    return name in _KEYWORDS or bool(re.fullmatch(macros, name))


def _is_taken(name: str) -> bool:
    return _is_reserved(name) or bool(re.fullmatch(_LIBRARY, name))


def _literal(value: Value) -> str:
    if not isinstance(value, str):
        return repr(value).lower()
    if "\0" in value or re.search("[\ud800-\udfff]", value):
        raise ExportError(
            f"A C string cannot hold {options.show(value)}: it has a NUL or is not UTF-8."
        )
    # Octal escapes end after three digits. Hexadecimal ones would swallow the letters that follow.
    letters = [
        _ESCAPES.get(b) or (chr(b) if 32 <= b < 127 else f"\\{b:03o}") for b in value.encode()
    ]
    return f'"{"".join(letters)}"'


def _double(number: float) -> str:
    """A literal that is exact even where the compiler first reads it with more bits, as on x87."""
    if Decimal(repr(number)) == number:
        return repr(number)
    return number.hex() if is_near_a_tie(number) else f"(double){number!r}"


def _give(outcome: Outcome) -> str:
    if not isinstance(value := outcome.value, list):
        text = _double(value) if isinstance(value, float) else _literal(value)
        return f"return {text.removeprefix('(double)')};"
    shares = ", ".join(map(repr, value))
    # The outer brackets keep the commas together where `memcpy` is a macro.
    return (
        f"return memcpy(probabilities, ((const double[]){{{shares}}}), "
        f"{len(value)} * sizeof(double));"
    )


class _Printer(Printer):
    def __init__(self, program: Program, name: str) -> None:
        super().__init__(program)
        self._name, self._fields = name, identifiers(program.inputs, _is_reserved)
        self.called: set[str] = set()

    def struct(self) -> Iterator[str]:
        yield "// One row. A missing number is NAN, and missing text is NULL. Text is UTF-8."
        yield "typedef struct {"
        for name, field in self._fields.items():
            feature = self.program.inputs[name].feature
            notes = [
                comment_text(str(name)) if field != name else None,
                _FIELD_NOTES.get(reader_of(feature)),
            ]
            note = ": ".join(filter(None, notes)) + (" UTC" if feature.zoned else "")
            yield f"    {_TYPES[str if reader_of(feature) == 'text' else float]}{field};" + (
                note and f" // {note}"
            )
        if not self._fields:
            yield "    char unused;"
        yield f"}} {self._name}_row;"

    def signature(self) -> list[str]:
        program, row = self.program, f"const {self._name}_row *row"
        if program.output != "probabilities":
            returns = "int " if program.output == "rule" else _TYPES[program.returns]
            return [f"// Return {program.purpose}.", f"{returns}{self._name}({row}) {{"]
        order = ", ".join(
            comment_text(v) if isinstance(v, str) else _literal(v) for v in program.classes
        )
        return [
            f"// Fill and return {program.purpose}, in this order: {order}.",
            f"double *{self._name}({row}, double probabilities[{len(program.classes)}]) {{",
        ]

    def _call(self, helper: str, *arguments: str) -> str:
        self.called.add(helper)
        return f"{self._name}{helper}{', '.join(arguments)})"

    def compare(self, test: Compare) -> str:
        x, bound = f"row->{self._fields[test.feature.name]}", test.bound
        if not isinstance(bound, date):
            return f"{x} {test.sign} {_double(bound)}"
        number = micros(bound) / (10**6 if isinstance(bound, datetime) else MICROS_A_DAY)
        return f"{x} {test.sign} {_double(number)} /* {iso_text(bound)} */"

    def one_of(self, test: OneOf) -> str:
        x, is_exact = f"row->{self._fields[test.feature.name]}", test.feature.exact
        tests = [
            self._call(
                "_is_exactly(" if is_exact else "_text_is(",
                x,
                _literal(value if is_exact else value.strip(" ")),
            )
            if isinstance(value, str)
            else f"{x} == {_double(float(value))}"
            for value in test.values
        ]
        either = ("\n    || " if len(tests) > 2 else " || ").join(tests)
        return f"!({either})" if test.negated else f"({either})" if len(tests) > 1 else either

    def is_blank(self, test: IsBlank) -> str:
        x, no = f"row->{self._fields[test.feature.name]}", "!" if test.negated else ""
        if reader_of(test.feature) != "text":
            return f"{no}isnan({x})"
        return f"{x} {no or '='}= NULL" if test.feature.exact else no + self._call("_is_blank(", x)
