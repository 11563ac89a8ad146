"""A tree as rules."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from treerules.arrays.basics import sum_by
from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats
from treerules.errors import ExportError
from treerules.model.conditions import Condition, narrowed
from treerules.model.figures import amount, evidence, plural, prediction_text
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Loss
from treerules.model.summaries import ClassCounts, Summary
from treerules.model.tree import Tree, check_tree, once_per_tree
from treerules.model.values import Value, value_text
from treerules.routing.scoring import route_if_given

_MOST_PATH_LETTERS = 2_000_000_000


@attrs.frozen(weakref_slot=False)
class Rule:
    """One leaf, and the conditions that lead to it, merged by column.

    For classes, `confidence` is the share of its training rows that are of the predicted class.
    For numbers, `spread` is their standard deviation. `reason` is set if the leaf is overridden.
    The held-out fields are None unless `rules` was given rows.

    >>> rule = rules(build({"age": [10, 20, 30]}, ["no", "yes", "no"]))[1]
    >>> rule.number, rule.path, rule.when, rule.prediction
    (2, 'RL', '15 < age <= 25', 'yes')
    """

    number: int
    path: str
    conditions: tuple[Condition, ...]
    prediction: Value
    rows: int
    confidence: float | None
    spread: float | None
    reason: str | None
    summary: Summary
    held_out_rows: int | None = None
    held_out_error: float | None = None

    @property
    def when(self) -> str:
        """The conditions as one line of text."""
        texts = list(map(str, self.conditions))
        if len(texts) > 1:
            texts = [f"({text})" if text.endswith(" or missing") else text for text in texts]
        return " and ".join(texts) or "always"

    @property
    def then(self) -> str:
        """The prediction and what stands behind it, as one line of text."""
        notes = [evidence(self.rows, self.confidence, self.spread)]
        if self.held_out_rows is not None:
            notes.append(f"held out: {plural(self.held_out_rows, 'row')}")
        if self.held_out_error is not None:
            notes[-1] += f", error {amount(self.held_out_error)}"
        if self.reason is not None:
            notes.append(f"override: {value_text(self.reason)}")
        return f"{prediction_text(self.prediction, self.spread)} ({'; '.join(notes)})"

    @property
    def probabilities(self) -> dict[Value, float]:
        """The share of each class that the rule's training rows have. Empty for numbers."""
        if not isinstance(self.summary, ClassCounts):
            return {}
        total = sum(self.summary.weights)
        return {
            label: weight / total
            for label, weight in zip(self.summary.labels, self.summary.weights, strict=True)
        }

    @property
    def title(self) -> str:
        """The rule's number and path."""
        return f"rule {self.number} [{self.path}]" if self.path else f"rule {self.number}"

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, with the conditions as text and a `P(label)` by class."""
        fields = attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("summary"))
        shares = {f"P({label})": share for label, share in self.probabilities.items()}
        return {**fields, "conditions": self.when, **shares}

    def __str__(self) -> str:
        return f"{self.title}: {'if ' if self.conditions else ''}{self.when} then {self.then}"


class Rules(tuple[Rule, ...]):
    """A tuple of rules that prints as a list. `to_dicts` makes it ready for a data frame."""

    __slots__ = ()

    def to_dicts(self) -> list[dict[str, Any]]:
        """One dict for each rule, without the fields that no rule has."""
        records = [rule.to_dict() for rule in self]
        used = {key for record in records for key, value in record.items() if value is not None}
        blank: dict[str, float | None] = dict.fromkeys(
            [key for key in attrs.fields_dict(Rule) if key in used]
        )
        blank |= dict.fromkeys(sorted(used - set(blank)), 0.0)
        return [
            {key: record.get(key, absent) for key, absent in blank.items()} for record in records
        ]

    def __repr__(self) -> str:
        return "\n".join(map(str, self))


class LeafFacts(NamedTuple):
    """What each leaf says, in rule order. The fields are those of `Rule`."""

    prediction: list[Value]
    rows: list[int]
    confidence: list[float] | list[None]
    spread: list[float] | list[None]
    reason: list[str | None]
    summary: list[Summary]


@once_per_tree
def leaf_facts(tree: Tree) -> LeafFacts:
    """The facts that every output gives about the leaves."""
    stats, leaves = flatten(tree).leaf_stats, flatten(tree).leaves
    absent = [None] * len(leaves)
    return LeafFacts(
        stats.answers().tolist(),
        stats.rows.tolist(),
        stats.confidence().tolist() if isinstance(stats, ClassStats) else absent,
        absent if isinstance(stats, ClassStats) else stats.spread().tolist(),
        [leaf.override.reason if leaf.override else None for leaf in leaves],
        [leaf.summary for leaf in leaves],
    )


def _paths_and_conditions(tree: Tree) -> Iterator[tuple[str, tuple[Condition, ...]]]:
    pending: list[tuple[Node, str, dict[str, Condition]]] = [(tree.root, "", {})]
    while pending:
        node, path, known = pending.pop()
        while isinstance(node, Branch):
            pending.append((node.right, path + "R", narrowed(known, node.split.condition(False))))
            known = narrowed(known, node.split.condition(True))
            node, path = node.left, path + "L"
        yield path, tuple(known.values())


def rules(
    tree: Tree,
    X: Any = None,
    y: Any = None,
    *,
    loss: Loss | None = None,
    sample_weight: Any = None,
) -> Rules:
    """One `Rule` for each leaf. Any row meets exactly one.

    Given held-out rows, each rule also has the number that it covers and its `error` on them.

    >>> rules(build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"]))
    rule 1 [L]: if age <= 50 then no (100% of 2 rows)
    rule 2 [R]: if age > 50 or missing then yes (100% of 2 rows)
    """
    loss, count = check_tree(tree).schema.loss(loss), tree.n_leaves
    shape = flatten(tree).shape
    if shape.depth[~shape.is_branch].sum() > _MOST_PATH_LETTERS:
        raise ExportError(
            f"The tree is {tree.depth:,} deep, so its rules' paths would take over "
            f"{_MOST_PATH_LETTERS:,} letters. Prune it first."
        )
    held_out: Iterable[int | None] = [None] * count
    errors: list[float | None] = [None] * count
    if (routed := route_if_given(tree, X, y, sample_weight)) is not None:
        leaf = flatten(tree).first_leaf.take(routed.node)
        held_out = np.bincount(leaf, minlength=count).tolist()
        losses = sum_by(leaf, routed.losses(flatten(tree).leaf_stats, loss, leaf), count).tolist()
        weights = sum_by(leaf, routed.cost, count).tolist()
        errors = [
            total / weight if weight else None
            for total, weight in zip(losses, weights, strict=True)
        ]
    paths, conditions = zip(*_paths_and_conditions(tree), strict=True)
    return Rules(
        map(Rule, range(1, count + 1), paths, conditions, *leaf_facts(tree), held_out, errors)
    )
