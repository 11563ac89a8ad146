"""A tree as plain text."""

from collections.abc import Iterator
from typing import Literal

from treerules import options
from treerules.model.conditions import Phrase
from treerules.model.nodes import Leaf
from treerules.model.schema import Schema
from treerules.model.splits import Split
from treerules.model.tree import Tree, check_tree
from treerules.model.wording import all_of, closing_line, phrase
from treerules.reading.rules import Trail, rules, rules_text

# Deeper lines state their depth instead, so that the text does not grow with the square of it.
_DEEPEST_INDENT = 40


def to_text(tree: Tree, *, style: Literal["tree", "rules"] = "tree", exact: bool = False) -> str:
    """An indented tree, or its rules one after another. A rule list is always shown as a list.

    The wording speaks of what training saw. `exact=True` gives every case and every value.

    >>> print(to_text(build({"age": [10, 20, 30]}, ["no", "yes", "no"]), exact=True))
    age <= 15 -> no (100% of 1 row), rule 1 [L]
    age > 15 or missing
    |   age <= 25 -> yes (100% of 1 row), rule 2 [RL]
    |   age > 25 or missing -> no (100% of 1 row), rule 3 [RR]
    """
    exact = options.flag("exact", exact) or not check_tree(tree).schema.from_training
    if options.one_of("style", style, ("tree", "rules")) == "rules" or check_tree(tree).is_list:
        return rules_text(rules(tree), exact=exact)
    return "\n".join(
        [*_tree_lines(tree, exact), *closing_line(tree.schema, exact=exact or tree.n_leaves == 1)]
    )


def step_phrases(
    split: Split, is_left: bool, above: Trail, schema: Schema, *, exact: bool
) -> list[Phrase]:
    """What one side of a split adds to what is known. The right of an `AllOf` adds nothing."""
    return [
        phrase(
            each,
            schema,
            exact=exact,
            above=None if exact else above.known.get(each.feature),
        )
        for each in split.side(is_left)
    ]


def _tree_lines(tree: Tree, exact: bool) -> Iterator[str]:
    remaining = iter(rules(tree))
    pending = [(tree.root, 0, "always", Trail({}))]
    while pending:
        node, depth, heading, trail = pending.pop()
        line = (
            "|   " * (depth - 1) if depth <= _DEEPEST_INDENT + 1 else f"| (depth {depth}) "
        ) + heading
        if isinstance(node, Leaf):
            rule = next(remaining)
            yield f"{line} -> {rule.then}, {rule.title}"
            continue
        if depth:
            yield line
        for child, is_left in ((node.right, False), (node.left, True)):
            words = " and ".join(
                all_of(step_phrases(node.split, is_left, trail, tree.schema, exact=exact))
            )
            pending.append(
                (child, depth + 1, words or "otherwise", trail.extended(node.split, is_left))
            )
