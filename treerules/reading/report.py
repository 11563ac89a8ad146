"""The segment table of a tree, how it holds on other rows, and how far those have drifted."""

import math
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from treerules.arrays import sum_by
from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats
from treerules.data import targets
from treerules.data.encoding import encode_rows, matched_columns, missing_and_new
from treerules.data.tables import Table, read_table
from treerules.data.targets import Outcomes
from treerules.errors import DataError, OptionError
from treerules.formatting import rate_text, value_text
from treerules.model.feature import Input
from treerules.model.schema import Schema
from treerules.model.tree import Tree, inputs
from treerules.model.values import Flags, Floats, Ints, Name
from treerules.reading.monotonicity import broken_constraints
from treerules.reading.outcomes import voice_of
from treerules.reading.report_table import measure_of, report_html, report_text
from treerules.reading.rules import rules
from treerules.reading.statistics import (
    area_under_roc,
    mean_interval,
    poisson_interval,
    population_stability,
    wilson_interval,
)
from treerules.routing.predicting import leaf_probabilities
from treerules.routing.router import router
from treerules.routing.scoring import refuse_missing_exposure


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
        return [
            dict(zip(self._table, row, strict=True))
            for row in zip(*self._table.values(), strict=True)
        ]

    def to_html(self, *, title: str | None = None) -> str:
        """One self-contained page for a reviewer, with the diagram and a gains chart."""
        from treerules.export.report_page import report_page

        return report_page(self, title)

    def __repr__(self) -> str:
        return report_text(self.to_dicts(), self.tree, findings(self))

    def _repr_html_(self) -> str:
        return report_html(self.to_dicts(), self.tree, findings(self))


def report(tree: Tree, X: Any = None, y: Any = None, *, sample_weight: Any = None) -> Report:
    """The table to take to a review: each rule's rate, lift and running capture.

    Given `X`, it adds how those rows spread over the rules, and their drift. Given `y` too, it adds
    each rule's held-out rate with a 95% interval, and the AUC.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> [(row["when"], row["rate"], row["lift"]) for row in report(tree).to_dicts()]
    [('age > 50', 1.0, 2.0), ('age <= 50', 0.0, 0.0)]
    """
    order = np.argsort(-flatten(tree).leaf_stats.rate(), kind="stable")
    figures, extras = _training_figures(tree, order), dict[str, Any]()
    if X is not None:
        extras, held_out = _held_out(tree, X, y, sample_weight)
        figures |= {name: values[order] for name, values in held_out.items()}
    elif y is not None or sample_weight is not None:
        raise OptionError("y and sample_weight are those of held-out rows, so give X too.")
    listed = rules(tree)
    table: dict[str, list[Any]] = {
        "number": (order + 1).tolist(),
        "when": [listed[at].when for at in order],
    }
    table |= {
        name: [None if math.isnan(x) else x for x in values.tolist()]
        for name, values in figures.items()
    }
    table["prediction"] = [listed[at].prediction for at in order]
    return Report(tree, table, broken=broken_constraints(tree), **extras)


def _training_figures(tree: Tree, order: Ints) -> dict[str, NDArray[Any]]:
    stats = flatten(tree).leaf_stats
    weight, rate = stats.sample_weight()[order], stats.rate()[order]
    overall: Any = voice_of(tree).overall_rate
    with np.errstate(invalid="ignore", divide="ignore"):
        if isinstance(stats, ClassStats) and tree.schema.positive is None:
            overall = (stats.sample_weight() @ stats.probabilities() / weight.sum())[
                stats.prediction[order]
            ]
        found = (weight * rate).cumsum()
        figures = {
            "rows": stats.rows[order],
            "share": weight / weight.sum(),
            measure_of(tree.schema): rate,
            "lift": rate / overall,
            "capture": found / found[-1],
            "precision": found / weight.cumsum(),
        }
    return {
        name: np.where(np.isinf(each), np.nan, each) if name != "rows" else each
        for name, each in figures.items()
    }


