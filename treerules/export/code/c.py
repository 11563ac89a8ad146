"""A tree as one C99 file that allocates nothing."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal

from treerules import options
from treerules.errors import ExportError
from treerules.export.code import Compare, IsBlank, OneOf
from treerules.export.code.lowering import Outcome, Output, Program, comment_text, lower, reader_of
from treerules.export.code.printer import UNSTORABLE, ByReader, FunctionPrinter, Spelling
from treerules.formatting import is_near_a_tie
from treerules.model import Value
from treerules.model.column_types import MICROS_A_DAY, iso_text, micros
from treerules.model.feature import Feature
from treerules.model.tree import Tree

_KEYWORDS_AND_MACROS = r"""
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof
    typeof_unqual union unsigned void volatile while errno i386 linux math_errhandling stderr
    stdin stdout unix NAN NULL INFINITY MAXFLOAT EOF (M|FP|MATH|HUGE)_\w+[^_] M_E
"""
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

_NAN, _NULL = ("isnan({})", "!isnan({})"), ("{} == NULL", "{} != NULL")
# The caller fills in a struct, so in place of a call that reads each column there is a note.
_SPELLINGS = ByReader(
    number=Spelling("double ", "", _NAN),
    flag=Spelling("double ", "", _NAN),
    text=Spelling("const char *", "", _NULL),
    exact=Spelling("const char *", "", _NULL),
    boolean=Spelling("double ", "1 is true, 0 is false", _NAN),
    date=Spelling("double ", "days since 1970-01-01", _NAN),
    timestamp=Spelling("double ", "seconds since 1970-01-01 00:00", _NAN),
    instant=Spelling("double ", "seconds since 1970-01-01 00:00 UTC", _NAN),
)


def to_c(tree: Tree, *, name: str = "predict", output: Output = "prediction") -> str:
    """The source of a C99 file that agrees with `predict`.

    The function takes a pointer to a struct, `<name>_row`, with a field for each column that the
    tree asks about. For `output="probabilities"` it fills an array, in the order of the classes.

    >>> "const char *predict(const predict_row *row)" in to_c(build({"x": [1, 2]}, ["a", "b"]))
    True
    """
    program = lower(tree, output)
    printer = _Printer(program, name)
    body = list(printer.early_returns(program.body, "    "))
    used = printer.helpers(" ".join(printer.called))
    helpers = [each.replace("predict_", f"{printer.name}_") for each in used]
    _, includes, guard, *_ = printer.paragraphs
    heading = "\n".join(f"// {line}" for line in program.heading)
    function = "\n".join([*printer.signature(), *body, "}\n"])
    return "\n\n".join([heading, includes, guard, "\n".join(printer.struct()), *helpers, function])


def _literal(value: Value) -> str:
    if not isinstance(value, str):
        return repr(value).lower()
    if UNSTORABLE.search(value):
        shown = options.show(value)
        raise ExportError(f"A C string cannot hold {shown}: it has a NUL or is not UTF-8.")
    # Octal escapes end after three digits. Hexadecimal ones would swallow the letters that follow.
    letters = [chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in value.encode()]
    return '"' + "".join(f"\\{c}" if c in '"\\?' else c for c in letters) + '"'


def _double(number: float) -> str:
    """A literal that is exact even where the compiler first reads it with more bits, as on x87."""
    if Decimal(repr(number)) == number:
        return repr(number)
    return number.hex() if is_near_a_tie(number) else f"(double){number!r}"


class _Printer(FunctionPrinter):
    language, spellings, helpers_file, reserved = "C", _SPELLINGS, "helpers.c", _KEYWORDS_AND_MACROS

    def __init__(self, program: Program, name: object) -> None:
        super().__init__(program)
        self.name, self._fields = self.checked_name(name, _LIBRARY), self.variables
        self.variables = {key: f"row->{field}" for key, field in self._fields.items()}
        self.called: set[str] = set()

    def _call(self, helper: str, arguments: str) -> str:
        self.called.add(f"predict_{helper}(")
        return f"{self.name}_{helper}({arguments})"

    def struct(self) -> Iterator[str]:
        yield "// One row. A missing number is NAN, and missing text is NULL. Text is UTF-8."
        yield "typedef struct {"
        for name, field in self._fields.items():
            renamed = comment_text(str(name)) if field != name else ""
            note = ": ".join(filter(None, [renamed, self.columns[name].read]))
            yield f"    {self.columns[name].type}{field};" + (note and f" // {note}")
        if not self._fields:
            yield "    char unused;"
        yield f"}} {self.name}_row;"

    def signature(self) -> Iterator[str]:
        program, row = self.program, f"const {self.name}_row *row"
        if program.output == "probabilities":
            labels = [comment_text(v) if type(v) is str else _literal(v) for v in program.classes]
            yield f"// Fill and return {program.purpose}, in this order: {', '.join(labels)}."
            yield f"double *{self.name}({row}, double probabilities[{len(labels)}]) {{"
        else:
            returns = "int " if program.output == "rule" else _TYPES[program.returns]
            yield from (f"// Return {program.purpose}.", f"{returns}{self.name}({row}) {{")
        if not program.tested:
            yield "    (void)row;"

    def give(self, outcome: Outcome) -> str:
        if isinstance(value := outcome.value, list):
            # The outer brackets keep the commas together where `memcpy` is a macro.
            shares = f"((const double[]){{{', '.join(map(repr, value))}}})"
            text = f"memcpy(probabilities, {shares}, {len(value)} * sizeof(double))"
        else:
            text = _double(value) if isinstance(value, float) else _literal(value)
        return f"return {text.removeprefix('(double)')}; // {outcome.note}"

    def compare(self, test: Compare) -> str:
        x, bound = self.variables[test.feature.name], test.bound
        if not isinstance(bound, date):
            return f"{x} {test.sign} {_double(bound)}"
        number = micros(bound) / (10**6 if isinstance(bound, datetime) else MICROS_A_DAY)
        return f"{x} {test.sign} {_double(number)} /* {iso_text(bound)} */"

    def one_of(self, test: OneOf) -> str:
        tests = [self._equals(test.feature, value) for value in test.values]
        either = ("\n    || " if len(tests) > 2 else " || ").join(tests)
        if test.negated:
            return f"!({either})"
        return f"({either})" if len(tests) > 1 else either

    def _equals(self, feature: Feature, value: Value) -> str:
        x = self.variables[feature.name]
        if not isinstance(value, str):
            return f"{x} == {_double(float(value))}"
        if feature.exact:
            return self._call("is_exactly", f"{x}, {_literal(value)}")
        return self._call("text_is", f"{x}, {_literal(value.strip(' '))}")

    def is_blank(self, test: IsBlank) -> str:
        if reader_of(test.feature) != "text":
            return super().is_blank(test)
        return "!" * test.negated + self._call("is_blank", self.variables[test.feature.name])
