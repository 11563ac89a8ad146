"""What a card shows of its rows: class shares, or a mean and its spread."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import ClassStats, NumberStats
from treerules.errors import OptionError
from treerules.export.diagram import markup
from treerules.export.diagram.markup import BLUE, GREY, ORANGE, TRACK, mixed, tint
from treerules.formatting import amount, plural
from treerules.model.schema import Schema
from treerules.model.target_types import Facts, Rate, Risk
from treerules.model.tree import Tree
from treerules.reading.view import view_of

_EMPTY = ["no rows"]


class Figures(NamedTuple):
    """The part of a card that depends on the target."""

    answer: str
    color: str
    segments: list[tuple[float, str]]  # of its bar: (share, colour)
    caption: list[str]  # for a leaf, which already shows its answer
    summary: list[str]  # for a branch
    fill: str = "white"


class Legend(NamedTuple):
    swatches: list[tuple[str, str]]  # (text, colour)
    note: str


def figures_of(tree: Tree, nodes: list[int], colors: object) -> tuple[list[Figures], Legend]:
    """The figures of some nodes, which are in pre-order."""
    stats = flatten(tree).node_stats.take(np.array(nodes))
    facts = flatten(tree).facts(stats)
    if isinstance(stats, ClassStats):
        return _class_figures(tree, stats, facts, colors)
    return _number_figures(stats, facts, colors)


def _class_colors(schema: Schema, stats: ClassStats, colors: object) -> dict[int, str]:
    """Colours by class position, in the legend's order."""
    classes, positive = stats.target.labels, stats.target.positive_code
    order = [schema.class_codes[label] for label in schema.shown_classes]
    if len(order) > len(markup.PALETTE):  # predicted classes get a colour first, then common ones
        predicted, overall = set(stats.prediction.tolist()), stats.probabilities()[0]
        order.sort(key=lambda code: (code not in predicted, -overall[code]))
    elif positive is not None and schema.class_order is None:
        order.insert(0, order.pop(positive))
    # A risk is warm, and what is not at risk recedes.
    palette = (ORANGE, GREY) if schema.leads_with_risk and len(order) == 2 else markup.PALETTE
    chosen = dict(zip(order, palette, strict=False))
    if colors is not None and not isinstance(colors, Mapping):
        if len(listed := options.items("colors", colors)) < len(classes):
            raise OptionError(f"colors has {len(listed)} colours, for {len(classes)} classes.")
        colors = dict(zip(classes, listed, strict=False))
    for label, color in (colors or {}).items():
        if label not in schema.class_codes:
            known = options.show_some(classes)
            raise OptionError(f"colors names {options.show(label)}, but the classes are {known}.")
        chosen[schema.class_codes[label]] = markup.checked_color(color)
    return chosen


def _class_figures(
    tree: Tree, stats: ClassStats, facts: list[Facts], colors: object
) -> tuple[list[Figures], Legend]:
    target, codes = stats.target, tree.schema.class_codes
    color_of = _class_colors(tree.schema, stats, colors)
    highest_rate, by_node = stats.rate().max() or 1.0, []
    for fact, shares in zip(facts, stats.probabilities(), strict=True):
        name, count = target.class_name(fact.prediction, str), plural(fact.rows, "row")
        rate = f"{target.percent(fact.rate)} {target.class_name(target.rated_class(fact), str)}"
        summary = [f"{rate} · {count}"] if len(rate + count) <= 27 else [rate, count]
        caption = [target.support(fact)] if target.positive_code is None else summary
        bar = [(shares[code], color) for code, color in color_of.items()] + [(1.0, tint(GREY, 0.4))]
        shown = Figures(name, color_of.get(codes[fact.prediction], GREY), bar, caption, summary)
        if isinstance(target, Risk):
            caption, strength = [f"{target.lift(fact)} · {count}"], fact.rate / highest_rate
            warm = color_of.get(codes[target.rated_class(fact)], ORANGE)
            color, fill = mixed(GREY, warm, strength**0.5), tint(warm, 1 - 0.25 * strength)
            if view_of(tree).shows_labels:
                shown = shown._replace(caption=[rate, *caption], fill=fill)
            else:  # the heading gives the one label, and the rate is all that differs
                shown = Figures(rate, color, bar, caption, summary, fill)
        if not fact.rows:
            shown = Figures(shown.answer, shown.color, [(1.0, TRACK)], _EMPTY, _EMPTY, shown.fill)
        by_node.append(shown)
    swatches = [(target.class_name(target.labels[code], str), c) for code, c in color_of.items()]
    if (others := len(codes) - len(color_of)) > 0:
        swatches.append((f"{others:,} other {'class' if others == 1 else 'classes'}", GREY))
    return by_node, Legend(swatches, "darker = higher rate" if isinstance(target, Risk) else "")


def _number_figures(
    stats: NumberStats, facts: list[Facts], colors: object
) -> tuple[list[Figures], Legend]:
    given = (BLUE, ORANGE) if colors is None else options.items("colors", colors)
    if len(ends := list(map(markup.checked_color, given))) != 2:
        raise OptionError("For regression, colors is a pair: one for low values and one for high.")
    # The spread of rates says more of their exposures than of the risk.
    spread = stats.spread() * (not isinstance(stats.target, Rate))
    marks = np.array([stats.mean - spread, stats.mean, stats.mean + spread])
    # A long tail's spread reaches past zero, where there may be no data at all.
    low = max(float(marks.min()), 0 if stats.mean.min() >= 0 else -math.inf)
    high = min(float(marks.max()), 0 if stats.mean.max() <= 0 else math.inf)
    tick = 4 / markup.BAR_WIDTH
    places = ((marks - low) / (high - low)).clip(0, 1) if high > low else np.full(marks.shape, 0.5)
    offsets, by_node = stats.prediction - stats.mean[0], []
    for fact, offset, place in zip(facts, offsets, places.T, strict=True):
        start, middle, stop = place * (1 - tick)
        furthest = offsets.max() if offset > 0 else offsets.min()
        color = mixed(GREY, ends[int(offset > 0)], float(np.cbrt(offset / (furthest or 1.0))))
        pale = tint(color, 0.55)
        bar = [(start, TRACK), (middle - start, pale), (tick, color), (stop - middle, pale)]
        bar.append((1.0, TRACK))
        caption = " · ".join(filter(None, [stats.target.scatter(fact), plural(fact.rows, "row")]))
        answer = amount(fact.prediction, float(spread[0]))
        by_node.append(Figures(answer, color, bar, [caption], [f"mean {answer}", caption]))
    first, last = (amount(end, float(spread[0])) for end in (low, high))
    note = f"bar = mean{' ± sd' if spread.any() else ''}, on a scale from {first} to {last}"
    return by_node, Legend([("below the overall mean", ends[0]), ("above it", ends[1])], note)
