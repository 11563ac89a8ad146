"""What every language's printer shares. A language fills in the spellings."""

import pkgutil
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from itertools import chain, compress
from typing import ClassVar, Literal, NamedTuple, TypedDict, assert_never, cast

from treerules import options
from treerules.errors import OptionError
from treerules.export.code import Blank, Compare, Expression, IsBlank, Joined, OneOf
from treerules.export.code.guards import Test
from treerules.export.code.lowering import Block, Guard, Outcome, Program, reader_of
from treerules.model import Name, Value
from treerules.model.column_types import iso_text, micros, next_after, timestamp_at
from treerules.model.conditions import Condition, Interval, Membership, Presence, comparisons
from treerules.model.feature import Feature, Input
from treerules.model.values import as_category

LINE = 88
UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # a NUL, or what is not UTF-8
# C99 guarantees that 63 characters tell names apart.
_LONGEST = 56
_DEFINITION = re.compile(r"^ *(?:def|function|(?:private )?static .+?) (\w+)\(", re.MULTILINE)


class ByReader[Spelt](TypedDict):
    """An entry for each `Reader`, so that the type checker names every language that lacks one."""

    number: Spelt
    flag: Spelt
    text: Spelt
    exact: Spelt
    boolean: Spelt
    date: Spelt
    timestamp: Spelt
    instant: Spelt


class Printer[Spelt](ABC):
    """Spells the guards of one program, as text or as another library's expressions."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.features = {name: asked.feature for name, asked in program.inputs.items()}
        self._blanks = {name: self.blanks(feature) for name, feature in self.features.items()}

    @abstractmethod
    def blanks(self, feature: Feature) -> Sequence[Blank]:
        """How a missing value in this column behaves."""

    @abstractmethod
    def compare(self, test: Compare) -> Spelt:
        """A comparison."""

    @abstractmethod
    def one_of(self, test: OneOf) -> Spelt:
        """A test of membership. If it has several parts, it is in brackets."""

    @abstractmethod
    def is_blank(self, test: IsBlank) -> Spelt:
        """A test for a missing value."""

    @abstractmethod
    def join(self, word: str, parts: Sequence[Expression]) -> Spelt:
        """Tests joined by "and" or "or"."""

    def lowered(self, tests: Sequence[Test]) -> Expression:
        """The expression that holds where all the tests do."""
        parts = []
        for condition, meets_blanks in tests:
            blanks = self._blanks[condition.feature] if meets_blanks else ()
            parts.append(expression(condition, self.features[condition.feature], blanks))
        return joined("and", parts)

    def spelt(self, test: Expression) -> Spelt:
        match test:
            case Compare():
                return self.compare(test)
            case OneOf():
                return self.one_of(test)
            case IsBlank():
                return self.is_blank(test)
            case Joined():
                return self.join(test.word, test.parts)
        assert_never(test)


class InfixPrinter(Printer[str]):
    """For a language that writes "and" and "or" between their parts."""

    words: ClassVar[Mapping[str, str]] = {"and": "&&", "or": "||"}

    def join(self, word: str, parts: Sequence[Expression], gap: str = " ") -> str:
        texts = [f"({self.spelt(p)})" if isinstance(p, Joined) else self.spelt(p) for p in parts]
        return f"{gap}{self.words[word]} ".join(texts)

    def guard(self, tests: Sequence[Test], margin: str) -> str:
        """A guard's test. If it is long, each part has a line, which starts at `margin`."""
        test = self.lowered(tests)
        text = self.spelt(test)
        if isinstance(test, Joined) and len(margin) + len(text) > LINE:
            text = self.join(test.word, test.parts, "\n")
        return text.replace("\n", f"\n{margin}")


class Spelling(NamedTuple):
    """How a function holds one kind of column in a variable."""

    type: str
    read: str  # the call that reads it, given its {name}, {known} texts and {had_blanks}
    blank_tests: tuple[str, str]  # that the variable {} is missing, and that it is not
    blank: Blank = Blank()


