"""One node of a picture: what is written on its card, and how that and its line are drawn."""

from treerules.arrays.flat import FlatTree
from treerules.export.diagram import markup
from treerules.export.diagram.figures import Figures
from treerules.export.diagram.markup import INK, MUTED, cell, font, tint
from treerules.formatting import percent, plural
from treerules.model.conditions import Phrase
from treerules.model.nodes import Branch
from treerules.reading.view import Descent

# Longer lists are set in smaller type, under the column's name.
_LONGEST_LIST_IN_HEADING = 20
_WIDEST_LINE = 26.0
_RELATIONS = {"=": ":", "in": ":", "!=": " is not", "not in": " is not", "<=": " ≤", ">=": " ≥"}


class Card:
    """An *end* is a leaf, or a branch that is folded. A *chosen* card is on the marked path."""

    def __init__(
        self, flat: FlatTree, step: Descent, figures: Figures, *, is_end: bool, is_chosen: bool
    ) -> None:
        self.number, self.path, self.phrases = step.node, step.path, step.phrases
        self.figures, self.is_end, self.is_chosen = figures, is_end, is_chosen
        self.parent = int(flat.shape.parent[step.node])
        self.rows = int(flat.node_stats.rows[step.node])
        self._share = self.rows / max(int(flat.node_stats.rows[0]), 1)
        self._node, self._holds_override = flat.nodes[step.node], flat.holds_override[step.node]
        self._override = getattr(self._node, "override", None)
        first, last = flat.leaves_under(step.node)[[0, -1]] + 1
        self._rules = f"rule {first}" if first == last else f"rules {first}–{last}"
        without_any = "otherwise" if step.path else "all rows"
        self._in_full = " and ".join(map(str, step.side)) or without_any

    def heading(self, width: int) -> str:
        """The conditions that lead here from the parent."""
        lines = [condition_markup(phrase, width) for phrase in self.phrases]
        return "<br/>".join(lines) or font(self._in_full, 16, bold=True)

    def outcome(self) -> tuple[str, list[str]]:
        """An end's answer, and the cells that support it."""
        figures = self.figures
        answer = font(figures.answer, 21, figures.color, bold=True, width=18)
        if isinstance(self._node, Branch):
            answer = font(f"{plural(self._node.n_leaves, 'rule')} folded", 17, MUTED)
        lines = figures.summary if isinstance(self._node, Branch) else figures.caption
        details = [markup.bar(figures.segments, 12), *[font(line, 14, width=30) for line in lines]]
        details.append(font(f"{self._rules} · {percent(self._share)} of rows", 12, MUTED))
        if self._override:
            details.append(font(f"override: {self._override.reason}", 13, bold=True, width=26))
        elif self._holds_override:
            details.append(font("holds an override", 13, bold=True))
        return answer, list(map(cell, details))

    def style(self, *, as_end: bool) -> dict[str, str]:
        """The border, fill and tooltip."""
        style = {"color": "#CBD2D9", "fillcolor": "#F4F6F8"}
        if as_end:
            style = {"color": self.figures.color, "fillcolor": self.figures.fill, "penwidth": "1.8"}
            if isinstance(self._node, Branch):
                style["style"] = "rounded,filled,dashed"
        if self.is_chosen:
            style.update(color=INK, penwidth="3.5", fillcolor="#FFF8DC")
        lines = [f"{self._rules}, path {self.path or '(root)'}", self._in_full]
        if self._override:
            lines.append(f"override: {self._override.reason}")
        return style | {"tooltip": markup.tooltip(lines)}

    def line_style(self, color: str | None = None) -> dict[str, str]:
        """The line that leads here. Its width is the card's share of the rows."""
        color = INK if self.is_chosen else tint(color or self.figures.color)
        return {"penwidth": f"{max(1.5, _WIDEST_LINE * self._share):.1f}", "color": color}


def condition_markup(phrase: Phrase, width: int) -> str:
    """A condition's heading and, in smaller type below it, any long list and "or missing"."""
    listed = ", ".join(phrase.values)
    relation = _RELATIONS.get(phrase.relation, f" {phrase.relation}")
    heading = f"{phrase.low.replace('<=', '≤')} {phrase.name}{relation}".lstrip()
    below = ["or missing"] if phrase.or_missing else []
    if len(listed) > _LONGEST_LIST_IN_HEADING and phrase.relation[0] not in "<>":
        below.insert(0, listed)
    elif listed:
        heading += f" {listed}"
    most_lines = max(12, len(phrase.values))
    small = [font(text, 13, width=width + 8, most_lines=most_lines) for text in below]
    return "<br/>".join([font(heading, 16, bold=True, width=width), *small])
