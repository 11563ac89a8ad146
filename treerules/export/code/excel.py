"""A tree as one spreadsheet formula."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import ROUND_FLOOR, Context
from itertools import accumulate
from typing import Any, cast

from treerules import options
from treerules.errors import ExportError, OptionError, WrongTypeError
from treerules.export.code.expressions import Blank, Compare, Expression, IsBlank, OneOf
from treerules.export.code.lowering import Block, Outcome, Output, Program, Reader, lower, reader_of
from treerules.export.code.printer import Printer
from treerules.formatting import number_text
from treerules.model.column_types import MICROS_A_DAY, micros
from treerules.model.feature import Feature, Input
from treerules.model.spelling import folded, gist
from treerules.model.tree import Tree, inputs
from treerules.model.values import Name, Value

# Excel's own limits.
_MOST_CHARACTERS = 8192
_MOST_LEVELS = 64
_MOST_ARGUMENTS = 255
_LONGEST_TEXT = 255
# Before this, Excel and LibreOffice number their days differently.
_FIRST_DAY = date(1900, 3, 1)
_FIFTEEN_DIGITS = Context(prec=15, rounding=ROUND_FLOOR)

_IS_RIGHT: dict[Reader, str] = {
    "number": "AND(ISNUMBER({0}),NOT(ISLOGICAL({0})))",
    "flag": "OR(ISNUMBER({0}),ISLOGICAL({0}))",
    "text": "ISTEXT({0})",
    "boolean": "ISLOGICAL({0})",
    "date": "ISNUMBER({0})",
    "timestamp": "ISNUMBER({0})",
}
# Text that a spreadsheet may turn into a number as it opens a CSV file, such as 10%, 1-2 or 3+.
_MAY_BECOME_A_NUMBER = re.compile(
    r"(?i)(?=.*\d)([-+\d\s.,:/%$€£¥()e]|[ap]m"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+)++"
)


def to_excel(
    tree: Tree,
    *,
    table: str = "Table1",
    cells: Mapping[Any, str] | None = None,
    output: Output = "prediction",
) -> str:
    """One formula that agrees with `predict` on values of up to 15 significant digits.

    It reads the columns of the same row of `table`, or else `cells`, such as `{"age": "B2"}`. A
    value of the wrong type gives #N/A. Commas part its arguments, as in English Excel. Google
    Sheets needs `cells`.

    >>> to_excel(build({"age": [22, 35, 58]}, ["a", "b", "b"]), cells={"age": "B2"})
    '=IF(OR(B2="",AND(ISNUMBER(B2),NOT(ISLOGICAL(B2)))),IF(AND(B2<>"",B2<=30),"a","b"),NA())'
    """
    program = lower(tree, output)
    if program.output == "probabilities":
        raise OptionError('A cell holds one value. Ask for output="probability".')
    printer = _Printer(program, _references(tree, table, cells))
    formula = "=" + printer.checked(printer.block(program.body))
    outside_quotes = re.sub(r'"[^"]*"|\[(?:\'.|[^]])*\]', "", formula)
    levels = max(accumulate({"(": 1, ")": -1}.get(letter, 0) for letter in outside_quotes))
    if len(formula) > _MOST_CHARACTERS or levels > _MOST_LEVELS:
        raise ExportError(
            f"The formula would have {len(formula):,} characters and {levels:,} levels, "
            "and Excel allows "
            f"{_MOST_CHARACTERS:,} and {_MOST_LEVELS}. Prune the tree, or give cells=, "
            "which are shorter than names."
        )
    return formula


def _references(tree: Tree, table: object, cells: object) -> dict[Name, str]:
    if not re.fullmatch(r"[^\W\d][\w.]*", options.text("table", table)):
        raise OptionError(f"table must be the name of a table, not {options.show(table)}.")
    if cells is None:
        names = [str(name) for name in tree.schema.positions]
        if len({name.lower() for name in names}) < len(names) or not all(
            str(name).isprintable() and name != "" for name in inputs(tree)
        ):
            raise ExportError(
                "A table's column names must be printable and differ by more than case. "
                "Give cells=."
            )
        return {
            name: "{}[[#This Row],[{}]]".format(table, re.sub(r"([][#'@])", r"'\1", str(name)))
            for name in inputs(tree)
        }
    if not isinstance(cells, Mapping):
        raise WrongTypeError(f"cells must be a dict by column, not {options.show(cells)}.")
    given = {tree.schema.feature(name).name: cell for name, cell in cells.items()}
    for name in inputs(tree):
        if not (
            isinstance(cell := given.get(name), str)
            and re.fullmatch(r"(\w+!|'[^']+'!)?\$?[A-Za-z]{1,3}\$?\d+", cell)
        ):
            raise OptionError(
                f'cells needs a cell such as "B2" for {options.show(name)}, '
                f"not {options.show(cell)}."
            )
    return given


def _literal(value: Value) -> str:
    if not isinstance(value, str):
        return number_text(value).upper() if isinstance(value, float) else str(value).upper()
    if len(value) > _LONGEST_TEXT or re.search("[\0\ud800-\udfff]", value):
        raise ExportError(
            f"A formula cannot hold {options.show(value)}: it is too long, "
            "has a NUL or is not UTF-8."
        )
    parts = re.split(r"([\x00-\x1f])", value.replace('"', '""'))
    return "&".join(
        f"CHAR({ord(part)})" if at % 2 else f'"{part}"' for at, part in enumerate(parts)
    )


def _as_opened(text: str) -> float | bool | str | None:
    """What a spreadsheet makes of a CSV file's text: a value, a formula for one, or None."""
    if folded(text) in ("true", "false"):
        return folded(text) == "true"
    if isinstance(number := gist(text), float):
        return number
    may_convert = len(text) <= _LONGEST_TEXT and _MAY_BECOME_A_NUMBER.fullmatch(text)
    return f"VALUE({_literal(text)})" if may_convert else None


