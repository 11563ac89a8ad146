"""A rule list drawn as a ladder: the rows fall down its left side, and each rung takes some."""

from typing import Any

from treerules.arrays.flat import flatten
from treerules.export.diagram.cards import line_style, outcome_of, style_of, words_of
from treerules.export.diagram.colors import GREY
from treerules.export.diagram.faces import Face
from treerules.export.diagram.markup import MUTED, cell, font, table
from treerules.export.diagram.outline import Card
from treerules.model.figures import plural
from treerules.model.tree import Tree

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
