"""Pictures of what a clip network was given, and of what it made of that."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import expit

from dimtrack.report.profiles import plain


def looks_figure(inputs: NDArray, maps: NDArray, titles: list[str], are_windows: bool) -> Figure:
    """A column for each look: its image, what changed in it, and the network's probabilities."""
    middle = inputs.shape[1] // 2
    change = inputs[:, middle] - inputs.mean(axis=1) if are_windows else inputs[:, 0]
    image = inputs[:, middle] if are_windows else inputs[:, 3] + inputs[:, 1:3].mean(axis=1)
    figure = Figure(figsize=(0.4 + 1.8 * len(inputs), 5.9), dpi=110, layout="constrained")
    grid = figure.subplots(3, len(inputs), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for k, column in enumerate(grid.T):
        most = float(np.abs(change[k]).max())
        column[0].imshow(image[k], cmap="gray")
        column[1].imshow(change[k], cmap="RdBu_r", vmin=-most, vmax=most)
        column[2].imshow(expit(maps[k, maps.shape[1] // 2]), cmap="magma", vmin=0, vmax=1)
        column[0].set_title(plain(titles[k]), fontsize=7)
    for axes, name in zip(grid[:, 0], ("Image", "Change", "Probability, 0 to 1"), strict=True):
        axes.set_ylabel(name)
    return figure
