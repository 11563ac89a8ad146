"""A tree as a narwhals expression, for frames that are scored where they are."""

import operator
import re
from collections.abc import Sequence
from datetime import date
from functools import reduce
from itertools import chain
from typing import Any, assert_never, cast

lazy import narwhals as nw

from treerules import options
from treerules.data.encoding import category_of
from treerules.errors import ColumnError, ExportError, OptionError
from treerules.export.code import Blank, Compare, Expression, IsBlank, OneOf
from treerules.export.code.lowering import Block, Outcome, Output, Program, lower, reader_of
from treerules.export.code.printer import Printer, as_sortable_text
from treerules.model import Value
from treerules.model.feature import Feature, Input
from treerules.model.tree import Tree, questions
from treerules.model.values import trimmed_lower

# Frame libraries recurse on an expression's depth, and ask every question of every row.
_DEEPEST = 100
MOST_LEAVES = 2000

_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NAN_AS_TEXT = ["nan", "NaN"]


def to_expression(tree: Tree, *, output: Output = "prediction") -> nw.Expr:
    """A narwhals expression that agrees with `predict`, for eager and lazy frames alike.

    Use it as `narwhals.from_native(frame).with_columns(answer=expression).to_native()`.

    >>> import narwhals, pandas
    >>> expression = to_expression(build({"age": [22, 35, 58]}, ["a", "b", "b"]))
    >>> narwhals.from_native(pandas.DataFrame({"age": [70]})).select(expression).item()
    'b'
    """
    program = lower(tree, output)
    if program.output == "probabilities":
        raise OptionError('An expression gives one value a row. Ask for output="probability".')
    if program.n_rules > MOST_LEAVES or tree.depth > _DEEPEST:
        most = f"{MOST_LEAVES:,} leaves and a depth of {_DEEPEST}"
        raise ExportError(f"An expression takes up to {most}. Prune the tree.")
    for name in program.inputs:
        if not isinstance(name, str) or re.fullmatch(r"(?s)\*|\^.*\$", name):
            raise ExportError(
                f"An expression cannot name the column {options.show(name)}: a name must be text, "
                "and not a pattern such as * or ^a.*$. Use rename(tree, ...)."
            )
    return _Printer(program, tree).block(program.body).alias(program.output)


class _Printer(Printer[Any]):
    def __init__(self, program: Program, tree: Tree) -> None:
        super().__init__(program)
        self._values, self._is_blank = {}, {}
        for name, asked in program.inputs.items():
            self._values[name], self._is_blank[name] = _column(asked, tree)

    def block(self, block: Block | Outcome) -> nw.Expr:
        if isinstance(block, Outcome):
            types: Any = {str: nw.String, bool: nw.Boolean, int: nw.Int64, float: nw.Float64}
            return nw.lit(cast("Value", block.value), types[self.program.returns])
        answer = self.block(block.otherwise)
        for guard, then in reversed(block.guards):
            holds = self.spelt(self.lowered(guard))
            answer = nw.when(holds).then(self.block(then)).otherwise(answer)
        return answer

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        return [Blank("any", None, None)]  # libraries differ on what a null or NaN passes

    def join(self, word: str, parts: Sequence[Expression]) -> Any:
        return reduce(operator.and_ if word == "and" else operator.or_, map(self.spelt, parts))

    def compare(self, test: Compare) -> Any:
        feature, sign, bound = test
        if isinstance(bound, date) and not feature.zoned:
            sign, bound = as_sortable_text(sign, bound)
        return _SIGNS[sign](self._values[feature.name], bound)

    def one_of(self, test: OneOf) -> Any:
        key = float if test.feature.kind == "number" else test.feature.key
        found = self._values[test.feature.name].is_in(list(map(key, test.values)))
        return ~found if test.negated else found

    def is_blank(self, test: IsBlank) -> Any:
        found = self._is_blank[test.feature.name]
        return ~found if test.negated else found


def _column(asked: Input, tree: Tree) -> tuple[nw.Expr, nw.Expr]:
    """What is compared, and whether it is blank. A batch of blanks may be typed as anything."""
    column = nw.col(name := str(asked.feature.name))
    text = column.cast(nw.String)
    trimmed = text.str.strip_chars(" ")
    is_blank = column.is_null() | trimmed.is_in(["", *_NAN_AS_TEXT])
    match reader := reader_of(asked.feature):
        case "number" | "flag":
            number = column.cast(nw.Float64)
            return number, number.is_null() | number.is_nan()
        case "boolean":
            return text.is_in(["true", "True", "1", "1.0"]), is_blank
        case "exact":
            if _tells_nan_from_blank(asked, tree):
                return text, _is_null_by_type(name)
            return text, column.is_null() | text.is_in(_NAN_AS_TEXT)
        case "text":
            if _tells_nan_from_blank(asked, tree):
                is_blank = _is_null_by_type(name) | (trimmed == "")
            return _lower_case(trimmed, asked.known), is_blank
        case "instant":
            return column, column.is_null()
        case "date" | "timestamp":  # dates and ISO text both sort as this
            return trimmed.str.replace("T", " ", literal=True), is_blank
    assert_never(reader)


def _tells_nan_from_blank(asked: Input, tree: Tree) -> bool:
    """Whether the word "nan" would go another way than a blank, in some condition."""
    try:
        words = [category_of(each, asked) for each in _NAN_AS_TEXT]
    except ColumnError:
        return False
    conditions = chain.from_iterable(questions(tree))
    own = [each for each in conditions if each.feature == asked.feature.name]
    return any(each.holds(word) != each.holds(None) for each in own for word in words)


def _is_null_by_type(name: str) -> nw.Expr:
    """This is exact, but narwhals cannot run it on a frame that has a numbered column."""
    # Python and polars escape differently, but both read a character's number.
    pattern = re.sub(r"[^\w\x80-\U0010ffff]", lambda sign: f"\\x{ord(sign[0]):02x}", name)
    if_floats = nw.selectors.by_dtype(nw.Float32, nw.Float64) & nw.selectors.matches(f"^{pattern}$")
    return nw.any_horizontal(nw.col(name).is_null(), if_floats.is_nan(), ignore_nulls=True)


def _lower_case(text: nw.Expr, known: Sequence[str]) -> nw.Expr:
    if all(map(str.isascii, known)):
        return text.str.to_lowercase()
    # Libraries differ on other letters, so only those of A to Z that matter are replaced.
    for letter in sorted({c for each in known for c in trimmed_lower(each) if "a" <= c <= "z"}):
        text = text.str.replace_all(letter.upper(), letter, literal=True)
    return text
