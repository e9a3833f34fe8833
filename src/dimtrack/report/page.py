"""report.html: one file with no scripts and no links out, that shows each track."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dimtrack.detection.result import Cutout
from dimtrack.report.cutouts import encoded, film_levels, scene_levels, stretched
from dimtrack.report.findings import Findings, counted
from dimtrack.report.tones import colour_of, round_marks

MOST_CARDS, MOST_DRAWN = 50, 500
MOST_VERTICES = 400  # per line or light curve
MOSTLY = 0.8  # of the points, that need a magnitude for the curve to show those
CHART = {"width": 440, "height": 190, "left": 52, "right": 430, "top": 8, "bottom": 154}


def save_page(findings: Findings, cutouts: dict[int, Cutout], path: Path) -> None:
    """Write the report. The best tracks get a card each."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["counted"] = counted
    paths = findings.paths(MOST_DRAWN)
    rows = findings.tracks.head(MOST_DRAWN).to_dict("records")
    cards = {track: one for track, one in cutouts.items() if track < MOST_CARDS}
    tracks = [_track(row, paths[row["track"]], cards.get(row["track"])) for row in rows]
    page = templates.get_template("report.html").render(
        title=findings.title,
        summary=findings.summary,
        total=len(findings.tracks),
        tracks=tracks,
        scene=_embedded(scene_levels(findings.picture)),
        origin=findings.origin,
        shape=findings.background.shape,
        chart=CHART,
    )
    path.write_text(page, encoding="utf-8")


def _track(row: dict[Any, Any], points: pd.DataFrame, cutout: Cutout | None) -> dict[str, Any]:
    line = points.iloc[np.unique(np.linspace(0, len(points) - 1, MOST_VERTICES).astype(int))]
    view = {key: None if pd.isna(value) else value for key, value in row.items()}
    view["colour"] = colour_of(row["track"])
    view["line"] = " ".join(f"{x:.2f},{y:.2f}" for x, y in zip(line["x"], line["y"], strict=True))
    view["cutout"] = cutout and {
        "frame": cutout.frame,
        "frames": cutout.frames,
        "side": len(cutout.stacked),
        "single": _embedded(stretched(cutout.single)),
        "stacked": _embedded(stretched(cutout.stacked)),
        "film": cutout.film and _embedded(film_levels(cutout.film)),
    }
    view["curve"] = cutout and _light_curve(points)
    return view


def _light_curve(points: pd.DataFrame) -> dict[str, Any] | None:
    """Dots and axis marks in the chart's own pixels; a long curve is averaged in bins."""
    measured = points[points["measured"]]
    name = "magnitude" if measured["magnitude"].notna().mean() > MOSTLY else "flux"
    measured = measured.dropna(subset=name)
    if measured["frame"].nunique() < 2:
        return None
    bins = np.arange(len(measured)) * MOST_VERTICES // len(measured)
    frame, light = measured[["frame", name]].groupby(bins).mean().to_numpy().T
    first, last = points["frame"].iloc[[0, -1]]
    low, high = min(0, 1.08 * light.min()), max(0, 1.08 * light.max())
    ends = CHART["bottom"], CHART["top"]
    if name == "magnitude":  # brighter is up
        low, high, ends = light.min() - 0.2, light.max() + 0.2, ends[::-1]

    def across(value: Any) -> Any:
        return np.interp(value, (first, last), (CHART["left"] + 6, CHART["right"] - 12)).round(1)

    def down(value: Any) -> Any:
        return np.interp(value, (low, high), ends).round(1)

    return {
        "name": name,
        "dots": list(zip(across(frame), down(light), strict=True)),
        "x_marks": [(across(v), f"{v:.0f}") for v in round_marks(first, last, 7, 1)],
        "y_marks": [(down(v), f"{v + 0:g}") for v in round_marks(low, high, 6)],
    }


def _embedded(levels: np.ndarray) -> str:
    kind, content = encoded(levels)
    return f"data:{kind};base64,{base64.b64encode(content).decode('ascii')}"
