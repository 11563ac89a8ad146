"""A tree as blocks of guarded outcomes: the one form that every language is printed from.

The child with fewer leaves is nested, and the other continues the chain. Each level of nesting at
least halves the leaves, so nesting never passes log2(leaves), and printers may recurse on it.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from treerules import options
from treerules.arrays.flat import flatten
from treerules.model.conditions import Condition, Membership
from treerules.model.figures import evidence
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Feature
from treerules.model.tree import Tree, check_tree
from treerules.model.values import Value, spelling
from treerules.reading.rules import leaf_facts
from treerules.routing.predicting import leaf_probabilities

Output = Literal["prediction", "probabilities", "rule"]
OUTPUTS: tuple[Output, ...] = ("prediction", "probabilities", "rule")


class Outcome(NamedTuple):
    """What to return, and a note for a comment. The note is safe to print in any language."""

    value: Value | list[float]
    note: str


class Block(NamedTuple):
    """The first guard that holds decides. If none does, `otherwise` is the answer."""

    guards: list["Guard"]
    otherwise: Outcome


# All of its conditions must hold.
Guard = tuple[Sequence[Condition], Block | Outcome]


class Input(NamedTuple):
    """A column that the code reads."""

    feature: Feature
    is_listed: bool  # whether any split lists its values
    # The text values that must be accepted as they are: those that splits list, and the other
    # spellings and blanks that training saw. Nothing else of the training data enters the code.
    spelt: tuple[str, ...]

    @property
    def reader(self) -> str:
        """How a value is read: as its kind, or as a "flag", which is a number or a Boolean."""
        return "flag" if self.feature.takes_booleans else self.feature.kind


class Program(NamedTuple):
    """Everything that a printer needs."""

    inputs: dict[str, Input]  # in training order
    body: Block
    output: Output
    classes: tuple[Value, ...]
    # The type of a prediction or a rule number.
    returns: type


def lower(tree: Tree, output: object) -> Program:
    """The program that gives `output` for a row."""
    classes = check_tree(tree).schema.classes or ()
    kind = options.one_of("output", output, OUTPUTS)
    returns = int if kind == "rule" else type(classes[0]) if classes else float
    return Program(
        _inputs(tree), _block(tree.root, 0, _outcomes(tree, kind)), kind, classes, returns
    )


def _outcomes(tree: Tree, output: Output) -> list[Outcome]:
    facts = leaf_facts(tree)
    numbers = range(1, tree.n_leaves + 1)
    values = facts.prediction if output == "prediction" else numbers
    if output == "probabilities":
        values = leaf_probabilities(tree).tolist()
    notes = [
        f"rule {number}: {backing}"
        if reason is None
        else f"rule {number}: {backing}; override: {comment_text(reason)}"
        for number, backing, reason in zip(
            numbers,
            map(evidence, facts.rows, facts.confidence, facts.spread),
            facts.reason,
            strict=True,
        )
    ]
    return list(map(Outcome, values, notes))


def _block(node: Node, first_leaf: int, outcomes: list[Outcome]) -> Block:
    guards: list[Guard] = []
    while isinstance(node, Branch):
        n_left, n_right = node.left.n_leaves, node.right.n_leaves
        left, right = node.split.side(True), node.split.side(False)
        # Between equals, the guard that need not mention missing values reads better.
        if n_left < n_right or (n_left == n_right and not left[0].missing):
            guard, nested, at = left, node.left, first_leaf
            node, first_leaf = node.right, first_leaf + n_left
        else:
            guard, nested, at, node = right, node.right, first_leaf + n_left, node.left
        guards.append(
            (guard, _block(nested, at, outcomes) if nested.n_leaves > 1 else outcomes[at])
        )
    return Block(guards, outcomes[first_leaf])


def _inputs(tree: Tree) -> dict[str, Input]:
    listed: dict[str, set[Value]] = {}
    for branch in flatten(tree).branches:
        for condition in branch.split.side(True):
            values = condition.values if isinstance(condition, Membership) else ()
            listed.setdefault(condition.feature, set()).update(values)
    inputs = {}
    for feature in (each for each in tree.schema.features if each.name in listed):
        watched = {""} | {spelling(v) for v in listed[feature.name] if isinstance(v, str)}
        spelt = [v for v in feature.codes if isinstance(v, str) and spelling(v) in watched]
        inputs[feature.name] = Input(feature, bool(listed[feature.name]), tuple(spelt))
    return inputs


def describe_output(program: Program) -> str:
    """What the code returns, in words that hold none of the user's text."""
    if program.output == "prediction":
        return "the predicted class" if program.classes else "the predicted number"
    return (
        "the number of the rule that applies"
        if program.output == "rule"
        else "each class's probability"
    )


def comment_text(text: str) -> str:
    """A user's text in quotes, unable to end a comment, continue it or direct a tool.

    Line breaks would end it. `*/` ends a block, `??` starts a C trigraph, `${` is replaced by
    Spark, and a second `#` could hold a linter's directive.
    """
    quoted = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in quoted)
    for risky in ("*/", "/*", "??", "??", "${"):
        shown = shown.replace(risky, f"{risky[0]}\\{risky[1]}")
    return re.sub(r"#(?=\s*[a-zA-Z])", r"#\\", shown)
