"""Which nodes a picture shows, and the words that head each card."""

from heapq import heappop, heappush
from typing import NamedTuple

from treerules.arrays.flat import flatten
from treerules.errors import ExportError
from treerules.model.conditions import Condition, Interval, Membership, narrowed
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Feature
from treerules.model.tree import Tree
from treerules.model.values import Value, number_text, value_text

MOST_LEAVES_UNFOLDED = 32
ENDS_WHEN_FOLDED = 12
# Graphviz takes over ten seconds for a few thousand nodes, and nobody could read them.
MOST_ENDS = 1024
_DEEPEST_OPENED_PATH = 40
_LONGEST_LIST = 200
# Longer lists are set in smaller type, under the column's name.
_LONGEST_LIST_IN_HEADING = 20


class Card(NamedTuple):
    """One node of the picture."""

    at: int  # its pre-order number
    node: Node
    parent: int | None
    path: str
    heading: str
    listed: str  # the categories, if they are too many for the heading
    also: str  # what else comes this way, such as "or missing"
    condition: str  # in full, for the tooltip
    is_end: bool  # a leaf, or a branch that is folded


def outline(tree: Tree, max_depth: int | None, max_leaves: int | None, path: str) -> list[Card]:
    """The cards, in pre-order. Branches on `path` are the first to be opened."""
    opened, flat = _opened(tree, max_depth, max_leaves, path), flatten(tree)
    cards = []
    pending = [
        (
            Card(0, tree.root, None, "", "all rows", "", "", "all rows", 0 not in opened),
            dict[str, Condition](),
        )
    ]
    while pending:
        card, known = pending.pop()
        cards.append(card)
        if card.is_end or not isinstance(card.node, Branch):
            continue
        branch, right = card.node, int(flat.shape.right[card.at])
        sides = zip(
            "LR",
            (card.at + 1, right),
            branch.split.conditions(),
            (branch.right, branch.left),
            strict=True,
        )
        for step, index, condition, sibling in reversed(list(sides)):
            node, here = flat.nodes[index], narrowed(known, condition)
            feature = tree.schema.feature(condition.feature)
            # Where training saw no blanks, the legend's "joins the larger group" usually says it.
            says_missing = feature.has_missing or node.summary.weight <= sibling.summary.weight
            words = _words(condition, here[feature.name], feature, says_missing)
            child = Card(
                index, node, card.at, card.path + step, *words, str(condition), index not in opened
            )
            pending.append((child, here))
    return cards


def _opened(tree: Tree, max_depth: int | None, max_leaves: int | None, path: str) -> set[int]:
    """The branches whose children are drawn: overrides first, then those that explain the most."""
    if max_leaves is None and max_depth is None and tree.n_leaves > MOST_LEAVES_UNFOLDED:
        max_leaves = ENDS_WHEN_FOLDED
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


def _words(
    condition: Condition, so_far: Condition, feature: Feature, says_missing: bool
) -> tuple[str, str, str]:
    """A card's heading, its list and what else comes its way. `so_far` includes earlier splits."""
    also = ["or missing"] * (so_far.missing and says_missing)
    if isinstance(condition, Interval):
        sign, bound = (
            ("<=", condition.high) if condition.high is not None else (">", condition.low or 0.0)
        )
        return f"{feature.name} {sign.replace('<=', '≤')} {number_text(bound)}", "", " ".join(also)
    if not isinstance(condition, Membership):
        return f"{feature.name} is {'missing' if condition.missing else 'not missing'}", "", ""
    listed = _listing(condition.values)
    if condition.negated:
        rest = _listing(_still_possible(feature, so_far))
        if rest and len(rest) <= max(
            2 * _LONGEST_LIST_IN_HEADING, min(len(listed), _LONGEST_LIST / 2)
        ):
            listed = rest
            also += ["or new"] * (feature.kind != "boolean" and so_far.holds(object()))
        else:
            listed = f"not {listed}" if len(condition.values) == 1 else "any other"
    if len(listed) <= _LONGEST_LIST_IN_HEADING:
        return f"{feature.name}: {listed}", "", " ".join(also)
    return f"{feature.name}:", listed, " ".join(also)


def _still_possible(feature: Feature, so_far: Condition) -> tuple[Value, ...]:
    if not isinstance(so_far, Membership):
        return ()
    named = set(so_far.values)
    return tuple([value for value in feature.codes if (value in named) != so_far.negated])


def _listing(values: tuple[Value, ...]) -> str:
    shown: list[str] = []
    length = 0
    for text in map(value_text, values):
        length += len(text) + 2
        if shown and length > _LONGEST_LIST and len(values) > len(shown) + 1:
            return f"{', '.join(shown)} and {len(values) - len(shown):,} more"
        shown.append(text)
    return ", ".join(shown)
