"""Cards, lines and a legend, as a Graphviz graph."""

from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from typing import Any, Literal, TypedDict

lazy import graphviz

from treerules import options
from treerules.arrays.flat import flatten
from treerules.errors import ExportError
from treerules.export.diagram import markup
from treerules.export.diagram.cards import Card, draw_branching, draw_ladder
from treerules.export.diagram.figures import Legend, figures_of
from treerules.export.diagram.markup import MUTED, cell, table
from treerules.formatting import plural
from treerules.model.tree import Tree, check_tree
from treerules.reading.explaining import explain
from treerules.reading.view import steps_down, view_of

Flow = Literal["down", "right"]
Colors = Mapping[Any, str] | Sequence[str]

MOST_LEAVES_UNFOLDED = 32
ENDS_WHEN_FOLDED = 12
# Graphviz takes over ten seconds for a few thousand nodes, and nobody could read them.
MOST_ENDS = 1024
_DEEPEST_OPENED_PATH = 40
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
) -> graphviz.Digraph:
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
    target = check_tree(tree).schema.target
    title = target and f"Predicting {target}" if title is None else options.text("title", title)
    exact = options.flag("exact", exact) or not tree.schema.from_training
    path = None if highlight is None else explain(tree, highlight).rule.path
    max_depth = options.optional_whole_number("max_depth", max_depth, 0)
    max_leaves = options.optional_whole_number("max_leaves", max_leaves, 1)
    opened = _opened(tree, max_depth, max_leaves, path or "")
    if direction is None:
        direction = "down" if len(opened) < _MOST_ENDS_SIDE_BY_SIDE else "right"
    is_down = options.one_of("direction", direction, ("down", "right")) == "down"
    steps = list(steps_down(tree, opened, exact=exact))
    figures, legend = figures_of(tree, [step.node for step in steps], colors)
    cards = []
    for step, shown in zip(steps, figures, strict=True):
        is_end, is_chosen = step.node not in opened, path is not None and path.startswith(step.path)
        cards.append(Card(flatten(tree), step, shown, is_end=is_end, is_chosen=is_chosen))
    family, graph = font_family(font), graphviz.Digraph("tree")
    label = _heading(title, legend, tree, len(opened) + 1, is_highlighted=path is not None)
    lines = {"splines": "line", "outputorder": "edgesfirst"}
    graph.attr(fontname=family, labelloc="t", label=label, tooltip=" ", pad="0.3", **lines)
    graph.attr("node", fontname=family, shape="box", style="rounded,filled", margin="0.1,0.06")
    graph.attr("edge", arrowhead="none", headclip="false", tailclip="false", tooltip=" ")
    if tree.is_list:
        draw_ladder(graph, cards, view_of(tree))
    else:
        draw_branching(graph, cards, is_down=is_down)
    return graph


def _opened(tree: Tree, max_depth: int | None, max_leaves: int | None, path: str) -> set[int]:
    """The branches whose children are drawn: overrides first, then those that explain the most."""
    if max_leaves is None and max_depth is None and tree.n_leaves > MOST_LEAVES_UNFOLDED:
        max_leaves = MOST_LEAVES_UNFOLDED if tree.is_list else ENDS_WHEN_FOLDED
    flat = flatten(tree)
    shape, overridden = flat.shape, flat.holds_override
    gains = shape.gains(flat.node_stats.impurity())
    opened: set[int] = set()
    waiting = [(False, False, 0.0, 0, "")]
    while waiting:
        is_off_path, *_, index, here = heappop(waiting)
        is_full = max_leaves is not None and len(opened) + 1 >= max_leaves
        may_open = shape.is_branch[index] and len(here) != max_depth
        if not may_open or (is_full and (is_off_path or not path)):
            continue
        opened.add(index)
        if len(opened) >= MOST_ENDS:
            raise ExportError(
                f"The picture would have over {MOST_ENDS:,} leaves. Lower max_depth or max_leaves."
            )
        for child, there in ((index + 1, here + "L"), (int(shape.right[index]), here + "R")):
            is_on_path = path.startswith(there) and len(there) <= _DEEPEST_OPENED_PATH
            priority = not is_on_path, not overridden[child], -float(gains[child])
            heappush(waiting, (*priority, child, there))
    return opened


def font_family(font: object) -> str:
    """A `font` option as Graphviz takes it."""
    return str(graphviz.escape("Arial" if font is None else options.text("font", font)))


def _heading(
    title: str | None, legend: Legend, tree: Tree, n_ends: int, *, is_highlighted: bool
) -> str:
    rows = [markup.font(title, 24, bold=True, width=80)] if title else []
    if n_ends < tree.n_leaves:
        folded = f"{tree.n_leaves:,} rules, folded into {plural(n_ends, 'card')}"
        rows.append(markup.font(folded, 18, bold=True))
    swatches = [markup.font(f"■ {text}", 14, color) for text, color in legend.swatches]
    for start in range(0, len(swatches), _SWATCHES_A_ROW):
        rows.append(("&#160;" * 5).join(swatches[start : start + _SWATCHES_A_ROW]))
    notes = {
        "the first rule that a row meets decides": tree.is_list,
        "line width = training rows": True,
        "dark path = the chosen row": is_highlighted,
        "bars, rates and means are by weight": flatten(tree).is_weighted,
        legend.note: legend.note,
    }
    lines = [" · ".join(filter(notes.get, notes)), *view_of(tree).source_of_figures()]
    lines += view_of(tree).caveats(names_functions=False)
    rows += [markup.font(line, 13, MUTED, width=120) for line in lines]
    return f"<{table([*map(cell, rows), cell('', height=8)])}>"
