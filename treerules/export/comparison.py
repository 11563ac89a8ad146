"""`compare`: what a change from old rules to new ones does."""

from functools import partial
from operator import call
from typing import Any

import attrs
import numpy as np

from treerules import options
from treerules.arrays import sum_by
from treerules.errors import OptionError
from treerules.export import pages
from treerules.export.pages import Section, share_text
from treerules.formatting import amount, plural, value_text
from treerules.model import Value
from treerules.model.tree import Tree, check_tree
from treerules.model.values import kind_of
from treerules.reading.rules import Rules, rules, wrapped
from treerules.reading.view import Rule, view_in, view_of, when_in_order
from treerules.routing.scoring import RoutedRows, Tally

_MOST_LINES = 40


@attrs.frozen(repr=False, eq=False)
class Comparison:
    """Old rules against new. It prints as text, and shows itself in a notebook.

    `changed` is the share of the rows, by weight, whose answer changes.
    """

    changed: float
    _pairs: list[dict[str, Any]]
    _sections: list[Section]

    def to_dicts(self) -> list[dict[str, Any]]:
        """One dict for each pair of old and new rule whose answers differ, the largest first."""
        return list(map(dict, self._pairs))

    def to_html(self, *, title: str = "Old rules against new") -> str:
        """One self-contained page for a reviewer."""
        return pages.as_page(options.text("title", title), [self._repr_html_()])

    def __repr__(self) -> str:
        return pages.as_text(self._sections)

    def _repr_html_(self) -> str:
        return pages.as_html(self._sections)


def compare(
    old: Tree, new: Tree, X: Any, y: Any = None, *, sample_weight: Any = None
) -> Comparison:
    """What changes if `new` replaces `old`: rules, rows' answers and, given `y`, the figures.

    A `rate` is that of the positive class or, if there is none, of the new answer.

    >>> X, y = {"age": [16, 17, 20, 45]}, ["yes", "yes", "yes", "no"]
    >>> old, new = (write_rules({f"age < {n}": "yes"}, X, y, otherwise="no") for n in (18, 21))
    >>> (change := compare(old, new, X, y)).changed
    0.25
    >>> [(pair["old_rule"], pair["new_rule"], pair["rows"]) for pair in change.to_dicts()]
    [(2, 1, 1)]
    """
    trees = {"old": check_tree(old), "new": check_tree(new)}
    if (kind := _kind(old)) != _kind(new):
        raise OptionError(f"The old rules predict {kind}, and the new ones {_kind(new)}.")
    before, after = (
        RoutedRows(tree, X, sample_weight) if y is None else Tally(tree, X, y, sample_weight)
        for tree in (old, new)
    )
    like = old.schema if new.schema.positive is None and old.schema.classes else new.schema
    positive = like.positive
    changed, pairs = _changes(before, after, positive)
    n_rows, n_changed = int(after.counts().sum()), sum(pair["rows"] for pair in pairs)
    share = share_text(changed) + " by weight" * after.is_weighted
    verdict = [f"The answer changes for {n_changed:,} of {plural(n_rows, 'row')} ({share})."]
    old_rules, new_rules = rules(old), rules(new)
    places = {_identity(rule): rule.number for rule in old_rules}
    kept = [places[each] for each in map(_identity, new_rules) if each in places]
    if kept != sorted(kept) and any(rule.follows_earlier for rule in new_rules):
        verdict.append("Some rules that are kept stand in another order.")
    figures = {}
    for (name, tree), rows in zip(trees.items(), (before, after), strict=True):
        if isinstance(rows, Tally):
            figures[name], view = rows.overall(like), view_of(tree)
            is_learned = tree.cross_validated or not all(leaf.override for leaf in view.leaves)
            if is_learned and rows.is_training:
                verdict.append(f"The {name} rules were learned on these rows, which flatters them.")
                verdict += view.source_of_figures() if tree.cross_validated else []
    caveats = {name: view_of(tree).caveats(names_functions=False) for name, tree in trees.items()}
    notes = [f"{name.title()}: {note}" for name, own in caveats.items() for note in own]
    of = "" if positive is None else f", with {value_text(positive)} as positive"
    sections = [
        Section("Verdict", verdict),
        _rules_only_in(new_rules, old_rules, new, "Rules added"),
        _rules_only_in(old_rules, new_rules, old, "Rules dropped"),
        pages.figures_table(f"Overall figures on the rows given{of}", figures),
        _pairs_table(pairs, positive, new),
        Section("Notes", caveats["new"] if caveats["old"] == caveats["new"] else notes),
    ]
    return Comparison(changed, pairs, sections)


