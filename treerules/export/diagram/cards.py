"""What is written on each card."""

from treerules.arrays.flat import flatten
from treerules.export.diagram import markup
from treerules.export.diagram.faces import Face
from treerules.export.diagram.markup import INK, MUTED, font, tint
from treerules.export.diagram.outline import Card
from treerules.formatting import percent, plural
from treerules.model.conditions import Phrase
from treerules.model.nodes import Leaf
from treerules.model.tree import Tree

# Longer lists are set in smaller type, under the column's name.
_LONGEST_LIST_IN_HEADING = 20
WIDEST_LINE = 26.0
_RELATIONS = {"=": ":", "in": ":", "!=": " is not", "not in": " is not", "<=": " ≤", ">=": " ≥"}


def words_of(phrase: Phrase, width: int, size: int = 16) -> list[str]:
    """A condition as styled pieces: its heading, any long list, and "or missing"."""
    listed, low = ", ".join(phrase.values), phrase.low.replace("<=", "≤")
    heading = (
        f"{low} {phrase.name}{_RELATIONS.get(phrase.relation, ' ' + phrase.relation)}".lstrip()
    )
    below = ["or missing"] if phrase.or_missing else []
    if len(listed) > _LONGEST_LIST_IN_HEADING and phrase.relation[0] not in "<>":
        below.insert(0, listed)
    elif listed:
        heading += f" {listed}"
    small = [
        font(text, 13, width=width + 8, most_lines=max(12, len(phrase.values))) for text in below
    ]
    return [font(heading, size, bold=True, width=width), *small]


def heading_of(card: Card, width: int) -> str:
    """The conditions that lead to a card from its parent."""
    pieces = [piece for phrase in card.phrases for piece in words_of(phrase, width)]
    return "<br/>".join(pieces) or font(card.condition, 16, bold=True)


def rules_under(card: Card, tree: Tree) -> str:
    """Such as "rule 3" or "rules 3–7"."""
    first = int(flatten(tree).first_leaf[card.at]) + 1
    return (
        f"rule {first}"
        if card.node.n_leaves == 1
        else f"rules {first}–{first + card.node.n_leaves - 1}"
    )


def share_of(card: Card, tree: Tree) -> float:
    """The share of the training rows that reach a card."""
    rows = flatten(tree).node_stats.rows
    return float(rows[card.at] / max(rows[0], 1))


def outcome_of(card: Card, face: Face, tree: Tree) -> tuple[str, list[str]]:
    """The answer on a leaf or a folded branch, and the lines of evidence for it."""
    node = card.node
    if isinstance(node, Leaf):
        answer, lines = font(face.answer, 21, face.color, bold=True, width=18), face.caption
    else:
        answer, lines = font(f"{plural(node.n_leaves, 'rule')} folded", 17, MUTED), face.summary
    footer = f"{rules_under(card, tree)} · {percent(share_of(card, tree))} of rows"
    details = [
        markup.bar(face.segments, 12),
        *[font(line, 14, width=30) for line in lines],
        font(footer, 12, MUTED),
    ]
    if isinstance(node, Leaf) and node.override:
        details.append(font(f"override: {node.override.reason}", 13, bold=True, width=26))
    elif flatten(tree).holds_override[card.at]:
        details.append(font("holds an override", 13, bold=True))
    return answer, details


def style_of(card: Card, face: Face, tree: Tree, *, is_chosen: bool) -> dict[str, str]:
    """A card's border, fill and tooltip."""
    style = {"color": "#CBD2D9", "fillcolor": "#F4F6F8"}
    if card.is_end:
        style = {"color": face.color, "fillcolor": face.fill, "penwidth": "1.8"}
        if not isinstance(card.node, Leaf):
            style["style"] = "rounded,filled,dashed"
    if is_chosen:
        style.update(color=INK, penwidth="3.5", fillcolor="#FFF8DC")
    lines = [f"{rules_under(card, tree)}, path {card.path or '(root)'}", card.condition]
    if isinstance(card.node, Leaf) and card.node.override:
        lines.append(f"override: {card.node.override.reason}")
    return style | {"tooltip": markup.tooltip(lines)}


def line_style(card: Card, face: Face, tree: Tree, *, is_chosen: bool) -> dict[str, str]:
    """The line that leads to a card. Its width is the card's share of the rows."""
    return {
        "penwidth": f"{max(1.5, WIDEST_LINE * share_of(card, tree)):.1f}",
        "color": INK if is_chosen else tint(face.color),
    }
