"""Moving-target detection: read, model the scene, propose, fit, verify, link, and tabulate."""

import math
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from dimtrack.detection.compiling import compiling
from dimtrack.detection.crossings.profiles import Profiles
from dimtrack.detection.crossings.records import crossing_mask, crossing_table, score_map
from dimtrack.detection.crossings.screen import Screen
from dimtrack.detection.crossings.transients import find_crossings, judge_for
from dimtrack.detection.fit.decide import decide, fit_pieces
from dimtrack.detection.fit.requests import FEWEST_POINTS
from dimtrack.detection.fit.select import Piece
from dimtrack.detection.paper import detect_paper
from dimtrack.detection.progress import Progress, never_falling, portion
from dimtrack.detection.propose.chains import fastest_chain
from dimtrack.detection.propose.scan import scan
from dimtrack.detection.result import Detection
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.settings import Settings
from dimtrack.detection.tables import track_tables
from dimtrack.errors import InputError
from dimtrack.io.sequence import Sequence

if TYPE_CHECKING:
    from dimtrack.nets.clip_model import ClipModel
    from dimtrack.nets.model import Model

MIN_SIDE = 3
FIRST_READING = 0.75  # its share of the time


def run(
    sequence: Sequence,
    settings: Settings,
    model: Model,
    verifier: ClipModel | None,
    progress: Progress | None = None,
) -> Detection:
    """Find the moving point targets in a sequence.

    Parameters
    ----------
    model
        The network that finds crossings in pixels' profiles.
    verifier
        The network that judges tracks, if any.
    progress
        Called now and then with the share of the work that is done, from 0 to 1.
    """
    _check(sequence, settings)
    report = never_falling(progress)
    report(0.0)
    method = detect_paper if settings.method == "paper" else _detect_auto
    with compiling() if settings.method == "auto" else nullcontext():
        detection = method(sequence, settings, model, verifier, portion(report, 0, 0.99))
    report(1.0)
    return detection


def find_pieces(sequence: Sequence, settings: Settings) -> tuple[list[Piece], Recording]:
    """`run` as far as the verifier, which is how that gets its training examples."""
    _check(sequence, settings)
    recording = Recording(sequence, settings.ignore, settings.config)
    screen = Screen(sequence.shape, math.inf, settings.config)
    found = scan(recording, settings, screen, lambda _: None)
    pieces = fit_pieces(found.proposals, recording, settings, lambda _: None, kept=found.kept)
    return pieces, recording


def _check(sequence: Sequence, settings: Settings) -> None:
    _, height, width = sequence.shape
    if settings.ignore is not None and settings.ignore.shape != (height, width):
        rows, columns = settings.ignore.shape
        raise InputError(
            f"the ignore mask is {rows} × {columns} pixels but the frames are {height} × {width}"
        )
    if settings.method == "auto" and min(height, width) < MIN_SIDE:
        raise InputError(
            f"frames of {height} × {width} pixels are too small: each side needs {MIN_SIDE}"
        )


def _detect_auto(
    sequence: Sequence,
    settings: Settings,
    model: Model,
    verifier: ClipModel | None,
    progress: Progress,
) -> Detection:
    recording = Recording(sequence, settings.ignore, settings.config)
    judge = judge_for(model, sequence.shape, settings)
    screen = Screen(sequence.shape, judge.least_z, settings.config)
    found = scan(recording, settings, screen, portion(progress, 0, FIRST_READING))
    profiles = Profiles(screen.candidates(), recording)
    rest = portion(progress, FIRST_READING, 1)
    pieces = fit_pieces(found.proposals, recording, settings, rest, profiles, found.kept)
    tracks = decide(pieces, recording, settings, verifier)
    crossings = find_crossings(profiles, recording, judge)
    motion = recording.frame_motion() if recording.is_moving else None
    notes = found.notes | {
        "crossing_threshold": judge.least_score,
        "crossing_z": judge.least_z,
        "skipped_frames": len(sequence) - len(recording.clock),
        "unsearched": _unsearched(recording, settings, screen, found.notes),
    }
    if found.stars and (stars := found.stars.describe()):
        notes["stars"] = stars
    table, points, cutouts = track_tables(tracks, recording, settings.speed_range, found.stars)
    return Detection(
        table,
        points,
        crossing_table(crossings, recording),
        crossing_mask(crossings, recording.shape),
        score_map(found.highest, crossings, judge.least_score),
        recording.background,
        found.moved,
        notes | ({"sky": motion.describe(sequence.shape)} if motion else {}),
        cutouts,
        motion,
    )


def _unsearched(
    recording: Recording, settings: Settings, screen: Screen, notes: dict[str, Any]
) -> list[str]:
    config, lines = settings.config, []
    if recording.is_moving:
        lines.append("The scene moves and was subtracted; whatever moves with it is not reported.")
    if len(recording.clock) < FEWEST_POINTS:
        lines.append(f"Targets that leave no streak; they need {FEWEST_POINTS} frames.")
    else:
        fastest = fastest_chain(recording, 1, 1) / recording.interval
        lines.append(
            f"Targets faster than {fastest:.3g} pixels a frame that leave no streak, or that "
            f"move less than about {config.least_extent + 1:g} pixels in all."
        )
    if settings.speed_range:
        slowest, fastest = settings.speed_range
        lines.append(f"Speeds outside {slowest:g} to {fastest:g} pixels a frame, as asked.")
    if skipped := len(recording.sequence) - len(recording.clock):
        lines.append(f"{skipped} frames that are blank or repeat the one before.")
    if recording.unusable_pixels:
        lines.append(
            f"{recording.unusable_pixels} pixels that are ignored or hold no finite value."
        )
    if screen.overflowed:
        lines.append("The weakest candidates for crossings, of which there were too many.")
    return lines + notes.get("search", {}).get("unsearched", [])
