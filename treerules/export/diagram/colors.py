"""Colours that colour-blind readers can tell apart, and that are dark enough for text."""

import re

from treerules import options
from treerules.errors import OptionError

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


def checked_color(color: object) -> str:
    """A user's colour as #RRGGBB."""
    text = options.text("Each of colors", color)
    if re.fullmatch(r"#[0-9A-Fa-f]{3}", text):
        return "#" + "".join(2 * digit for digit in text[1:])
    if re.fullmatch(r"#[0-9A-Fa-f]{6}", text):
        return text
    if text not in _NAMED:
        raise OptionError(
            f'colors must be like "#1B6FB0", or one of {", ".join(_NAMED)}; '
            f"not {options.show(text)}."
        )
    return _NAMED[text]


def mixed(first: str, second: str, share: float) -> str:
    """`first`, moved `share` of the way to `second`."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + "".join(f"{round(a + (b - a) * share):02X}" for a, b in pairs)


def tint(color: str, share: float = 0.64) -> str:
    """A pale version, for lines and ranges."""
    return mixed(color, "#FFFFFF", share)
