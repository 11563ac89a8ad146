"""Cards placed in a graph: a tree as cards that branch, and a rule list as a ladder."""

from typing import Any

from treerules.arrays.flat import flatten
from treerules.export.diagram import markup
from treerules.export.diagram.cards import heading_of, line_style, outcome_of, style_of, words_of
from treerules.export.diagram.faces import Face
from treerules.export.diagram.markup import GREY, MUTED, cell, font, table
from treerules.export.diagram.outline import Card
from treerules.formatting import plural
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


_CONDITION_WIDTH = 38
_POINTS_A_LETTER = 9.0


def draw_ladder(
    graph: Any, tree: Tree, cards: list[Card], faces: list[Face], path: str | None
) -> None:
    """Add the cards and their lines to `graph`. Those on `path` are picked out."""
    graph.attr(rankdir="TB", nodesep="0.55", ranksep="0.16")
    # In pre-order, each rule is a branch and then its leaf. The last card is "otherwise".
    rungs = [(at, min(at + 1, len(cards) - 1)) for at in range(0, len(cards), 2)]
    longest = max(
        [len(str(phrase._replace(or_missing=False))) for card in cards for phrase in card.phrases],
        default=0,
    )
    width = round(_POINTS_A_LETTER * min(max(longest, 20), _CONDITION_WIDTH))
    for number, (start, end) in enumerate(rungs):
        reaching, taken = cards[start], cards[end]
        comes_by, ends_here = (
            path is not None and path.startswith(card.path) for card in (reaching, taken)
        )
        question, outcome = f"q{reaching.at}", f"n{taken.at}"
        with graph.subgraph() as rung:
            rung.attr(rank="same")
            style = style_of(taken._replace(is_end=False), faces[end], tree, is_chosen=ends_here)
            rung.node(
                question,
                _question(number, reaching, taken, tree, width),
                group="questions",
                **style,
            )
            answer, details = outcome_of(taken, faces[end], tree)
            row = cell(answer, attributes=' width="210"') + cell(
                table(list(map(cell, details)), 1), attributes=' width="200"'
            )
            rung.node(
                outcome,
                f"<{table([row])}>",
                group="outcomes",
                **style_of(taken, faces[end], tree, is_chosen=ends_here),
            )
            rung.edge(question, outcome, **line_style(taken, faces[end], tree, is_chosen=ends_here))
        if number:
            above = rungs[number - 1]
            style = line_style(
                reaching, faces[start]._replace(color=GREY), tree, is_chosen=comes_by
            )
            graph.edge(f"q{cards[above[0]].at}", question, weight="100", **style)
            graph.edge(f"n{cards[above[1]].at}", outcome, style="invis")


def _question(number: int, reaching: Card, taken: Card, tree: Tree, width: int) -> str:
    """A rung's conditions, and how many rows have fallen through to it."""
    rows = plural(int(flatten(tree).node_stats.rows[reaching.at]), "row")
    count = font(f"{rows} left" if number else rows, 12, MUTED)
    conditions = (
        []
        if taken is reaching
        else ["<br/>".join(words_of(each, _CONDITION_WIDTH)) for each in taken.phrases]
    )
    openings = ["else if" if number else "if", *["and"] * len(conditions)]
    lines = [
        cell(font(word, 14, MUTED), attributes=' align="right" valign="top" width="48"')
        + cell(text, attributes=f' align="left" balign="left" width="{width}"')
        for word, text in zip(openings, conditions, strict=False)
    ] or [cell(font("otherwise", 16, bold=True), attributes=f' colspan="2" width="{width + 48}"')]
    return f"<{table([*lines, cell(count, attributes=_BOTH_COLUMNS)], 3)}>"


_BOTH_COLUMNS = ' colspan="2"'
