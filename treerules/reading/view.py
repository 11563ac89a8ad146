"""The one view of a tree's rules, which text, tables, cards, explanations and comments all show."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import attrs

from treerules.arrays.flat import flatten
from treerules.errors import ExportError
from treerules.formatting import amount, percent, rate_text, value_text
from treerules.model import Name, Value
from treerules.model.conditions import Condition, Phrase, both
from treerules.model.nodes import Branch
from treerules.model.summaries import ClassCounts, Summary
from treerules.model.target_types import Quote, Risk
from treerules.model.tree import Tree, leading_rules, once_per_tree
from treerules.model.wording import all_of, left_out_notes, phrase

Known = dict[Name, Condition]  # the conditions on the way down a tree, merged by column
NO_EARLIER_RULE = "no earlier rule"
TRAINING_ONLY = "The rules' figures are of training rows."
_IN_BRIEF: dict[str, Callable[[float], str]] = {
    "accuracy": lambda share: f"{percent(share)} right",
    "recall": lambda share: f"recall {rate_text(share)}",
    "precision": lambda share: f"precision {rate_text(share)}",
    "flagged": lambda share: f"{rate_text(share)} flagged",
    "auc": "AUC {:.2f}".format,
    "r2": "R² {:z.2f}".format,
    "rmse": lambda error: f"RMSE {amount(error)}",
    "deviance": lambda loss: f"Poisson deviance {amount(loss)}",
}
_MOST_PATH_LETTERS = 2_000_000_000


class RuleView:
    """What a tree says at each leaf. Leaves are in the order of their rules, and count from 0."""

    def __init__(self, tree: Tree) -> None:
        flat = flatten(tree)
        self.schema, self.is_list, self.leaves = tree.schema, tree.is_list, flat.leaves
        self.facts = flat.facts(flat.leaf_stats)
        predictions = flat.leaf_stats.prediction
        self._has_one_answer = bool((predictions == predictions[0]).all())
        # A rate alone would hide a rule's label, unless all of them have the same.
        self.shows_labels = bool(tree.schema.cutoff) or not self._has_one_answer
        # Leaves that were made by hand, only to hold an answer, have one row each.
        self.has_counts = tree.schema.from_training or bool(flat.leaf_stats.rows.max() > 1)
        self._cross_validated, self._n_leading_rules = tree.cross_validated, leading_rules(tree)[0]

    def source_of_figures(self) -> list[str]:
        """The line that says what the figures were measured on, if there are any."""
        if not self._cross_validated:
            return [TRAINING_ONLY] * self.has_counts
        figures, schema = self._cross_validated, self.schema
        shown = ["accuracy", "r2", "rmse", "deviance", *["auc"] * schema.leads_with_risk]
        # Where rules were chosen to flag cases, accuracy alone says little of them.
        if self.shows_labels and (schema.costs or any(leaf.override for leaf in self.leaves)):
            shown += ["recall", "precision", "flagged"]
        parts = [_IN_BRIEF[name](figures[name]) for name in shown if name in figures]
        own = "The rules' own figures are of training rows."
        return [f"Cross-validated: {', '.join(parts)}. {own}"] if parts else [TRAINING_ONLY]

    def caveats(self, quote: Quote = value_text, *, names_functions: bool) -> list[str]:
        """What every output says of the tree as a whole."""
        notes, n_classes = left_out_notes(self.schema, quote), len(self.schema.class_codes)
        if not self._has_one_answer or n_classes < 2:
            return notes
        label = self.facts[0].prediction
        ways = [("a cut-off", "with_cutoff")] * (n_classes == 2) + [("a goal", "fit_rules")]
        how = " or ".join(way + f" ({call})" * names_functions for way, call in ways)
        label = quote(label) if isinstance(label, str) else label
        return [f"Every rule predicts {label}. To flag cases, set {how}.", *notes]

    def is_written(self, leaf: int) -> bool:
        """Whether a rule is a policy's, and so should read as its author wrote it."""
        is_learned_list = self.is_list and self.schema.classes and not self.leaves[leaf].override
        return leaf < self._n_leading_rules and not is_learned_list

    def closing_lines(self, *, exact: bool) -> list[str]:
        """What text ends with. Only there is a reader told how to see every case."""
        lines = [] if exact and not self._cross_validated else self.source_of_figures()
        if not exact and self.schema.from_training and len(self.leaves) > 1:
            lines.append("For blanks and new values, see to_text(tree, exact=True).")
            lines = lines if self._cross_validated else [" ".join(lines)]
        return lines + self.caveats(names_functions=True)

    def rule(self, leaf: int, path: str, known: Known, is_later: bool, held_out: Any) -> Rule:
        """A leaf, given the way to it. A later rule has failed an `AllOf` on that way."""
        facts, node = self.facts[leaf], self.leaves[leaf]
        return Rule(
            view=self,
            number=leaf + 1,
            path=path,
            conditions=tuple(known.values()),
            follows_earlier=is_later,
            prediction=facts.prediction,
            rows=facts.rows,
            confidence=facts.confidence,
            spread=facts.spread,
            reason=node.reason,
            summary=node.summary,
            **held_out,
        )

    def support(self, leaf: int) -> str:
        """The rows that stand behind a leaf's answer."""
        facts = self.facts[leaf]
        return self.schema.target_type.support(facts) if facts.rows else "no rows"

    def comment(self, leaf: int, quote: Quote) -> str:
        """What generated code says beside a leaf's answer."""
        target, note = self.schema.target_type, self.support(leaf)
        if isinstance(target, Risk):
            note = f"{target.level(self.facts[leaf], quote)}, {note}"
        if reason := self.leaves[leaf].reason:
            note += f"; override: {quote(reason)}"
        return f"rule {leaf + 1}: {note}"

    def opening(self, leaf: int) -> str:
        """The words that lead into a rule of a list."""
        return "if" if leaf == 0 else "else if" if leaf < len(self.leaves) - 1 else "otherwise"


