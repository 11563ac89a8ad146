"""A report's table of rules: rates for classes, and for numbers a table to look an answer up in."""

import textwrap
from collections.abc import Callable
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


def rules_section(tree: Tree, table: dict[str, list[Any]], given: str) -> Section:
    """`given` is the word for the rows that the report was given."""
    target, listed = tree.schema.target_type, rules(tree)
    has_classes, is_ordered = isinstance(target, Classes), any(r.follows_earlier for r in listed)
    if not has_classes:  # neighbouring bands stand together
        places = sorted(range(len(listed)), key=table["number"].__getitem__)
        table = {key: [values[place] for place in places] for key, values in table.items()}
    shown = [listed[number - 1] for number in table["number"]]
    words = {"rule": list(map(str, table["number"]))}
    names = dict.fromkeys(each.feature for asked in questions(tree) for each in asked)
    if has_classes or is_ordered or not 0 < len(names) <= _MOST_LOOKUP_COLUMNS:
        parts = [when_in_order(rule, folds_lists=has_classes) for rule in shown]
        words["when"] = ["\n".join(wrapped(each, _WIDTH_OF_CONDITIONS)) for each in parts]
    else:
        words |= {f"{value_text(n)} ": [_cell(r, n, tree.schema) for r in shown] for n in names}
    answers = [value_text(r.prediction) if has_classes else _number(r) for r in shown]
    columns = words | {"predicts": answers} | _figures(tree, table, given)
    if False in table.get("held_up", ()):
        columns[""] = ["did not hold up" * (each is False) for each in table["held_up"]]
    header = [title if "\n" in title else f"\n{title.strip()}" for title in columns]
    text_columns = [*range(1, len(words) + has_classes), *[len(header) - 1] * ("" in columns)]
    lines = ["The first rule that a row meets decides."] * is_ordered + _key(tree)
    return Section("Rules", lines, header, list(zip(*columns.values(), strict=True)), text_columns)


def _number(rule: Rule) -> str:
    return amount(float(rule.prediction), rule.spread or 0.0)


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


def _figures(tree: Tree, table: dict[str, list[Any]], given: str) -> dict[str, list[str]]:
    target, measure = tree.schema.target_type, tree.schema.target_type.measure
    level = share_text if isinstance(target, Classes) else amount

    def cells(key: str, spell: Callable[[Any], str]) -> list[str]:
        return ["-" if each is None else spell(each) for each in table.get(key, ())]

    found = {"training\nrows": cells("rows", "{:,}".format), "\nshare": cells("share", share_text)}
    if isinstance(target, Classes) or flatten(tree).holds_override[0]:  # else it is the answer
        found[f"training\n{measure}"] = cells(measure, level)
    found["standard\ndeviation"] = cells("spread", amount)
    if isinstance(target, Rate):
        found["\nexposure"] = cells(
            "number", lambda n: amount(flatten(tree).leaves[n - 1].summary.weight)
        )
    if isinstance(target, Rate) or target.positive_code is not None:
        found["\nlift"] = cells("lift", "{:.2f}".format)
    if _accumulates(tree):
        found["recall\nso far"] = cells("capture", share_text)
        found["precision\nso far"] = cells("precision", share_text)
    found = found if view_of(tree).has_counts else {}
    found[f"{given}\nrows"] = cells("held_out_rows", "{:,}".format)
    found[" \nshare"] = cells("held_out_share", share_text)
    found[f"{given}\n{measure}"] = cells(f"held_out_{measure}", level)
    ends = cells("held_out_low", level), cells("held_out_high", level)
    found["95% interval"] = list(map(interval_text, *ends, strict=True))
    return {title: texts for title, texts in found.items() if texts}


def _accumulates(tree: Tree) -> bool:
    """Whether the rules above any line of the table are ones that a reader might flag."""
    labels = [rule.prediction for rule in rules(tree)[: leading_rules(tree)[0]]]
    return tree.schema.positive is not None and set(labels) <= {tree.schema.positive}


def _key(tree: Tree) -> list[str]:
    """What the table's figures mean."""
    target, flat = tree.schema.target_type, flatten(tree)
    if isinstance(target, Classes) and target.positive_code is None:
        return ["A rate is the share of a rule's rows that it gets right."]
    if not view_of(tree).has_counts:
        return [f"A rate is the share of {value_text(tree.schema.positive)}."] * bool(
            tree.schema.classes
        )
    lines = [f"{target.overall(flat.overall_rate)} in training."]
    if isinstance(target, (Classes, Rate)):
        lines[0] += " Lift is a rule's own over that."
    if isinstance(target, Rate):
        flat_rate = flat.node_stats.training_loss("poisson")[0] / (flat.node_stats.weight()[0] or 1)
        lines.append(
            f"That one rate for all would have a training deviance of {amount(flat_rate)}."
        )
    if _accumulates(tree):
        lines.append('"So far" is for a rule and all those above it, in training.')
    return lines