def _kind(tree: Tree) -> str:
    return f"{kind_of(tree.schema.classes[0])} labels" if tree.schema.classes else "numbers"


def _changes(
    before: RoutedRows, after: RoutedRows, positive: Value | None
) -> tuple[float, list[dict[str, Any]]]:
    """The share of the rows that change their answer, and those rows by pair of rules."""
    schema, n_new = after.tree.schema, after.tree.n_leaves
    cells, cell = np.unique(before.leaf * n_new + after.leaf, return_inverse=True)
    old_leaf, new_leaf = np.divmod(cells, n_new)
    weight = sum_by(cell, after.weight, 0)
    table: dict[str, Any] = {"old_rule": old_leaf + 1, "new_rule": new_leaf + 1}
    table["old_answer"] = before.flat.leaf_stats.answers()[old_leaf]
    table["new_answer"] = after.flat.leaf_stats.answers()[new_leaf]
    table["rows"] = sum_by(cell, schema.counts(after.weight), 0).astype(np.int64)
    knowing = after if positive is None or positive == schema.positive else before
    if isinstance(knowing, Tally):
        values = knowing.observed() * (1.0 if after.weight is None else after.weight)
        table[schema.target_type.measure] = sum_by(cell, values, 0) / weight
    differing = np.flatnonzero(table["old_answer"] != table["new_answer"])
    differing = differing[np.argsort(-weight[differing], stable=True)]
    rows = zip(*[values[differing].tolist() for values in table.values()], strict=True)
    pairs = [dict(zip(table, row, strict=True)) for row in rows]
    return float(weight[differing].sum() / weight.sum()), pairs


def _rules_only_in(own: Rules, other: Rules, tree: Tree, heading: str) -> Section:
    others = {_identity(rule): rule.when for rule in other}
    listed, rows = [rule for rule in own if _identity(rule) not in others], []
    for rule in listed[:_MOST_LINES]:
        # Two rules that differ only in what training never saw need their exact wording.
        when = wrapped(when_in_order(rule, exact=rule.when in others.values()))
        rows.append([str(rule.number), "\n".join(when), _answer(rule.prediction, tree)])
    lines = _cut_short(len(listed)) if listed else ["None."]
    return Section(heading, lines, ["rule", "when", "predicts"], rows, (1, 2))


def _identity(rule: Rule) -> object:
    """A rule is its conditions and its answer, unless that is a learned mean. Those always move."""
    is_mean = rule.confidence is None and not view_in(rule).leaves[rule.number - 1].override
    return frozenset(rule.conditions), None if is_mean else rule.prediction


def _answer(answer: Any, tree: Tree) -> str:
    return value_text(answer) if tree.schema.classes else amount(answer)


def _cut_short(count: int) -> list[str]:
    return [f"These are the first {_MOST_LINES} of {count:,}."] * (count > _MOST_LINES)


def _pairs_table(pairs: list[dict[str, Any]], positive: Value | None, new: Tree) -> Section:
    rate = "share where new is right" if positive is None else f"rate of {value_text(positive)}"
    titles, answer = {"rate": rate, "mean": "actual mean"}, partial(_answer, tree=new)
    spellings: list[Any] = [str, str, answer, answer, "{:,}".format]
    spellings.append(share_text if new.schema.classes else amount)
    header = [titles.get(key, key.replace("_", " ")) for pair in pairs[:1] for key in pair]
    rows = [list(map(call, spellings, pair.values(), strict=False)) for pair in pairs[:_MOST_LINES]]
    return Section("Rows that change their answer", _cut_short(len(pairs)), header, rows, ())