view_of = once_per_tree(RuleView)


@attrs.frozen(weakref_slot=False, kw_only=True)
class Rule:
    """One leaf, and the conditions that lead to it, merged by column. Those are always exact.

    For classes, `confidence` is the share of its training rows that are of the predicted class.
    For numbers, `spread` is their standard deviation. `reason` is set if the leaf is overridden.
    `follows_earlier` is set if a row must also meet no earlier rule, as in a list. The held-out
    fields are None unless `rules` was given rows.

    >>> rule = rules(build({"age": [10, 20, 30]}, ["no", "yes", "no"]))[1]
    >>> rule.number, rule.path, rule.when, rule.prediction
    (2, 'RL', '15 < age <= 25', 'yes')
    """

    _view: RuleView = attrs.field(eq=False, repr=False)
    number: int
    path: str
    conditions: tuple[Condition, ...]
    follows_earlier: bool
    prediction: Value
    rows: int
    confidence: float | None
    spread: float | None
    reason: str | None
    summary: Summary
    held_out_rows: int | None = None
    held_out_error: float | None = None
    _held_out_text: str | None = attrs.field(default=None, eq=False, repr=False)

    @property
    def when(self) -> str:
        """The conditions as one line of text."""
        return " and ".join(parts_of(self)) or "always"

    @property
    def then(self) -> str:
        """The outcome and what stands behind it, as one line of text."""
        return "{} ({})".format(*outcome_of(self))

    @property
    def probabilities(self) -> dict[Value, float]:
        """The share of each class that the rule's training rows have. Empty for numbers."""
        if not isinstance(self.summary, ClassCounts):
            return {}
        total = sum(self.summary.weights)
        weights = dict(zip(self.summary.labels, self.summary.weights, strict=True))
        shown = self._view.schema.shown_classes
        return {label: weights[label] / total for label in shown if label in weights}

    @property
    def title(self) -> str:
        """Such as "rule 3"."""
        return f"rule {self.number}"

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, with the conditions as text and a `P(label)` by class."""
        fields = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        shares = {f"P({label})": share for label, share in self.probabilities.items()}
        return fields | {"conditions": self.when} | shares

    def __str__(self) -> str:
        return f"{self.title}: {'if ' if self.path else ''}{self.when} then {self.then}"


_NOT_PLAIN = ("_view", "follows_earlier", "summary", "_held_out_text")
_PLAIN_FIELDS = [name for name in attrs.fields_dict(Rule) if name not in _NOT_PLAIN]


def view_in(rule: Rule) -> RuleView:
    return rule._view


def parts_of(rule: Rule, *, stands_alone: bool = True, **wording: Any) -> list[str]:
    """What is joined by "and". A list that is shown whole need not mention earlier rules."""
    earlier = [NO_EARLIER_RULE] if rule.follows_earlier and stands_alone else []
    wording["as_written"] = rule._view.is_written(rule.number - 1)
    phrases = [phrase(each, rule._view.schema, **wording) for each in rule.conditions]
    return all_of(phrases, has_more=bool(earlier)) + earlier


def when_in_order(rule: Rule, **wording: Any) -> list[str]:
    """What is joined by "and", where the rules stand in their own order."""
    without_any = "otherwise" if rule.path else "always"
    return parts_of(rule, stands_alone=False, **wording) or [without_any]


def outcome_of(rule: Rule) -> tuple[str, str]:
    """The label, number or rate that a rule leads with, and the notes that follow it."""
    view, leaf = rule._view, rule.number - 1
    target, notes = view.schema.target_type, view.support(leaf)
    if isinstance(target, Risk) and (rule.reason or view.shows_labels):
        notes += f"; predicts {value_text(rule.prediction)}"
    if rule._held_out_text is not None:
        notes += f"; held out: {rule._held_out_text}"
    if rule.reason is not None:
        notes += f"; override: {value_text(rule.reason)}"
    return target.headline(view.facts[leaf]), notes


def after(known: Known, side: Sequence[Condition]) -> Known:
    """What is known of the rows that go on to take one side of a split."""
    merged = known.copy()
    for condition in side:
        name = condition.feature
        merged[name] = both(merged[name], condition) if name in merged else condition
    return merged


def each_rule(tree: Tree, held_out: Iterable[dict[str, Any]]) -> Iterator[Rule]:
    """The rules in order, each with its `held_out` fields."""
    view, shape = view_of(tree), flatten(tree).shape
    if shape.depth[~shape.is_branch].sum() > _MOST_PATH_LETTERS:
        raise ExportError(
            f"The tree is {tree.depth:,} deep, so its rules' paths would take over "
            f"{_MOST_PATH_LETTERS:,} letters. Prune it first."
        )
    pending = [(tree.root, "", Known(), False)]
    for leaf, fields in zip(range(tree.n_leaves), held_out, strict=False):
        node, path, known, is_later = pending.pop()
        while isinstance(node, Branch):
            left, right = node.split.side(True), node.split.side(False)
            pending.append((node.right, path + "R", after(known, right), is_later or not right))
            node, path, known = node.left, path + "L", after(known, left)
        yield view.rule(leaf, path, known, is_later, fields)


class Descent(NamedTuple):
    """A node, and what its side of its parent's split adds to what is known."""

    node: int  # in pre-order
    path: str
    side: Sequence[Condition]  # the right of an `AllOf` has none
    phrases: list[Phrase]


def steps_down(tree: Tree, opened: Container[int], *, exact: bool) -> Iterator[Descent]:
    """The root, and the children of each `opened` branch, in pre-order."""
    flat, schema, view = flatten(tree), tree.schema, view_of(tree)
    pending = [(Descent(0, "", (), []), Known())]
    while pending:
        step, known = pending.pop()
        yield step
        if isinstance(node := flat.nodes[step.node], Branch) and step.node in opened:
            for letter, child in (("R", int(flat.shape.right[step.node])), ("L", step.node + 1)):
                side, above = node.split.side(letter == "L"), known.get
                words = partial(phrase, as_written=view.is_written(int(flat.first_leaf[child])))
                phrases = [words(c, schema, exact=exact, above=above(c.feature)) for c in side]
                below = Descent(child, step.path + letter, side, phrases)
                pending.append((below, after(known, side)))
