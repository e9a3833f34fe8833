"""overview.png: the tracks on everything that moved, beside the evidence in each pixel."""

from pathlib import Path

import numpy as np

from dimtrack.report.findings import Findings, counted
from dimtrack.report.picture import Panel, save_panels
from dimtrack.report.tones import colour_of, usual_limits

MOST_DRAWN, MOST_LABELLED = 500, 30


def save_overview(findings: Findings, path: Path) -> None:
    """Draw the overview of a detection."""
    title = "Tracks on everything that moved; a ring marks each start"
    scene = Panel(title, findings.picture, findings.origin, (0, 1), keep_peaks=True)
    paths = findings.paths(MOST_DRAWN)
    for track, points in reversed(paths.items()):
        scene.path(points["x"].to_numpy(), points["y"].to_numpy(), colour_of(track))
        if track < MOST_LABELLED:
            scene.ring(points["x"].iloc[0], points["y"].iloc[0], str(track), colour_of(track))
    scores = findings.score_map
    limits = (usual_limits(scores)[0], float(np.max(scores, where=np.isfinite(scores), initial=5)))
    title = "Each pixel's best score; pixels with a crossing in red"
    evidence = Panel(title, scores, findings.origin, limits, keep_peaks=True)
    evidence.tint(findings.mask, "#ff3b30")
    frames = counted(findings.summary["input"]["shape"][0], "frame")
    heading = f"{findings.title[:100]}: {counted(len(findings.tracks), 'track')} in {frames}"
    save_panels(path, heading, [scene, evidence])
