"""A report's figures laid out for people: as text, as a table in a notebook, and as a page."""

import html
from collections.abc import Callable
from typing import Any

import numpy as np

from treerules import formatting, options
from treerules.arrays.flat import flatten
from treerules.export.diagram.graph import to_graphviz
from treerules.export.diagram.markup import BLUE, GREY, ORANGE, TRACK
from treerules.export.diagram.render import draw
from treerules.formatting import amount, html_text, plural, value_text
from treerules.model.tree import Tree
from treerules.model.wording import closing_line, left_out_notes
from treerules.reading.rules import rules, to_text, wrapped
from treerules.reading.view import parts_of

_HEAD = '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
_STYLE = """
body { font: 15px/1.45 Arial, sans-serif; color: #1F2933; max-width: 1240px; margin: 0 auto; padding: 16px 20px }
h1 { margin-bottom: 4px } h2 { margin: 28px 0 6px; break-after: avoid }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: 5px 8px; border-bottom: 1px solid #E4E8EC; vertical-align: top; white-space: nowrap }
th { color: #5B6672; border-bottom-color: #5B6672; font-size: 13px; white-space: normal }
td:nth-child(2) { white-space: normal; overflow-wrap: anywhere; min-width: 14em; font-weight: bold }
tr, svg { break-inside: avoid } svg { width: 100%; max-width: 520px }
svg.diagram { width: revert-layer; max-width: 100%; height: auto }
pre { font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere } li { overflow-wrap: anywhere }
small { color: #5B6672 }
@media screen and (max-width: 980px) {
  thead { display: none }
  tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(76px, 1fr)); border-top: 1px solid #5B6672 }
  td { border: 0; text-align: left !important } td:nth-child(2) { grid-column: 2 / -1; min-width: 0 }
  td::before { content: attr(data-label); display: block; color: #5B6672; font: 11px Arial, sans-serif }
}
@media print { @page { size: landscape } body { font-size: 11px } th { font-size: 10px } svg.diagram { max-height: 160mm } }
"""
_KEY = (
    "Rules are in order of their {0}. Lift is a rule's {0} over the overall one. Capture is the share of the "
    "outcome that lies in this rule and those above it, and the next column is their {0} together. "
    "Where there are held-out rows, they follow, with their actual {0} and its 95% interval."
)


class ReportLayout:
    """`table` has each figure by rule, and `findings` are the sentences that go beside it."""

    def __init__(self, tree: Tree, table: dict[str, list[Any]], findings: list[str]) -> None:
        self._tree, self._table, self._findings = tree, table, findings
        flat, target = flatten(tree), tree.schema.target_type
        self._measure = target.measure
        rows = plural(sum(table["rows"]), "training row")
        self._caption = f"{target.overall(flat.overall_rate)} over {rows}."
        conditions = [parts_of(rule) or ["always"] for rule in rules(tree)]
        self._conditions = [conditions[number - 1] for number in table["number"]]
        self._header, self._rows = _cells(table, tree)

    def text(self) -> str:
        """For a terminal."""
        when = ["\n".join(wrapped(parts)) for parts in self._conditions]
        rows = [[*row, text] for row, text in zip(self._rows, when, strict=True)]
        table = formatting.text_table([*self._header, "when"], rows)
        closing = closing_line(self._tree.schema, exact=self._tree.n_leaves == 1)
        return "\n".join([self._caption, *table, *self._findings, *closing])

    def html(self) -> str:
        """For a notebook."""
        when = map("\nand ".join, self._conditions)
        rows = [[row[0], text, *row[1:]] for row, text in zip(self._rows, when, strict=True)]
        table = formatting.html_table([self._header[0], "when", *self._header[1:]], rows, [1])
        notes = self._findings + left_out_notes(self._tree.schema)
        items = "".join(f"<li>{html_text(note)}</li>" for note in notes)
        return f"<p>{html_text(self._caption)}</p>\n{table}\n<ul>{items}</ul>"

    def page(self, title: object) -> str:
        """A whole page. It loads nothing, and runs no script."""
        tree = self._tree
        usual = f"Rules for {tree.schema.target}" if tree.schema.target else "Rules"
        heading = html_text(usual if title is None else options.text("title", title))
        svg = draw(to_graphviz(tree, title=""), "svg").decode().partition("<svg")[2]
        parts = [
            f"{_HEAD}<title>{heading}</title><style>{_STYLE}</style></head><body>",
            f"<h1>{heading}</h1>",
            self.html(),
            f"<p><small>{_KEY.format(self._measure)}</small></p>",
            f"<h2>Gains</h2>{_gains_chart(self._table, self._measure)}",
            f"<h2>Diagram</h2><svg class=diagram{svg}",
            "<h2>Exact rules</h2><p>These cover every case, blanks and new values included.</p>",
            f"<pre>{html.escape(formatting.isolated(to_text(tree, style='rules', exact=True)))}</pre>",
            "</body></html>\n",
        ]
        return "\n".join(parts)


