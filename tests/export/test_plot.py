"""A pruning curve as a plot."""

import treerules as tr


def test_the_plot_marks_the_choice(penguins):
    curve = tr.cross_validate(*penguins)
    lines = {line.get_label(): line for line in tr.plot_curve(curve).axes[0].lines}
    (mark,) = (line for label, line in lines.items() if label.startswith("chosen"))
    chosen = curve[curve.chosen]
    assert mark.get_xydata().tolist() == [[chosen.leaves, chosen.validation_loss]]