class PlainReads(NamedTuple):
    """For `checks=False`: how one line reads each kind of {value}. Blank text becomes ""."""

    number: Spelling  # and a Boolean, as 1 or 0
    text: Spelling
    odd_text: Spelling  # where the language's own trimming and case would merge two categories
    exact: Spelling
    date: Spelling
    timestamp: Spelling
    instant: Spelling

    def of(self, asked: Input) -> Spelling:
        match reader := reader_of(asked.feature):
            case "number" | "flag" | "boolean":
                return self.number
            case "text" if not all(each.isascii() and each.isprintable() for each in asked.known):
                return self.odd_text
        return cast("Spelling", getattr(self, reader))


class FunctionPrinter(InfixPrinter):
    """For a language in which the tree is a function, with a variable for each column."""

    language: ClassVar[str]
    spellings: ClassVar[ByReader[Spelling]]
    reserved: ClassVar[str]  # the names, or patterns, that the language or the helpers use
    helpers_file: ClassVar[str]
    indent: ClassVar[str] = "    "

    def __init__(self, program: Program, plain: PlainReads | None = None) -> None:
        self.is_plain = plain is not None
        self.is_reserved = re.compile("|".join(self.reserved.split())).fullmatch
        self.variables = self._identifiers(list(program.inputs))
        self.columns = {n: self.spellings[reader_of(x.feature)] for n, x in program.inputs.items()}
        self.columns |= {name: plain.of(asked) for name, asked in program.inputs.items() if plain}
        self.read_columns = {n: x for n, x in program.inputs.items() if n in program.tested}
        self.paragraphs = _paragraphs(self.helpers_file)
        super().__init__(program)

    def checked_name(self, name: object, also_taken: str = "") -> str:
        """A user's `name` option, which is used as it is or not at all."""
        text = options.text("name", name)
        is_taken = self.is_reserved(text) or re.fullmatch(also_taken, text)
        if is_taken or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
            raise OptionError(
                f"name must be letters, digits and underscores that {self.language} and the "
                f"generated code do not already use, not {options.show(text)}."
            )
        return text

    def _identifiers(self, names: list[Name]) -> dict[Name, str]:
        """A distinct one for each name. Names that need no change are the first to be served."""
        stems = {name: self._stem(str(name)) for name in names}
        chosen: dict[Name, str] = {name: stem for name, stem in stems.items() if stem == name}
        taken, last_suffix = set(chosen), dict[str, int]()
        for name, stem in stems.items():
            candidate = stem
            while name not in chosen and (candidate in taken or self.is_reserved(candidate)):
                last_suffix[stem] = last_suffix.get(stem, 1) + 1
                candidate = f"{stem.rstrip('_')}_{last_suffix[stem]}"
            taken.add(chosen.setdefault(name, candidate))
        return {name: chosen[name] for name in names}

    def _stem(self, name: str) -> str:
        if self.language != "Python":
            name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        # Python reads identifiers in this normal form, so names must differ in it.
        name = unicodedata.normalize("NFKC", name)
        letters = [c if f"a{c}".isidentifier() else " " for c in name]
        stem = "_".join("".join(letters).split()).lstrip("_")[:_LONGEST]
        if not stem.isidentifier():
            stem = f"x_{stem}" if stem else "x"
        return f"{stem}_" if self.is_reserved(stem) else stem

    @abstractmethod
    def give(self, outcome: Outcome) -> str:
        """The statement that returns an outcome, and its comment."""

    def blanks(self, feature: Feature) -> Sequence[Blank]:
        return [self.columns[feature.name].blank]

    def is_blank(self, test: IsBlank) -> str:
        name = test.feature.name
        return self.columns[name].blank_tests[test.negated].format(self.variables[name])

    def listed(self, test: OneOf) -> Sequence[Value]:
        """The values of a test, as the column's variable would hold them."""
        if not self.is_plain:
            return test.values
        return [int(each) if type(each) is bool else test.feature.key(each) for each in test.values]

    def early_returns(self, block: Block | Outcome, margin: str) -> Iterator[str]:
        """The lines of a block in a language with braces. `else if` would count as nesting."""
        if isinstance(block, Block):
            for guard in block.guards:
                yield from self.if_statement(guard, margin)
        yield margin + self.give(block.otherwise if isinstance(block, Block) else block)

    def if_statement(self, guard: Guard, margin: str) -> Iterator[str]:
        """The lines of one guard in such a language."""
        yield f"{margin}if ({self.guard(guard[0], margin + 2 * self.indent)}) {{"
        yield from self.early_returns(guard[1], margin + self.indent)
        yield f"{margin}}}"

    def helpers(self, code: str) -> list[str]:
        """The helpers that some code calls, and those that they call, in their file's order."""
        helpers, pending, used = _definitions(self.helpers_file), [code], set[str]()
        while pending:
            caller = pending.pop()
            called = {name for name in helpers.keys() - used if f"{name}(" in caller}
            used |= called
            pending += map(helpers.__getitem__, called)
        return [source for name, source in helpers.items() if name in used]