def _cells(table: dict[str, list[Any]], tree: Tree) -> tuple[list[str], list[tuple[str, ...]]]:
    """The header and the rows, without the rules' conditions."""
    flat, measure = flatten(tree), tree.schema.target_type.measure
    share, count = "{:.1%}".format, "{:,}".format
    level: Callable[[float], str] = amount
    if measure == "rate":
        level = "{:.3%}".format if 0 < flat.overall_rate < 0.01 else share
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
    }
    if measure == "rate" or flat.holds_override[0]:  # otherwise a rule predicts its mean
        columns["prediction"] = "predicts", value_text if measure == "rate" else amount
    shown = [(name, spell, table[key]) for key, (name, spell) in columns.items() if key in table]
    cells = [["-" if x is None else spell(x) for x in values] for _, spell, values in shown]
    return [name for name, _, _ in shown], list(zip(*cells, strict=True))


def _gains_chart(table: dict[str, list[Any]], measure: str) -> str:
    """The share of the outcome that is captured, against the share of the rows that is taken."""
    parts = [f'<path d="M50 310L450 10" stroke="{GREY}" stroke-dasharray="4"/>']
    for step in range(5):
        x, y, label = 50 + 100 * step, 310 - 75 * step, f"{25 * step}%"
        parts.append(f'<path d="M50 {y}H450M{x} 10V310" stroke="{TRACK}"/>')
        parts.append(f'<text x="{x}" y="328" text-anchor="middle">{label}</text>')
        parts.append(f'<text x="44" y="{y + 4}" text-anchor="end">{label}</text>')
    curves = ("training", "", BLUE, 270), ("held out", "held_out_", ORANGE, 290)
    for name, prefix, color, y in curves:
        if prefix + measure in table:
            figures = np.array([table[prefix + "share"], table[prefix + measure]], np.float64)
            share, rate = np.nan_to_num(np.insert(figures, 0, 0.0, axis=1))
            found = (share * rate).cumsum()
            across, down = 50 + 400 * share.cumsum(), 310 - 300 * (found / (found[-1] or 1.0))
            points = " ".join(map("{:.1f},{:.1f}".format, across, down, strict=True))
            style = f'fill="none" stroke="{color}" stroke-width="2.5"'
            parts.append(f'<polyline points="{points}" {style}/>')
            parts.append(f'<text x="440" y="{y}" text-anchor="end" fill="{color}">■ {name}</text>')
    return (
        f'<svg viewBox="-16 0 490 360" font-size="13" role="img" aria-label="Gains chart">{"".join(parts)}'
        f'<text x="250" y="350" text-anchor="middle">share of rows, highest {measure} first</text>'
        '<text transform="rotate(-90)" x="-160" y="0" text-anchor="middle">share of the outcome captured</text></svg>'
    )
