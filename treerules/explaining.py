"""A tree as rules, one row's reasons, and the columns that matter."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from treerules.errors import ExportError
from treerules.model import unchecked
from treerules.model.conditions import Condition, narrowed
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Loss
from treerules.model.stats import ClassStats, leaf_stats, node_stats, sum_by
from treerules.model.summaries import ClassCounts, Summary
from treerules.model.tree import Tree, check_tree, layout, once_per_tree
from treerules.model.values import Value, number_text, value_text
from treerules.model.wording import amount, evidence, plural, prediction_text
from treerules.routing.predicting import one_row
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
    stats, leaves = leaf_stats(tree), layout(tree).leaves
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
    shape = layout(tree).shape
    if shape.depth[~shape.is_branch].sum() > _MOST_PATH_LETTERS:
        raise ExportError(
            f"The tree is {tree.depth:,} deep, so its rules' paths would take over "
            f"{_MOST_PATH_LETTERS:,} letters. Prune it first."
        )
    held_out: Iterable[int | None] = [None] * count
    errors: list[float | None] = [None] * count
    if (routed := route_if_given(tree, X, y, sample_weight)) is not None:
        leaf = layout(tree).first_leaf.take(routed.node)
        held_out = np.bincount(leaf, minlength=count).tolist()
        losses = sum_by(leaf, routed.losses(leaf_stats(tree), loss, leaf), count).tolist()
        weights = sum_by(leaf, routed.cost, count).tolist()
        errors = [
            total / weight if weight else None
            for total, weight in zip(losses, weights, strict=True)
        ]
    paths, conditions = zip(*_paths_and_conditions(tree), strict=True)
    return Rules(
        unchecked.many(
            Rule,
            count,
            number=range(1, count + 1),
            path=paths,
            conditions=conditions,
            held_out_rows=held_out,
            held_out_error=errors,
            **leaf_facts(tree)._asdict(),
        )
    )


@attrs.frozen
class Step:
    """A condition of the deciding rule, and the row's own value, which is None if missing."""

    condition: Condition
    value: Value | None
    is_new: bool

    def __str__(self) -> str:
        if self.value is None:
            value = "missing"
        else:
            value = (
                number_text(self.value) if isinstance(self.value, float) else value_text(self.value)
            )
        note = " (new: not seen in training)" if self.is_new else ""
        return (
            f"{value_text(self.condition.feature)} is {value}{note}, which meets: {self.condition}"
        )


@attrs.frozen(repr=False)
class Explanation:
    """The rule that decided a row, and `steps`: each `condition`, `value` and `is_new`."""

    rule: Rule
    steps: tuple[Step, ...]

    @property
    def prediction(self) -> Value:
        """The rule's prediction."""
        return self.rule.prediction

    def __repr__(self) -> str:
        return "\n  ".join([f"{self.rule.title}: {self.rule.then}", *map(str, self.steps)])


def explain(tree: Tree, row: Any) -> Explanation:
    """Why one row gets its prediction. `row` is as for `predict_one`.

    >>> explain(build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"]), {"age": None})
    rule 2 [R]: yes (100% of 2 rows)
      age is missing, which meets: age > 50 or missing
    """
    values = one_row(tree).read(row)
    node, path, leaf = tree.root, [], 0
    known: dict[str, Condition] = {}
    while isinstance(node, Branch):
        left, right = node.split.conditions()
        goes_left = left.holds(values[left.feature])
        known = narrowed(known, left if goes_left else right)
        path.append("L" if goes_left else "R")
        leaf += 0 if goes_left else node.left.n_leaves
        node = node.left if goes_left else node.right
    facts: list[Any] = [column[leaf] for column in leaf_facts(tree)]
    steps = []
    for name, condition in known.items():
        feature, value = tree.schema.feature(name), values[name]
        is_new = feature.categories is not None and value is not None and value not in feature.codes
        steps.append(Step(condition, value, is_new))
    return Explanation(Rule(leaf + 1, "".join(path), tuple(known.values()), *facts), tuple(steps))


def feature_importance(tree: Tree) -> dict[str, float]:
    """Each column's share of the impurity that the splits remove, largest first.

    The shares sum to 1, or are all 0 if no split removes any.

    >>> feature_importance(build({"a": [1, 1, 1], "b": [1, 2, 3]}, ["no", "yes", "yes"]))
    {'b': 1.0, 'a': 0.0}
    """
    numbered, positions = layout(tree), tree.schema.positions
    gains = numbered.shape.gains(node_stats(tree).impurity())[numbered.shape.is_branch]
    feature = np.array([positions[each.split.feature] for each in numbered.branches], np.int64)
    totals = sum_by(feature, gains, len(positions))
    shares = (totals / (totals.sum() or 1.0)).tolist()
    return dict(sorted(zip(positions, shares, strict=True), key=lambda pair: -pair[1]))
