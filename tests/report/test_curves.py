import numpy as np
import pandas as pd

from dimtrack.report.curves import plot_precision_recall_curves, plot_roc_curves


def test_zero_false_alarm_rate_is_drawn_left_of_the_lowest_positive_rate():
    curve = pd.DataFrame({"false_alarm": [0, 1e-9, 1e-3, 0.1], "detection": [0.2, 0.5, 0.9, 1]})
    point = pd.DataFrame({"false_alarm": [0.0], "detection": [0.7]})
    figure = plot_roc_curves({"curve": curve, "_point $1": point})
    figure.draw_without_rendering()
    (axes,) = figure.axes
    curve_line, point_line = axes.lines
    offsets = axes.transData.transform(curve_line.get_xydata())[:, 0]
    assert curve_line.get_xdata()[0] == 0 and axes.get_xticklabels()[0].get_text() == "0"
    assert axes.bbox.x0 < offsets[0] < offsets[1] - 10
    assert point_line.get_xydata().tolist() == [[0, 0.7]] and point_line.get_marker() == "s"
    assert len(figure.legends[0].texts) == 2


def test_precision_recall_curves_are_sorted_by_recall_without_undefined_points():
    curve = pd.DataFrame({"recall": [1, 0, 0.5], "precision": [0.2, np.nan, 0.9]})
    (axes,) = plot_precision_recall_curves({"curve": curve, "empty": curve[:0]}).axes
    assert axes.lines[0].get_xydata().tolist() == [[0.5, 0.9], [1, 0.2]]
