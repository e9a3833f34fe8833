"""Paper 1's own procedure: every pixel's profile, 512 frames at a time, through the network."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from dimtrack.detection.crossings import records as cross
from dimtrack.detection.crossings.chaining import crossing_proposals
from dimtrack.detection.fit.decide import decide, fit_pieces
from dimtrack.detection.progress import Progress, portion
from dimtrack.detection.result import Detection
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.settings import Settings
from dimtrack.detection.tables import track_tables
from dimtrack.errors import InputError
from dimtrack.io.sequence import BLOCK_BYTES, Sequence

if TYPE_CHECKING:
    from dimtrack.nets.clip_model import ClipModel
    from dimtrack.nets.model import Model

MARKED_SHARE = 0.0015  # of a white-noise clip's pixels, as in the paper's Table 7
NETWORK_SHARE = 0.9  # of the time
BAND_BYTES = 2**29  # of one segment, read at once


def detect_paper(
    sequence: Sequence,
    settings: Settings,
    model: Model,
    verifier: ClipModel | None,
    progress: Progress,
) -> Detection:
    """Mark a pixel if any of its segments passes, and fit tracks to chains of the crossings."""
    (count, height, width), length = sequence.shape, model.length
    if count < length:
        raise InputError(
            f"the paper's method needs at least {length} frames and this clip has {count}; "
            "method 'auto' takes shorter clips"
        )
    starts = [*range(0, count - length, length), count - length]
    threshold = model.threshold(1 - (1 - MARKED_SHARE) ** (1 / len(starts)))
    wanted = np.ones((height, width), bool) if settings.ignore is None else ~settings.ignore
    scores = np.full(height * width, -np.inf, np.float32)
    background = np.zeros(height * width, np.float32)
    found, done = [cross.records(x=np.empty(0))], 0
    step = model.chunk_rows(length)
    rows = max(BAND_BYTES // (length * width * sequence.dtype.itemsize), 1)
    for top in range(0, height, rows):
        pixels = np.arange(top * width, min(top + rows, height) * width)
        for start in starts:
            # The counts go to the device as they are, and only the results come back.
            counts = _segment(sequence, range(start, start + length), slice(top, top + rows))
            segment = torch.from_numpy(counts).to(model.device)
            for first in range(0, len(pixels), step):
                batch = pixels[first : first + step]
                profiles = _filled(segment[:, first : first + step], counts.dtype)
                changes = profiles.amax(dim=1) > profiles.amin(dim=1)
                about = (*model.boxes(profiles), profiles.mean(dim=1), changes)
                score, centers, sizes, mean, varies = (part.cpu().numpy() for part in about)
                background[batch] += mean / len(starts)
                score = np.where(varies & wanted.ravel()[batch], score, -np.inf)
                scores[batch] = np.maximum(scores[batch], score)
                hit = score > threshold
                center, size = centers[hit].clip(0, length - 1), sizes[hit].clip(1)
                found.append(
                    cross.records(
                        x=batch[hit] % width,
                        y=batch[hit] // width,
                        clock=np.interp(center, np.arange(length), sequence.ticks[start:][:length]),
                        duration=size,
                        score=score[hit],
                        polarity=1,
                    )
                )
                done += len(batch)
                progress(NETWORK_SHARE * done / (len(starts) * height * width))
    crossings = cross.without_repeats(np.concatenate(found))
    recording, tracks = Recording(sequence, settings.ignore, settings.config, still=True), []
    if len(crossings) and min(height, width) > 1:
        recording.skim()
        crossings["clock"] = (crossings["clock"] + 0.5) / recording.interval - 0.5
        crossings["duration"] /= recording.interval
        proposals, rest = (
            crossing_proposals(crossings, recording),
            portion(progress, NETWORK_SHARE, 1),
        )
        pieces = fit_pieces(proposals, recording, settings, rest)
        tracks = decide(pieces, recording, settings, verifier)
    table, points, cutouts = track_tables(tracks, recording, settings.speed_range)
    lowest = scores.min(where=np.isfinite(scores), initial=threshold) - 1
    return Detection(
        table,
        points,
        cross.crossing_table(crossings, recording),
        cross.crossing_mask(crossings, (height, width)),
        np.maximum(scores, np.float32(lowest)).reshape(height, width),
        background.reshape(height, width),
        np.maximum(scores - np.float32(threshold), 0).reshape(height, width),
        {
            "crossing_threshold": threshold,
            "segments": len(starts),
            "unsearched": ["Dark targets, and targets that stay on a pixel for under 10 frames."],
        },
        cutouts,
    )


def _segment(sequence: Sequence, frames: range, rows: slice) -> np.ndarray:
    """A new (frame, pixel) array with some rows' counts, read a bounded block at a time."""
    step = max(BLOCK_BYTES // (sequence.shape[1] * sequence.shape[2] * sequence.dtype.itemsize), 1)
    blocks = [
        np.array(sequence[at : min(at + step, frames.stop)][:, rows]) for at in frames[::step]
    ]
    return np.concatenate(blocks).reshape(len(frames), -1)


def _filled(columns: torch.Tensor, dtype: np.dtype) -> torch.Tensor:
    """(frame, pixel) counts as float profiles, with the mean for values that are not finite."""
    wide = torch.float32 if np.can_cast(dtype, np.float32) else torch.float64
    profiles = columns.to(wide).T.contiguous()
    if dtype.kind != "f" or (finite := profiles.isfinite()).all():
        return profiles
    total = profiles.where(finite, 0).sum(dim=1, keepdim=True, dtype=torch.float64)
    return profiles.where(finite, (total / finite.sum(dim=1, keepdim=True).clamp_min(1)).to(wide))
