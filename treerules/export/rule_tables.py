"""A report's table of rules: rates for classes, and for numbers a table to look an answer up in."""

import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from treerules.arrays.flat import flatten
from treerules.export.pages import Section, interval_text, share_text
from treerules.formatting import amount, value_text
from treerules.model.conditions import Condition
from treerules.model.schema import Schema
from treerules.model.target_types import Classes, Rate
from treerules.model.tree import Tree, leading_rules, questions
from treerules.model.wording import phrase
from treerules.reading.rules import rules, wrapped
from treerules.reading.view import Rule, view_of, when_in_order

_WIDTH_OF_CONDITIONS = 44
_MOST_LOOKUP_COLUMNS = 6
_ENDS = {"<": "under ", "<=": "up to ", ">": "over ", ">=": "from ", "=": "", "in": ""}
_ENDS |= {"is missing": "missing", "is not missing": "any, if not missing"}


Column = tuple[str, list[str]]  # a heading, which may take two lines, and its cells


def rules_section(tree: Tree, table: dict[str, list[Any]], given: str) -> Section:
    """`given` is the word for the rows that the report was given."""
    listed, has_classes = rules(tree), bool(tree.schema.classes)
    if not has_classes:  # neighbouring bands stand together
        places = sorted(range(len(listed)), key=table["number"].__getitem__)
        table = {key: [values[place] for place in places] for key, values in table.items()}
    shown = [listed[number - 1] for number in table["number"]]
    words = _conditions(tree, shown)
    columns = [("rule", list(map(str, table["number"]))), *words]
    columns += [("predicts", list(map(_answer, shown))), *_figures(tree, table, given)]
    text_columns = list(range(1, 1 + len(words) + has_classes))
    if False in table.get("held_up", ()):
        text_columns.append(len(columns))
        columns.append(("", ["did not hold up" * (each is False) for each in table["held_up"]]))
    header = [title if "\n" in title else f"\n{title}" for title, _ in columns]
    rows = list(zip(*[cells for _, cells in columns], strict=True))
    return Section("Rules", list(_key(tree)), header, rows, text_columns)


def _answer(rule: Rule) -> str:
    answer: Any = rule.prediction
    return value_text(answer) if rule.spread is None else amount(answer, rule.spread)


def _conditions(tree: Tree, shown: list[Rule]) -> list[Column]:
    """One column for them all or, for bands of a number that do not overlap, one for each name."""
    names = dict.fromkeys(each.feature for asked in questions(tree) for each in asked)
    are_bands = not tree.schema.classes and not any(rule.follows_earlier for rule in shown)
    if are_bands and 0 < len(names) <= _MOST_LOOKUP_COLUMNS:
        return [(value_text(n), [_cell(rule, n, tree.schema) for rule in shown]) for n in names]
    parts = [when_in_order(rule, folds_lists=bool(tree.schema.classes)) for rule in shown]
    return [("when", ["\n".join(wrapped(each, _WIDTH_OF_CONDITIONS)) for each in parts])]


def _cell(rule: Rule, name: object, schema: Schema) -> str:
    """What a rule asks of one column, under that column's heading."""
    own: list[Condition] = [each for each in rule.conditions if each.feature == name]
    if not own:
        return "any"
    words = phrase(own[0], schema, folds_lists=False)
    bound, _, sign = words.low.rpartition(" ")
    start = sign and f"{_ENDS[sign.replace('<', '>')]}{bound}, "
    values = "\n".join(textwrap.wrap(", ".join(words.values), _WIDTH_OF_CONDITIONS))
    blanks = "; or missing" * words.or_missing
    return f"{start}{_ENDS.get(words.relation, 'any but ')}{values}{blanks}"


def _figures(tree: Tree, table: dict[str, list[Any]], given: str) -> list[Column]:
    target, flat, count = tree.schema.target_type, flatten(tree), "{:,}".format
    measure, level = target.measure, share_text if isinstance(target, Classes) else amount

    def cells(key: str, spell: Callable[[Any], str], is_shown: object = True) -> list[str]:
        return ["-" if x is None else spell(x) for x in table.get(key, ()) if is_shown]

    def exposure(number: int) -> str:
        return amount(flat.leaves[number - 1].summary.weight)

    differs_from_answer = isinstance(target, Classes) or flat.holds_override[0]
    has_lift = isinstance(target, Rate) or target.positive_code is not None
    training = [
        ("training\nrows", cells("rows", count)),
        ("share", cells("share", share_text)),
        (f"training\n{measure}", cells(measure, level, differs_from_answer)),
        ("standard\ndeviation", cells("spread", amount)),
        ("exposure", cells("number", exposure, isinstance(target, Rate))),
        ("lift", cells("lift", "{:.2f}".format, has_lift)),
        ("recall\nso far", cells("capture", share_text, _accumulates(tree))),
        ("precision\nso far", cells("precision", share_text, _accumulates(tree))),
    ]
    ends = cells("held_out_low", level), cells("held_out_high", level)
    held_out = [
        (f"{given}\nrows", cells("held_out_rows", count)),
        ("share", cells("held_out_share", share_text)),
        (f"{given}\n{measure}", cells(f"held_out_{measure}", level)),
        ("95% interval", list(map(interval_text, *ends, strict=True))),
    ]
    return [column for column in training * view_of(tree).has_counts + held_out if column[1]]


def _accumulates(tree: Tree) -> bool:
    """Whether the rules above any line of the table are ones that a reader might flag."""
    labels = [each.prediction for each in view_of(tree).facts[: leading_rules(tree)[0]]]
    return tree.schema.positive is not None and set(labels) <= {tree.schema.positive}


def _key(tree: Tree) -> Iterator[str]:
    """What the table and its figures mean."""
    target, flat = tree.schema.target_type, flatten(tree)
    if leading_rules(tree)[0]:
        yield "The first rule that a row meets decides."
    if isinstance(target, Classes) and target.positive_code is None:
        yield "A rate is the share of a rule's rows that it gets right."
    elif view_of(tree).has_counts:
        lift = " Lift is a rule's own over that." * isinstance(target, (Classes, Rate))
        yield f"{target.overall(flat.overall_rate)} in training.{lift}"
        if isinstance(target, Rate):
            loss = flat.node_stats.training_loss("poisson")[0] / (flat.node_stats.weight()[0] or 1)
            yield f"That one rate for all would have a training deviance of {amount(loss)}."
        if _accumulates(tree):
            yield '"So far" is for a rule and all those above it, in training.'
