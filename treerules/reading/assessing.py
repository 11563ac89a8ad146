"""What a report finds: each rule's figures, drift, and whether monotone constraints still hold."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from treerules.arrays.flat import FlatTree, flatten
from treerules.arrays.stats import ClassStats
from treerules.data.encoding import matched_columns, missing_and_new
from treerules.errors import DataError
from treerules.formatting import plural
from treerules.model import Array, Floats, Ints, Name
from treerules.model.conditions import Condition, Presence
from treerules.model.feature import Feature, Input, orders_of
from treerules.model.target_types import Amount, Classes
from treerules.model.tree import Tree, once_per_tree, questions
from treerules.reading.rules import rules
from treerules.reading.view import Rule, view_of, when_in_order
from treerules.routing.probes import Probes, narrowed
from treerules.routing.scoring import RoutedRows, Tally

_probes = once_per_tree(Probes)
# A rule that is empty on one side would make the PSI infinite.
_SHARE_OF_EMPTY_RULE = 1e-4
# So about 1 batch in 200 is further from training than all of them, by chance alone.
_SIMULATED_BATCHES = 199


def rule_table(tree: Tree, rows: RoutedRows | None) -> dict[str, list[Any]]:
    """Each figure, by rule: the highest rate first, unless a rule depends on earlier ones."""
    stats, listed = flatten(tree).leaf_stats, rules(tree)
    order = np.argsort(-stats.rate(), kind="stable")
    if any(rule.follows_earlier for rule in listed):
        order.sort()
    figures = _training_figures(tree, order)
    if not view_of(tree).has_counts:
        figures = dict.fromkeys(figures, np.full(len(order), np.nan))
    if rows is not None:
        weight = rows.totals()
        held_out = {"held_out_rows": rows.counts(), "held_out_share": weight / weight.sum()}
        held_out |= _actual_rates(rows) if isinstance(rows, Tally) else {}
        figures |= {key: by_rule[order] for key, by_rule in held_out.items()}
    ordered = list(map(listed.__getitem__, order.tolist()))
    table: dict[str, list[Any]] = {"number": [rule.number for rule in ordered]}
    table["when"] = [" and ".join(when_in_order(rule)) for rule in ordered]
    for key, values in figures.items():
        table[key] = [x if x is not None and math.isfinite(x) else None for x in values.tolist()]
    return table | {"prediction": [rule.prediction for rule in ordered]}


@np.errstate(invalid="ignore", divide="ignore")
def _training_figures(tree: Tree, order: Ints) -> dict[str, Array]:
    """The figures of the rules, when they are taken in this order."""
    stats: Any = flatten(tree).leaf_stats
    rows, weight, rate = stats.rows[order], stats.sample_weight()[order], stats.rate()[order]
    figures = {"rows": rows, "share": weight / weight.sum()}
    figures[stats.target.measure] = np.where(rows, rate, np.nan)
    if type(stats.target) is Amount:  # whose mean may be near zero, or below it
        return figures | {"spread": np.where(rows > 1, stats.spread()[order], np.nan)}
    overall, found = flatten(tree).overall_rate, (weight * rate).cumsum()
    if isinstance(stats, ClassStats) and tree.schema.positive is None:
        by_class: Any = stats.sample_weight() @ stats.probabilities() / weight.sum()
        overall = by_class[stats.prediction[order]]
    figures["lift"] = figures[stats.target.measure] / overall
    return figures | {"capture": found / found[-1], "precision": found / weight.cumsum()}


@np.errstate(invalid="ignore", divide="ignore")
def _actual_rates(counted: Tally) -> dict[str, Array]:
    """Each rule's held-out rate or mean, its interval, and whether training's figure held up."""
    sample, target, stats = counted.sample(), counted.target_type, counted.flat.leaf_stats
    low, high = np.where(sample.weight > 0, target.interval(sample), np.nan)
    claimed, slack = stats.rate(), 1e-9 * np.abs(stats.rate())
    wider = np.sqrt(1 + counted.counts() / stats.rows)  # for chance in the training figure too
    fell = (high - sample.mean) * wider < claimed - sample.mean - slack
    rose = (low - sample.mean) * wider > claimed - sample.mean + slack
    failed = fell | rose
    if type(target) is Classes:  # a label is none the worse for being right more often
        code = target.positive_code
        failed = fell if code is None else np.where(stats.prediction == code, fell, rose)
    can_tell = ~np.isnan(low) & (stats.rows > 0) & view_of(counted.tree).has_counts
    held_up = np.where(can_tell, ~failed, np.array(None))
    measured = {f"held_out_{target.measure}": sample.mean, "held_out_low": low}
    return measured | {"held_out_high": high, "held_up": held_up}


def drift(rows: RoutedRows) -> tuple[float, str]:
    """The PSI of the rules' shares of these rows against training's, and the verdict on it."""
    both = rows.flat.leaf_stats.sample_weight(), rows.totals()
    expected, actual = (weight / (weight.sum() or 1.0) for weight in both)
    before, now = (np.where(each > 0, each, _SHARE_OF_EMPTY_RULE) for each in (expected, actual))
    if (psi := float((now - before) @ np.log(now / before))) < 0.1:
        return psi, "stable"
    if _could_be_chance(rows, expected, actual):
        return psi, f"stable, as far as {plural(int(rows.counts().sum()), 'row')} can show"
    return psi, "some drift" if psi < 0.25 else "major drift"


def _could_be_chance(rows: RoutedRows, expected: Floats, actual: Floats) -> bool:
    """A Monte Carlo test, which holds for small batches and rare rules, as chi-squared does not.

    It allows for chance in training's shares too, and compares by the Hellinger distance.
    """
    size, trained = int(rows.counts().sum()), rows.flat.leaf_stats.rows
    if rows.weight is not None and rows.is_weighted:  # uneven weights are worth fewer rows
        size = round(rows.weight.sum() ** 2 / np.square(rows.weight).sum())
    random, overlap = np.random.RandomState(0), np.sqrt(expected * actual).sum()
    for _ in range(_SIMULATED_BATCHES if expected.any() else 0):
        shares = expected * random.gamma(trained) / np.maximum(trained, 1)
        batch = random.multinomial(size, shares / shares.sum()) / size
        if np.sqrt(expected * batch).sum() <= overlap + 1e-12:
            return True
    return False


def column_drift(routed: RoutedRows) -> dict[Name, dict[str, float]]:
    """A column that the tree does not ask about is passed over if it is absent or unreadable."""
    schema, shares = routed.tree.schema, {}
    for feature in (each for each in schema.features if not each.left_out):
        with suppress(DataError):
            needed = {feature.name: Input(feature, frozenset())}
            column = matched_columns(routed.table, schema, needed, routed.keep)[feature.name]
            missing, new = np.average(missing_and_new(column, feature), 1, routed.weight).tolist()
            shares[feature.name] = {"missing": missing, "new": new}
    return shares


def broken_constraints(tree: Tree) -> dict[Name, tuple[int, int]]:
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
