"""Graphviz's HTML-like labels, and their colours.

Users' text always passes through `escaped` or `tooltip`.
"""

import html
import re
import textwrap
from collections.abc import Sequence

from treerules import options
from treerules.errors import OptionError
from treerules.formatting import is_legible, isolated

BLUE, ORANGE, GREY = "#1B6FB0", "#C8551B", "#66707B"
# In order of use. Classes beyond these are grey; every card names its class in words as well.
PALETTE = (
    BLUE, ORANGE, "#0F8A6C", "#A8478F", "#9A7B00", "#3A2C85", "#3F9BC4", "#80203F", "#5F7A1F",
    "#6B4A2B", "#D0607A", "#24505C", "#7B68C8", "#C27F1E", "#1F5E2E", "#B3261E", "#2A9D9D",
    "#5A1E63", "#77864F", "#123A7A",
)  # fmt: skip
_NAMED = {
    "black": "#000000", "blue": "#0000FF", "brown": "#A52A2A", "gold": "#FFD700", "gray": "#808080",
    "green": "#008000", "grey": "#808080", "navy": "#000080", "orange": "#FFA500",
    "purple": "#800080", "red": "#FF0000", "teal": "#008080",
}  # fmt: skip
INK, MUTED, TRACK = "#1F2933", "#5B6672", "#E4E8EC"
BAR_WIDTH = 144

_LONGEST_WORD = 40
_LONGEST_TOOLTIP = 2000


def checked_color(color: object) -> str:
    """A user's colour as #RRGGBB."""
    text = options.text("Each of colors", color)
    if re.fullmatch(r"#[0-9A-Fa-f]{3}", text):
        return "#" + "".join(2 * digit for digit in text[1:])
    if re.fullmatch(r"#[0-9A-Fa-f]{6}", text):
        return text
    if text not in _NAMED:
        allowed = f'like "#1B6FB0", or one of {", ".join(_NAMED)}'
        raise OptionError(f"colors must be {allowed}; not {options.show(text)}.")
    return _NAMED[text]


def mixed(first: str, second: str, share: float) -> str:
    """`first`, moved `share` of the way to `second`."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + "".join(f"{round(a + (b - a) * share):02X}" for a, b in pairs)


def tint(color: str, share: float = 0.64) -> str:
    """A pale version, for lines and ranges."""
    return mixed(color, "#FFFFFF", share)


def _printable(text: str) -> str:
    """Control characters would make an invalid SVG, so they are spelt out."""
    if text.isprintable():
        return text
    return "".join(c if is_legible(c) else ascii(c)[1:-1] for c in text)


def escaped(text: str) -> str:
    """Text that is drawn just as it was typed."""
    safe = html.escape(isolated(_printable(text)), quote=False)
    return safe.replace("\\", "\\\\").replace("]", "&#93;")


def tooltip(lines: Sequence[str]) -> str:
    # Tooltips are unescaped twice, differently by each version, so backslashes become look-alikes.
    safe = [html.escape(_printable(line[:_LONGEST_TOOLTIP])) for line in lines]
    return "&#10;".join(safe).replace("\\", "\N{SMALL REVERSE SOLIDUS}")


def font(
    text: str, size: int, color: str = INK, *, bold: bool = False, width: int = 200, most: int = 12
) -> str:
    """Styled text, wrapped at `width` characters and cut short after `most` lines."""
    lines = [text] if len(text) <= width else _wrapped(text, width, most)
    inner = "<br/>".join(escaped(line if line.strip() else repr(line)) for line in lines)
    inner = f"<b>{inner}</b>" if bold else inner
    return f'<font point-size="{size}" color="{color}">{inner}</font>'


def _wrapped(text: str, width: int, most_lines: int) -> list[str]:
    # A comparison stays whole and last, so that no threshold is ever broken or cut off.
    name, *ending = re.split(r" (?=[≤≥<>] \S+$)", _printable(text))
    words = re.sub(rf"(\S{{{_LONGEST_WORD}}})(?=\S)", r"\1 ", name[: 2 * width * most_lines])
    wrapper = textwrap.TextWrapper(width, max_lines=most_lines, placeholder=" …")
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    lines = wrapper.wrap(words) or [name[:width]]
    if ending and len(lines[-1]) + len(ending[0]) < width:
        return [*lines[:-1], f"{lines[-1]} {ending[0]}"]
    return lines + ending


def bar(segments: Sequence[tuple[float, str]], height: int) -> str:
    """A bar of (share, colour) segments. Graphviz cannot draw a cell of no width."""
    cells, filled, drawn = [], 0.0, 0
    for share, color in segments:
        filled += share
        if (width := min(round(filled * BAR_WIDTH), BAR_WIDTH) - drawn) > 0:
            cells.append(cell("", width=width, height=height, fixedsize="true", bgcolor=color))
            drawn += width
    size = f'width="{BAR_WIDTH}" height="{height}" fixedsize="true"'
    return table(["".join(cells)], 0).replace("<table", f"<table {size}")


def cell(content: str, **attributes: object) -> str:
    """A table cell. Its `width` and `height` are the least, in points."""
    spelt = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<td{spelt}>{content}</td>"


def table(rows: Sequence[str], padding: int = 2) -> str:
    """A borderless table. Each row is a string of cells."""
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}">{body}</table>'
