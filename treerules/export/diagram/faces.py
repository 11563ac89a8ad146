"""What a card says about its rows: class shares, or a mean and its spread."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats, NumberStats
from treerules.errors import OptionError
from treerules.export.diagram.colors import BLUE, GREY, ORANGE, PALETTE, checked_color, mixed, tint
from treerules.export.diagram.markup import BAR_WIDTH, TRACK
from treerules.export.diagram.outline import Card
from treerules.model.figures import amount, percent, plural
from treerules.model.schema import Schema
from treerules.model.tree import Tree
from treerules.model.values import Value


class Face(NamedTuple):
    """The part of a card that depends on the task."""

    answer: str
    color: str
    segments: list[tuple[float, str]]
    caption: str  # for a leaf, which already shows its answer
    summary: tuple[str, ...]  # for a branch


class Faces(NamedTuple):
    """A face for each card, and the legend that explains them."""

    by_card: list[Face]
    swatches: list[tuple[str, str]]  # (text, colour)
    note: str


def faces(cards: list[Card], tree: Tree, colors: object) -> Faces:
    """The faces of a picture's cards."""
    stats = flatten(tree).node_stats.take(np.array([card.at for card in cards]))
    if isinstance(stats, ClassStats):
        return _class_faces(cards, stats, colors)
    return _number_faces(cards, stats, colors)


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
    chosen = dict(zip(order, PALETTE, strict=False))
    for label, color in (colors or {}).items():
        if label not in schema.class_codes:
            raise OptionError(
                f"colors names {options.show(label)}, "
                f"but the classes are {options.show_some(classes)}."
            )
        chosen[schema.class_codes[label]] = checked_color(color)
    return chosen


def _class_faces(cards: list[Card], stats: ClassStats, colors: object) -> Faces:
    schema, shares = stats.schema, stats.probabilities()
    names = [_class_name(label, schema.target) for label in schema.classes or ()]
    order = list(range(len(names)))
    if len(names) == 2:
        order.reverse()  # the later label, such as True, 1 or "yes", is usually the one of interest
    elif len(names) > len(PALETTE):
        is_shown = np.isin(order, stats.prediction)
        order = sorted(order, key=lambda at: (not is_shown[at], -shares[0, at]))
    color_of = _class_colors(order, schema, colors)
    by_card = []
    for share, predicted, rows in zip(
        shares, stats.prediction.tolist(), stats.rows.tolist(), strict=True
    ):
        segments = [(share[at], color) for at, color in color_of.items()] + [(1.0, tint(GREY, 0.4))]
        quoted = 1 if len(names) == 2 else predicted
        caption = f"{percent(share[quoted])} {names[quoted]} · {plural(rows, 'row')}"
        summary: tuple[str, ...] = (
            (caption,) if len(caption) <= 30 else tuple(caption.rsplit(" · ", 1))
        )
        if len(names) != 2:
            caption = f"{percent(share[quoted])} of {plural(rows, 'row')}"
        if not rows:
            segments, caption, summary = [(1.0, TRACK)], "no rows", ("no rows",)
        by_card.append(
            Face(names[predicted], color_of.get(predicted, GREY), segments, caption, summary)
        )
    swatches = [(names[at], color) for at, color in color_of.items()]
    if (others := len(names) - len(color_of)) > 0:
        swatches.append((f"{others:,} other {'class' if others == 1 else 'classes'}", GREY))
    return Faces(by_card, swatches, "")


def _number_faces(cards: list[Card], stats: NumberStats, colors: object) -> Faces:
    ends = (
        (BLUE, ORANGE)
        if colors is None
        else tuple(map(checked_color, options.items("colors", colors)))
    )
    if len(ends) != 2:
        raise OptionError("For regression, colors is a pair: one for low values and one for high.")
    spread, centre = stats.spread(), stats.mean[0]
    low, high = (stats.mean - spread).min(), (stats.mean + spread).max()
    reach = {-1: centre - stats.prediction.min(), 1: stats.prediction.max() - centre}

    def place(value: float) -> float:
        return (value - low) / (high - low) if high > low else 0.5

    by_card = []
    for mean, sd, predicted, rows in zip(
        stats.mean, spread, stats.prediction, stats.rows.tolist(), strict=True
    ):
        side = 1 if predicted > centre else -1
        strength = float(np.cbrt(abs(predicted - centre) / (reach[side] or 1.0)))
        color = mixed(GREY, ends[side > 0], min(strength, 1.0))
        tick = 4 / BAR_WIDTH
        middle = place(mean) * (1 - tick)
        arm = place(mean + sd) * (1 - tick) - middle
        segments = [
            (middle - arm, TRACK),
            (arm, tint(color, 0.55)),
            (tick, color),
            (arm, tint(color, 0.55)),
            (1.0, TRACK),
        ]
        caption = f"sd {amount(sd)} · {plural(rows, 'row')}" if rows > 1 else plural(rows, "row")
        answer = amount(predicted, float(spread[0]))
        by_card.append(Face(answer, color, segments, caption, (f"mean {answer}", caption)))
    swatches = [("below the overall mean", ends[0]), ("above it", ends[1])]
    scale = (amount(end, float(spread[0])) for end in (low, high))
    return Faces(by_card, swatches, "bar = mean ± sd, on a scale from {} to {}".format(*scale))
