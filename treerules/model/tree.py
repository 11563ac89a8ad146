"""The tree, which is a root and its schema, and the ways to visit its nodes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, wraps
from itertools import chain
from typing import Any

import attrs

from treerules import options
from treerules.errors import OptionError, WrongTypeError
from treerules.model import Name, Value
from treerules.model.conditions import Condition
from treerules.model.feature import Input
from treerules.model.nodes import Branch, Leaf, Node, check_node, parts, preorder
from treerules.model.schema import Schema
from treerules.model.splits import AllOf
from treerules.model.validation import fitting_root, infer_schema, with_positive
lazy from treerules.export.diagram.render import display_bundle

Figures = Mapping[str, float]
_CLASS_FIGURES = ("accuracy", "recall", "specificity", "precision", "npv", "flagged", "auc")
_FIGURES = (*_CLASS_FIGURES, "r2", "rmse", "mae", "deviance")


def checked_figures(figures: Any) -> Figures | None:
    if options.of_type("cross_validated", figures, Mapping | None, "a dict of figures") is None:
        return None
    names = [options.one_of("A cross-validated figure", name, _FIGURES) for name in figures]
    return frozendict({name: options.finite_number(name, figures[name]) for name in names})


@attrs.frozen(init=False, repr=False, getstate_setstate=False)
class Tree:
    """An immutable decision tree. `build` and `fit` make one, and so can you.

    Without a `schema`, it is inferred from the splits and leaves. `cross_validated` is None, or
    figures by name, such as "accuracy". `fit` and `fit_rules` take them from their folds. They
    are saved with the tree, play no part in `==`, and go when an edit changes an answer.

    >>> Tree(Branch(Threshold("age", 30), Leaf({"yes": 5}), Leaf({"no": 2})))
    <Tree for classification: 2 leaves, depth 1>
    """

    root: Node
    schema: Schema
    cross_validated: Figures | None = attrs.field(eq=False)

    def __init__(
        self, root: Node, schema: Schema | None = None, cross_validated: Figures | None = None
    ) -> None:
        check_node(root)
        if schema is None:
            schema = infer_schema(parts(root))
        options.of_type("schema", schema, Schema, "a Schema")
        root = fitting_root(root, schema)
        schema = with_positive(schema, lambda: getattr(root.summary, "counts", {}))
        self.__attrs_init__(root, schema, checked_figures(cross_validated))

    @property
    def n_leaves(self) -> int:
        """The number of leaves, which is the number of rules."""
        return self.root.n_leaves

    @property
    def depth(self) -> int:
        """The number of questions on the longest path."""
        depth, branches = 0, [self.root]
        while branches := [node for node in branches if isinstance(node, Branch)]:
            depth, branches = depth + 1, [c for b in branches for c in (b.left, b.right)]
        return depth

    @property
    def is_list(self) -> bool:
        """Whether this is a rule list: a chain of `AllOf` splits, each with a leaf on its left."""
        n_rules, rest = leading_rules(self)
        return isinstance(rest, Leaf) and n_rules > 0

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def __repr__(self) -> str:
        if self.is_list:
            return f"<Tree for {self.schema.task}: a list of {self.n_leaves:,} rules>"
        leaves = "1 leaf" if self.n_leaves == 1 else f"{self.n_leaves:,} leaves"
        return f"<Tree for {self.schema.task}: {leaves}, depth {self.depth:,}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self.root, self.schema, self.cross_validated)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return display_bundle(self)


def leading_rules(tree: Tree) -> tuple[int, Node]:
    """How many rules of a list stand at the top of a tree, and the node after them."""
    node = tree.root
    while isinstance(node, Branch) and type(node.split) is AllOf and node.left.n_leaves == 1:
        node = node.right
    return tree.n_leaves - node.n_leaves, node


def check_tree(tree: object) -> Tree:
    if not isinstance(tree, Tree):
        raise WrongTypeError(
            f"tree must be a Tree, as from build, fit or from_sklearn, not {options.show(tree)}."
        )
    return tree


def once_per_tree[Result](derive: Callable[[Tree], Result]) -> Callable[[Tree], Result]:
    """Keep what `derive` returns on the tree. Callers must not change it."""

    @wraps(derive)
    def remembered(tree: Tree) -> Result:
        derived: dict[object, Result] = check_tree(tree)._derived
        if derive not in derived:
            derived[derive] = derive(tree)
        return derived[derive]

    return remembered


@once_per_tree
def questions(tree: Tree) -> list[tuple[Condition, ...]]:
    """For each branch, in pre-order, the conditions that send a row left."""
    return [node.split.side(True) for node in preorder(tree.root) if isinstance(node, Branch)]


@once_per_tree
def inputs(tree: Tree) -> dict[Name, Input]:
    """The columns that the tree asks about, in training order."""
    listed: dict[Name, set[Value]] = defaultdict(set)
    for condition in chain.from_iterable(questions(tree)):
        listed[condition.feature].update(getattr(condition, "values", ()))
    asked = [feature for feature in tree.schema.features if feature.name in listed]
    return {feature.name: Input(feature, frozenset(listed[feature.name])) for feature in asked}


def _root(tree: Tree | Node) -> Node:
    return tree if isinstance(tree, (Leaf, Branch)) else check_tree(tree).root


def walk(tree: Tree | Node) -> Iterator[tuple[str, Node]]:
    """Yield `(path, node)` for every node: a branch, then its left side, then its right.

    >>> tree = build({"x": [1, 2, 3]}, ["a", "b", "b"])
    >>> [path for path, node in walk(tree)]
    ['', 'L', 'R']
    """
    return zip(_paths(nodes := preorder(_root(tree))), nodes, strict=True)


def _paths(nodes: list[Node]) -> Iterator[str]:
    pending = [""]
    for node in nodes:
        yield (path := pending.pop())
        if isinstance(node, Branch):
            pending += (path + "R", path + "L")


def fold[Result](
    tree: Tree | Node,
    leaf: Callable[[Leaf], Result],
    branch: Callable[[Branch, Result, Result], Result],
) -> Result:
    """Reduce a tree from the leaves up: `leaf(node)`, then `branch(node, left, right)`.

    >>> tree = build({"x": [1, 2, 3]}, ["a", "b", "b"])
    >>> fold(tree, lambda node: node.summary.rows, lambda node, left, right: max(left, right))
    2
    """
    options.of_type("leaf", leaf, Callable, "a function")
    options.of_type("branch", branch, Callable, "a function")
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


def path_to(tree: Tree, path: object) -> str:
    """A checked path: itself, or that of the rule with this number."""
    node = check_tree(tree).root
    if isinstance(path, str) and not path.strip("LR"):
        return path
    if not options.is_whole(path):
        wanted = 'a rule\'s number, or a string of L and R such as "LR"'
        raise OptionError(f"path must be {wanted}, not {options.show(path)}.")
    if not 1 <= (number := int(path)) <= node.n_leaves:
        wanted = f"from 1 to {node.n_leaves:,}"
        raise OptionError(f"There is no rule {options.show(path)}: path must be {wanted}.")
    steps = []
    while isinstance(node, Branch):
        if number <= node.left.n_leaves:
            steps.append("L")
            node = node.left
        else:
            steps.append("R")
            number -= node.left.n_leaves
            node = node.right
    return "".join(steps)


def descend(tree: Tree, path: str) -> tuple[list[Branch], Node]:
    """The branches on the way down `path`, and the node at its end."""
    node, above = check_tree(tree).root, list[Branch]()
    for step in path:
        if isinstance(node, Leaf):
            asked, reached = options.show(path), options.show(path[: len(above)])
            raise OptionError(f"There is no node at path {asked}: {reached} is a leaf.")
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
