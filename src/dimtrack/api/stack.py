"""`detect_stack`: from a stack of frames, or one image, to still targets."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from dimtrack.api.celestial import sky_positions
from dimtrack.api.ignore import MaskSource, fit_mask, load_mask
from dimtrack.config import Config, as_config
from dimtrack.detection.settings import Settings
from dimtrack.detection.stack import paper
from dimtrack.detection.stack.search import Stacked, search_stack
from dimtrack.errors import InputError
from dimtrack.io import Sequence, Source, open_sequence


def detect_stack(
    frames: Source,
    *,
    method: str = Settings.method,
    false_alarms: float = Settings.false_alarms,
    ignore: MaskSource | None = None,
    threshold: float | None = None,
    neighbours: int | None = None,
    config: Config | Mapping[str, float] | None = None,
    **read_options: Any,
) -> pd.DataFrame:
    """Find still, bright point targets by adding up frames.

    Parameters
    ----------
    frames
        A path, an open sequence, or an array that is never changed: (frame, row, column) or one
        (row, column) image.
    method
        ``"auto"``, or ``"paper"`` for paper 2's own procedure, which reports at most one target.
    false_alarms
        For ``"auto"``: the expected number of false targets in the whole image.
    ignore
        A (row, column) array or an image file, non-zero on the pixels to leave out.
    threshold, neighbours
        For ``"paper"``: the level in deviations of the background (3.5), and whether a point needs
        one of its 4 (the default) or 8 neighbours above it too.
    config
        Changes to the tuned numbers, by their names in `dimtrack.config.Config`.
    **read_options
        As for `open_sequence`: ``region``, ``frame_range``, ``dataset`` and so on.

    Returns
    -------
    DataFrame
        A row per target, strongest first: x, y (the first frame's pixels), score (a z-value),
        x_error, y_error, brightness (peak counts over the background) and width (the spot's
        deviation in pixels); also ra and dec in degrees if the recording has a WCS.
    """
    settings = Settings(method, false_alarms, config=as_config(config))
    sequence = open_sequence(frames, **read_options)
    return stack_sequence(sequence, settings, ignore, threshold, neighbours)[0].targets


def stack_sequence(
    sequence: Sequence,
    settings: Settings,
    ignore: MaskSource | None,
    threshold: float | None,
    neighbours: int | None,
) -> tuple[Stacked, list[str]]:
    """The targets in the whole recording's pixels with their image, and notes on sky positions."""
    if settings.method != "paper" and (threshold, neighbours) != (None, None):
        raise InputError('threshold and neighbours belong to method "paper"')
    if threshold is not None and not 0 < threshold < math.inf:
        raise InputError(f"threshold must be a positive number, not {threshold}")
    if ignore is not None:
        settings = replace(settings, ignore=fit_mask(load_mask(ignore), sequence))
    stacked = search_stack(
        sequence, settings, threshold or paper.THRESHOLD, 4 if neighbours is None else neighbours
    )
    (_, top, left), targets = sequence.origin, stacked.targets
    sky, notes = sky_positions(targets.assign(frame=0), sequence, stacked.motion)
    targets = targets.assign(x=targets["x"] + left, y=targets["y"] + top)
    if sky is not None:
        targets = targets.assign(ra=sky[0], dec=sky[1])
    return replace(stacked, targets=targets), notes
