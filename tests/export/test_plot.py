"""A pruning curve as a plot."""

import pytest

import treerules as tr


def test_the_plot_marks_the_choice(penguins):
    curve = tr.cross_validate(*penguins)
    lines = {line.get_label(): line for line in tr.plot_curve(curve).axes[0].lines}
    (mark,) = (line for label, line in lines.items() if label.startswith("chosen"))
    chosen = curve[curve.chosen]
    assert mark.get_xydata().tolist() == [[chosen.leaves, chosen.validation_loss]]


def test_the_plot_draws_each_loss_and_a_band_of_one_standard_error(penguins):
    curve = tr.cross_validate(*penguins)
    (ax,) = tr.plot_curve(curve).axes
    lines = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert lines["training"] == [[each.leaves, each.training_loss] for each in curve]
    assert lines["cross-validation ± standard error"] == [
        [each.leaves, each.validation_loss] for each in curve
    ]
    corners = ax.collections[0].get_paths()[0].vertices
    for each in curve:
        band = corners[corners[:, 0] == each.leaves, 1] - each.validation_loss
        assert [-band.min(), band.max()] == pytest.approx([each.standard_error] * 2)
