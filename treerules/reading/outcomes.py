"""What each leaf says, and the one wording of that, for text, diagrams and code comments."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats
from treerules.formatting import amount, percent, plural, rate_text, value_text
from treerules.model.schema import Schema
from treerules.model.summaries import ClassCounts, Summary
from treerules.model.tree import Tree, once_per_tree
from treerules.model.values import Value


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


class Voice(NamedTuple):
    """How one tree speaks of its leaves."""

    schema: Schema
    is_list: bool
    is_weighted: bool  # whether shares are of weight, and not of rows
    overall_rate: float  # of the positive class, or the mean
    has_one_answer: bool  # whether every leaf gives the same label

    def class_name(self, label: Value, text: Callable[[str], str] = value_text) -> str:
        """A label that can stand after a percentage. `text` makes users' text safe."""
        if isinstance(label, str):
            return text(label)
        return f"{text(self.schema.target)}={label}" if self.schema.target else str(label)

    def rate(self, summary: Summary) -> float:
        """The share of the positive class in a summary."""
        assert isinstance(summary, ClassCounts)
        weights = dict(zip(summary.labels, summary.weights, strict=True))
        return weights.get(self.schema.positive, 0.0) / sum(summary.weights)  # type: ignore[arg-type]

    def risk(self, summary: Summary, text: Callable[[str], str] = value_text) -> str:
        """Such as "31% churn"."""
        return (
            f"{rate_text(self.rate(summary))} "
            f"{self.class_name(cast('Value', self.schema.positive), text)}"
        )

    def lift(self, summary: Summary) -> str:
        """Such as "lift 3.5"."""
        return f"lift {self.rate(summary) / (self.overall_rate or 1.0):.2f}".removesuffix("0")

    def share_of(self, share: float, rows: int) -> str:
        """Such as "93% of 250 rows"."""
        figure = rate_text(share) if self.schema.leads_with_risk else percent(share)
        return f"{figure} {'by weight of' if self.is_weighted else 'of'} {plural(rows, 'row')}"

    def evidence(self, summary: Summary, confidence: float | None, spread: float | None) -> str:
        """What stands behind a leaf's answer or, in a risk tree, behind its rate."""
        if not summary.rows:
            return "no rows"
        if confidence is not None and not self.schema.leads_with_risk:
            return self.share_of(confidence, summary.rows)
        rows = plural(summary.rows, "row")
        if self.schema.criterion == "poisson":
            return f"{rows}, exposure {amount(summary.weight)}"
        if confidence is not None:
            return f"{self.lift(summary)}{' by weight' if self.is_weighted else ''}, {rows}"
        return (
            f"{rows}, {'weighted ' if self.is_weighted else ''}sd {amount(spread or 0.0)}"
            if summary.rows > 1
            else rows
        )


@once_per_tree
def voice_of(tree: Tree) -> Voice:
    """How a tree speaks."""
    stats = flatten(tree).leaf_stats
    weight = stats.sample_weight()
    return Voice(
        tree.schema,
        tree.is_list,
        not np.allclose(weight, stats.rows, rtol=1e-9, atol=0),
        float(weight @ stats.rate() / (weight.sum() or 1.0)),
        bool((stats.prediction == stats.prediction[0]).all()),
    )
