"""Why a tree answers as it does: one row's reasons, and the columns that matter."""

from typing import Any

import attrs

from treerules.arrays.flat import flatten
from treerules.formatting import value_text
from treerules.model.column_types import bound_text
from treerules.model.conditions import Condition
from treerules.model.feature import Feature
from treerules.model.schema import Schema
from treerules.model.tree import Tree, descend, path_to
from treerules.model.values import Name, Value
from treerules.model.wording import left_out_notes, phrase
from treerules.reading.outcomes import leaf_facts, voice_of
from treerules.reading.rule import NO_EARLIER_RULE, Rule
from treerules.reading.rules import Trail
from treerules.routing.predicting import one_row


@attrs.frozen
class Step:
    """A condition of the deciding rule, and the row's own value, which is None if missing."""

    condition: Condition
    value: Any
    is_new: bool
    _text: str = attrs.field(eq=False, repr=False)

    def __str__(self) -> str:
        return self._text


@attrs.frozen(repr=False)
class Explanation:
    """The rule that decided a row, and `steps`: each `condition`, `value` and `is_new`."""

    rule: Rule
    steps: tuple[Step, ...]
    _afterword: tuple[str, ...] = attrs.field(default=(), eq=False)

    @property
    def prediction(self) -> Value:
        """The rule's prediction."""
        return self.rule.prediction

    def __repr__(self) -> str:
        return "\n  ".join(
            [f"{self.rule.title}: {self.rule.then}", *map(str, self.steps), *self._afterword]
        )


def explain(tree: Tree, row: Any) -> Explanation:
    """Why one row gets its prediction. `row` is as for `predict_one`.

    >>> explain(build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"]), {"age": None})
    rule 2 [R]: yes (100% of 2 rows)
      age is missing (training saw no blanks here), which meets: age > 50 or missing
    """
    values, schema = one_row(tree).read(row), tree.schema
    leaf = flatten(tree).first_leaf[one_row(tree).leaf(values)].item()
    path = path_to(tree, leaf + 1)
    trail, asked = Trail({}), dict[Name, None]()
    for branch, step in zip(descend(tree, path)[0], path, strict=True):
        trail = trail.extended(branch.split, step == "L")
        asked |= dict.fromkeys(each.feature for each in branch.split.side(True))
    facts: list[Any] = [column[leaf] for column in leaf_facts(tree)]
    rule = Rule(
        voice_of(tree), leaf + 1, path, tuple(trail.known.values()), trail.follows_earlier, *facts
    )
    steps = [_step(each, values[name], schema) for name, each in trail.known.items()]
    afterword = (
        [f"{'and ' if steps else ''}{NO_EARLIER_RULE} applies"] if trail.follows_earlier else []
    )
    for name in (name for name in asked if name not in trail.known):  # of earlier rules
        if _novelty(values[name], schema.feature(name), schema):
            afterword.append(_statement(values[name], schema.feature(name), schema))
    return Explanation(rule, tuple(steps), (*afterword, *left_out_notes(schema)))


def _step(condition: Condition, value: Any, schema: Schema) -> Step:
    feature = schema.feature(condition.feature)
    is_novel = bool(_novelty(value, feature, schema))
    met = phrase(condition, schema, exact=is_novel)
    return Step(
        condition,
        value,
        is_novel and value is not None,
        f"{_statement(value, feature, schema)}, which meets: {met}",
    )


def _novelty(value: Any, feature: Feature, schema: Schema) -> str:
    """A note, if this is a case that training never saw."""
    if value is None:
        return (
            " (training saw no blanks here)"
            if schema.from_training and not feature.has_missing
            else ""
        )
    return (
        " (new: not seen in training)"
        if feature.categories is not None and value not in feature.codes
        else ""
    )


def _statement(value: Any, feature: Feature, schema: Schema) -> str:
    shown = "missing" if value is None else bound_text(value)
    if isinstance(value, bool) and schema.from_training:
        shown = "yes" if value else "no"
    return f"{value_text(feature.name)} is {shown}{_novelty(value, feature, schema)}"


def feature_importance(tree: Tree) -> dict[Any, float]:
    """Each column's share of the impurity that the splits remove, largest first.

    The shares sum to 1, or are all 0 if no split removes any. An `AllOf` shares its part equally
    among its columns.

    >>> feature_importance(build({"a": [1, 1, 1], "b": [1, 2, 3]}, ["no", "yes", "yes"]))
    {'b': 1.0, 'a': 0.0}
    """
    flat = flatten(tree)
    gains = flat.shape.gains(flat.node_stats.impurity()).clip(min=0)[flat.shape.is_branch]
    shares = dict.fromkeys(tree.schema.positions, 0.0)
    for branch, share in zip(flat.branches, (gains / (gains.sum() or 1.0)).tolist(), strict=True):
        names = {condition.feature for condition in branch.split.side(True)}
        for name in names:
            shares[name] += share / len(names)
    whole = sum(shares.values()) or 1.0  # 1, but for rounding
    return {
        name: share / whole for name, share in sorted(shares.items(), key=lambda pair: -pair[1])
    }
