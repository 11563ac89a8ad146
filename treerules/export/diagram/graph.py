"""Cards, lines and a legend, as a Graphviz graph."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from treerules import options
from treerules.arrays.flat import flatten
from treerules.export.diagram import markup
from treerules.export.diagram.colors import tint
from treerules.export.diagram.faces import Face, Faces, faces
from treerules.export.diagram.markup import INK, MUTED, cell, font, table
from treerules.export.diagram.outline import Card, outline
from treerules.model.figures import percent, plural
from treerules.model.nodes import Leaf
from treerules.model.tree import Tree, check_tree
from treerules.reading.explaining import explain

if TYPE_CHECKING:
    import graphviz

Direction = Literal["down", "right"]
Colors = Mapping[Any, str] | Sequence[str]

_MOST_ENDS_SIDE_BY_SIDE = 12
# Aligning leaves costs Graphviz a hidden node for every level that a line crosses.
_MOST_ENDS_ALIGNED = 64
_WIDEST_LINE = 26.0
_SWATCHES_A_ROW = 6
_HEADING_WIDTH = 24


class DiagramOptions(TypedDict, total=False):
    """The options of `to_graphviz`."""

    title: str | None
    direction: Direction | None
    colors: Colors | None
    max_depth: int | None
    max_leaves: int | None
    highlight: Any


def to_graphviz(
    tree: Tree,
    *,
    title: str | None = None,
    direction: Direction | None = None,
    colors: Colors | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    highlight: Any = None,
) -> "graphviz.Digraph":
    """The tree as a diagram. Making it needs no Graphviz program; `render` draws it.

    A tree of over 32 leaves is folded into 12 cards, unless `max_depth` or `max_leaves` is set.

    Args:
        tree: The tree.
        title: The heading. By default it names the target, if that has a name.
        direction: "down" or "right". By default, down for up to 12 leaves.
        colors: A colour for each class, by label or in order; for numbers, a (low, high) pair.
        max_depth: Fold everything below this depth.
        max_leaves: Fold the least important branches until at most this many ends remain.
        highlight: A row, as for `predict_one`, whose path is picked out.

    >>> "age ≤ 50" in to_graphviz(build({"age": [22, 35, 58, 64]}, list("aabb"))).source
    True
    """
    import graphviz

    target = check_tree(tree).schema.target
    heading = (
        options.text("title", title) if title is not None else target and f"Predicting {target}"
    )
    path = None if highlight is None else explain(tree, highlight).rule.path
    cards = outline(
        tree,
        options.optional_whole_number("max_depth", max_depth, 0),
        options.optional_whole_number("max_leaves", max_leaves, 1),
        path or "",
    )
    n_ends = sum(card.is_end for card in cards)
    if direction is None:
        direction = "down" if n_ends <= _MOST_ENDS_SIDE_BY_SIDE else "right"
    is_down = options.one_of("direction", direction, ("down", "right")) == "down"
    shown = faces(cards, tree, colors)

    graph = graphviz.Digraph("tree")
    graph.attr(
        fontname="Arial", labelloc="t", label=_legend(heading, shown, path is not None), tooltip=" "
    )
    graph.attr(ordering="out", splines="line", outputorder="edgesfirst", pad="0.3")
    graph.attr(
        rankdir="TB" if is_down else "LR", nodesep="0.25" if is_down else "0.14", ranksep="0.5"
    )
    graph.attr("node", fontname="Arial", shape="box", style="rounded,filled", margin="0.1,0.06")
    graph.attr("edge", arrowhead="none", headclip="false", tailclip="false", tooltip=" ")
    _Drawing(graph, tree, cards, path, is_down, n_ends <= _MOST_ENDS_ALIGNED).draw(shown.by_card)
    return graph


def _legend(title: str | None, shown: Faces, is_highlighted: bool) -> str:
    rows = [cell(font(title, 24, bold=True, width=80))] if title else []
    for at in range(0, len(shown.swatches), _SWATCHES_A_ROW):
        swatches = shown.swatches[at : at + _SWATCHES_A_ROW]
        gap = "&#160;" * 5
        rows.append(cell(gap.join(font(f"■ {text}", 14, color) for text, color in swatches)))
    notes = ["line width = training rows", *["dark path = the chosen row"] * is_highlighted]
    notes += [shown.note] * bool(shown.note)
    blanks = "a blank joins the larger group unless a card says otherwise"
    lines = [" · ".join(notes), blanks] if len(notes) > 1 else [f"{notes[0]} · {blanks}"]
    rows += [*[cell(font(line, 13, MUTED)) for line in lines], cell("", 8)]
    return f"<{table(rows)}>"


class _Drawing:
    def __init__(
        self,
        graph: Any,
        tree: Tree,
        cards: list[Card],
        path: str | None,
        is_down: bool,
        aligns: bool,
    ) -> None:
        self._graph, self._tree, self._cards = graph, tree, cards
        self._path, self._is_down, self._aligns = path, is_down, aligns
        self._all_rows = max(tree.root.summary.rows, 1)
        self._deepest = max(len(card.path) for card in cards)
        ends = [card for card in cards if card.is_end]
        # Giving every end the same room for its heading lines their answers up.
        self._heading_height = (
            22 + 16 * max(self._heading(end).count("<br/>") for end in ends) if is_down else 0
        )

    def draw(self, by_card: list[Face]) -> None:
        for card, face in zip(self._cards, by_card, strict=True):
            self._node(card, face)
            if card.parent is not None:
                self._line(card, face)

    def _is_chosen(self, card: Card) -> bool:
        return self._path is not None and self._path.startswith(card.path)

    def _heading(self, card: Card) -> str:
        heading = font(card.heading, 16, bold=True, width=_HEADING_WIDTH if self._is_down else 30)
        below = [font(text, 13, width=32) for text in (card.listed, card.also) if text]
        return "<br/>".join([heading, *below])

    def _rules(self, card: Card) -> str:
        first = int(flatten(self._tree).first_leaf[card.at]) + 1
        return (
            f"rule {first}"
            if card.node.n_leaves == 1
            else f"rules {first}–{first + card.node.n_leaves - 1}"
        )

    def _node(self, card: Card, face: Face) -> None:
        if not card.is_end:
            style = {"color": "#CBD2D9", "fillcolor": "#F4F6F8"}
            rows = [cell(self._heading(card)), cell(markup.bar(face.segments, 8))]
            rows += [cell(font(line, 13, MUTED, width=30)) for line in face.summary]
        else:
            style = {"color": face.color, "fillcolor": "white", "penwidth": "1.8"}
            rows = self._end_rows(card, face)
            if not isinstance(card.node, Leaf):
                style["style"] = "rounded,filled,dashed"
        if self._is_chosen(card):
            style.update(color=INK, penwidth="3.5", fillcolor="#FFF8DC")
        lines = [f"{self._rules(card)}, path {card.path or '(root)'}", card.condition]
        if isinstance(card.node, Leaf) and card.node.override:
            lines.append(f"override: {card.node.override.reason}")
        self._graph.node(f"n{card.at}", f"<{table(rows)}>", tooltip=markup.tooltip(lines), **style)

    def _end_rows(self, card: Card, face: Face) -> list[str]:
        node, heading = card.node, self._heading(card)
        footer = f"{self._rules(card)} · {percent(node.summary.rows / self._all_rows)} of rows"
        if isinstance(node, Leaf):
            answer, lines = font(face.answer, 21, face.color, bold=True, width=18), [face.caption]
        else:
            answer, lines = (
                font(f"{plural(node.n_leaves, 'rule')} folded", 17, MUTED),
                list(face.summary),
            )
        details = [
            markup.bar(face.segments, 12),
            *[font(line, 14, width=30) for line in lines],
            font(footer, 12, MUTED),
        ]
        if isinstance(node, Leaf) and node.override:
            details.append(font(f"override: {node.override.reason}", 13, bold=True, width=26))
        elif flatten(self._tree).holds_override[card.at]:
            details.append(font("holds an override", 13, bold=True))
        if self._is_down:
            return [cell(heading, self._heading_height), cell(answer, 28), *map(cell, details)]
        sides = table([cell(heading), cell(answer)]), table(list(map(cell, details)), 1)
        return [
            cell(sides[0], attributes=' width="250"') + cell(sides[1], attributes=' width="200"')
        ]

    def _line(self, card: Card, face: Face) -> None:
        width = max(1.5, _WIDEST_LINE * card.node.summary.rows / self._all_rows)
        style = {
            "penwidth": f"{width:.1f}",
            "color": INK if self._is_chosen(card) else tint(face.color),
        }
        start, end = f"n{card.parent}", f"n{card.at}"
        if card.is_end and self._aligns and len(card.path) < self._deepest:
            # A bend level with the sibling lets the line run straight to the row of leaves.
            bend = f"via_{end}"
            self._graph.node(
                bend,
                "",
                shape="point",
                style="filled",
                penwidth="0",
                width=f"{width / 72:.3f}",
                color=style["color"],
                tooltip=" ",
            )
            self._graph.edge(start, bend, **style)
            self._graph.edge(
                bend, end, weight="100", minlen=str(self._deepest - len(card.path)), **style
            )
        elif card.is_end and not self._is_down:
            # Aimed at the middle of a wide card, a line would pass behind its neighbour.
            self._graph.edge(start, f"{end}:w", **style)
        else:
            self._graph.edge(start, end, **style)
