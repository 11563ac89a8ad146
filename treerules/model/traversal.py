"""Visiting every node, and finding or replacing one by its path."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from treerules import options
from treerules.errors import OptionError
from treerules.model.nodes import Branch, Leaf, Node, preorder
from treerules.model.tree import Tree, check_tree

Result = TypeVar("Result")


def _root(tree: Tree | Node) -> Node:
    return tree if isinstance(tree, (Leaf, Branch)) else check_tree(tree).root


def walk(tree: Tree | Node) -> Iterator[tuple[str, Node]]:
    """Yield `(path, node)` for every node: a branch, then its left side, then its right.

    >>> tree = build({"x": [1, 2, 3]}, ["a", "b", "b"])
    >>> [path for path, node in walk(tree)]
    ['', 'L', 'R']
    """
    return _with_paths(_root(tree))


def _with_paths(root: Node) -> Iterator[tuple[str, Node]]:
    paths = [""]
    for node in preorder(root):
        path = paths.pop()
        yield path, node
        if isinstance(node, Branch):
            paths += (path + "R", path + "L")


def fold(
    tree: Tree | Node,
    leaf: Callable[[Leaf], Result],
    branch: Callable[[Branch, Result, Result], Result],
) -> Result:
    """Reduce a tree from the leaves up: `leaf(node)`, then `branch(node, left, right)`.

    >>> tree = build({"x": [1, 2, 3]}, ["a", "b", "b"])
    >>> fold(tree, lambda node: node.summary.rows, lambda node, left, right: max(left, right))
    2
    """
    options.function("leaf", leaf)
    options.function("branch", branch)
    mirrored, pending = [], [_root(tree)]
    while pending:
        mirrored.append(node := pending.pop())
        if isinstance(node, Branch):
            pending += (node.left, node.right)
    results: list[Result] = []
    for node in reversed(mirrored):
        if isinstance(node, Leaf):
            results.append(leaf(node))
        else:
            right = results.pop()
            results[-1] = branch(node, results[-1], right)
    return results[0]


def with_children(branch: Branch, left: Node, right: Node) -> Branch:
    """The branch with these children: itself, if they are its own."""
    if left is branch.left and right is branch.right:
        return branch
    return Branch(branch.split, left, right)


def path_to(tree: Tree, at: object) -> str:
    """The path that `at` gives: itself, or that of the rule with this number."""
    node, steps = check_tree(tree).root, []
    if not options.is_whole(at):
        if not isinstance(at, str) or at.strip("LR"):
            raise OptionError(
                'path must be a rule\'s number, or a string of L and R such as "LR", '
                f"not {options.show(at)}."
            )
        return at
    if not 1 <= (number := int(at)) <= node.n_leaves:
        raise OptionError(
            f"There is no rule {options.show(at)}: path must be from 1 to {node.n_leaves:,}."
        )
    while isinstance(node, Branch):
        goes_left = number <= node.left.n_leaves
        steps.append("L" if goes_left else "R")
        node, number = (
            (node.left, number) if goes_left else (node.right, number - node.left.n_leaves)
        )
    return "".join(steps)


def descend(tree: Tree, path: str) -> tuple[list[Branch], Node]:
    """The branches on the way down `path`, and the node at its end."""
    node, above = check_tree(tree).root, list[Branch]()
    for step in path:
        if isinstance(node, Leaf):
            reached = options.show(path[: len(above)])
            raise OptionError(
                f"There is no node at path {options.show(path)}: {reached} is a leaf."
            )
        above.append(node)
        node = node.left if step == "L" else node.right
    return above, node


def replaced(tree: Tree, path: str, node: Node) -> Node:
    """A root with `node` at `path`, sharing everything off that path."""
    above, _ = descend(tree, path)
    for branch, step in zip(reversed(above), reversed(path), strict=True):
        left, right = (node, branch.right) if step == "L" else (branch.left, node)
        node = with_children(branch, left, right)
    return node
