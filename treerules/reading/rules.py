"""A tree's rules as a list, and laid out as text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, Literal

from treerules import options
from treerules.arrays import sum_by
from treerules.arrays.flat import flatten
from treerules.formatting import html_table, html_text, width_of
from treerules.model.criteria import Loss
from treerules.model.nodes import Leaf
from treerules.model.target_types import Risk
from treerules.model.tree import Tree, check_tree
from treerules.model.wording import all_of
from treerules.reading.view import Rule, each_rule, outcome_of, parts_of, steps_down, view_in
from treerules.routing.scoring import Tally, tally_if_given

_MOST_RULES_IN_A_NOTEBOOK = 200
# A rule's conditions wrap at this width, and a longer label or title does not widen its column.
_CONDITIONS_WIDTH = 64
_WIDEST_LABEL = 28
# Deeper lines state their depth instead, so that the text does not grow with the square of it.
_DEEPEST_INDENT = 40


class Rules(tuple[Rule, ...]):
    """A tuple of rules that prints as a list. `to_dicts` makes it ready for a data frame."""

    __slots__ = ()

    def to_dicts(self) -> list[dict[str, Any]]:
        """One dict for each rule, without the fields that no rule has."""
        records = [rule.to_dict() for rule in self]
        used = {key for record in records for key, value in record.items() if value is not None}
        shares = list(map("P({})".format, view_in(self[0]).schema.shown_classes if self else ()))
        fields = [key for record in records[:1] for key in record if key not in shares]
        keys = [key for key in (*fields, *shares) if key in used]
        return [{key: record.get(key, 0.0) for key in keys} for record in records]

    def __repr__(self) -> str:
        return "\n".join(_with_closing(self, exact=False)) if self else ""

    def _repr_html_(self) -> str:
        if not self:
            return ""
        view, rows = view_in(self[0]), []
        for rule in self[:_MOST_RULES_IN_A_NOTEBOOK]:
            when = "\nand ".join(parts_of(rule, stands_alone=not view.is_list))
            opening = view.opening(rule.number - 1) if view.is_list else ""
            when = when or ("" if view.is_list else "always")
            rows.append([str(rule.number), opening, when, *outcome_of(rule)])
        notes = view.source_of_figures() + view.caveats(names_functions=False)
        if len(self) > len(rows):
            notes.append(f"print() shows all {len(self):,} rules.")
        header = ["rule", "", "when", "then", "evidence"]
        small = [f"<p><small>{html_text(note)}</small></p>" for note in notes]
        return html_table(header, rows, (1, 2, 3, 4)) + "".join(small)


def rules(
    tree: Tree, X: Any = None, y: Any = None, *, loss: Loss | None = None, sample_weight: Any = None
) -> Rules:
    """One `Rule` for each leaf. The first that a row meets decides; in a tree it meets only one.

    Given held-out rows, each rule also has the number that it covers and its `error` on them.

    >>> for rule in rules(build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])):
    ...     print(rule)
    rule 1: if age <= 50 then no (100% of 2 rows)
    rule 2: if age > 50 then yes (100% of 2 rows)
    """
    loss = check_tree(tree).schema.loss(loss)
    counted = tally_if_given(tree, X, y, sample_weight)
    return Rules(each_rule(tree, repeat({}) if counted is None else _held_out(counted, loss)))


def _held_out(counted: Tally, loss: Loss) -> Iterator[dict[str, Any]]:
    """Each rule's fields for these rows. Their words are like those for its training rows."""
    target, rows = counted.target_type, counted.counts().tolist()
    losses = sum_by(counted.leaf, counted.losses(loss), len(rows)).tolist()
    costs = sum_by(counted.leaf, counted.cost, len(rows)).tolist()
    sums = counted.totals(counted.observed(of_own_label=not isinstance(target, Risk)))
    means = (sums / counted.totals().clip(min=1e-300)).tolist()
    is_weighted = counted.is_weighted
    for leaf, n_rows in enumerate(rows):
        error = losses[leaf] / costs[leaf] if n_rows else None
        text = target.held_out(means[leaf], n_rows, is_weighted) if n_rows else "no rows"
        yield {"held_out_rows": n_rows, "held_out_error": error, "held_out_text": text}


