"""A report's figures as a table for people, in text and in HTML."""

from collections.abc import Callable
from typing import Any

from treerules.arrays.flat import flatten
from treerules.formatting import (
    amount,
    html_table,
    html_text,
    plural,
    rate_text,
    text_table,
    value_text,
)
from treerules.model.schema import Schema
from treerules.model.tree import Tree
from treerules.model.wording import closing_line, left_out_notes
from treerules.reading.layout import wrapped
from treerules.reading.outcomes import leaf_facts, voice_of
from treerules.reading.rule import parts_of
from treerules.reading.rules import rules


def measure_of(schema: Schema) -> str:
    """What a report ranks its rules by."""
    return "mean" if schema.classes is None else "rate"


def _caption(tree: Tree) -> str:
    voice, schema = voice_of(tree), tree.schema
    rows = plural(sum(leaf_facts(tree).rows), "training row")
    if schema.classes is None:
        return (
            f"The mean of {value_text(schema.target or 'the target')} is "
            f"{amount(voice.overall_rate)} over {rows}."
        )
    if schema.positive is None:
        return f"Each rate is that of the rule's own label, over {rows}."
    of_target = f"{value_text(schema.target)} = " if schema.target else ""
    return (
        f"The rate of {of_target}{value_text(schema.positive)} is {rate_text(voice.overall_rate)} "
        f"over {rows}."
    )


def _cells(records: list[dict[str, Any]], tree: Tree) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, without the rules' conditions."""
    measure = measure_of(tree.schema)
    level: Callable[[float], str] = amount if measure == "mean" else "{:.1%}".format
    if measure == "rate" and 0 < voice_of(tree).overall_rate < 0.01:
        level = "{:.3%}".format
    share, count = "{:.1%}".format, "{:,}".format
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "number": ("rule", str),
        "rows": ("rows", count),
        "share": ("share", share),
        measure: (measure, level),
        "lift": ("lift", "{:.2f}".format),
        "capture": ("capture", share),
        "precision": ("precision" if measure == "rate" else "running mean", level),
        "held_out_rows": ("held out", count),
        "held_out_share": ("share", share),
        f"held_out_{measure}": ("actual", level),
        "held_out_low": ("95% from", level),
        "held_out_high": ("to", level),
        "prediction": ("predicts", value_text if measure == "rate" else amount),
    }
    if measure == "mean" and not flatten(tree).holds_override[0]:
        del columns["prediction"]
    shown = {key: each for key, each in columns.items() if key in records[0]}
    rows = [
        ["-" if record[key] is None else spell(record[key]) for key, (_, spell) in shown.items()]
        for record in records
    ]
    return [name for name, _ in shown.values()], rows


def _conditions(records: list[dict[str, Any]], tree: Tree) -> list[list[str]]:
    listed = rules(tree)
    return [
        parts_of(listed[each["number"] - 1], exact=False, stands_alone=True) or ["always"]
        for each in records
    ]


def report_text(records: list[dict[str, Any]], tree: Tree, findings: list[str]) -> str:
    """The report for a terminal."""
    header, rows = _cells(records, tree)
    rows = [
        [*row, "\n".join(wrapped(parts))]
        for row, parts in zip(rows, _conditions(records, tree), strict=True)
    ]
    closing = closing_line(tree.schema, exact=tree.n_leaves == 1)
    return "\n".join([_caption(tree), *text_table([*header, "when"], rows), *findings, *closing])


def report_html(records: list[dict[str, Any]], tree: Tree, findings: list[str]) -> str:
    """The report for a notebook or a page."""
    header, rows = _cells(records, tree)
    rows = [
        [row[0], "\nand ".join(parts), *row[1:]]
        for row, parts in zip(rows, _conditions(records, tree), strict=True)
    ]
    table = html_table([header[0], "when", *header[1:]], rows, [1])
    notes = "".join(
        f"<li>{html_text(note)}</li>" for note in findings + left_out_notes(tree.schema)
    )
    return f"<p>{html_text(_caption(tree))}</p>\n{table}\n<ul>{notes}</ul>"
