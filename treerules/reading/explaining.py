"""Why a tree answers as it does: one row's reasons, and the columns that matter."""

from typing import Any

import attrs

from treerules.arrays.flat import flatten
from treerules.formatting import value_text
from treerules.model import Name, Value
from treerules.model.column_types import bound_text
from treerules.model.conditions import Condition
from treerules.model.schema import Schema
from treerules.model.tree import Tree, descend, path_to, questions
from treerules.model.wording import phrase
from treerules.reading.view import NO_EARLIER_RULE, Known, Rule, after, view_of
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
        heading = f"{self.rule.title}: {self.rule.then}"
        return "\n  ".join([heading, *map(str, self.steps), *self._afterword])


def explain(tree: Tree, row: Any) -> Explanation:
    """Why one row gets its prediction. `row` is as for `predict_one`.

    >>> explain(build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"]), {"age": None})
    rule 2: yes (100% of 2 rows)
      age is missing (training saw no blanks here), which meets: age > 50 or missing
    """
    follower, schema = one_row(tree), tree.schema
    values = follower.read(row)
    leaf = int(flatten(tree).first_leaf[follower.leaf(values)])
    path = path_to(tree, leaf + 1)
    known, asked, is_later = Known(), list[Name](), False
    for branch, letter in zip(descend(tree, path)[0], path, strict=True):
        side = branch.split.side(letter == "L")
        known, is_later = after(known, side), is_later or not side
        asked += [condition.feature for condition in branch.split.side(True)]
    is_written = view_of(tree).is_written(leaf)
    steps = [_step(each, values[name], schema, is_written) for name, each in known.items()]
    afterword = []
    if is_later:
        afterword.append(f"{'and ' if steps else ''}{NO_EARLIER_RULE} applies")
    for name in dict.fromkeys(asked):  # a new value may be why an earlier rule did not apply
        if name not in known and _novelty(name, values[name], schema):
            afterword.append(_statement(name, values[name], schema))
    rule = view_of(tree).rule(leaf, path, known, is_later, {})
    return Explanation(
        rule, tuple(steps), (*afterword, *view_of(tree).caveats(names_functions=True))
    )


def _step(condition: Condition, value: Any, schema: Schema, is_written: bool) -> Step:
    is_novel = bool(_novelty(condition.feature, value, schema))
    met = phrase(condition, schema, exact=is_novel, as_written=is_written)
    text = f"{_statement(condition.feature, value, schema)}, which meets: {met}"
    return Step(condition, value, is_novel and value is not None, text)


def _novelty(name: Name, value: Any, schema: Schema) -> str:
    """A note, if this is a case that training never saw."""
    feature = schema.feature(name)
    if value is None:
        is_unseen = schema.from_training and not feature.has_missing
        return " (training saw no blanks here)" if is_unseen else ""
    is_new = feature.categories is not None and value not in feature.codes
    is_new |= feature.is_binary and value not in (0, 1)
    return " (new: not seen in training)" if is_new else ""


def _statement(name: Name, value: Any, schema: Schema) -> str:
    shown = "missing" if value is None else bound_text(value)
    if isinstance(value, bool) and schema.from_training:
        shown = "yes" if value else "no"
    return f"{value_text(name)} is {shown}{_novelty(name, value, schema)}"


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
    for conditions, gain in zip(questions(tree), gains / (gains.sum() or 1.0), strict=True):
        names = {condition.feature for condition in conditions}
        for name in names:
            shares[name] += float(gain) / len(names)
    whole = sum(shares.values()) or 1.0  # 1, but for rounding
    return {name: shares[name] / whole for name in sorted(shares, key=lambda name: -shares[name])}
