"""Named ROC and precision-recall curves as figures.

A curve is a DataFrame. One with a single row is an operating point, and is drawn as a marker.
"""

import math
from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dimtrack.report.profiles import plain

type Curves = Mapping[str, pd.DataFrame]
type Styles = Mapping[str, dict[str, Any]]

PALETTE = [*colormaps["tab10"](range(10)), "black", "navy", "gold", "lime"]
MARKERS = "osD^vP*X"
MAX_MARKED_POINTS = 3  # a curve with this few points also gets markers
MAX_DECADE_TICKS = 6
RATE_LIMITS = (-0.03, 1.03)


def plot_roc_curves(curves: Curves, title: str = "") -> Figure:
    """Plot curves with the columns false_alarm and detection; ``.savefig(path)`` writes a PNG."""
    return plot_roc_panels({title: curves})


def plot_precision_recall_curves(curves: Curves, title: str = "") -> Figure:
    """Plot curves with the columns recall and precision."""
    return plot_precision_recall_panels({title: curves})


def plot_roc_panels(panels: Mapping[str, Curves], column_count: int = 2) -> Figure:
    """Plot a panel of ROC curves for each title. A name has one style in all panels."""
    return _plot_panels(panels, column_count, _draw_roc_curves)


def plot_precision_recall_panels(panels: Mapping[str, Curves], column_count: int = 2) -> Figure:
    """Plot a panel of precision-recall curves for each title."""
    return _plot_panels(panels, column_count, _draw_precision_recall_curves)


def _plot_panels(
    panels: Mapping[str, Curves],
    column_count: int,
    draw_curves: Callable[[Axes, Curves, Styles], dict[str, Line2D]],
) -> Figure:
    names = dict.fromkeys(name for curves in panels.values() for name in curves)
    styles = {
        name: {"color": color, "marker": marker}
        for name, color, marker in zip(names, cycle(PALETTE), cycle(MARKERS))
    }
    column_count = min(column_count, len(panels))
    row_count = math.ceil(len(panels) / column_count)
    legend_width = 0.8 + 0.075 * max(map(len, names), default=0)
    height = max(3.3 * row_count + 0.3, 0.22 * len(names) + 0.3)
    figure = Figure((4.2 * column_count + legend_width, height), dpi=130, layout="constrained")
    lines: dict[str, Line2D] = {}
    for number, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(row_count, column_count, number)
        lines = lines | draw_curves(axes, curves, styles)
        axes.set_title(plain(title), fontsize=10)
        axes.set_ylim(RATE_LIMITS)
        axes.grid(alpha=0.3)
    figure.legend(lines.values(), list(map(plain, lines)), loc="outside right upper", fontsize=9)
    return figure


def _draw_roc_curves(axes: Axes, curves: Curves, styles: Styles) -> dict[str, Line2D]:
    """Draw on a logarithmic axis that is linear below the lowest positive rate, so 0 is on it."""
    lines, min_rate = {}, 0.1
    for name, curve in curves.items():
        points = curve[["false_alarm", "detection"]].dropna().drop_duplicates()
        rates, detections = points.sort_values(["false_alarm", "detection"]).to_numpy(float).T
        min_rate = rates[rates > 0].min(initial=min_rate)
        style = _select_style(styles[name], len(rates))
        if len(rates) > 1:  # each point is the best detection rate up to that false-alarm rate
            rates, detections = np.r_[rates, 1], np.maximum.accumulate(np.r_[detections, 0])
        (lines[name],) = axes.plot(rates, detections, drawstyle="steps-post", **style)
    step = math.ceil(-math.floor(math.log10(min_rate)) / MAX_DECADE_TICKS)
    exponents = range(0, math.floor(math.log10(min_rate)) - step, -step)
    linear_limit = 10.0 ** exponents[-1]
    axes.set_xscale("symlog", linthresh=linear_limit, linscale=0.7 * step)
    labels = [f"$10^{{{exponent}}}$" if exponent else "1" for exponent in exponents]
    axes.set_xticks([0, *(10.0**exponent for exponent in exponents)], ["0", *labels])
    axes.set_xticks([], minor=True)
    axes.set(xlabel="False-alarm rate", ylabel="Detection rate", xlim=(-0.3 * linear_limit, 1))
    return lines


def _draw_precision_recall_curves(axes: Axes, curves: Curves, styles: Styles) -> dict[str, Line2D]:
    lines = {}
    for name, curve in curves.items():
        points = curve[["recall", "precision"]].dropna().drop_duplicates()
        points = points.sort_values(["recall", "precision"], ascending=[True, False])
        style = _select_style(styles[name], len(points))
        recalls, precisions = points.to_numpy(float).T
        (lines[name],) = axes.plot(recalls, precisions, drawstyle="steps-pre", **style)
        if len(points) > 1:  # the first precision holds for every lower recall
            axes.plot([0, recalls[0]], precisions[[0, 0]], color=style["color"])
    axes.set(xlabel="Recall", ylabel="Precision", xlim=RATE_LIMITS)
    return lines


def _select_style(style: dict[str, Any], point_count: int) -> dict[str, Any]:
    if point_count > MAX_MARKED_POINTS:
        return style | {"marker": ""}
    linestyle = "-" if point_count > 1 else ""
    return style | {"linestyle": linestyle, "markevery": slice(point_count), "zorder": 3}
