"""Pictures of a segmentation network's misses and false alarms."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

from dimtrack.report.profiles import plain


class ErrorPatch(NamedTuple):
    """A missed label or a false detection at `x`, `y`, with the pixels round it."""

    clip_name: str
    frame: int
    x: float
    y: float
    logit: float
    corner: tuple[int, int]  #: x and y of the patch's first pixel
    image: np.ndarray
    logits: np.ndarray
    mask: np.ndarray


def plot_error_patches(patches: list[ErrorPatch], title: str) -> Figure:
    """Plot a column for each error: the frame, and the probabilities with the labels' outline."""
    figure = Figure((1.2 + 1.75 * max(len(patches), 2), 4.4), dpi=110, layout="constrained")
    figure.suptitle(title if patches else f"{title}: there are none", fontsize=11)
    if not patches:
        return figure
    grid = figure.subplots(2, len(patches), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for patch, (upper, lower) in zip(patches, grid.T, strict=True):
        upper.imshow(patch.image, cmap="gray")
        position = np.subtract((patch.x, patch.y), patch.corner)
        upper.scatter(*position, s=350, facecolors="none", edgecolors="orange", linewidths=0.8)
        source = f"{plain(patch.clip_name[-24:])}, frame {patch.frame}"
        upper.set_title(
            f"{source}\nx {patch.x:.0f}, y {patch.y:.0f}; logit {patch.logit:.1f}", size=7
        )
        image = lower.imshow(expit(patch.logits), cmap="magma", vmin=0, vmax=1)
        if patch.mask.any():  # enlarged, so that the outline follows the pixels' edges
            enlarged = np.kron(patch.mask, np.ones((4, 4)))
            y, x = ((np.arange(length) + 0.5) / 4 - 0.5 for length in enlarged.shape)
            lower.contour(x, y, enlarged, [0.5], colors="cyan", linewidths=0.7)
    grid[0, 0].set_ylabel("Frame")
    grid[1, 0].set_ylabel("Prediction, labels in cyan", fontsize=9)
    figure.colorbar(image, ax=grid[1], label="Probability", pad=0.01, shrink=0.85)
    return figure
