"""Sections of figures laid out for people: as text, in a notebook, and as a page."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from treerules.export.diagram.markup import BLUE, GREY, ORANGE, TRACK
from treerules.formatting import amount, html_table, html_text, rate_text, text_table
from treerules.routing.figures import Estimate

_HEAD = '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
_STYLE = """
body { font: 15px/1.45 Arial, sans-serif; color: #1F2933; max-width: 1320px; margin: 0 auto; padding: 16px 20px }
h1 { margin-bottom: 4px } h2 { margin: 28px 0 6px; break-after: avoid }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 8px; border-bottom: 1px solid #E4E8EC; vertical-align: top; white-space: nowrap }
th { color: #5B6672; border-bottom-color: #5B6672; font-size: 13px; vertical-align: bottom }
td[style$=left] { white-space: normal; overflow-wrap: break-word }
tr, svg { break-inside: avoid } svg { width: 100%; max-width: 520px }
svg.diagram { width: revert-layer; max-width: 100%; height: auto }
pre { font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere } p { margin: 4px 0; overflow-wrap: anywhere }
td[data-label=""]:last-child { color: #B3261E; font-weight: bold }
@media screen and (max-width: 980px) {
  thead { display: none } table { width: 100% }
  tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(76px, 1fr)); border-top: 1px solid #5B6672 }
  td { border: 0; text-align: left !important; white-space: normal } td[data-label=when] { grid-column: 2 / -1 }
  td::before { content: attr(data-label); display: block; color: #5B6672; font: 11px Arial, sans-serif }
}
@media print { @page { size: landscape } body { font-size: 11px } th { font-size: 10px } svg.diagram { max-height: 160mm } }
"""
_SHARES = {
    "accuracy": "accuracy",
    "recall": "recall (sensitivity)",
    "specificity": "specificity",
    "precision": "precision (PPV)",
    "npv": "NPV",
    "flagged": "share flagged",
}
_SCORES = {"auc": "AUC of rule rates", "r2": "R²"}
_FIGURES = _SHARES | _SCORES | {"rmse": "RMSE", "mae": "MAE", "deviance": "Poisson deviance"}


class Section(NamedTuple):
    """A heading, and under it any sentences and then any table."""

    heading: str
    lines: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    text_columns: Collection[int] = (0,)


def as_text(sections: Sequence[Section]) -> str:
    parts = []
    for each in filter(_has_content, sections):
        table = text_table(each.header, each.rows, each.text_columns) if each.rows else ()
        parts.append("\n  ".join([each.heading, *each.lines, *table]))
    return "\n\n".join(parts)


def as_html(sections: Sequence[Section]) -> str:
    parts = []
    for each in filter(_has_content, sections):
        parts.append(f"<h2>{html_text(each.heading)}</h2>")
        parts += [f"<p>{html_text(line)}</p>" for line in each.lines]
        parts += [html_table(each.header, each.rows, each.text_columns)] if each.rows else []
    return '<div class="tex2jax_ignore mathjax_ignore">{}</div>'.format("\n".join(parts))


def _has_content(section: Section) -> bool:
    return bool(section.lines or section.rows)


def as_page(title: str, parts: Sequence[str]) -> str:
    """A whole page of HTML parts. It loads nothing, and runs no script."""
    head = f"{_HEAD}<title>{html_text(title)}</title><style>{_STYLE}</style></head><body>"
    return "\n".join([head, f"<h1>{html_text(title)}</h1>", *parts, "</body></html>\n"])


def figure_text(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name in _SHARES:
        return share_text(value)
    return f"{value:z.3f}" if name in _SCORES else amount(value)


def share_text(share: float) -> str:
    """A percentage to one place, or to more where that would read as none or all."""
    if 0 < share < 0.00995:
        return rate_text(share)
    return ">99.9%" if 0.999 < share < 1 - 1e-12 else f"{share:.1%}"


def figures_table(heading: str, columns: Mapping[str, Mapping[str, Any]]) -> Section:
    """A line for each figure. A column of estimates is followed by their intervals."""
    names = [name for name in _FIGURES if any(name in each for each in columns.values())]
    header, cells = [""], [[_FIGURES[name] for name in names]]
    for title, found in columns.items():
        if any(isinstance(each, Estimate) for each in found.values()):
            estimates = [found.get(name, Estimate(None)) for name in names]
            texts = [[figure_text(n, x) for x in e] for n, e in zip(names, estimates, strict=True)]
            header += [title, "95% interval"]
            cells += [[value for value, *_ in texts], [interval_text(*ends) for _, *ends in texts]]
        elif found:
            header.append(title)
            cells.append([figure_text(name, found.get(name)) for name in names])
    return Section(heading, (), header, list(zip(*cells, strict=True)))


def interval_text(low: str, high: str) -> str:
    return "-" if low == "-" else f"{low} to {high}"


def gains_chart(table: dict[str, list[Any]], measure: str) -> str:
    """The share of the outcome that is captured, against the share of the rows that is taken."""
    parts = [f'<path d="M50 310L450 10" stroke="{GREY}" stroke-dasharray="4"/>']
    for step in range(5):
        x, y, label = 50 + 100 * step, 310 - 75 * step, f"{25 * step}%"
        parts.append(f'<path d="M50 {y}H450M{x} 10V310" stroke="{TRACK}"/>')
        parts.append(f'<text x="{x}" y="328" text-anchor="middle">{label}</text>')
        parts.append(f'<text x="44" y="{y + 4}" text-anchor="end">{label}</text>')
    ranked = np.argsort(-np.nan_to_num(np.array(table[measure], np.float64)), stable=True)
    curves = ("training", "", BLUE, 270), ("held out", "held_out_", ORANGE, 290)
    for name, prefix, color, y in curves:
        if any(table.get(prefix + measure, ())):
            figures = np.array([table[prefix + "share"], table[prefix + measure]], np.float64)
            share, rate = np.nan_to_num(np.insert(figures[:, ranked], 0, 0.0, axis=1))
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