def to_text(tree: Tree, *, style: Literal["tree", "rules"] = "tree", exact: bool = False) -> str:
    """An indented tree, or its rules one after another. A rule list is always shown as a list.

    The wording speaks of what training saw. `exact=True` gives every case and every value.

    >>> print(to_text(build({"age": [10, 20, 30]}, ["no", "yes", "no"]), exact=True))
    age <= 15 -> no (100% of 1 row), rule 1
    age > 15 or missing
    |   age <= 25 -> yes (100% of 1 row), rule 2
    |   age > 25 or missing -> no (100% of 1 row), rule 3
    """
    exact = options.flag("exact", exact)
    if options.one_of("style", style, ("tree", "rules")) == "rules" or check_tree(tree).is_list:
        return "\n".join(_with_closing(rules(tree), exact=exact))
    return "\n".join(_tree_lines(tree, exact=exact))


def _tree_lines(tree: Tree, *, exact: bool) -> Iterator[str]:
    nodes, remaining = flatten(tree).nodes, iter(listed := rules(tree))
    for step in steps_down(tree, range(len(nodes)), exact=exact):
        depth = len(step.path)
        indent = "|   " * (depth - 1) if depth <= _DEEPEST_INDENT + 1 else f"| (depth {depth}) "
        words = " and ".join(all_of(step.phrases)) or ("otherwise" if depth else "always")
        if isinstance(nodes[step.node], Leaf):
            rule = next(remaining)
            yield f"{indent}{words} -> {rule.then}, {rule.title}"
        elif depth:
            yield indent + words
    yield from view_in(listed[0]).closing_lines(exact=exact)


def _with_closing(listed: Rules, *, exact: bool) -> list[str]:
    return [*rule_lines(listed, exact=exact), *view_in(listed[0]).closing_lines(exact=exact)]


def rule_lines(listed: Rules, *, exact: bool) -> Iterator[str]:
    """Rules in columns: "if, else if, otherwise" for a list, and else one after another."""
    view = view_in(listed[0])
    parts = [parts_of(rule, exact=exact, stands_alone=not view.is_list) for rule in listed]
    bodies = list(map(wrapped, parts))
    outcomes = list(map(outcome_of, listed))
    if view.is_list:
        margin, gap = len(view.opening(len(listed) - 2)), "  "
    else:
        margin, gap = _widest([f"{rule.title}: if" for rule in listed], _WIDEST_LABEL), " "
    label_width = _widest([headline for headline, _ in outcomes], _WIDEST_LABEL)
    width = margin + 1 + _widest(chain.from_iterable(bodies), _CONDITIONS_WIDTH + len("and "))
    for rule, body, (headline, notes) in zip(listed, bodies, outcomes, strict=True):
        if view.is_list:
            opening, notes = view.opening(rule.number - 1), f"rule {rule.number}: {notes}"
        else:  # so that the word "if" lines up too
            word = " if" if rule.path else " always"
            opening = _padded(f"{rule.title}:", margin - len(" if")) + word
        starts = [_padded(opening, margin), *[" " * margin] * (len(body) - 1)]
        *first, last = [" ".join(pair).rstrip() for pair in zip(starts, body, strict=True)]
        yield from first
        then = "    " if opening == "otherwise" else "then"
        last = _padded(last, width if rule.path else 0)
        yield f"{last}{gap}{then} {_padded(headline, label_width)}{gap}({notes})"


def _padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def _widest(texts: Iterable[str], most: int) -> int:
    return max([width for width in map(width_of, texts) if width <= most], default=0)


def wrapped(parts: Sequence[str], width: int = _CONDITIONS_WIDTH) -> list[str]:
    """Parts joined by "and", with a new line before any that would not fit."""
    lines = list(parts[:1]) or [""]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) + len(" and ") > width:
            lines.append(f"and {part}")
        else:
            lines[-1] += f" and {part}"
    return lines
