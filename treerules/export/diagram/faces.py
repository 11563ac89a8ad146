"""What a card says about its rows: class shares, or a mean and its spread."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats, NumberStats
from treerules.errors import OptionError
from treerules.export.diagram.markup import (
    BAR_WIDTH,
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    TRACK,
    checked_color,
    mixed,
    tint,
)
from treerules.export.diagram.outline import Card
from treerules.formatting import amount, percent, plural, rate_text
from treerules.model.schema import Schema
from treerules.model.tree import Tree
from treerules.model.values import Floats, Value
from treerules.reading.outcomes import Voice, voice_of


class Face(NamedTuple):
    """The part of a card that depends on the task."""

    answer: str
    color: str
    segments: list[tuple[float, str]]
    caption: tuple[str, ...]  # for a leaf, which already shows its answer
    summary: tuple[str, ...]  # for a branch
    fill: str = "white"


class Faces(NamedTuple):
    """A face for each card, and the legend that explains them."""

    by_card: list[Face]
    swatches: list[tuple[str, str]]  # (text, colour)
    note: str


def faces(cards: list[Card], tree: Tree, colors: object) -> Faces:
    """The faces of a picture's cards."""
    stats = flatten(tree).node_stats.take(np.array([card.at for card in cards]))
    if isinstance(stats, ClassStats):
        return _class_faces(cards, stats, voice_of(tree), colors)
    return _number_faces(stats, tree.schema, colors)


def _class_name(label: Value, target: str | None) -> str:
    if isinstance(label, str):
        return label
    return f"{target}={label}" if target else f"class {label}"


def _class_colors(order: list[int], schema: Schema, colors: object) -> dict[int, str]:
    """Colours by class position, in the legend's order."""
    classes = schema.classes or ()
    if colors is not None and not isinstance(colors, Mapping):
        listed = options.items("colors", colors)
        if len(listed) < len(classes):
            raise OptionError(f"colors has {len(listed)} colours, for {len(classes)} classes.")
        colors = dict(zip(classes, listed, strict=False))
    # A risk is warm, and what is not at risk recedes.
    chosen = dict(
        zip(
            order,
            (ORANGE, GREY) if schema.leads_with_risk and len(order) == 2 else PALETTE,
            strict=False,
        )
    )
    for label, color in (colors or {}).items():
        if label not in schema.class_codes:
            raise OptionError(
                f"colors names {options.show(label)}, "
                f"but the classes are {options.show_some(classes)}."
            )
        chosen[schema.class_codes[label]] = checked_color(color)
    return chosen


def _legend_order(stats: ClassStats, shares: Floats) -> list[int]:
    """The positive class first; or the target's own order; or, of too many, those shown."""
    schema = stats.schema
    order = [schema.class_codes[label] for label in schema.shown_classes]
    if len(order) > len(PALETTE):
        is_shown = np.isin(np.arange(len(order)), stats.prediction)
        return sorted(order, key=lambda at: (not is_shown[at], -shares[0, at]))
    if schema.positive is not None and schema.class_order is None:
        order.insert(0, order.pop(schema.class_codes[schema.positive]))
    return order


def _class_faces(cards: list[Card], stats: ClassStats, voice: Voice, colors: object) -> Faces:
    schema, shares, rates = stats.schema, stats.probabilities(), stats.rate()
    names = [_class_name(label, schema.target) for label in schema.classes or ()]
    color_of = _class_colors(_legend_order(stats, shares), schema, colors)
    positive = None if schema.positive is None else schema.class_codes[schema.positive]
    by_card = []
    for card, share, rate, predicted, rows in zip(
        cards, shares, rates, stats.prediction.tolist(), stats.rows.tolist(), strict=True
    ):
        segments = [(share[at], color) for at, color in color_of.items()] + [(1.0, tint(GREY, 0.4))]
        count = plural(rows, "row")
        figure = rate_text(rate) if schema.leads_with_risk else percent(rate)
        quoted = f"{figure} {names[predicted if positive is None else positive]}"
        summary = (f"{quoted} · {count}",) if len(quoted + count) <= 27 else (quoted, count)
        caption = (voice.share_of(rate, rows),) if positive is None else summary
        face = Face(names[predicted], color_of.get(predicted, GREY), segments, caption, summary)
        if schema.leads_with_risk and positive is not None:
            strength, color = rate / (rates.max() or 1.0), color_of.get(positive, ORANGE)
            caption = (f"{voice.lift(card.node.summary)} · {count}",)
            if schema.cutoff or not voice.has_one_answer or getattr(card.node, "override", None):
                caption += (f"predicts {names[predicted]}",)
            face = Face(
                quoted,
                mixed(GREY, color, strength**0.5),
                segments,
                caption,
                summary,
                tint(color, 1 - 0.25 * strength),
            )
        by_card.append(
            face
            if rows
            else face._replace(segments=[(1.0, TRACK)], caption=("no rows",), summary=("no rows",))
        )
    swatches = [(names[at], color) for at, color in color_of.items()]
    if (others := len(names) - len(color_of)) > 0:
        swatches.append((f"{others:,} other {'class' if others == 1 else 'classes'}", GREY))
    return Faces(by_card, swatches, "darker = higher rate" if schema.leads_with_risk else "")


def _number_faces(stats: NumberStats, schema: Schema, colors: object) -> Faces:
    ends = (
        (BLUE, ORANGE)
        if colors is None
        else tuple(map(checked_color, options.items("colors", colors)))
    )
    if len(ends) != 2:
        raise OptionError("For regression, colors is a pair: one for low values and one for high.")
    # The spread of rates says more of their exposures than of the risk.
    spread, centre = stats.spread() * (schema.criterion != "poisson"), stats.mean[0]
    low, high = (stats.mean - spread).min(), (stats.mean + spread).max()
    # A long tail's spread reaches past zero, where there may be no data at all.
    low, high = (
        max(low, 0) if stats.mean.min() >= 0 else low,
        min(high, 0) if stats.mean.max() <= 0 else high,
    )
    reach = {-1: centre - stats.prediction.min(), 1: stats.prediction.max() - centre}

    def place(value: float) -> float:
        return min(max((value - low) / (high - low), 0), 1) if high > low else 0.5

    by_card = []
    for mean, sd, weight, predicted, rows in zip(
        stats.mean, spread, stats.amount, stats.prediction, stats.rows.tolist(), strict=True
    ):
        side = 1 if predicted > centre else -1
        strength = float(np.cbrt(abs(predicted - centre) / (reach[side] or 1.0)))
        color = mixed(GREY, ends[side > 0], min(strength, 1.0))
        tick = 4 / BAR_WIDTH
        middle = place(mean) * (1 - tick)
        below, above = (abs(place(mean + side * sd) * (1 - tick) - middle) for side in (-1, 1))
        segments = [
            (middle - below, TRACK),
            (below, tint(color, 0.55)),
            (tick, color),
            (above, tint(color, 0.55)),
            (1.0, TRACK),
        ]
        caption = f"sd {amount(sd)} · {plural(rows, 'row')}" if rows > 1 else plural(rows, "row")
        if schema.criterion == "poisson":
            caption = f"exposure {amount(weight)} · {plural(rows, 'row')}"
        answer = amount(predicted, float(spread[0]))
        by_card.append(Face(answer, color, segments, (caption,), (f"mean {answer}", caption)))
    swatches = [("below the overall mean", ends[0]), ("above it", ends[1])]
    scale = (amount(end, float(spread[0])) for end in (low, high))
    return Faces(
        by_card,
        swatches,
        ("bar = mean{}, on a scale from {} to {}".format(" ± sd" if spread.any() else "", *scale)),
    )
