"""A tree drawn as cards that branch, with its leaves in a row."""

from typing import Any

from treerules.export.diagram import markup
from treerules.export.diagram.cards import heading_of, line_style, outcome_of, style_of
from treerules.export.diagram.faces import Face
from treerules.export.diagram.markup import MUTED, cell, font, table
from treerules.export.diagram.outline import Card
from treerules.model.tree import Tree

# Aligning leaves costs Graphviz a hidden node for every level that a line crosses.
_MOST_ENDS_ALIGNED = 64


def draw_branching(
    graph: Any, tree: Tree, cards: list[Card], faces: list[Face], path: str | None, is_down: bool
) -> None:
    """Add the cards and their lines to `graph`. Those on `path` are picked out."""
    graph.attr(
        ordering="out",
        rankdir="TB" if is_down else "LR",
        nodesep="0.25" if is_down else "0.14",
        ranksep="0.5",
    )
    headings = [heading_of(card, 24 if is_down else 30) for card in cards]
    ends = [heading for card, heading in zip(cards, headings, strict=True) if card.is_end]
    # Giving every end the same room for its heading lines their answers up.
    height = 22 + 16 * max(heading.count("<br/>") for heading in ends)
    deepest = max(len(card.path) for card in cards) if len(ends) <= _MOST_ENDS_ALIGNED else 0
    for card, face, heading in zip(cards, faces, headings, strict=True):
        is_chosen = path is not None and path.startswith(card.path)
        if not card.is_end:
            rows = [
                cell(heading),
                cell(markup.bar(face.segments, 8)),
                *[cell(font(line, 13, MUTED, width=30)) for line in face.summary],
            ]
        elif is_down:
            answer, details = outcome_of(card, face, tree)
            rows = [cell(heading, height), cell(answer, 28), *map(cell, details)]
        else:
            answer, details = outcome_of(card, face, tree)
            sides = table([cell(heading), cell(answer)]), table(list(map(cell, details)), 1)
            rows = [
                cell(sides[0], attributes=' width="250"')
                + cell(sides[1], attributes=' width="200"')
            ]
        graph.node(
            f"n{card.at}", f"<{table(rows)}>", **style_of(card, face, tree, is_chosen=is_chosen)
        )
        if card.parent is not None:
            _draw_line(
                graph, card, line_style(card, face, tree, is_chosen=is_chosen), deepest, is_down
            )


def _draw_line(graph: Any, card: Card, style: dict[str, str], deepest: int, is_down: bool) -> None:
    start, end = f"n{card.parent}", f"n{card.at}"
    if card.is_end and len(card.path) < deepest:
        # A bend level with the sibling lets the line run straight to the row of leaves.
        bend, width = f"via_{end}", f"{float(style['penwidth']) / 72:.3f}"
        graph.node(
            bend,
            "",
            shape="point",
            style="filled",
            penwidth="0",
            width=width,
            color=style["color"],
            tooltip=" ",
        )
        graph.edge(start, bend, **style)
        graph.edge(bend, end, weight="100", minlen=str(deepest - len(card.path)), **style)
    else:  # aimed at the middle of a wide card, a line would pass behind its neighbour
        graph.edge(start, f"{end}:w" if card.is_end and not is_down else end, **style)
