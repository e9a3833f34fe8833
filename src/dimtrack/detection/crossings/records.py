"""Transients in single pixels' profiles, as a table, a mask and a map of scores."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dimtrack.detection.result import CROSSING_COLUMNS, table
from dimtrack.detection.scene.recording import Recording

CROSSING = np.dtype(
    [
        ("x", "i8"),
        ("y", "i8"),
        ("clock", "f8"),
        ("duration", "f8"),
        ("score", "f8"),
        ("polarity", "i8"),
    ]
)
SCREEN_RANGE = 10.0  # of the score map, below the threshold, for pixels without a crossing


def records(**columns: NDArray | int) -> NDArray:
    """`CROSSING` records from their columns."""
    crossings = np.empty(np.size(columns["x"]), CROSSING)
    for name, values in columns.items():
        crossings[name] = values
    return crossings


def bell_z(profiles: NDArray, center: NDArray, size: NDArray) -> NDArray:
    """The z-value of the bell of this centre and size that best fits each row."""
    bell = np.exp(-18 * ((np.arange(profiles.shape[1]) - center[:, None]) / size[:, None]) ** 2)
    bell -= bell.mean(axis=1, keepdims=True)
    energy = np.maximum((bell * bell).sum(axis=1), 1e-9)
    height = (bell * profiles).sum(axis=1) / energy
    noise = _noise_under(profiles - height[:, None] * bell, size)
    return height * np.sqrt(energy) / np.maximum(noise, 1e-30)


def _noise_under(rest: NDArray, size: NDArray) -> NDArray[np.float64]:
    """Each row's deviation, or that of its sums over a bell's core if its noise clearly lingers."""
    length = rest.shape[1]
    rest = rest - rest.mean(axis=1, keepdims=True)
    span = np.clip(size / 2.5, 1, length / 8).round().astype(int)[:, None]
    totals = np.cumsum(rest, axis=1)
    sums = np.take_along_axis(totals, (np.arange(length) + span) % length, axis=1) - totals
    lingering = np.sqrt((sums**2 / span).mean(axis=1)) / (1 + np.sqrt(span[:, 0] / length))
    return np.maximum(rest.std(axis=1), lingering)


def without_repeats(crossings: NDArray) -> NDArray:
    """Of two crossings of one pixel that overlap by half, keep the better."""
    while True:
        crossings = crossings[np.lexsort([crossings[k] for k in ("clock", "polarity", "x", "y")])]
        a, b = crossings[:-1], crossings[1:]
        clash = (a["x"] == b["x"]) & (a["y"] == b["y"]) & (a["polarity"] == b["polarity"])
        clash &= b["clock"] - a["clock"] < np.maximum(a["duration"], b["duration"]) / 2
        if not clash.any():
            return crossings
        crossings = np.delete(crossings, np.flatnonzero(clash) + (a["score"] >= b["score"])[clash])


def supported(crossings: NDArray, alike: float) -> NDArray[np.bool_]:
    """Which crossings have one like them two pixels away at about that time, as a mover's do."""
    clock, duration = crossings["clock"], crossings["duration"]
    width, period = crossings["x"].max(initial=0) + 5, 4 * (clock + duration).max(initial=0)
    pixel = 2 * (crossings["y"] * width + crossings["x"]) + (crossings["polarity"] > 0)
    keys = pixel * period + clock
    order = np.argsort(keys)
    found = np.zeros(len(crossings), bool)
    for dy, dx in np.argwhere(np.pad(np.zeros((3, 3)), 1, constant_values=1)) - 2:
        wanted = keys + 2 * (dy * width + dx) * period
        after = np.searchsorted(keys[order], wanted)
        for other in (order[after - 1], order[after % max(len(order), 1)]):
            shorter, longer = np.sort([duration, duration[other]], axis=0)
            found |= (np.abs(keys[other] - wanted) < longer) & (longer < alike * shorter)
    return found


def crossing_table(crossings: NDArray, recording: Recording) -> pd.DataFrame:
    """The users' table, in time order."""
    crossings = crossings[np.argsort(crossings["clock"], kind="stable")]
    columns = {name: crossings[name] for name in ("x", "y", "score")}
    columns["duration"] = crossings["duration"] * recording.interval
    columns["frame"] = recording.frames_at(crossings["clock"])
    columns["polarity"] = np.where(crossings["polarity"] > 0, "bright", "dark")
    return table(CROSSING_COLUMNS, columns)


def crossing_mask(crossings: NDArray, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The pixels that have a crossing."""
    mask = np.zeros(shape, bool)
    mask[crossings["y"], crossings["x"]] = True
    return mask


def score_map(highest: NDArray, crossings: NDArray, threshold: float) -> NDArray[np.float32]:
    """Crossings have the network's score. Other pixels rank below them, by their `highest` z."""
    scores = (threshold - SCREEN_RANGE / (1 + highest / SCREEN_RANGE)).astype(np.float32)
    np.maximum.at(scores, (crossings["y"], crossings["x"]), crossings["score"])
    return scores
