"""Graphviz's HTML-like labels. Users' text always passes through `escaped` or `tooltip`."""

import html
import re
import textwrap
from collections.abc import Sequence

from treerules.model.values import is_legible
from treerules.reading.layout import isolated

INK, MUTED, TRACK = "#1F2933", "#5B6672", "#E4E8EC"
BAR_WIDTH = 144

_MOST_LINES = 12
_LONGEST_WORD = 40
_LONGEST_TOOLTIP = 2000


def _printable(text: str) -> str:
    """Control characters would make an invalid SVG, so they are spelt out."""
    return "".join(c if is_legible(c) else ascii(c)[1:-1] for c in text)


def escaped(text: str) -> str:
    """Text that is drawn just as it was typed."""
    return (
        html.escape(isolated(_printable(text)), quote=False)
        .replace("\\", "\\\\")
        .replace("]", "&#93;")
    )


def tooltip(lines: Sequence[str]) -> str:
    """Lines for a `tooltip` attribute."""
    # Tooltips are unescaped twice, differently by each version, so backslashes become look-alikes.
    safe = [
        _printable(line[:_LONGEST_TOOLTIP]).replace("\\", "\N{SMALL REVERSE SOLIDUS}")
        for line in lines
    ]
    return "&#10;".join(html.escape(line) for line in safe)


def font(
    text: str,
    size: int,
    color: str = INK,
    *,
    bold: bool = False,
    width: int = 200,
    most_lines: int = _MOST_LINES,
) -> str:
    """Styled text, wrapped at `width` characters and cut short if it is very long."""
    lines = [text] if len(text) <= width else _wrapped(text, width, most_lines)
    inner = "<br/>".join(escaped(line if line.strip() else repr(line)) for line in lines)
    return (
        f'<font point-size="{size}" color="{color}">{f"<b>{inner}</b>" if bold else inner}</font>'
    )


def _wrapped(text: str, width: int, most_lines: int) -> list[str]:
    # A comparison stays whole and last, so that no threshold is ever broken or cut off.
    name, *ending = re.split(r" (?=[≤≥<>] \S+$)", _printable(text))
    words = re.sub(rf"(\S{{{_LONGEST_WORD}}})(?=\S)", r"\1 ", name[: 2 * width * most_lines])
    lines = textwrap.wrap(
        words,
        width,
        break_long_words=False,
        break_on_hyphens=False,
        max_lines=most_lines,
        placeholder=" …",
    )
    lines = lines or [name[:width]]
    if ending and len(lines[-1]) + len(ending[0]) < width:
        return [*lines[:-1], f"{lines[-1]} {ending[0]}"]
    return lines + ending


def bar(segments: Sequence[tuple[float, str]], height: int) -> str:
    """A bar of (share, colour) segments. Graphviz cannot draw a cell of no width."""
    cells, filled, drawn = [], 0.0, 0
    for share, color in segments:
        filled += share
        if (width := min(round(filled * BAR_WIDTH), BAR_WIDTH) - drawn) > 0:
            cells.append(
                f'<td width="{width}" height="{height}" fixedsize="true" bgcolor="{color}"></td>'
            )
            drawn += width
    size = f'width="{BAR_WIDTH}" height="{height}" fixedsize="true"'
    return (
        f'<table {size} border="0" cellspacing="0" '
        f'cellpadding="0"><tr>{"".join(cells)}</tr></table>'
    )


def cell(content: str, height: int = 0, attributes: str = "") -> str:
    """A table cell of at least `height` points."""
    size = f' height="{height}"' if height else ""
    return f"<td{size}{attributes}>{content}</td>"


def table(rows: Sequence[str], padding: int = 2) -> str:
    """A borderless table. Each row is a string of cells."""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}">{body}</table>'
