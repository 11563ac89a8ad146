"""What every language's printer shares: tests, blocks, brackets and identifiers."""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Context, Decimal
from typing import ClassVar, assert_never

from treerules import options
from treerules.errors import OptionError
from treerules.export.code.expressions import (
    Blank,
    Compare,
    Expression,
    IsBlank,
    Joined,
    OneOf,
    expression,
    joined,
)
from treerules.export.code.lowering import Block, Outcome, Program
from treerules.model.conditions import Condition
from treerules.model.feature import Feature
from treerules.model.values import Name

LINE = 88


class Printer(ABC):
    """Prints the guards of one program."""

    words: ClassVar[Mapping[str, str]] = {"and": "&&", "or": "||"}

    def __init__(self, program: Program) -> None:
        self.program = program

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        """How a missing value in this column behaves. By default, like NaN."""
        return (Blank("missing"),)

    @abstractmethod
    def compare(self, test: Compare) -> str:
        """A comparison."""

    @abstractmethod
    def one_of(self, test: OneOf) -> str:
        """A test of membership. If it has several parts, it is in brackets."""

    @abstractmethod
    def is_blank(self, test: IsBlank) -> str:
        """A test for a missing value."""

    def join(self, word: str, parts: list[str]) -> str:
        """Tests joined by "and" or "or"."""
        return f" {self.words[word]} ".join(parts)

    def lowered(self, conditions: Sequence[Condition]) -> Expression:
        """The expression that holds where all the conditions do."""
        features = [self.program.inputs[each.feature].feature for each in conditions]
        return joined(
            "and", list(map(expression, conditions, features, map(self.blanks, features)))
        )

    def spelt(self, test: Expression) -> str:
        """An expression, in this language."""
        match test:
            case Compare():
                return self.compare(test)
            case OneOf():
                return self.one_of(test)
            case IsBlank():
                return self.is_blank(test)
            case Joined():
                return self.join(test.word, list(map(self.operand, test.parts)))
        assert_never(test)

    def operand(self, test: Expression) -> str:
        """An expression that stands among others."""
        return f"({self.spelt(test)})" if isinstance(test, Joined) else self.spelt(test)

    def guard(self, conditions: Sequence[Condition], margin: str) -> str:
        """A guard's test. If it is long, each part has a line, which starts at `margin`."""
        test = self.lowered(conditions)
        text = self.spelt(test)
        if isinstance(test, Joined) and len(margin) + len(text) > LINE:
            text = f"\n{self.words[test.word]} ".join(map(self.operand, test.parts))
        return text.replace("\n", f"\n{margin}")

    def early_returns(
        self, block: Block, give: Callable[[Outcome], str], indent: str, margin: str
    ) -> Iterator[str]:
        """The lines of a block in a language with braces. `else if` would count as nesting."""
        for conditions, then in block.guards:
            yield f"{margin}if ({self.guard(conditions, margin + 2 * indent)}) {{"
            if isinstance(then, Block):
                yield from self.early_returns(then, give, indent, margin + indent)
            else:
                yield f"{margin}{indent}{give(then)} // {then.note}"
            yield f"{margin}}}"
        yield f"{margin}{give(block.otherwise)} // {block.otherwise.note}"


def bracketed(opening: str, items: Sequence[str], closing: str, indent: str = "    ") -> str:
    """Items in brackets: on one line if they are short, or else filling indented lines."""
    line = f"{opening}{', '.join(items)}{closing}"
    if len(line) <= LINE - 12 or len(items) < 2:
        return line
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > LINE - 20:
            lines.append("")
        lines[-1] += f"{item}, "
    inner = "".join(f"\n{indent}{each.rstrip()}" for each in lines)
    return f"{opening}{inner.removesuffix(',')}\n{closing}"


def is_near_a_tie(number: float) -> bool:
    """Whether a reader that rounds twice could miss a number's shortest text by the last bit."""
    miss = abs(
        float(
            Context(prec=28, traps=[]).subtract(Decimal(repr(number)), Decimal.from_float(number))
        )
    )
    return miss > 0.49 * math.ulp(math.nextafter(number, 0))


# C99 guarantees that 63 characters tell names apart.
_LONGEST = 56


def words(text: str) -> frozenset[str]:
    """The names in a list that is written as running text."""
    return frozenset(text.split())


def identifiers(
    names: Iterable[Name], is_reserved: Callable[[str], bool], *, ascii_only: bool = True
) -> dict[Name, str]:
    """A distinct identifier for each name. Names that need no change are the first to be served."""
    stems = {name: _stem(str(name), is_reserved, ascii_only) for name in names}
    chosen: dict[Name, str] = {name: stem for name, stem in stems.items() if stem == name}
    taken, last_suffix = set(chosen), dict[str, int]()
    for name, stem in stems.items():
        candidate = stem
        while name not in chosen and (candidate in taken or is_reserved(candidate)):
            last_suffix[stem] = last_suffix.get(stem, 1) + 1
            candidate = f"{stem.rstrip('_')}_{last_suffix[stem]}"
        taken.add(chosen.setdefault(name, candidate))
    return {name: chosen[name] for name in stems}


def _stem(name: str, is_reserved: Callable[[str], bool], ascii_only: bool) -> str:
    if ascii_only:
        name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    # Python reads identifiers in this normal form, so names must differ in it.
    letters = [c if f"a{c}".isidentifier() else " " for c in unicodedata.normalize("NFKC", name)]
    stem = "_".join("".join(letters).split()).lstrip("_")[:_LONGEST]
    if not stem.isidentifier():
        stem = f"x_{stem}" if stem else "x"
    return f"{stem}_" if is_reserved(stem) else stem


def function_name(name: object, is_reserved: Callable[[str], bool], language: str) -> str:
    """A user's `name` option, which is used as it is or not at all."""
    text = options.text("name", name)
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text) or is_reserved(text):
        raise OptionError(
            f"name must be letters, digits and underscores that {language} and the generated code "
            f"do not already use, not {options.show(text)}."
        )
    return text
