"""A tree as one spreadsheet formula."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import accumulate
from typing import Any, cast

from treerules import options
from treerules.errors import ExportError, OptionError
from treerules.export.code import Blank, Compare, Expression, IsBlank, OneOf
from treerules.export.code.lowering import Block, Outcome, Output, Program, lower, reader_of
from treerules.export.code.printer import UNSTORABLE, ByReader, Printer
from treerules.formatting import number_text
from treerules.model import Name, Value
from treerules.model.column_types import MICROS_A_DAY, micros
from treerules.model.feature import Feature, Input
from treerules.model.tree import Tree, inputs
from treerules.model.values import normalized, trimmed_lower
from treerules.reading.view import TRAINING_ONLY

# Excel's own limits.
_MOST_CHARACTERS = 8192
_MOST_LEVELS = 64
_MOST_ARGUMENTS = 255
_LONGEST_TEXT = 255
# Before this, Excel and LibreOffice number their days differently.
_FIRST_DAY = date(1900, 3, 1)
_TABLE_NAME = r"[^\W\d][\w.]*"
_CELL = r"(\w+!|'[^']+'!)?\$?[A-Za-z]{1,3}\$?\d+"
_TINIEST = 1e-307  # a number much nearer to zero makes a whole formula an error

_IS_RIGHT = ByReader(
    number="AND(ISNUMBER({0}),NOT(ISLOGICAL({0})))",
    flag="OR(ISNUMBER({0}),ISLOGICAL({0}))",
    text="ISTEXT({0})",
    exact="ISTEXT({0})",
    boolean="ISLOGICAL({0})",
    date="ISNUMBER({0})",
    timestamp="ISNUMBER({0})",
    instant="",  # which is refused
)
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
            f"The formula would have {len(formula):,} characters and {levels:,} levels, and Excel "
            f"allows {_MOST_CHARACTERS:,} and {_MOST_LEVELS}. Prune the tree, or give cells=, "
            "which are shorter than names."
        )
    return formula


def _references(tree: Tree, table: object, cells: Any) -> dict[Name, str]:
    if not re.fullmatch(_TABLE_NAME, options.text("table", table)):
        raise OptionError(f"table must be the name of a table, not {options.show(table)}.")
    if cells is None:
        n_distinct = len({str(name).lower() for name in tree.schema.positions})
        are_printable = all(str(name).isprintable() and name != "" for name in inputs(tree))
        if n_distinct < len(tree.schema.features) or not are_printable:
            must = "must be printable and differ by more than case"
            raise ExportError(f"A table's column names {must}. Give cells=.")
        escaped = {name: re.sub(r"([][#'@])", r"'\1", str(name)) for name in inputs(tree)}
        return {name: f"{table}[[#This Row],[{text}]]" for name, text in escaped.items()}
    options.of_type("cells", cells, Mapping, "a dict by column")
    given = {tree.schema.feature(name).name: cell for name, cell in cells.items()}
    for name in inputs(tree):
        if not (isinstance(cell := given.get(name), str) and re.fullmatch(_CELL, cell)):
            wanted = f'a cell such as "B2" for {options.show(name)}'
            raise OptionError(f"cells needs {wanted}, not {options.show(cell)}.")
    return given


def _literal(value: Value) -> str:
    if isinstance(value, float):
        return number_text(value if abs(value) >= _TINIEST else 0.0).upper()
    if not isinstance(value, str):
        return str(value).upper()
    if len(value) > _LONGEST_TEXT or UNSTORABLE.search(value):
        why = "it is too long, has a NUL or is not UTF-8"
        raise ExportError(f"A formula cannot hold {options.show(value)}: {why}.")
    quoted = '"' + value.replace('"', '""') + '"'
    return re.sub(r"[\x00-\x1f]", lambda control: f'"&CHAR({ord(control[0])})&"', quoted)


def _joined(word: str, parts: list[str]) -> str:
    if (count := len(parts)) > _MOST_ARGUMENTS:
        raise ExportError(f"A test would have {count:,} parts, and Excel allows {_MOST_ARGUMENTS}.")
    return f"{word.upper()}({','.join(parts)})" if count > 1 else parts[0]


def _as_opened(text: str) -> float | bool | str | None:
    """What a spreadsheet makes of a CSV file's text: a value, a formula for one, or None."""
    if trimmed_lower(text) in ("true", "false"):
        return trimmed_lower(text) == "true"
    if isinstance(number := normalized(text), float):
        return number
    may_convert = len(text) <= _LONGEST_TEXT and _MAY_BECOME_A_NUMBER.fullmatch(text)
    return f"VALUE({_literal(text)})" if may_convert else None


def _takes_any_cell(asked: Input) -> bool:
    """Whether a column of text may be opened as other values, which still tell its text apart."""
    if asked.feature.kind != "text":
        return False
    texts = map(str, asked.feature.codes)
    numbers = {text: _likely_number(text) for text in texts if _as_opened(text) is not None}
    n_texts = Counter(numbers.values())
    return bool(numbers) and all(n_texts[numbers[t]] == 1 for t in numbers if t in asked.listed)


