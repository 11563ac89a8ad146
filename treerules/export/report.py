"""The segment table of a tree, how it holds on other rows, and whether its constraints do."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from typing import Any

import attrs
import numpy as np

from treerules.arrays.flat import FlatTree, flatten
from treerules.arrays.stats import ClassStats
from treerules.data.encoding import matched_columns, missing_and_new
from treerules.errors import DataError, OptionError
from treerules.export.report_page import ReportLayout
from treerules.formatting import rate_text, value_text
from treerules.model import Array, Floats, Ints, Name
from treerules.model.conditions import Condition, Presence
from treerules.model.feature import Feature, Input, orders_of
from treerules.model.tree import Tree, once_per_tree, questions
from treerules.reading.rules import rules
from treerules.reading.view import Rule
from treerules.routing.probes import Probes, narrowed
from treerules.routing.scoring import RoutedRows, Tally

_probes = once_per_tree(Probes)


@attrs.frozen(repr=False, eq=False)
class Report:
    """One row for each rule, the highest rate or mean first. It prints as a table.

    `auc` needs held-out `X` and `y`, and is None for numbers. `psi` needs `X`, and so does
    `columns`, which has each column's share of "missing" and of "new" values. `broken` has, for
    each monotone column that edits have broken, two rules that show it.
    """

    tree: Tree
    _table: dict[str, list[Any]]
    auc: float | None = None
    psi: float | None = None
    columns: dict[Name, dict[str, float]] = attrs.Factory(dict)
    broken: dict[Name, tuple[int, int]] = attrs.Factory(dict)
    is_held_out_weighted: bool = False

    def to_dicts(self) -> list[dict[str, Any]]:
        """One dict for each rule, ready for a data frame."""
        rows = zip(*self._table.values(), strict=True)
        return [dict(zip(self._table, row, strict=True)) for row in rows]

    def to_html(self, *, title: str | None = None) -> str:
        """One self-contained page for a reviewer, with the diagram and a gains chart."""
        return self._laid_out().page(title)

    def __repr__(self) -> str:
        return self._laid_out().text()

    def _repr_html_(self) -> str:
        return self._laid_out().html()

    def _laid_out(self) -> ReportLayout:
        return ReportLayout(self.tree, self._table, list(_findings(self)))


def report(tree: Tree, X: Any = None, y: Any = None, *, sample_weight: Any = None) -> Report:
    """The table to take to a review: each rule's rate, lift and running capture.

    Given `X`, it adds how those rows spread over the rules, and their drift. Given `y` too, it adds
    each rule's held-out rate with a 95% interval, and the AUC.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> [(row["when"], row["rate"], row["lift"]) for row in report(tree).to_dicts()]
    [('age > 50', 1.0, 2.0), ('age <= 50', 0.0, 0.0)]
    """
    order = np.argsort(-flatten(tree).leaf_stats.rate(), kind="stable")
    held_out: dict[str, Array] = {}
    overall: dict[str, Any] = {"broken": _broken_constraints(tree)}
    if X is not None:
        rows = RoutedRows(tree, X, sample_weight) if y is None else Tally(tree, X, y, sample_weight)
        weight = rows.totals()
        held_out = {"held_out_rows": rows.counts(), "held_out_share": weight / weight.sum()}
        overall |= {"psi": rows.population_stability(), "columns": _column_drift(rows)}
        overall["is_held_out_weighted"] = rows.is_weighted
        if isinstance(rows, Tally):
            held_out |= _actual_rates(rows)
            overall["auc"] = rows.auc()
    elif y is not None or sample_weight is not None:
        raise OptionError("y and sample_weight are those of held-out rows, so give X too.")
    figures = _training_figures(tree, order) | {key: by[order] for key, by in held_out.items()}
    listed = list(map(rules(tree).__getitem__, order.tolist()))
    table: dict[str, list[Any]] = {"number": [rule.number for rule in listed]}
    table["when"] = [rule.when for rule in listed]
    for key, values in figures.items():
        table[key] = [value if math.isfinite(value) else None for value in values.tolist()]
    table["prediction"] = [rule.prediction for rule in listed]
    return Report(tree, table, **overall)


def _training_figures(tree: Tree, order: Ints) -> dict[str, Array]:
    """The figures of the rules, when they are taken in this order."""
    stats = flatten(tree).leaf_stats
    weight, rate = stats.sample_weight()[order], stats.rate()[order]
    overall: Any = flatten(tree).overall_rate
    found = (weight * rate).cumsum()
    with np.errstate(invalid="ignore", divide="ignore"):
        if isinstance(stats, ClassStats) and tree.schema.positive is None:
            by_class = stats.sample_weight() @ stats.probabilities() / weight.sum()
            overall = by_class[stats.prediction[order]]
        return {
            "rows": stats.rows[order],
            "share": weight / weight.sum(),
            stats.target.measure: rate,
            "lift": rate / overall,
            "capture": found / found[-1],
            "precision": found / weight.cumsum(),
        }


def _actual_rates(counted: Tally) -> dict[str, Floats]:
    """Each rule's held-out rate or mean, and its interval."""
    sample, target = counted.sample(), counted.target_type
    with np.errstate(invalid="ignore", divide="ignore"):
        low, high = np.where(sample.weight > 0, target.interval(sample), np.nan)
    return {f"held_out_{target.measure}": sample.mean, "held_out_low": low, "held_out_high": high}


