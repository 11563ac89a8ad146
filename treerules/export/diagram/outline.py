"""Which nodes a picture shows."""

from heapq import heappop, heappush
from typing import NamedTuple

from treerules.arrays.flat import flatten
from treerules.errors import ExportError
from treerules.model.conditions import Phrase
from treerules.model.nodes import Branch, Node
from treerules.model.tree import Tree
from treerules.reading.rules import Trail
from treerules.reading.text import step_phrases

MOST_LEAVES_UNFOLDED = 32
ENDS_WHEN_FOLDED = 12
# Graphviz takes over ten seconds for a few thousand nodes, and nobody could read them.
MOST_ENDS = 1024
_DEEPEST_OPENED_PATH = 40


class Card(NamedTuple):
    """One node of the picture."""

    at: int  # its pre-order number
    node: Node
    parent: int | None
    path: str
    phrases: list[Phrase]  # what leads here from its parent
    condition: str  # in full, for the tooltip
    is_end: bool  # a leaf, or a branch that is folded


def outline(
    tree: Tree, max_depth: int | None, max_leaves: int | None, path: str, *, exact: bool
) -> list[Card]:
    """The cards, in pre-order. Branches on `path` are the first to be opened."""
    opened, flat, cards = _opened(tree, max_depth, max_leaves, path), flatten(tree), []
    pending = [(Card(0, tree.root, None, "", [], "all rows", 0 not in opened), Trail({}))]
    while pending:
        card, trail = pending.pop()
        cards.append(card)
        if isinstance(card.node, Branch) and not card.is_end:
            split = card.node.split
            for step, at in (("R", int(flat.shape.right[card.at])), ("L", card.at + 1)):
                phrases = step_phrases(split, step == "L", trail, tree.schema, exact=exact)
                in_full = " and ".join(map(str, split.side(step == "L"))) or "otherwise"
                child = Card(
                    at,
                    flat.nodes[at],
                    card.at,
                    card.path + step,
                    phrases,
                    in_full,
                    at not in opened,
                )
                pending.append((child, trail.extended(split, step == "L")))
    return cards


def _opened(tree: Tree, max_depth: int | None, max_leaves: int | None, path: str) -> set[int]:
    """The branches whose children are drawn: overrides first, then those that explain the most."""
    if max_leaves is None and max_depth is None and tree.n_leaves > MOST_LEAVES_UNFOLDED:
        max_leaves = MOST_LEAVES_UNFOLDED if tree.is_list else ENDS_WHEN_FOLDED
    flat = flatten(tree)
    shape, overridden = flat.shape, flat.holds_override
    gains = shape.gains(flatten(tree).node_stats.impurity())
    opened: set[int] = set()
    waiting = [(False, False, 0.0, 0, "")]
    while waiting:
        is_off_path, *_, index, here = heappop(waiting)
        is_full = max_leaves is not None and len(opened) + 1 >= max_leaves
        if (
            not shape.is_branch[index]
            or len(here) == max_depth
            or (is_full and (is_off_path or not path))
        ):
            continue
        opened.add(index)
        if len(opened) >= MOST_ENDS:
            raise ExportError(
                f"The picture would have over {MOST_ENDS:,} leaves. Lower max_depth or max_leaves."
            )
        for child, there in ((index + 1, here + "L"), (int(shape.right[index]), here + "R")):
            is_on_path = path.startswith(there) and len(there) <= _DEEPEST_OPENED_PATH
            heappush(
                waiting, (not is_on_path, not overridden[child], -float(gains[child]), child, there)
            )
    return opened
