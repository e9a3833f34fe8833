"""`detect`: from a recording to tracks."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dimtrack.api.coordinates import locate
from dimtrack.api.ignore import MaskSource, fit_mask, load_mask
from dimtrack.api.models import ModelSource, load_verifier, profile_model
from dimtrack.api.provenance import describe, files_among, title_of
from dimtrack.api.result import Result
from dimtrack.config import Config, as_config
from dimtrack.detection import pipeline
from dimtrack.detection.result import Detection
from dimtrack.detection.settings import NO_VERIFIER, Settings
from dimtrack.io import Sequence, Source
from dimtrack.io.hashing import open_with_hashes
from dimtrack.io.results import printable


def detect(
    frames: Source,
    model: ModelSource | None = None,
    *,
    verifier: ModelSource | None = None,
    method: str = Settings.method,
    false_alarms: float = Settings.false_alarms,
    search: str = Settings.search,
    speed_range: tuple[float, float] | None = None,
    ignore: MaskSource | None = None,
    config: Config | Mapping[str, float] | None = None,
    progress: Callable[[float], None] | None = None,
    **read_options: Any,
) -> Result:
    """Find moving point targets in a recording.

    Parameters
    ----------
    frames
        A path, a (frame, row, column) array, which is never changed, or an open sequence.
    model
        The network that finds crossings: anything that `load_model` takes. By default, the one
        that suits `method`.
    verifier
        The network that decides which tracks are real, named in the same way, or ``"none"``. By
        default ``"clipnet"``; the paper's method has none.
    method
        ``"auto"``, or ``"paper"`` for paper 1's own procedure.
    false_alarms
        The expected number of false tracks in the whole recording.
    search
        The effort spent on summing along paths: ``"off"``, ``"default"`` or ``"deep"``.
    speed_range
        The slowest and fastest speeds wanted, in pixels a frame.
    ignore
        A (row, column) array or an image file, non-zero on the pixels to leave out.
    config
        Changes to the detector's tuned numbers, by their names in `dimtrack.config.Config`.
    progress
        Called now and then with the share of the work done, from 0 to 1.
    **read_options
        As for `open_sequence`: ``region``, ``frame_range``, ``fps``, ``start_time`` and so on.

    Returns
    -------
    Result
        With ``.tracks``, ``.points``, ``.crossings``, ``.mask``, ``.score_map`` and ``.save``.
    """
    settings = Settings(method, false_alarms, search, speed_range, config=as_config(config))
    sequence, get_frame_hashes = open_with_hashes(frames, **read_options)
    if ignore is not None:
        settings = replace(settings, ignore=fit_mask(load_mask(ignore), sequence))
    summary = describe(sequence, read_options)
    network, judge = profile_model(model, None, method), load_verifier(verifier, None, method)
    found, notes = locate(pipeline.run(sequence, settings, network, judge, progress), sequence)
    summary["input"]["notes"] += notes
    summary |= {"settings": settings.as_dict(), "model": {"name": printable(network.name)}}
    summary["verifier"] = {"name": printable(judge.name) if judge else NO_VERIFIER}
    return Result(
        found.tracks,
        found.points,
        found.crossings,
        _full_frame(found.mask, sequence, False),
        _full_frame(found.score_map, sequence, -np.inf),
        _full_frame(found.background, sequence, np.nan),
        _full_frame(found.moved, sequence, 0),
        summary | _outcome(found, sequence),
        title_of(sequence),
        found.cutouts,
        get_frame_hashes(),
        files_among(*sequence.files, *sequence.masters, ignore, network.name, judge and judge.name),
    )


def _outcome(found: Detection, sequence: Sequence) -> dict[str, Any]:
    notes = dict(found.notes)
    return {
        "tracks": len(found.tracks),
        "crossings": len(found.crossings),
        "unsearched": [*sequence.omission_notes, *notes.pop("unsearched", ())],
        "notes": notes,
    }


def _full_frame(image: np.ndarray, sequence: Sequence, outside: float) -> np.ndarray:
    """A region's image within a whole frame, so that ``image[y, x]`` suits the tables."""
    if image.shape == sequence.full_frame:
        return image
    _, top, left = sequence.origin
    whole = np.full(sequence.full_frame, outside, image.dtype)
    whole[top : top + image.shape[0], left : left + image.shape[1]] = image
    return whole
