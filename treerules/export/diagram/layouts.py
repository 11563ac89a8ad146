"""Cards placed in a graph: a tree as cards that branch, and a rule list as a ladder."""

from itertools import count
from typing import Any

from treerules.export.diagram import markup
from treerules.export.diagram.cards import Card, condition_markup
from treerules.export.diagram.markup import GREY, MUTED, cell, font, table
from treerules.formatting import plural
from treerules.reading.view import RuleView

# Aligning leaves costs Graphviz a hidden node for every level that a line crosses.
_MOST_ENDS_ALIGNED = 64
_CONDITION_WIDTH = 38
_POINTS_A_LETTER = 9.0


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