def joined(word: Literal["and", "or"], parts: Sequence[Expression]) -> Expression:
    """The parts joined by a word, without needless brackets."""
    if len(parts) == 1:
        return parts[0]
    nested = [p.parts if isinstance(p, Joined) and p.word == word else (p,) for p in parts]
    return Joined(word, tuple(chain.from_iterable(nested)))


def expression(condition: Condition, feature: Feature, blanks: Sequence[Blank]) -> Expression:
    """The test of a condition, in a language where this column has these `blanks`.

    It names a blank exactly where that would otherwise go the wrong way. "Not" is part of each
    simple test, so no printer ever negates a comparison, which in SQL may be NULL.
    """
    tests: list[Expression]
    match condition:
        case Interval(high=high):
            tests = [Compare(feature, sign, bound) for sign, bound in comparisons(condition)]
            if condition.is_one_number and not feature.takes_booleans:
                tests = [OneOf(feature, (as_category(cast("float", high)),), False)]
            passes = [blank.passes_greater and high is None for blank in blanks]
        case Membership(_, values, negated, missing):
            in_order = sorted(values, key=feature.codes.__getitem__)
            listed = [*feature.forms(value) for value in in_order]
            if missing != negated:
                listed += [blank.value for blank in blanks if blank.value is not None]
            tests = [OneOf(feature, tuple(listed), negated)]
            passes = [b.passes_none_of and negated if b.value is None else missing for b in blanks]
        case Presence():
            tests, passes = [], [None] * len(blanks)
        case _:
            assert_never(condition)

    def named(does_pass: bool | None) -> list[Expression]:
        forms = compress(blanks, [each is does_pass for each in passes])
        return [IsBlank(feature, blank.form, negated=not condition.missing) for blank in forms]

    # A blank that cannot even be compared is tested for first.
    first, last = named(None), named(not condition.missing)
    if not condition.missing:
        return joined("and", [*first, *tests, *last])
    return joined("or", [*first, *([joined("and", tests)] if tests else []), *last])


def as_sortable_text(sign: str, bound: date) -> tuple[str, str]:
    """A comparison with a moment, as one with ISO text that has a space before its time.

    The shortest text of a moment sorts before all its other forms, so only "<" and ">=" are safe.
    """
    if sign in ("<=", ">"):
        sign, bound = "<" if sign == "<=" else ">=", next_after(bound)
    text = iso_text(timestamp_at(micros(bound), zoned=False)).replace("T", " ")
    return sign, text.rstrip("0") if "." in text else text


@cache
def _paragraphs(file: str) -> list[str]:
    source = (pkgutil.get_data(__name__, file) or b"").decode().replace("\r\n", "\n")
    return [part.strip("\n") for part in source.split("\n\n")]


@cache
def _definitions(file: str) -> dict[str, str]:
    return {name[1]: text for text in _paragraphs(file) if (name := _DEFINITION.search(text))}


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
