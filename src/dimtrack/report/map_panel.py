"""Frames beside each method's map of them, with an enlargement of the first target."""

import textwrap
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dimtrack.report.profiles import plain

CELL_INCHES, TITLE_LENGTH = 1.9, 24
ZOOM_RADIUS, ZOOM_FRACTION = 8, 0.4  # pixels of the frame, and the fraction of the cell it fills
#: The marker, colour and size in points of each annotation.
STYLES = {
    "Label": ("s", "#56b4e9", 11),
    "Hit": ("o", "#2ce62c", 7),
    "False alarm": ("o", "#ff5533", 5),
}


class PanelCell(NamedTuple):
    """One method's map of one frame."""

    image: np.ndarray  #: the frame, as uint8
    scores: np.ndarray  #: uint8
    labels: np.ndarray  #: rows of x and y
    detections: np.ndarray  #: rows of x, y and whether it is a hit


def plot_map_panel(cells: Mapping[str, Mapping[str, PanelCell]]) -> Figure:
    """Plot a row for each frame and a column for each method, from `cells` by those two names."""
    methods = list(dict.fromkeys(method for row in cells.values() for method in row))
    frames = [next(iter(row.values())) for row in cells.values()]
    heights = [CELL_INCHES * np.clip(np.divide(*frame.image.shape), 0.6, 1.2) for frame in frames]
    size = CELL_INCHES * (len(methods) + 1) + 0.5, sum(heights) + 0.8
    figure = Figure(size, dpi=170, layout="compressed")
    grid = figure.subplots(len(cells), len(methods) + 1, squeeze=False, height_ratios=heights)
    for row_axes, (frame_name, row), frame in zip(grid, cells.items(), frames, strict=True):
        row_axes[0].set_ylabel(_wrap_title(frame_name), fontsize=8)
        _draw_cell(row_axes[0], frame._replace(scores=frame.image, detections=np.empty((0, 3))))
        for axes, method in zip(row_axes[1:], methods, strict=True):
            if method in row:
                _draw_cell(axes, row[method])
            else:
                axes.text(0.5, 0.5, "not scored", ha="center", va="center", fontsize=8)
                axes.set_axis_off()
    for axes, title in zip(grid[0], ["Frame", *methods], strict=True):
        axes.set_title(_wrap_title(title), fontsize=9)
    handles = [
        Line2D([], [], marker=marker, color=color, markersize=size, fillstyle="none", linestyle="")
        for marker, color, size in STYLES.values()
    ]
    figure.legend(handles, list(STYLES), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_cell(axes: Axes, cell: PanelCell) -> None:
    _draw_image(axes, cell.scores, "auto")
    is_hit = cell.detections[:, 2] > 0
    positions = cell.labels, cell.detections[is_hit], cell.detections[~is_hit]
    for points, (marker, color, size) in zip(positions, STYLES.values(), strict=True):
        style = {"facecolors": "none", "edgecolors": color, "linewidths": 0.7}
        axes.scatter(points[:, 0], points[:, 1], size**2, marker=marker, **style)  # type: ignore[arg-type]
    if len(cell.labels):
        (x, y), (row_count, column_count) = cell.labels[0], cell.scores.shape
        is_left, is_top = bool(x > column_count / 2), bool(y > row_count / 2)  # away from it
        corner = (1 - ZOOM_FRACTION) * (not is_left), (1 - ZOOM_FRACTION) * is_top
        inset = axes.inset_axes((*corner, ZOOM_FRACTION, ZOOM_FRACTION))
        _draw_image(inset, cell.scores, "nearest")
        inset.set(xlim=(x - ZOOM_RADIUS, x + ZOOM_RADIUS), ylim=(y + ZOOM_RADIUS, y - ZOOM_RADIUS))
        inset.set(facecolor="0.3", anchor=(float(not is_left), float(is_top)))
        inset.spines[:].set_color(STYLES["Label"][1])


def _draw_image(axes: Axes, image: np.ndarray, interpolation: str) -> None:
    axes.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation=interpolation)
    axes.set(xticks=[], yticks=[], autoscale_on=False)


def _wrap_title(title: str) -> str:
    return "\n".join(map(plain, textwrap.wrap(title, TITLE_LENGTH)))
