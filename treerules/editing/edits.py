"""Edits that need no rows."""

from collections.abc import Mapping
from typing import Any, cast

import attrs

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.to_nodes import rooted, with_root
from treerules.errors import OptionError, WrongTypeError
from treerules.model import Name, Value
from treerules.model.nodes import Branch, Leaf, Node, Override, preorder
from treerules.model.splits import AllOf, renamed
from treerules.model.tree import Tree, check_tree, descend, fold, path_to, replaced, with_children
from treerules.model.validation import fitting_override
from treerules.model.values import plain_name


def node_at(tree: Tree, path: str | int) -> Node:
    """The node at a path: "" is the root, and "LR" is the right child of its left child.

    Here and in every edit, a rule's number may stand for its path.

    >>> tree = build({"x": [1, 2, 3]}, ["a", "b", "b"])
    >>> node_at(tree, "R").summary.counts
    {'b': 2.0}
    """
    return descend(tree, path_to(tree, path))[1]


def collapse(tree: Tree, path: str | int) -> Tree:
    """Turn the branch at `path` into the leaf of all its training rows.

    At a rule of a list, this merges the rule with all the later ones.

    >>> collapse(build({"x": [1, 2, 3]}, ["a", "b", "b"]), "").n_leaves
    1
    """
    above, node = descend(tree, path := path_to(tree, path))
    if isinstance(node, Leaf):
        if not (path.endswith("L") and isinstance(above[-1].split, AllOf)):
            return tree
        node, path = above[-1], path[:-1]
    refuse_to_drop_overrides(node, f"Collapsing {path!r}")
    return with_root(tree, replaced(tree, path, Leaf(node.summary)))


def refuse_to_drop_overrides(node: Node, edit: str) -> None:
    """An override goes only when it is lifted."""
    for below in preorder(node):
        if isinstance(below, Leaf) and below.override is not None:
            raise OptionError(
                f"{edit} would drop an override ({below.reason or 'a fixed label'!r}). "
                "Lift it first, with override(tree, its_path, None)."
            )


def leaf_at(tree: Tree, path: str) -> Leaf:
    """The node at a path, which must be a leaf."""
    node = node_at(tree, path)
    if isinstance(node, Branch):
        raise OptionError(
            f"The node at {path!r} is a branch over {node.n_leaves:,} rules, not a leaf. "
            "Collapse it first, or use the path of one rule."
        )
    return node


def override(
    tree: Tree, path: str | int, prediction: Value | None, *, reason: str | None = None
) -> Tree:
    """Set the prediction of the leaf at `path` by policy. A prediction of None lifts an override.

    The leaf's counts stay true, the reason appears in every output, and no pruner removes it.

    >>> tree = override(build({"x": [1, 2, 3]}, ["a", "b", "b"]), "L", "b", reason="policy 4")
    >>> predict_one(tree, {"x": 1})
    'b'
    """
    path = path_to(tree, path)
    leaf, policy = leaf_at(tree, path), None
    if prediction is not None:
        if reason is None:
            raise WrongTypeError('override needs a reason, such as reason="policy 4.2".')
        policy = fitting_override(Override(prediction, reason), tree.schema)
    if policy == leaf.override:
        return tree
    return _relabelled(tree, with_root(tree, replaced(tree, path, Leaf(leaf.summary, policy))))


def _relabelled(tree: Tree, edited: Tree) -> Tree:
    """The edited tree, with the cross-validated figures if every rule answers as it did."""
    if tree.cross_validated is None:
        return edited
    before, after = (flatten(each).leaf_stats.prediction for each in (tree, edited))
    figures = tree.cross_validated if (before == after).all() else None
    return rooted(edited.root, edited.schema, figures)


def with_cutoff(tree: Tree, rate: float | None) -> Tree:
    """Label a leaf positive when its rate of the positive class is at least `rate`.

    The cut-off takes the place of the class weights, so `error` and `prune` use the costs that it
    implies. Counts and overrides stand. None lifts it, and brings the class weights back.

    >>> tree = build({"x": [0, 0, 0, 0, 1]}, ["no", "no", "no", "yes", "no"])
    >>> predict_one(tree, {"x": 0}), predict_one(with_cutoff(tree, 0.2), {"x": 0})
    ('no', 'yes')
    """
    schema = check_tree(tree).schema
    if len(schema.class_codes) != 2:
        raise OptionError("with_cutoff is for a tree of two classes.")
    if rate is not None and not 0 < (rate := options.finite_number("rate", rate)) < 1:
        raise OptionError(f"rate must be above 0 and below 1, such as 0.2 for 20%, not {rate:g}.")
    if rate == schema.cutoff:
        return tree
    return _relabelled(tree, rooted(tree.root, attrs.evolve(schema, cutoff=rate)))


def rename(tree: Tree, columns: Mapping[Any, Name]) -> Tree:
    """The tree with other names for some columns, given as `{old: new}`.

    >>> predict_one(rename(build({"x": [1, 2]}, ["a", "b"]), {"x": "AGE"}), {"AGE": 2})
    'b'
    """
    schema = check_tree(tree).schema
    options.of_type("columns", columns, Mapping, "a dict of old and new names")
    new = {name: name for name in schema.positions}
    new |= {schema.feature(old).name: plain_name(name) for old, name in columns.items()}
    features = [attrs.evolve(feature, name=new[feature.name]) for feature in schema.features]
    schema = attrs.evolve(schema, features=features)

    def with_new_names(branch: Branch, left: Node, right: Node) -> Node:
        if (split := renamed(branch.split, new.__getitem__)) == branch.split:
            return with_children(branch, left, right)
        return Branch(split, left, right)

    root: Node = fold(tree, lambda leaf: cast("Node", leaf), with_new_names)
    return tree if schema == tree.schema else rooted(root, schema, tree.cross_validated)
