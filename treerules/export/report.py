"""`report`: the verdict on a tree, its overall figures and its rules, for a reviewer."""

import html
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import attrs

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats
from treerules.errors import OptionError
from treerules.export import pages
from treerules.export.diagram.graph import to_graphviz
from treerules.export.diagram.render import draw
from treerules.export.pages import Section, figure_text
from treerules.export.rule_tables import rules_section
from treerules.formatting import amount, isolated, plural, rate_text, value_text
from treerules.model import Name, Value
from treerules.model.tree import Tree, check_tree
from treerules.reading import assessing
from treerules.reading.rules import rule_lines, rules
from treerules.reading.view import view_of
from treerules.routing.figures import Estimate, confusion_of, training_figures, values_of
from treerules.routing.scoring import RoutedRows, Tally

_MOST_CLASSES_IN_A_TABLE = 15
_MOST_RULES_NAMED = 20
_CLAUSES = {
    "flagged": "{} of rows are flagged",
    "recall": "{} of positives are caught",
    "precision": "{} of flags are right",
    "accuracy": "{} of answers are right",
    "r2": "R² is {}",
    "rmse": "the RMSE is {}",
    "mae": "the mean absolute error (MAE) is {}",
    "deviance": "the mean Poisson deviance is {}",
}


@attrs.frozen(repr=False, eq=False)
class Report:
    """A verdict, and the figures behind it. It prints as text, and shows itself in a notebook.

    Given `X` and `y`, `overall` maps each figure's name to its `value`, `low` and `high` (95%), and
    for classes `confusion` maps (actual, predicted) to weight, and `auc` is set. `psi` needs `X`,
    and so does `columns`, which has each column's share of "missing" and of "new" values. `broken`
    has, for each monotone column that edits have broken, two rules that show it.
    """

    tree: Tree
    _table: dict[str, list[Any]]
    auc: float | None = None
    psi: float | None = None
    columns: dict[Name, dict[str, float]] = attrs.Factory(dict)
    broken: dict[Name, tuple[int, int]] = attrs.Factory(dict)
    is_held_out_weighted: bool = False
    overall: dict[str, Estimate] = attrs.Factory(dict)
    confusion: Mapping[tuple[Value, Value], float] = attrs.Factory(dict)
    _drift: str = ""
    _is_of_training_rows: bool = False

    def to_dicts(self) -> list[dict[str, Any]]:
        """One dict for each rule, ready for a data frame."""
        rows = zip(*self._table.values(), strict=True)
        return [dict(zip(self._table, row, strict=True)) for row in rows]

    def to_html(self, *, title: str | None = None) -> str:
        """One self-contained page for a reviewer, with the diagram and the exact rules."""
        tree, parts = self.tree, [self._repr_html_()]
        usual = f"Rules for {tree.schema.target}" if tree.schema.target else "Rules"
        heading = usual if title is None else options.text("title", title)
        if tree.schema.positive is not None or tree.schema.criterion == "poisson":
            chart = pages.gains_chart(self._table, tree.schema.target_type.measure)
            parts += [f"<h2>Gains</h2>{chart}"] * view_of(tree).has_counts
        svg = draw(to_graphviz(tree, title=""), "svg").decode().partition("<svg")[2]
        exact = html.escape(isolated("\n".join(rule_lines(rules(tree), exact=True))))
        parts.append(f"<h2>Diagram</h2><svg class=diagram{svg}<h2>Exact rules</h2>")
        parts.append("<p>These cover blanks and new values too. Figures are of training rows.</p>")
        return pages.as_page(heading, [*parts, f"<pre>{exact}</pre>"])

    def __repr__(self) -> str:
        return pages.as_text(self._sections(names_functions=True))

    def _repr_html_(self) -> str:
        return pages.as_html(self._sections(names_functions=False))

    def _sections(self, *, names_functions: bool) -> list[Section]:
        tree, view, stats = self.tree, view_of(self.tree), flatten(self.tree).leaf_stats
        given = "given" if self._is_of_training_rows else "held-out"
        trained = training_figures(stats) if view.has_counts else {}
        rows, confusion = plural(sum(stats.rows.tolist()), "training row"), self.confusion
        if self.overall:
            rows = plural(sum(self._table["held_out_rows"]), f"{given} row")
        elif isinstance(stats, ClassStats) and view.has_counts:
            said = stats.label, stats.prediction[stats.node], stats.real_amount()
            confusion = confusion_of(stats.target.labels, *said)
        verdict = list(_flagging(tree))
        if tree.cross_validated:
            verdict += view.source_of_figures()
        if self.overall or not tree.cross_validated:
            verdict += _in_words(rows, values_of(self.overall) or trained)
        verdict += self._warnings()
        columns = {"training": trained, "cross-validated": tree.cross_validated or {}}
        return [
            Section("Verdict", verdict + view.caveats(names_functions=names_functions)),
            _confusion_table(tree, confusion, rows),
            pages.figures_table("Overall figures", {**columns, given: self.overall}),
            rules_section(tree, self._table, given),
            Section("Notes", list(_notes(self))),
        ]

    def _warnings(self) -> Iterator[str]:
        table = self._table
        if self._is_of_training_rows:
            yield "The rows given match the training rows, so they are no test of what was learned."
        elif "held_up" in table and view_of(self.tree).has_counts:
            failed = sorted(compress(table["number"], [each is False for each in table["held_up"]]))
            which = f"{_named(failed)} did not hold up, differing" if failed else "No rule differs"
            yield f"{which} from training by more than chance (tested one by one, at 5%)."
        if self.psi is not None and not self._is_of_training_rows:
            yield f"The PSI over the rules is {self.psi:.3f}: {self._drift}."


