"""Rules and other tables laid out in columns, as text and as HTML."""

import html
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from treerules.reading.rule import Rule, headline, notes_of, parts_of, voice_in

# A rule's conditions wrap at this width, and a longer label or title does not widen its column.
_CONDITIONS_WIDTH = 64
_WIDEST_LABEL = 28


def width_of(text: str) -> int:
    """The columns that text takes in a terminal."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def _widest(texts: Iterable[str], most: int) -> int:
    return max([width for width in map(width_of, texts) if width <= most], default=0)


def wrapped(parts: Sequence[str]) -> list[str]:
    """Parts joined by "and", with a new line before any that would not fit."""
    lines = list(parts[:1]) or [""]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) + len(" and ") > _CONDITIONS_WIDTH:
            lines.append(f"and {part}")
        else:
            lines[-1] += f" and {part}"
    return lines


def rule_lines(rules: Sequence[Rule], *, exact: bool) -> Iterator[str]:
    """All of a tree's rules: "if, else if, otherwise" for a list, and else one after another."""
    is_list = voice_in(rules[0]).is_list
    bodies = [wrapped(parts_of(rule, exact=exact, stands_alone=not is_list)) for rule in rules]
    openings = [f"{rule.title}: if" if rule.path else f"{rule.title}: always" for rule in rules]
    if is_list:
        openings = ["if", *["else if"] * (len(rules) - 2), ""]
    headlines = list(map(headline, rules))
    margin, label_width = _widest(openings, _WIDEST_LABEL), _widest(headlines, _WIDEST_LABEL)
    width = margin + 1 + _widest(chain.from_iterable(bodies), _CONDITIONS_WIDTH + len("and "))
    gap = "  " if is_list else " "
    for rule, opening, body, lead in zip(rules, openings, bodies, headlines, strict=True):
        if not is_list:  # so that the word "if" lines up too
            title, _, word = opening.rpartition(" ")
            opening = f"{_padded(title, margin - len(word) - 1)} {word}"
        lines = [
            f"{_padded(opening if at == 0 else '', margin)} {line}".rstrip()
            for at, line in enumerate(body)
        ]
        *first, last = lines if opening else ["otherwise"]
        notes = f"rule {rule.number}: {notes_of(rule)}" if is_list else notes_of(rule)
        yield from first
        word = "then" if opening else "    "
        yield (
            f"{_padded(last, width if rule.path else 0)}{gap}{word} "
            f"{_padded(lead, label_width)}{gap}({notes})"
        )


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Figures lined up on the right. The last column is text, and may hold line breaks."""
    widths = [max(map(width_of, column)) for column in zip(header, *rows, strict=True)][:-1]
    for *figures, text in (header, *rows):
        start = "".join(
            " " * (width - width_of(cell)) + cell + "  "
            for cell, width in zip(figures, widths, strict=True)
        )
        yield (start + text.replace("\n", "\n" + " " * width_of(start))).rstrip()


def html_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: Collection[int]
) -> str:
    """A table in which every cell stays text, and reads left to right whatever script it holds."""

    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ["left" if at in text_columns else "right" for at in range(len(cells))]
        inner = [
            f'<{tag} style="text-align:{side}" '
            f'data-label="{html.escape(name)}">{html_text(cell)}</{tag}>'
            for cell, side, name in zip(cells, sides, header, strict=True)
        ]
        return f"<tr>{''.join(inner)}</tr>"

    body = "\n".join(line("td", row) for row in rows)
    # The class stops a notebook from reading what lies between two dollar signs as mathematics.
    return (
        '<table class="tex2jax_ignore '
        f'mathjax_ignore"><thead>{line("th", header)}</thead><tbody>\n{body}\n</tbody></table>'
    )


def html_text(text: str) -> str:
    """Text as HTML."""
    return html.escape(isolated(text)).replace("\n", "<br>")


def isolated(text: str) -> str:
    """Text with each right-to-left run fenced, so that it cannot mirror what is around it."""
    return text if text.isascii() else _RIGHT_TO_LEFT.sub("\u200e\u2067\\g<0>\u2069\u200e", text)


_LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}](?:[{_LETTERS} _\u200c\u200d]*[{_LETTERS}])?")