def _likely_number(text: str) -> float | str:
    """The number that text such as $1,000 or 50% stands for, or else the text in one spelling."""
    try:
        return float(re.sub(r"[\s,%$€£¥+]", "", text)) / (100 if "%" in text else 1)
    except ValueError:
        return trimmed_lower(text)


class _Printer(Printer[str]):
    def __init__(self, program: Program, references: dict[Name, str]) -> None:
        super().__init__(program)
        self._cells = references
        self._mixed = {name for name, asked in program.inputs.items() if _takes_any_cell(asked)}
        for name, asked in program.inputs.items():
            if asked.feature.zoned:
                shown = options.show(name)
                raise ExportError(f"A spreadsheet has no time zones, and {shown} needs them.")
            if len({" ".join(each.split()).lower() for each in asked.known}) < len(asked.known):
                shown = options.show_some(asked.known)
                raise ExportError(f"A spreadsheet cannot tell these apart: {shown}.")

    def checked(self, formula: str) -> str:
        """The formula, or an error if any cell is neither blank nor of its column's type."""
        tests = [
            f'OR({{0}}="",{_IS_RIGHT[reader_of(feature)]})'.format(self._cells[name])
            for name, feature in self.features.items()
            if name not in self._mixed
        ]
        # A formula has no comments, but N() of any text is 0.
        remarks = [each for each in self.program.remarks if each != TRAINING_ONLY]  # it has none
        tests += [f"N({_literal(each[:_LONGEST_TEXT])})=0" for each in remarks]
        return f"IF({_joined('and', tests)},{formula},NA())" if tests else formula

    def block(self, block: Block | Outcome) -> str:
        if isinstance(block, Outcome):
            return _literal(cast("Value", block.value))
        tests = [(self.spelt(self.lowered(guard)), then) for guard, then in block.guards]
        opened = "".join(f"IF({test},{self.block(then)}," for test, then in tests)
        return opened + self.block(block.otherwise) + ")" * len(tests)

    def join(self, word: str, parts: Sequence[Expression]) -> str:
        return _joined(word, list(map(self.spelt, parts)))

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        # An empty cell is 0, and empty text exceeds any number.
        return [Blank() if feature.kind == "text" else Blank("empty", None, None)]

    def compare(self, test: Compare) -> str:
        x, bound = self._cells[test.feature.name], test.bound
        if isinstance(bound, float):  # no number of 15 digits lies between this and the threshold
            rounding = ROUND_CEILING if test.sign in ("<", ">=") else ROUND_FLOOR
            number = float(Context(prec=15, rounding=rounding).create_decimal(repr(bound)))
            number = min(number, -_TINIEST) if number < 0 else number
            return f"{f'N({x})' if test.feature.takes_booleans else x}{test.sign}{_literal(number)}"
        if bound.toordinal() < _FIRST_DAY.toordinal():
            raise ExportError(f"A spreadsheet cannot compare dates before {_FIRST_DAY}.")
        day = f"DATE({bound.year},{bound.month},{bound.day})"
        seconds = micros(bound) % MICROS_A_DAY / 10**6
        if not seconds and test.sign in ("<", ">="):
            return f"{x}{test.sign}{day}"
        return f"ROUND((N({x})-{day})*86400,3){test.sign}{_literal(seconds)}"  # to the millisecond

    def one_of(self, test: OneOf) -> str:
        either = _joined("or", [self._equals(test.feature, value) for value in test.values])
        return f"NOT({either})" if test.negated else either

    def _equals(self, feature: Feature, value: Value) -> str:
        x, is_mixed = self._cells[feature.name], feature.name in self._mixed
        if not isinstance(value, str):
            return f"{x}={_literal(value)}"
        if feature.exact:
            as_text = f"AND(ISTEXT({x}),EXACT({x},{_literal(value)}))"
        elif value.isascii() and "  " not in value:
            as_text = f"EXACT(LOWER(TRIM({x})),{_literal(trimmed_lower(value))})"
        else:  # these functions do more than the rule, so an unusual value goes through them too
            as_text = f"EXACT(LOWER(TRIM({x})),LOWER(TRIM({_literal(value)})))"
        if not is_mixed or (opened := _as_opened(value)) is None:
            return as_text
        if isinstance(opened, bool):
            converted = f"AND(ISLOGICAL({x}),{x}={_literal(opened)})"
        else:
            number = f'IFERROR({opened},"")' if isinstance(opened, str) else _literal(opened)
            converted = f"AND(ISNUMBER({x}),NOT(ISLOGICAL({x})),{x}={number})"
        return f"IF(ISTEXT({x}),{as_text},{converted})"

    def is_blank(self, test: IsBlank) -> str:
        x, feature = self._cells[test.feature.name], test.feature
        if feature.kind == "text" and feature.exact:
            return f"NOT(ISBLANK({x}))" if test.negated else f"ISBLANK({x})"
        return f'{f"TRIM({x})" if feature.kind == "text" else x}{"<>" if test.negated else "="}""'
