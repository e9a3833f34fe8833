"""Plots of profile detectors: ROC curves, learning curves and comparisons of runs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dimtrack.report.names import readable


def panels(
    count: int, width: float = 4.6, height: float = 3.6, **shared: bool
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` gridded panels side by side."""
    figure = Figure(figsize=(width * count, height), dpi=130, layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False, **shared)[0])  # type: ignore[call-overload]
    for axes in row:
        axes.grid(alpha=0.3)
        axes.set_axisbelow(True)
    return figure, row


def plain(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")


def roc_figure(curves: Mapping[str, pd.DataFrame], axis: str) -> Figure:
    """A panel per detector, with a curve for each cell of `axis`."""
    figure, row = panels(len(curves), sharey=True)
    for axes, (name, table) in zip(row, curves.items(), strict=True):
        colours = colormaps["viridis"](np.linspace(0, 0.9, table.shape[1]))
        for (cell, rates), colour in zip(table.items(), colours, strict=True):
            axes.semilogx(table.index, rates, color=colour, label=cell)
        axes.set(
            title=plain(readable(name)),
            xlabel="False-alarm rate",
            xlim=(table.index[0], 1),
            ylim=(0, 1.02),
        )
    row[0].set_ylabel("Detection rate")
    row[-1].legend(title=readable(axis), fontsize=8, title_fontsize=8, loc="lower right", ncols=2)
    return figure


def comparison_figure(table: pd.DataFrame, metrics: list[str]) -> Figure:
    """A row per variant, with each metric's mean and its deviation over seeds."""
    figure, row = panels(len(metrics), width=3.6, height=1.2 + 0.35 * len(table), sharey=True)
    places = np.arange(len(table))
    for axes, metric in zip(row, metrics, strict=True):
        axes.errorbar(table[metric], places, xerr=table[f"{metric}_std"], fmt="o", capsize=3)
        axes.set_xlabel(readable(metric))
        axes.margins(x=0.15)
        axes.locator_params(axis="x", nbins=4)
        axes.ticklabel_format(axis="x", scilimits=(-2, 4), useMathText=True)
    row[0].set_yticks(places, [plain(name) for name in table["variant"]])
    row[0].set_ylim(len(table) - 0.5, -0.5)
    return figure


def curves_figure(curves: pd.DataFrame) -> Figure:
    """One ROC curve per column, against the false-alarm rates in the index."""
    figure, (axes,) = panels(1, width=5.5)
    for name, curve in curves.items():
        axes.semilogx(curve.dropna(), label=plain(readable(str(name))))
    axes.set(xlabel="False-alarm rate", ylabel="Detection rate")
    axes.legend(fontsize=8, loc="lower right")
    return figure


def cells_figure(tables: Mapping[str, pd.DataFrame], axis: str) -> Figure:
    """A panel per metric, with a line per detector; "paper X" is dashed, in the colour of X."""
    figure, row = panels(len(tables), width=3.9)
    colours: dict[str, str] = {}
    for axes, (metric, table) in zip(row, tables.items(), strict=True):
        for name in table.columns.drop(axis):
            colour = colours.setdefault(name.removeprefix("paper "), f"C{len(colours)}")
            style = "--" if name.startswith("paper ") else ".-"
            axes.plot(
                table[axis].astype(float),
                table[name],
                style,
                color=colour,
                label=plain(readable(name)),
            )
        axes.set(xlabel=readable(axis), title=readable(metric))
    row[0].legend(fontsize=8)
    return figure


def loss_figure(curves: Mapping[str, Mapping[str, list[list[float]]]]) -> Figure:
    """A panel per stage; for each network, the mean and range of its seeds' losses by epoch."""
    figure, row = panels(len(curves), sharey=True)
    for axes, (stage, networks) in zip(row, curves.items(), strict=True):
        for name, seeds in networks.items():
            loss = pd.DataFrame(seeds)
            epochs = np.arange(loss.shape[1]) + 1
            axes.semilogy(epochs, loss.mean(), ".-", label=plain(readable(name)))
            axes.fill_between(epochs, loss.min(), loss.max(), alpha=0.2)
        axes.set(title=readable(stage), xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    row[0].set_ylabel("Loss")
    row[0].legend(fontsize=8)
    return figure


def bars_figure(table: pd.DataFrame, label: str) -> Figure:
    """A group of bars per row, and a colour per column."""
    figure, (axes,) = panels(1, width=8, height=1 + 0.8 * len(table))
    table.rename(index=plain).plot.barh(ax=axes, width=0.85, xlabel=label, grid=True)
    axes.invert_yaxis()
    axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
