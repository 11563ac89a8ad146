"""What every language's printer shares. A language fills in the spellings."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Context, Decimal
from typing import ClassVar, assert_never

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
