"""How figures, values and tables are written for people, the same in every output."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Context, Decimal
from itertools import zip_longest
lazy import html

# What would read as part of a rule's own wording.
_MISLEADING = re.compile(r"""^$|^['"]|[,{}]| (and|or|then) """)
_LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}](?:[{_LETTERS} _\u200c\u200d]*[{_LETTERS}])?")


def plural(count: int, noun: str) -> str:
    """Such as "1 row" or "1,309 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float) -> str:
    """A whole percentage that says 0% and 100% only when they are exact."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 - 1e-12 else f"{share:.0%}"


def amount(number: float, spread: float = 0.0) -> str:
    """A measured number to four digits, or to more where its `spread` is finer than that."""
    size = abs(number)
    if 1000 <= size < 1e15 and not 0 < spread < 10:
        return f"{number:,.0f}"
    finer = 0 if not 0 < spread * 100 < size else min(11, round(math.log10(size / spread)) - 1)
    return f"{number:,.{4 + finer}g}"


def rate_text(rate: float) -> str:
    """A percentage with enough digits to tell small risks apart."""
    return f"{100 * rate:#.2g}%" if 1e-6 < rate < 0.0995 else percent(rate)


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this float64."""
    return repr(number).removesuffix(".0")


def is_near_a_tie(number: float) -> bool:
    """Whether a reader that rounds twice could miss a number's shortest text by the last bit."""
    miss = Context(prec=28, traps=[]).subtract(Decimal(repr(number)), Decimal.from_float(number))
    return abs(float(miss)) > 0.49 * math.ulp(math.nextafter(number, 0))


def is_legible(letter: str) -> bool:
    """Whether a character can be shown as it is. Joiners are part of Persian, Hindi and emoji."""
    return letter.isprintable() or letter in "\u200c\u200d" or unicodedata.category(letter) == "Zs"


def value_text(value: object) -> str:
    """A name or value for people. It is quoted where bare text could be misread."""
    if not isinstance(value, str):
        return str(value)
    is_visible = value.isprintable() or all(map(is_legible, value))
    if is_visible and value == value.strip() and not _MISLEADING.search(value):
        return value
    return repr(value)


def width_of(text: str) -> int:
    """The columns that text takes in a terminal."""
    if text.isascii():
        return len(text)
    wide = [unicodedata.east_asian_width(c) in "WF" for c in text if not unicodedata.combining(c)]
    return len(wide) + sum(wide)


def text_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: Collection[int]
) -> Iterator[str]:
    """Text lined up on the left, and figures on the right. A cell may hold line breaks."""
    lines: list[tuple[str, ...]] = []
    for row in (header, *rows):
        lines += zip_longest(*[cell.split("\n") for cell in row], fillvalue="")
    widths = [max(map(width_of, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - width_of(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [x + gaps[i] if i in text_columns else gaps[i] + x for i, x in enumerate(line)]
        yield "  ".join(cells).rstrip()


def html_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: Collection[int]
) -> str:
    """A table in which every cell stays text, and reads left to right whatever script it holds."""
    sides = ["left" if column in text_columns else "right" for column in range(len(header))]
    labels = [html_text(each.replace("\n", " ").strip()) for each in header]
    styles = list(map('style="text-align:{}" data-label="{}"'.format, sides, labels, strict=True))

    def line(tag: str, cells: Sequence[str]) -> str:
        inner = map(f"<{tag} {{}}>{{}}</{tag}>".format, styles, map(html_text, cells), strict=True)
        return f"<tr>{''.join(inner)}</tr>"

    head, body = (
        line("th", [each.lstrip("\n") for each in header]),
        "\n".join(line("td", row) for row in rows),
    )
    # The class stops a notebook from reading what lies between two dollar signs as mathematics.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<thead>{head}</thead><tbody>\n{body}\n</tbody></table>"


def html_text(text: str) -> str:
    return html.escape(isolated(text)).replace("\n", "<br>")


def isolated(text: str) -> str:
    """Text with each right-to-left run fenced, so that it cannot mirror what is around it."""
    return text if text.isascii() else _RIGHT_TO_LEFT.sub("\u200e\u2067\\g<0>\u2069\u200e", text)