def _column_drift(routed: RoutedRows) -> dict[Name, dict[str, float]]:
    """A column that the tree does not ask about is passed over if it is absent or unreadable."""
    schema, shares = routed.tree.schema, {}
    for feature in (each for each in schema.features if not each.left_out):
        with suppress(DataError):
            needed = {feature.name: Input(feature, frozenset())}
            column = matched_columns(routed.table, schema, needed, routed.keep)[feature.name]
            missing, new = np.average(missing_and_new(column, feature), 1, routed.weight).tolist()
            shares[feature.name] = {"missing": missing, "new": new}
    return shares


def _findings(made: Report) -> Iterator[str]:
    """What a report says beside its table, a sentence at a time."""
    schema, flat = made.tree.schema, flatten(made.tree)
    if made.auc is not None:
        yield f"Held-out AUC is {made.auc:.3f}."
    if made.psi is not None:
        verdict = "stable" if made.psi < 0.1 else "some drift" if made.psi < 0.25 else "major drift"
        yield f"PSI over the rules is {made.psi:.3f}: {verdict}."
    for name, shares in made.columns.items():
        found = ", ".join(f"{rate_text(share)} {kind}" for kind, share in shares.items() if share)
        if shares["missing"] and schema.from_training and not schema.feature(name).has_missing:
            found += " (training had no blanks)"
        if found:
            yield f"Column {value_text(name)}: {found}."
    if not schema.from_training and any(shares["new"] for shares in made.columns.values()):
        yield "New values are all that the tree does not record, even if training saw them."
    unit = schema.target_type.weight_name
    for side in compress(("Training", "Held-out"), (flat.is_weighted, made.is_held_out_weighted)):
        yield f"{side} shares and rates are by {unit}; rows are plain counts."
    if (cutoff := schema.cutoff) is not None:
        yield f"A rule predicts {value_text(schema.positive)} from a rate of {100 * cutoff:g}%."
    for feature in (each for each in schema.features if each.monotone):
        pair = made.broken.get(feature.name)
        state = "holds" if pair is None else "is broken: compare rules {} and {}".format(*pair)
        yield f"The monotone constraint on {value_text(feature.name)} ({feature.monotone}) {state}."
    for number, leaf in enumerate(flat.leaves, 1):
        if leaf.override and leaf.reason:
            label, reason = value_text(leaf.override.prediction), value_text(leaf.reason)
            yield f"Rule {number} is overridden to {label}: {reason}"


def _broken_constraints(tree: Tree) -> dict[Name, tuple[int, int]]:
    """For each column that breaks its constraint, two rules that show it, lower values first."""
    flat, broken = flatten(tree), dict[Name, tuple[int, int]]()
    if not any(feature.monotone for feature in tree.schema.features):
        return broken
    rate, listed = flat.leaf_stats.rate(), rules(tree)
    if tree.is_list and tree.schema.classes:  # its promise is about labels
        rate = 1.0 * (flat.leaf_stats.prediction == tree.schema.target_type.positive_code)
    branches = np.flatnonzero(flat.shape.is_branch).tolist()
    for node, conditions in zip(branches, questions(tree), strict=True):
        for condition in conditions:
            feature = tree.schema.feature(condition.feature)
            if not feature.monotone or feature.name in broken:
                continue
            for lower, higher in _wrong_way(flat, rate, node, condition, feature):
                if _differ_only_in(feature.name, listed[lower], listed[higher], _probes(tree)):
                    broken[feature.name] = lower + 1, higher + 1
                    break
    return broken


def _wrong_way(
    flat: FlatTree, rate: Floats, node: int, condition: Condition, feature: Feature
) -> Iterator[tuple[int, int]]:
    """Leaves on the lower and the higher side of a cut, whose rates are in the wrong order."""
    rising = rate if feature.monotone == "up" else -rate
    left, right = flat.leaves_under(node + 1), flat.leaves_under(flat.shape.right[node])
    for left_is_lower in orders_of(condition, feature):
        lower, higher = (left, right) if left_is_lower else (right, left)
        for leaf in lower[rising[lower] > rising[higher].min()].tolist():
            yield from ((leaf, other) for other in higher[rising[higher] < rising[leaf]].tolist())


def _differ_only_in(name: Name, first: Rule, second: Rule, probes: Probes) -> bool:
    """Whether a row could pass from one rule to the other by a change in one column's value."""
    tests = [(each.feature, probes.meeting(each)) for each in first.conditions + second.conditions]
    has_value = probes.meeting(Presence(name, False))
    own = [test & has_value for column, test in tests if column == name]
    others = narrowed({}, [(column, test) for column, test in tests if column != name])
    return all(own) and all(others.values())
