"""The tree: a root and the schema that gives it meaning."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import attrs

from treerules import options
from treerules.errors import WrongTypeError
from treerules.model.nodes import Branch, Leaf, Node, check_node, parts
from treerules.model.schema import Schema
from treerules.model.splits import AllOf
from treerules.model.validation import fitting_root, infer_schema, with_positive

Derived = TypeVar("Derived")


@attrs.frozen(init=False, repr=False, getstate_setstate=False)
class Tree:
    """An immutable decision tree. `build` and `fit` make one, and so can you.

    Without a `schema`, it is inferred from the splits and leaves.

    >>> Tree(Branch(Threshold("age", 30), Leaf({"yes": 5}), Leaf({"no": 2})))
    <Tree for classification: 2 leaves, depth 1>
    """

    root: Node
    schema: Schema

    def __init__(self, root: Node, schema: Schema | None = None) -> None:
        check_node(root)
        if schema is None:
            schema = infer_schema(parts(root))
        elif not isinstance(schema, Schema):
            raise WrongTypeError(f"schema must be a Schema, not {options.show(schema)}.")
        root = fitting_root(root, schema)
        schema = with_positive(schema, lambda: getattr(root.summary, "counts", {}))
        object.__setattr__(self, "root", root)
        object.__setattr__(self, "schema", schema)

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
        node = self.root
        while (
            isinstance(node, Branch) and isinstance(node.split, AllOf) and node.left.n_leaves == 1
        ):
            node = node.right
        return isinstance(node, Leaf) and node is not self.root

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def __repr__(self) -> str:
        if self.is_list:
            return f"<Tree for {self.schema.task}: a list of {self.n_leaves:,} rules>"
        leaves = "1 leaf" if self.n_leaves == 1 else f"{self.n_leaves:,} leaves"
        return f"<Tree for {self.schema.task}: {leaves}, depth {self.depth:,}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self.root, self.schema)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from treerules.export.notebook import display_bundle

        return display_bundle(self)


def check_tree(tree: object) -> Tree:
    """`tree`, if it is one."""
    if not isinstance(tree, Tree):
        raise WrongTypeError(
            f"tree must be a Tree, as from build, fit or from_sklearn, not {options.show(tree)}."
        )
    return tree


def once_per_tree(derive: Callable[[Tree], Derived]) -> Callable[[Tree], Derived]:
    """Keep what `derive` returns on the tree. Callers must not change it."""

    @wraps(derive)
    def remembered(tree: Tree) -> Derived:
        derived: dict[object, Derived] = check_tree(tree)._derived
        if derive not in derived:
            derived[derive] = derive(tree)
        return derived[derive]

    return remembered
