"""A pruning curve as a plot."""

import io
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from treerules import options
from treerules.errors import missing_extra
from treerules.export.diagram.markup import BLUE, GREY, ORANGE
from treerules.formatting import amount
from treerules.model.criteria import CLASS_LOSS_LABELS, LIST_LOSS_LABELS, MEAN_CRITERIA
from treerules.pruning.cost_complexity import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_curve(curve: Curve, *, ax: "Axes | None" = None) -> "Figure":
    """Plot error against leaves or rules, marking the chosen size. Needs the `plot` extra.

    It draws on `ax` or on a new figure, and returns the figure: call `.savefig(path)` on it.

    >>> curve = pruning_curve(build({"x": [1, 2, 3]}, ["a", "b", "b"]))
    >>> plot_curve(curve).axes[0].get_xlabel()
    'leaves'
    """
    options.of_type("curve", curve, Curve, "from pruning_curve or cross-validation")
    ax = _axes(ax)
    leaves, _, training, validation, errors = zip(*curve, strict=True)
    one, many = ("rule", "rules") if curve.is_of_lists else ("leaf", "leaves")
    marker = "o" if len(curve) <= 40 else None
    if training[0] is not None:
        ax.plot(leaves, training, color=GREY, linestyle="--", label="training")
    if validation[0] is not None:
        name = "validation" if errors[0] is None else "cross-validation ± standard error"
        ax.plot(leaves, validation, color=BLUE, marker=marker, markersize=4, label=name)
    if errors[0] is not None:
        low, high = np.subtract(validation, errors), np.add(validation, errors)
        ax.fill_between(leaves, low, high, color=BLUE, alpha=0.15, linewidth=0)
    if curve.chosen is not None:
        size, loss = leaves[curve.chosen], validation[curve.chosen]
        label = f"chosen: {size:,} {one if size == 1 else many}, error {amount(loss)}"
        ax.axvline(size, color=ORANGE, linewidth=1, linestyle=":")
        ax.plot([size], [loss], "D", color=ORANGE, markersize=8, label=label)
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:,g}")
    labels: dict[Any, str] = CLASS_LOSS_LABELS | LIST_LOSS_LABELS
    loss_label = labels.get(curve.loss) or MEAN_CRITERIA[curve.loss].loss_label
    ax.set(xlabel=many, ylabel=loss_label)
    ax.set_ylim(bottom=0)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return ax.figure.figure


def _axes(ax: "Axes | None") -> "Axes":
    try:
        from matplotlib.axes import Axes
        from matplotlib.figure import Figure
    except ImportError:
        raise missing_extra("plot", "plot_curve needs matplotlib") from None
    if ax is None:
        # A bare figure touches none of pyplot's global state, and needs no display.
        figure: Any = Figure(figsize=(7, 4), layout="constrained")
        # Without this, a notebook would show it only after pyplot has run.
        figure._repr_png_ = partial(_as_png, figure)
        return cast("Axes", figure.add_subplot())
    options.of_type("ax", ax, Axes, "a matplotlib Axes")
    return ax


def _as_png(figure: "Figure") -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()
