"""One row's reasons."""

from functools import reduce
from typing import Any

import attrs

from treerules.arrays.flat import flatten
from treerules.model.conditions import Condition, narrowed
from treerules.model.nodes import Branch
from treerules.model.tree import Tree
from treerules.model.values import Value, number_text, value_text
from treerules.reading.rules import Rule, leaf_facts
from treerules.routing.one_row import one_row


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
    flat, end = flatten(tree), one_row(tree).leaf(values)
    node, path, leaf = 0, [], flat.first_leaf[end].item()
    known: dict[str, Condition] = {}
    while isinstance(branch := flat.nodes[node], Branch):
        goes_left = bool(end < flat.shape.right[node])
        known = reduce(narrowed, branch.split.side(goes_left), known)
        path.append("L" if goes_left else "R")
        node = node + 1 if goes_left else flat.shape.right[node]
    facts: list[Any] = [column[leaf] for column in leaf_facts(tree)]
    steps = []
    for name, condition in known.items():
        feature, value = tree.schema.feature(name), values[name]
        is_new = feature.categories is not None and value is not None and value not in feature.codes
        steps.append(Step(condition, value, is_new))
    return Explanation(Rule(leaf + 1, "".join(path), tuple(known.values()), *facts), tuple(steps))
