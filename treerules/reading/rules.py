"""A tree as rules."""

from collections.abc import Iterator
from functools import reduce
from itertools import repeat
from typing import Any, NamedTuple, cast

import numpy as np

from treerules.arrays import sum_by
from treerules.arrays.flat import flatten
from treerules.errors import ExportError
from treerules.formatting import amount, html_table, html_text, plural
from treerules.model.conditions import Condition, narrowed
from treerules.model.nodes import Branch, Node
from treerules.model.schema import Loss
from treerules.model.splits import Split
from treerules.model.tree import Tree
from treerules.model.values import Name, Value
from treerules.model.wording import closing_line
from treerules.reading.layout import rule_lines
from treerules.reading.outcomes import leaf_facts, voice_of
from treerules.reading.rule import PLAIN_FIELDS, Rule, headline, notes_of, parts_of, voice_in
from treerules.routing.scoring import Routed, route_if_given

_MOST_PATH_LETTERS = 2_000_000_000
_MOST_RULES_IN_A_NOTEBOOK = 200


class Rules(tuple[Rule, ...]):
    """A tuple of rules that prints as a list. `to_dicts` makes it ready for a data frame."""

    __slots__ = ()

    def to_dicts(self) -> list[dict[str, Any]]:
        """One dict for each rule, without the fields that no rule has."""
        records = [rule.to_dict() for rule in self]
        used = {key for record in records for key, value in record.items() if value is not None}
        shares = [
            f"P({label})" for rule in self[:1] for label in voice_in(rule).schema.shown_classes
        ]
        blank = {
            key: None if key in PLAIN_FIELDS else 0.0
            for key in (*PLAIN_FIELDS, *shares)
            if key in used
        }
        return [
            {key: record.get(key, absent) for key, absent in blank.items()} for record in records
        ]

    def __repr__(self) -> str:
        return rules_text(self, exact=False) if self else ""

    def _repr_html_(self) -> str:
        is_list = bool(self) and voice_in(self[0]).is_list
        rows = []
        for rule in self[:_MOST_RULES_IN_A_NOTEBOOK]:
            when = "\nand ".join(parts_of(rule, exact=False, stands_alone=not is_list))
            opening = (
                ("if" if rule.number == 1 else "else if" if when else "otherwise")
                if is_list
                else rule.path
            )
            rows.append(
                [
                    str(rule.number),
                    opening,
                    when or ("" if is_list else "always"),
                    headline(rule),
                    notes_of(rule),
                ]
            )
        notes = _closing(self, exact=False)
        if len(self) > len(rows):
            notes.append(f"print() shows all {len(self):,} rules.")
        table = html_table(
            ["rule", "" if is_list else "path", "when", "then", "evidence"], rows, (1, 2, 3, 4)
        )
        return table + "".join(f"<p><small>{html_text(note)}</small></p>" for note in notes)


def rules_text(listed: Rules, *, exact: bool) -> str:
    """All of a tree's rules as text."""
    return "\n".join([*rule_lines(listed, exact=exact), *_closing(listed, exact=exact)])


def _closing(listed: Rules, *, exact: bool) -> list[str]:
    return (
        closing_line(voice_in(listed[0]).schema, exact=exact or len(listed) == 1) if listed else []
    )


class Trail(NamedTuple):
    """What is known of the rows that have come some way down a tree."""

    known: dict[Name, Condition]
    follows_earlier: bool = False

    def extended(self, split: Split, is_left: bool) -> "Trail":
        """The trail one step further."""
        conditions = split.side(is_left)
        return Trail(
            reduce(narrowed, conditions, self.known), self.follows_earlier or not conditions
        )


def _leaf_trails(tree: Tree) -> Iterator[tuple[str, tuple[Condition, ...], bool]]:
    pending: list[tuple[Node, str, Trail]] = [(tree.root, "", Trail({}))]
    while pending:
        node, path, trail = pending.pop()
        while isinstance(node, Branch):
            pending.append((node.right, path + "R", trail.extended(node.split, False)))
            trail, node, path = trail.extended(node.split, True), node.left, path + "L"
        yield path, tuple(trail.known.values()), trail.follows_earlier


def rules(
    tree: Tree,
    X: Any = None,
    y: Any = None,
    *,
    loss: Loss | None = None,
    sample_weight: Any = None,
) -> Rules:
    """One `Rule` for each leaf. The first that a row meets decides; in a tree it meets only one.

    Given held-out rows, each rule also has the number that it covers and its `error` on them.

    >>> for rule in rules(build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])):
    ...     print(rule)
    rule 1 [L]: if age <= 50 then no (100% of 2 rows)
    rule 2 [R]: if age > 50 then yes (100% of 2 rows)
    """
    shape, loss = flatten(tree).shape, tree.schema.loss(loss)
    if shape.depth[~shape.is_branch].sum() > _MOST_PATH_LETTERS:
        raise ExportError(
            f"The tree is {tree.depth:,} deep, so its rules' paths would take over "
            f"{_MOST_PATH_LETTERS:,} letters. Prune it first."
        )
    routed = route_if_given(tree, X, y, sample_weight)
    held_out = () if routed is None else zip(*_held_out(tree, routed, loss), strict=True)
    trails = zip(*_leaf_trails(tree), strict=True)
    return Rules(
        map(
            Rule,
            repeat(voice_of(tree)),
            range(1, tree.n_leaves + 1),
            *trails,
            *leaf_facts(tree),
            *held_out,
        )
    )


def _held_out(tree: Tree, routed: Routed, loss: Loss) -> Iterator[tuple[int, float | None, str]]:
    """Each rule's rows, its error, and words that count as those for its training rows do."""
    flat, count, (target, weight) = flatten(tree), tree.n_leaves, routed.outcomes
    leaf, stats, schema = flat.first_leaf.take(routed.node), flat.leaf_stats, tree.schema
    voice, rows = (
        voice_of(tree)._replace(is_weighted=weight is not None),
        np.bincount(leaf, minlength=count),
    )
    if schema.classes is not None:
        target = target == (
            schema.class_codes[cast("Value", schema.positive)]
            if schema.leads_with_risk
            else stats.prediction.take(leaf)
        )
    with np.errstate(invalid="ignore"):
        errors = sum_by(leaf, routed.losses(stats, loss, leaf), count) / sum_by(
            leaf, routed.cost, count
        )
        means = sum_by(leaf, target if weight is None else target * weight, count) / sum_by(
            leaf, weight, count
        )
    for n_rows, error, mean in zip(rows.tolist(), errors.tolist(), means.tolist(), strict=True):
        if not n_rows:
            yield 0, None, "no rows"
        elif schema.classes is None:
            yield (
                n_rows,
                error,
                (
                    f"{plural(n_rows, 'row')}, {'weighted ' if voice.is_weighted else ''}mean "
                    f"{amount(mean)}"
                ),
            )
        else:
            yield n_rows, error, voice.share_of(mean, n_rows)
