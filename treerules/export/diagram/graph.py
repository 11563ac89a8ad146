"""Cards, lines and a legend, as a Graphviz graph."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from treerules import options
from treerules.export.diagram import markup
from treerules.export.diagram.faces import Faces, faces
from treerules.export.diagram.layouts import draw_branching, draw_ladder
from treerules.export.diagram.markup import MUTED, cell, table
from treerules.export.diagram.outline import outline
from treerules.model.tree import Tree, check_tree
from treerules.model.wording import left_out_notes
from treerules.reading.explaining import explain
from treerules.reading.outcomes import voice_of

if TYPE_CHECKING:
    import graphviz

Flow = Literal["down", "right"]
Colors = Mapping[Any, str] | Sequence[str]

_MOST_ENDS_SIDE_BY_SIDE = 12
_SWATCHES_A_ROW = 6


class DiagramOptions(TypedDict, total=False):
    """The options of `to_graphviz`."""

    title: str | None
    direction: Flow | None
    colors: Colors | None
    max_depth: int | None
    max_leaves: int | None
    highlight: Any
    exact: bool
    font: str | None


def to_graphviz(
    tree: Tree,
    *,
    title: str | None = None,
    direction: Flow | None = None,
    colors: Colors | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    highlight: Any = None,
    exact: bool = False,
    font: str | None = None,
) -> "graphviz.Digraph":
    """The tree as a diagram. Making it needs no Graphviz program; `render` draws it.

    A rule list is drawn as a ladder. A tree of over 32 leaves is folded,
    unless `max_depth` or `max_leaves` is set.

    Args:
        tree: The tree.
        title: The heading. By default it names the target, if that has a name.
        direction: "down" or "right". By default, down for up to 12 leaves.
        colors: A colour for each class, by label or in order; for numbers, a (low, high) pair.
        max_depth: Fold everything below this depth.
        max_leaves: Fold the least important branches until at most this many ends remain.
        highlight: A row, as for `predict_one`, whose path is picked out.
        exact: Show every case and every value, and not only what training saw.
        font: A font family, for scripts that Arial lacks.

    >>> "age ≤ 50" in to_graphviz(build({"age": [22, 35, 58, 64]}, list("aabb"))).source
    True
    """
    import graphviz

    target = check_tree(tree).schema.target
    heading = (
        options.text("title", title) if title is not None else target and f"Predicting {target}"
    )
    exact = options.flag("exact", exact) or not tree.schema.from_training
    path = None if highlight is None else explain(tree, highlight).rule.path
    cards = outline(
        tree,
        options.optional_whole_number("max_depth", max_depth, 0),
        options.optional_whole_number("max_leaves", max_leaves, 1),
        path or "",
        exact=exact,
    )
    n_ends = sum(card.is_end for card in cards)
    if direction is None:
        direction = "down" if n_ends <= _MOST_ENDS_SIDE_BY_SIDE else "right"
    is_down = options.one_of("direction", direction, ("down", "right")) == "down"
    shown = faces(cards, tree, colors)

    family = font_family(font)
    graph = graphviz.Digraph("tree")
    legend = _legend(heading, shown, tree, is_highlighted=path is not None, exact=exact)
    graph.attr(
        fontname=family,
        labelloc="t",
        label=legend,
        tooltip=" ",
        splines="line",
        outputorder="edgesfirst",
        pad="0.3",
    )
    graph.attr("node", fontname=family, shape="box", style="rounded,filled", margin="0.1,0.06")
    graph.attr("edge", arrowhead="none", headclip="false", tailclip="false", tooltip=" ")
    if tree.is_list:
        draw_ladder(graph, tree, cards, shown.by_card, path)
    else:
        draw_branching(graph, tree, cards, shown.by_card, path, is_down)
    return graph


def font_family(font: object) -> str:
    """A `font` option as Graphviz takes it."""
    import graphviz

    return str(graphviz.escape("Arial" if font is None else options.text("font", font)))


def _legend(
    title: str | None, shown: Faces, tree: Tree, *, is_highlighted: bool, exact: bool
) -> str:
    rows = [cell(markup.font(title, 24, bold=True, width=80))] if title else []
    for at in range(0, len(shown.swatches), _SWATCHES_A_ROW):
        swatches = [
            markup.font(f"■ {text}", 14, color)
            for text, color in shown.swatches[at : at + _SWATCHES_A_ROW]
        ]
        rows.append(cell(("&#160;" * 5).join(swatches)))
    notes = {
        "the first rule that a row meets decides": tree.is_list,
        "line width = training rows": True,
        "dark path = the chosen row": is_highlighted,
        "bars, rates and means are by weight": voice_of(tree).is_weighted,
        shown.note: shown.note,
    }
    lines = [" · ".join(note for note, applies in notes.items() if applies)]
    lines += left_out_notes(tree.schema)
    if not exact and tree.n_leaves > 1:
        lines.append(
            "blanks and values that training never saw have a place too: exact=True shows it"
        )
    rows += [*[cell(markup.font(line, 13, MUTED, width=100)) for line in lines], cell("", 8)]
    return f"<{table(rows)}>"
