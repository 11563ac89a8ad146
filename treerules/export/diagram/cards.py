"""What is written on each card, and how the cards are placed: branching, or as a ladder."""

from itertools import count
from typing import Any

from treerules.arrays.flat import FlatTree
from treerules.export.diagram import markup
from treerules.export.diagram.figures import Figures
from treerules.export.diagram.markup import GREY, INK, MUTED, cell, font, table, tint
from treerules.formatting import percent, plural
from treerules.model.conditions import Phrase
from treerules.model.nodes import Branch
from treerules.reading.view import Descent, RuleView

# Longer lists are set in smaller type, under the column's name.
_LONGEST_LIST_IN_HEADING = 20
_WIDEST_LINE = 26.0
_RELATIONS = {"=": ":", "in": ":", "!=": " is not", "not in": " is not", "<=": " ≤", ">=": " ≥"}
# Aligning leaves costs Graphviz a hidden node for every level that a line crosses.
_MOST_ENDS_ALIGNED = 64
_CONDITION_WIDTH = 38
_POINTS_A_LETTER = 9.0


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
        self._node = flat.nodes[step.node]
        self._holds_override = flat.holds_override[step.node] and any(
            flat.leaves[each].reason for each in flat.leaves_under(step.node).tolist()
        )
        self._reason = getattr(self._node, "reason", None)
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
        if self._reason:
            details.append(font(f"override: {self._reason}", 13, bold=True, width=26))
        elif self._holds_override and isinstance(self._node, Branch):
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
        lines = [self._rules, self._in_full]
        if self._reason:
            lines.append(f"override: {self._reason}")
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
    below = [phrase.blanks] if phrase.or_missing else []
    if len(listed) > _LONGEST_LIST_IN_HEADING and phrase.relation[0] not in "<>":
        below.insert(0, listed)
    elif listed:
        heading += f" {listed}"
    most_lines = max(12, len(phrase.values))
    small = [font(text, 13, width=width + 8, most=most_lines) for text in below]
    return "<br/>".join([font(heading, 16, bold=True, width=width), *small])


def draw_branching(graph: Any, cards: list[Card], *, is_down: bool) -> None:
    """Add the cards and their lines to `graph`, with the ends in a row."""
    rankdir, nodesep = ("TB", "0.25") if is_down else ("LR", "0.14")
    graph.attr(ordering="out", rankdir=rankdir, nodesep=nodesep, ranksep="0.5")
    headings = [card.heading(24 if is_down else 30) for card in cards]
    ends = [heading for card, heading in zip(cards, headings, strict=True) if card.is_end]
    # Giving every end the same room for its heading lines their answers up.
    height = 22 + 16 * max(heading.count("<br/>") for heading in ends)
    deepest = max(len(card.path) for card in cards) if len(ends) <= _MOST_ENDS_ALIGNED else 0
    for card, heading in zip(cards, headings, strict=True):
        if not card.is_end:
            summary = [font(line, 13, MUTED, width=30) for line in card.figures.summary]
            rows = list(map(cell, [heading, markup.bar(card.figures.segments, 8), *summary]))
        elif is_down:
            answer, details = card.outcome()
            rows = [cell(heading, height=height), cell(answer, height=28), *details]
        else:
            answer, details = card.outcome()
            first = cell(table([cell(heading), cell(answer)]), width=250)
            rows = [first + cell(table(details, 1), width=200)]
        graph.node(f"n{card.number}", f"<{table(rows)}>", **card.style(as_end=card.is_end))
        if card.path:
            _draw_line(graph, card, deepest, is_down)


def _draw_line(graph: Any, card: Card, deepest: int, is_down: bool) -> None:
    start, end, style = f"n{card.parent}", f"n{card.number}", card.line_style()
    if card.is_end and len(card.path) < deepest:
        # A bend level with the sibling lets the line run straight to the row of leaves.
        bend, width = f"via_{end}", f"{float(style['penwidth']) / 72:.3f}"
        point = {"shape": "point", "style": "filled", "penwidth": "0", "tooltip": " "}
        graph.node(bend, "", width=width, color=style["color"], **point)
        graph.edge(start, bend, **style)
        graph.edge(bend, end, weight="100", minlen=str(deepest - len(card.path)), **style)
    else:  # aimed at the middle of a wide card, a line would pass behind its neighbour
        graph.edge(start, f"{end}:w" if card.is_end and not is_down else end, **style)


def draw_ladder(graph: Any, cards: list[Card], view: RuleView) -> None:
    """Add a list's cards to `graph`. The rows fall down the left side, and each rung takes some."""
    graph.attr(rankdir="TB", nodesep="0.55", ranksep="0.16")
    phrases = [phrase._replace(or_missing=False) for card in cards for phrase in card.phrases]
    longest = max([20, *[len(str(phrase)) for phrase in phrases]])
    width = round(_POINTS_A_LETTER * min(longest, _CONDITION_WIDTH))
    above = None
    # In pre-order, each rule is a branch and then its leaf. The last card is "otherwise".
    for leaf, reaching, taken in zip(count(), cards[::2], [*cards[1::2], cards[-1]]):
        question, outcome = f"q{reaching.number}", f"n{taken.number}"
        answer, details = taken.outcome()
        row = cell(answer, width=210) + cell(table(details, 1), width=200)
        label = _question(view.opening(leaf), reaching, taken, width)
        with graph.subgraph() as rung:
            rung.attr(rank="same")
            rung.node(question, label, group="questions", **taken.style(as_end=False))
            rung.node(outcome, f"<{table([row])}>", group="outcomes", **taken.style(as_end=True))
            rung.edge(question, outcome, **taken.line_style())
        if above is not None:
            graph.edge(above[0], question, weight="100", **reaching.line_style(GREY))
            graph.edge(above[1], outcome, style="invis")
        above = question, outcome


def _question(opening: str, reaching: Card, taken: Card, width: int) -> str:
    """A rung's conditions, and how many rows have fallen through to it."""
    rows: list[str] = []
    for phrase in taken.phrases:
        word = font("and" if rows else opening, 14, MUTED)
        words = condition_markup(phrase, _CONDITION_WIDTH)
        left = cell(word, align="right", valign="top", width=48)
        rows.append(left + cell(words, align="left", balign="left", width=width))
    rows = rows or [cell(font("otherwise", 16, bold=True), colspan=2, width=width + 48)]
    n_rows = plural(reaching.rows, "row") + (" left" if reaching.path else "")
    return f"<{table([*rows, cell(font(n_rows, 12, MUTED), colspan=2)], 3)}>"