def _takes_any_cell(asked: Input) -> bool:
    """Whether a column of text may be opened as other values, which still tell its text apart."""
    if reader_of(asked.feature) != "text":
        return False
    numbers = {
        text: _likely_number(text)
        for text in map(str, asked.feature.codes)
        if _as_opened(text) is not None
    }
    n_texts = Counter(numbers.values())
    return bool(numbers) and all(n_texts[numbers[t]] == 1 for t in numbers if t in asked.listed)


def _likely_number(text: str) -> float | str:
    """The number that text such as $1,000 or 50% stands for, or else the text in one spelling."""
    try:
        return float(re.sub(r"[\s,%$€£¥+]", "", text)) / (100 if "%" in text else 1)
    except ValueError:
        return folded(text)


class _Printer(Printer):
    def __init__(self, program: Program, references: dict[Name, str]) -> None:
        super().__init__(program)
        self._cells = references
        self._mixed = {name for name, asked in program.inputs.items() if _takes_any_cell(asked)}
        for asked in program.inputs.values():
            if asked.feature.zoned:
                raise ExportError(
                    f"A spreadsheet has no time zones, and {options.show(asked.feature.name)} "
                    "needs them."
                )
            if len({" ".join(each.split()).lower() for each in asked.known}) < len(asked.known):
                raise ExportError(
                    f"A spreadsheet cannot tell these apart: {options.show_some(asked.known)}."
                )

    def checked(self, formula: str) -> str:
        """The formula, or an error if any cell is neither blank nor of its column's type."""
        tests = [
            f'OR({self._cells[name]}="",{_IS_RIGHT[reader_of(each.feature)].format(self._cells[name])})'
            for name, each in self.program.inputs.items()
            if name not in self._mixed
        ]
        # A formula has no comments, but N() of any text is 0.
        tests += [f"N({_literal(each[:_LONGEST_TEXT])})=0" for each in self.program.remarks]
        return f"IF({self.join('and', tests)},{formula},NA())" if tests else formula

    def block(self, block: Block | Outcome) -> str:
        if isinstance(block, Outcome):
            return _literal(cast("Value", block.value))
        opened = [
            f"IF({self.spelt(self.lowered(guard))},{self.block(then)},"
            for guard, then in block.guards
        ]
        return "".join(opened) + self.block(block.otherwise) + ")" * len(opened)

    def join(self, word: str, parts: list[str]) -> str:
        if len(parts) > _MOST_ARGUMENTS:
            raise ExportError(
                f"A test would have {len(parts):,} parts, and Excel allows {_MOST_ARGUMENTS}."
            )
        return f"{word.upper()}({','.join(parts)})" if len(parts) > 1 else parts[0]

    def operand(self, test: Expression) -> str:
        return self.spelt(test)

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        if reader_of(feature) == "text":
            return super().blanks(feature)
        return [Blank("empty", None, None)]  # an empty cell is 0, and empty text exceeds any number

    def compare(self, test: Compare) -> str:
        x, bound = self._cells[test.feature.name], test.bound
        if isinstance(bound, float):  # no number of 15 digits lies between this and the threshold
            number = float(_FIFTEEN_DIGITS.create_decimal(repr(bound)))
            return f"{f'N({x})' if test.feature.takes_booleans else x}{test.sign}{_literal(number)}"
        if bound.toordinal() < _FIRST_DAY.toordinal():
            raise ExportError(f"A spreadsheet cannot compare dates before {_FIRST_DAY}.")
        day, seconds = (
            f"DATE({bound.year},{bound.month},{bound.day})",
            micros(bound) % MICROS_A_DAY / 10**6,
        )
        if not seconds and test.sign in ("<", ">="):
            return f"{x}{test.sign}{day}"
        return f"ROUND((N({x})-{day})*86400,3){test.sign}{_literal(seconds)}"  # to the millisecond

    def one_of(self, test: OneOf) -> str:
        x, feature = self._cells[test.feature.name], test.feature
        if feature.kind != "text":
            tests = [f"{x}={_literal(value)}" for value in test.values]
        else:
            tests = [self._is_category(feature, str(value)) for value in test.values]
        return f"NOT({self.join('or', tests)})" if test.negated else self.join("or", tests)

    def _is_category(self, feature: Feature, value: str) -> str:
        x, is_mixed = self._cells[feature.name], feature.name in self._mixed
        if feature.exact:
            as_text = f"AND(ISTEXT({x}),EXACT({x},{_literal(value)}))"
        else:
            as_text = f"EXACT(LOWER(TRIM({x})),{self._key(value)})"
        if not is_mixed or (opened := _as_opened(value)) is None:
            return as_text
        if isinstance(opened, bool):
            converted = f"AND(ISLOGICAL({x}),{x}={_literal(opened)})"
        else:
            number = f'IFERROR({opened},"")' if isinstance(opened, str) else _literal(opened)
            converted = f"AND(ISNUMBER({x}),NOT(ISLOGICAL({x})),{x}={number})"
        return f"IF(ISTEXT({x}),{as_text},{converted})"

    def _key(self, value: str) -> str:
        """These functions do more than the rule, so an unusual value goes through them too."""
        return (
            _literal(folded(value))
            if value.isascii() and "  " not in value
            else f"LOWER(TRIM({_literal(value)}))"
        )

    def is_blank(self, test: IsBlank) -> str:
        x, feature = self._cells[test.feature.name], test.feature
        if feature.kind == "text" and feature.exact:
            return f"NOT(ISBLANK({x}))" if test.negated else f"ISBLANK({x})"
        return f'{f"TRIM({x})" if feature.kind == "text" else x}{"<>" if test.negated else "="}""'