def _held_out(
    tree: Tree, X: Any, y: Any, sample_weight: Any
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The report's figures about the whole table, and those by rule."""
    flat, schema, table = flatten(tree), tree.schema, read_table(X)
    keep, weight = targets.read_weights(table, sample_weight)
    leaf = router(tree).route(encode_rows(table, schema, inputs(tree), keep), flat.first_leaf)
    total, expected = sum_by(leaf, weight, tree.n_leaves), flat.leaf_stats.sample_weight()
    by_rule = {
        "held_out_rows": np.bincount(leaf, minlength=tree.n_leaves),
        "held_out_share": total / total.sum(),
    }
    whole: dict[str, Any] = {
        "psi": population_stability(expected / (expected.sum() or 1.0), by_rule["held_out_share"]),
        "columns": _column_drift(table, schema, keep, weight),
        "is_held_out_weighted": weight is not None,
    }
    if y is not None:
        outcomes = Outcomes(
            targets.known_target(targets.read_target(table, y, keep), schema), weight
        )
        refuse_missing_exposure(tree, sample_weight)
        with np.errstate(invalid="ignore", divide="ignore"):
            by_rule |= _actual(tree, leaf, outcomes)
        whole["auc"] = _auc(tree, leaf, outcomes)
    return whole, by_rule


def _actual(tree: Tree, leaf: Ints, outcomes: Outcomes) -> dict[str, Floats]:
    """Each rule's held-out rate or mean, and its interval. Uneven weights count as fewer rows."""
    schema, count, values = tree.schema, tree.n_leaves, outcomes.target
    weight = np.ones(len(leaf)) if outcomes.weight is None else outcomes.weight
    if schema.classes is not None:
        own_label = flatten(tree).leaf_stats.prediction.take(leaf)
        values = values == (
            own_label if schema.positive is None else schema.class_codes[schema.positive]
        )
    total = sum_by(leaf, weight, count)
    mean, rows = (
        sum_by(leaf, weight * values, count) / total,
        total**2 / sum_by(leaf, weight**2, count),
    )
    if schema.classes is not None:
        low, high = wilson_interval(mean, rows)
    elif schema.criterion == "poisson":
        low, high = poisson_interval(mean, total)
    else:
        low, high = mean_interval(
            mean, sum_by(leaf, weight * (values - mean.take(leaf)) ** 2, count) / total, rows
        )
    low, high = np.where(total > 0, [low, high], np.nan)
    return {f"held_out_{measure_of(schema)}": mean, "held_out_low": low, "held_out_high": high}


def _auc(tree: Tree, leaf: Ints, outcomes: Outcomes) -> float | None:
    """For the positive class or, if there is none, the mean over each class against the rest."""
    schema, (target, weight) = tree.schema, outcomes
    if schema.classes is None:
        return None
    shares, total = leaf_probabilities(tree), sum_by(leaf, weight, tree.n_leaves)
    areas = []
    for code in (
        schema.class_codes.values()
        if schema.positive is None
        else [schema.class_codes[schema.positive]]
    ):
        own = target == code
        positives = sum_by(leaf[own], None if weight is None else weight[own], tree.n_leaves)
        areas.append(
            area_under_roc(
                shares[:, code], positives, total - positives if not own.all() else 0 * total
            )
        )
    found = [area for area in areas if area is not None]
    return sum(found) / len(found) if found else None


def _column_drift(
    table: Table, schema: Schema, keep: Flags | None, weight: Floats | None
) -> dict[Name, dict[str, float]]:
    """A column that the tree does not ask about is passed over if it is absent or unreadable."""
    shares = {}
    for feature in (each for each in schema.features if not each.left_out):
        with suppress(DataError):
            (column,) = matched_columns(
                table, schema, {feature.name: Input(feature, frozenset())}, keep
            )
            flags = dict(zip(("missing", "new"), missing_and_new(column, feature), strict=True))
            shares[feature.name] = {
                kind: float(np.average(each, weights=weight)) for kind, each in flags.items()
            }
    return shares


def findings(made: Report) -> list[str]:
    """What a report says beside its table, a sentence at a time."""
    schema, notes = made.tree.schema, []
    if made.auc is not None:
        notes.append(f"Held-out AUC is {made.auc:.3f}.")
    if made.psi is not None:
        verdict = "stable" if made.psi < 0.1 else "some drift" if made.psi < 0.25 else "major drift"
        notes.append(f"PSI over the rules is {made.psi:.3f}: {verdict}.")
    for name, shares in made.columns.items():
        if found := [f"{rate_text(share)} {kind}" for kind, share in shares.items() if share]:
            unseen = (
                shares["missing"] and schema.from_training and not schema.feature(name).has_missing
            )
            notes.append(
                f"Column {value_text(name)}: "
                f"{', '.join(found)}{' (training had no blanks)' if unseen else ''}."
            )
    if not schema.from_training and any(shares["new"] for shares in made.columns.values()):
        notes.append("New values are all that the tree does not record, even if training saw them.")
    weighted = [
        side
        for side, flag in (
            ("Training", voice_of(made.tree).is_weighted),
            ("Held-out", made.is_held_out_weighted),
        )
        if flag
    ]
    unit = "exposure" if schema.criterion == "poisson" else "weight"
    notes += [f"{side} shares and rates are by {unit}; rows are plain counts." for side in weighted]
    if schema.cutoff is not None:
        notes.append(
            f"A rule predicts {value_text(schema.positive)} from a rate of "
            f"{100 * schema.cutoff:g}%."
        )
    for feature in (each for each in schema.features if each.monotone):
        pair = made.broken.get(feature.name)
        state = "holds" if pair is None else "is broken: compare rules {} and {}".format(*pair)
        notes.append(
            f"The monotone constraint on {value_text(feature.name)} ({feature.monotone}) {state}."
        )
    for number, leaf in enumerate(flatten(made.tree).leaves, 1):
        if leaf.override is not None:
            notes.append(
                f"Rule {number} is overridden to {value_text(leaf.override.prediction)}: "
                f"{value_text(leaf.override.reason)}"
            )
    return notes
