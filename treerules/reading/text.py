"""A tree as plain text."""

from collections.abc import Iterator
from typing import Literal

from treerules import options
from treerules.model.nodes import Branch
from treerules.model.traversal import walk
from treerules.model.tree import Tree
from treerules.reading.rules import rules

# Deeper lines state their depth instead, so that the text does not grow with the square of it.
_DEEPEST_INDENT = 40


def to_text(tree: Tree, *, style: Literal["tree", "rules"] = "tree") -> str:
    """An indented tree, or a list of rules. Both say where missing values go.

    >>> print(to_text(build({"age": [10, 20, 30]}, ["no", "yes", "no"])))
    age <= 15 -> no (100% of 1 row), rule 1 [L]
    age > 15 or missing
    |   age <= 25 -> yes (100% of 1 row), rule 2 [RL]
    |   age > 25 or missing -> no (100% of 1 row), rule 3 [RR]
    """
    if options.one_of("style", style, ("tree", "rules")) == "rules":
        return repr(rules(tree))
    return "\n".join(_tree_lines(tree))


def _tree_lines(tree: Tree) -> Iterator[str]:
    remaining, headings = iter(rules(tree)), ["always"]
    for path, node in walk(tree):
        depth = len(path) - 1
        indent = "|   " * depth if depth <= _DEEPEST_INDENT else f"| (depth {len(path)}) "
        line = indent + headings.pop()
        if isinstance(node, Branch):
            headings += map(str, reversed(node.split.conditions()))
        else:
            rule = next(remaining)
            line += f" -> {rule.then}, {rule.title}"
        if path or not isinstance(node, Branch):
            yield line
