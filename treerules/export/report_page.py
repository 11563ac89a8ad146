"""A report as one self-contained page."""

import html
from typing import Any

import numpy as np

from treerules import options
from treerules.export.diagram.graph import to_graphviz
from treerules.export.diagram.markup import BLUE, GREY, ORANGE, TRACK
from treerules.export.diagram.render import draw
from treerules.formatting import html_text, isolated
from treerules.reading.report import Report, findings
from treerules.reading.report_table import measure_of, report_html
from treerules.reading.text import to_text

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


def report_page(made: Report, title: object) -> str:
    """The page. It loads nothing, and runs no script."""
    tree, records = made.tree, made.to_dicts()
    usual = f"Rules for {tree.schema.target}" if tree.schema.target else "Rules"
    heading = html_text(usual if title is None else options.text("title", title))
    svg = draw(to_graphviz(tree, title=""), "svg")
    parts = [
        f"<h1>{heading}</h1>",
        report_html(records, tree, findings(made)),
        f"<p><small>{_KEY.format(measure_of(tree.schema))}</small></p>",
        f"<h2>Gains</h2>{_gains_chart(records, measure_of(tree.schema))}",
        f"<h2>Diagram</h2>{svg[svg.index(b'<svg') :].decode().replace('<svg', '<svg class=diagram', 1)}",
        "<h2>Exact rules</h2><p>These cover every case, blanks and new values included.</p>",
        f"<pre>{html.escape(isolated(to_text(tree, style='rules', exact=True)))}</pre>",
    ]
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{heading}</title><style>{_STYLE}</style></head><body>\n"
        + "\n".join(parts)
        + "\n</body></html>\n"
    )


def _gains_chart(records: list[dict[str, Any]], measure: str) -> str:
    """The share of the outcome that is captured, against the share of the rows that is taken."""
    curves = {
        "training": ("share", measure, BLUE),
        "held out": ("held_out_share", f"held_out_{measure}", ORANGE),
    }
    parts = [f'<path d="M50 310L450 10" stroke="{GREY}" stroke-dasharray="4"/>']
    for step in range(5):
        x, y, label = 50 + 100 * step, 310 - 75 * step, f"{25 * step}%"
        parts.append(f'<path d="M50 {y}H450M{x} 10V310" stroke="{TRACK}"/>')
        parts.append(
            f'<text x="{x}" y="328" text-anchor="middle">{label}</text><text x="44" y="{y + 4}" text-anchor="end">{label}</text>'
        )
    for at, (name, (share_key, rate_key, color)) in enumerate(curves.items()):
        if rate_key in records[0]:
            share, rate = (
                np.array([0.0, *[each[key] or 0.0 for each in records]])
                for key in (share_key, rate_key)
            )
            found = (share * rate).cumsum()
            points = " ".join(
                f"{50 + 400 * x:.1f},{310 - 300 * y:.1f}"
                for x, y in zip(share.cumsum(), found / (found[-1] or 1.0), strict=True)
            )
            parts.append(
                f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="2.5"/>'
            )
            parts.append(
                f'<text x="440" y="{270 + 20 * at}" text-anchor="end" fill="{color}">■ {name}</text>'
            )
    parts.append(
        f'<text x="250" y="350" text-anchor="middle">share of rows, highest {measure} first</text>'
    )
    parts.append(
        '<text transform="rotate(-90)" x="-160" y="0" text-anchor="middle">share of the outcome captured</text>'
    )
    return f'<svg viewBox="-16 0 490 360" font-size="13" role="img" aria-label="Gains chart">{"".join(parts)}</svg>'
