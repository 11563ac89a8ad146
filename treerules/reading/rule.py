"""One rule, and how it reads."""

from typing import Any

import attrs

from treerules.formatting import amount, value_text
from treerules.model.conditions import Condition
from treerules.model.summaries import ClassCounts, Summary
from treerules.model.values import Value
from treerules.model.wording import all_of, phrase
from treerules.reading.outcomes import Voice

NO_EARLIER_RULE = "no earlier rule"


@attrs.frozen(weakref_slot=False)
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

    _voice: Voice = attrs.field(eq=False, repr=False)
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
        return " and ".join(parts_of(self, exact=False, stands_alone=True)) or "always"

    @property
    def then(self) -> str:
        """The outcome and what stands behind it, as one line of text."""
        return f"{headline(self)} ({notes_of(self)})"

    @property
    def probabilities(self) -> dict[Value, float]:
        """The share of each class that the rule's training rows have. Empty for numbers."""
        if not isinstance(self.summary, ClassCounts):
            return {}
        total = sum(self.summary.weights)
        weights = dict(zip(self.summary.labels, self.summary.weights, strict=True))
        return {
            label: weights[label] / total
            for label in self._voice.schema.shown_classes
            if label in weights
        }

    @property
    def title(self) -> str:
        """The rule's number and, unless it is in a list, its path."""
        return f"rule {self.number}" + (
            f" [{self.path}]" if self.path and not self._voice.is_list else ""
        )

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, with the conditions as text and a `P(label)` by class."""
        shares = {f"P({label})": share for label, share in self.probabilities.items()}
        return (
            {name: getattr(self, name) for name in PLAIN_FIELDS}
            | {"conditions": self.when}
            | shares
        )

    def __str__(self) -> str:
        return f"{self.title}: {'if ' if self.path else ''}{self.when} then {self.then}"


PLAIN_FIELDS = [
    name
    for name in attrs.fields_dict(Rule)
    if name[0] != "_" and name not in ("summary", "follows_earlier")
]


def voice_in(rule: Rule) -> Voice:
    """How the rule's tree speaks."""
    return rule._voice


def parts_of(rule: Rule, *, exact: bool, stands_alone: bool) -> list[str]:
    """What is joined by "and". A list that is shown whole need not mention earlier rules."""
    schema, says_earlier = rule._voice.schema, rule.follows_earlier and stands_alone
    exact = exact or not schema.from_training
    phrases = [phrase(each, schema, exact=exact) for each in rule.conditions]
    return all_of(phrases, has_more=says_earlier) + ([NO_EARLIER_RULE] if says_earlier else [])


def headline(rule: Rule) -> str:
    """The label, the number or, in a risk tree, the rate."""
    if rule.spread is not None:
        return amount(float(rule.prediction), rule.spread)
    return (
        rule._voice.risk(rule.summary)
        if rule._voice.schema.leads_with_risk
        else value_text(rule.prediction)
    )


def notes_of(rule: Rule) -> str:
    """What stands behind the headline."""
    voice = rule._voice
    notes = [voice.evidence(rule.summary, rule.confidence, rule.spread)]
    if voice.schema.leads_with_risk and (
        rule.reason or voice.schema.cutoff or not voice.has_one_answer
    ):
        notes.append(f"predicts {value_text(rule.prediction)}")
    if rule._held_out_text is not None:
        notes.append(f"held out: {rule._held_out_text}")
    if rule.reason is not None:
        notes.append(f"override: {value_text(rule.reason)}")
    return "; ".join(notes)