def report(tree: Tree, X: Any = None, y: Any = None, *, sample_weight: Any = None) -> Report:
    """What to take to a review: what is flagged, the overall figures, and each rule's own.

    Given held-out `X`, it adds how those rows spread over the rules, and their drift. Given `y`
    too, it adds the figures on them with 95% intervals, and marks rules that did not hold up.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> review = report(tree, {"age": [30, 40, 45, 70]}, ["no", "no", "yes", "yes"])
    >>> review.overall["recall"].value, review.confusion["yes", "no"]
    (0.5, 1)
    """
    found: dict[str, Any] = {"broken": assessing.broken_constraints(check_tree(tree))}
    if X is None:
        if y is not None or sample_weight is not None:
            raise OptionError("y and sample_weight are those of held-out rows, so give X too.")
        return Report(tree, assessing.rule_table(tree, None), **found)
    rows = RoutedRows(tree, X, sample_weight) if y is None else Tally(tree, X, y, sample_weight)
    found |= {"columns": assessing.column_drift(rows), "is_held_out_weighted": rows.is_weighted}
    if view_of(tree).has_counts:
        found["psi"], found["drift"] = assessing.drift(rows)
    if isinstance(rows, Tally):
        found |= {
            "overall": (overall := rows.overall(tree.schema)),
            "is_of_training_rows": rows.is_training,
        }
        if tree.schema.classes:
            found["auc"] = overall["auc"].value if "auc" in overall else rows.mean_auc()
            found["confusion"] = rows.confusion()
    return Report(tree, assessing.rule_table(tree, rows), **found)


def _named(numbers: list[int]) -> str:
    listed = options.show_some(numbers, _MOST_RULES_NAMED)
    if len(numbers) == numbers[-1] - numbers[0] + 1 > 2:
        listed = f"{numbers[0]} to {numbers[-1]}"
    return f"Rule {listed}" if len(numbers) == 1 else f"Rules {listed}"


def _flagging(tree: Tree) -> Iterator[str]:
    if (positive := tree.schema.positive) is not None:
        answers = flatten(tree).leaf_stats.answers().tolist()
        flags = [number for number, answer in enumerate(answers, 1) if answer == positive]
        name = f"{value_text(tree.schema.target)} =" if tree.schema.target else "of class"
        by = _named(flags).lower() if flags else "no rule"
        yield f"The positives are {name} {value_text(positive)}, flagged by {by}."


def _in_words(rows: str, found: Mapping[str, float]) -> Iterator[str]:
    shown = [name for name in _CLAUSES if name in found][:3]  # accuracy yields to the flags
    if clauses := [_CLAUSES[name].format(figure_text(name, found[name])) for name in shown]:
        yield f"On {rows}, {'; '.join(clauses)}."


def _confusion_table(
    tree: Tree, weights: Mapping[tuple[Value, Value], float], rows: str
) -> Section:
    heading, positive = f"Confusion table, on {rows}", tree.schema.positive
    classes = sorted(tree.schema.shown_classes, key=lambda label: label != positive)
    actual = list(dict.fromkeys([*classes, *[label for label, _ in weights]])) if weights else []
    if len(actual) > _MOST_CLASSES_IN_A_TABLE:
        return Section(heading, [f"There are too many classes to show: {len(actual):,}."])
    header = ["", *[f"predicted {value_text(label)}" for label in classes]]
    cells = [[amount(weights.get((each, said), 0)) for said in classes] for each in actual]
    lines = [[f"actual {value_text(each)}", *own] for each, own in zip(actual, cells, strict=True)]
    return Section(heading, (), header, lines)


def _notes(made: Report) -> Iterator[str]:
    schema, flat = made.tree.schema, flatten(made.tree)
    if made.auc is not None and schema.positive is None:
        yield f"On the rows given, the mean AUC of each class against the rest is {made.auc:.3f}."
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
        yield f"A rule flags its rows if its training rate is {100 * cutoff:g}% or more."
    for feature in (each for each in schema.features if each.monotone):
        pair = made.broken.get(feature.name)
        state = "holds" if pair is None else "is broken: compare rules {} and {}".format(*pair)
        yield f"The monotone constraint on {value_text(feature.name)} ({feature.monotone}) {state}."
    for number, leaf in enumerate(flat.leaves, 1):
        if leaf.override and leaf.reason:
            label, reason = value_text(leaf.override.prediction), value_text(leaf.reason)
            yield f"Rule {number} is overridden to {label}: {reason}"
