"""The plot and the table of how faint a target a recording can show."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from dimtrack.evaluation.sensitivity import SHARES, Sensitivity
from dimtrack.report.profiles import panels, plain
from dimtrack.simulate.profiles import amplitude


def limits_table(sensitivity: Sensitivity) -> pd.DataFrame:
    """The limits as text, a row per speed, with their 90% intervals in brackets."""
    table: dict[str, list[str]] = {"pixels a frame": [f"{speed:g}" for speed in sensitivity.curves]}
    for share, rows in sensitivity.limits.groupby("share"):
        for name, unit, layout in (("snr_db", "dB", ".1f"), ("peak", "peak counts", ".3g")):
            values = rows[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            table[f"{share:.0%} limit, {unit}"] = [_interval(row, layout) for row in values]
    return pd.DataFrame(table)


def _interval(limit: np.ndarray, layout: str) -> str:
    value, low, high = limit
    if math.isinf(value):
        return "not reached"
    upper = "or more" if math.isinf(high) else f"to {high:{layout}}"
    return f"{value:{layout}} ({low:{layout}} {upper})"


def sensitivity_figure(sensitivity: Sensitivity, title: str, remark: str = "") -> Figure:
    """The share recovered against SNR for each speed, and the limits against speed."""
    figure, (shares, limits) = panels(2, width=5.4, height=4.2)
    by_speed = {f"{speed:g}": (sensitivity, speed) for speed in sensitivity.curves}
    _draw_shares(shares, by_speed, "Pixels a frame")
    _draw_limits(limits, sensitivity)
    figure.suptitle(plain(title))
    if remark:
        figure.supxlabel(remark, fontsize=9, color="firebrick", wrap=True)
    return figure


def methods_figure(methods: Mapping[str, Sensitivity]) -> Figure:
    """The share recovered against SNR for each method, at the one speed that it was tried at."""
    figure, (axes,) = panels(1, width=8, height=4.2)
    _draw_shares(axes, {name: (one, min(one.curves)) for name, one in methods.items()}, "Method")
    return figure


def _draw_shares(axes: Axes, series: Mapping[str, tuple[Sensitivity, float]], title: str) -> None:
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(series)))
    for (label, (sensitivity, speed)), colour in zip(series.items(), colours, strict=True):
        curve, recovery = sensitivity.curves[speed], sensitivity.recovery
        cells = recovery[recovery["speed"] == speed]
        snrs = np.linspace(cells["snr_db"].min() - 2, cells["snr_db"].max() + 2, 150)
        axes.plot(snrs, curve.share(snrs), color=colour, label=label)
        axes.scatter(cells["snr_db"], cells["share"], 9 * cells["injected"], [colour], alpha=0.6)
    axes.set(xlabel="SNR (dB); a dot's area is its count of trials", ylabel="Share recovered")
    axes.legend(title=title, fontsize=8, title_fontsize=8, loc="lower right")


def _draw_limits(axes: Axes, sensitivity: Sensitivity) -> None:
    limits, top = sensitivity.limits, sensitivity.trials["snr_db"].max() + 6
    for share, style in zip(SHARES, ("o-", "s--"), strict=True):
        rows = limits[(limits["share"] == share) & np.isfinite(limits["snr_db"])]
        (line,) = axes.semilogx(rows["speed"], rows["snr_db"], style, label=f"{share:.0%}")
        high = np.where(np.isfinite(rows["snr_db_high"]), rows["snr_db_high"], top)
        axes.vlines(rows["speed"], rows["snr_db_low"], high, line.get_color(), lw=5, alpha=0.25)
    speeds = list(sensitivity.curves)
    axes.set(xlabel="Speed (pixels a frame)", ylabel="Limit (dB), with its 90% interval")
    axes.set(xlim=(min(speeds) / 1.5, max(speeds) * 1.5))
    axes.set_xticks(speeds, [f"{speed:g}" for speed in speeds])
    axes.minorticks_off()
    axes.legend(title="Recovered", fontsize=8, title_fontsize=8)
    unit = amplitude(0, sensitivity.sigma)
    counts = axes.twinx()
    counts.set(yscale="log", ylabel="Peak (counts)")
    counts.set_ylim(*(unit * 10 ** (snr / 20) for snr in axes.get_ylim()))
    counts.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    counts.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    counts.yaxis.set_minor_formatter(NullFormatter())
