"""The examples of many clips, made on all cores and kept for later runs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import joblib
import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from tqdm import tqdm

from dimtrack.filters.workers import thread_count
from dimtrack.io.atomic import atomic_path
from dimtrack.labelled import Clip
from dimtrack.tracking.fingerprint import digest, source_digest
from dimtrack.training.clips.examples import Examples, clip_examples
from dimtrack.training.clips.sources import Source

MOST_LOOKS = {"labelled": 64, "injected": 8, "simulated": 8}  # at a piece; real targets are few
CLIPS_PER_PROCESS = 24  # fewer don't repay its start
SPARE_WEIGHT = 0.25
REPORTED_WEIGHT = 6.0  # of clutter that only the verifier can stop


@dataclass(frozen=True)
class Pool:
    """Examples whose pieces are numbered throughout, and the `source` of each among `sources`."""

    examples: Examples
    source: NDArray[np.intp]
    sources: Sequence[Source]

    @property
    def kinds(self) -> NDArray[np.str_]:
        """Of each example's source."""
        return np.array([one.kind for one in self.sources])[self.source]

    def chances(self) -> NDArray[np.float64]:
        """Of drawing each: targets as often as clutter, and real clips beyond their number."""
        examples, kinds = self.examples, self.kinds
        # A long track, or a crowded clip, says little more than a short or an empty one.
        sides = 2 * self.source + examples.present
        weights = 1 / np.bincount(examples.piece)[examples.piece] ** 0.75
        weights /= np.bincount(sides, weights)[sides] ** 0.5
        weights *= np.where(examples.passes & ~examples.present, REPORTED_WEIGHT, 1)
        weights *= np.where(examples.is_spare, SPARE_WEIGHT, 1)
        for present in (False, True):
            side = examples.present == present
            for kind in set(kinds[side]):
                # A kind with few examples would be learnt by heart.
                own = side & (kinds == kind)
                weights[own] *= own.sum() ** 0.5 / weights[own].sum()
            weights[side] /= weights[side].sum() or 1
        return weights / weights.sum()


def gather(sources: Sequence[Source], window: int | None, folder: Path, with_spares: bool) -> Pool:
    """`folder` keeps each clip's examples under a name that its content and the code decide."""
    code = source_digest([clip_examples.__module__]), MOST_LOOKS
    keys = [
        _hash_clip(source.clip) if source.kind == "labelled" else source.key for source in sources
    ]
    files = [
        folder / f"{digest([code, window, key, source.is_trusted])}.npz"
        for source, key in zip(sources, keys, strict=True)
    ]
    missing = [(one, file) for one, file in zip(sources, files, strict=True) if not file.exists()]
    processes = min(thread_count(), 1 + len(missing) // CLIPS_PER_PROCESS)
    made = Parallel(processes, return_as="generator_unordered")(
        delayed(_make)(source, window, file) for source, file in missing
    )
    for _ in tqdm(made, "Cutting examples", len(missing), False, unit=" clips", disable=None):
        pass
    parts: list[Examples] = []
    pieces = 0
    for file in files:
        with np.load(file) as arrays:
            kept = ~arrays["is_spare"] | with_spares
            part = Examples(**{name: array[kept] for name, array in arrays.items()})
        parts.append(part._replace(piece=part.piece + pieces))
        pieces += int(part.piece.max(initial=-1)) + 1
    source = np.repeat(np.arange(len(parts)), [len(part.piece) for part in parts])
    return Pool(Examples(*map(np.concatenate, zip(*parts, strict=True))), source, sources)


@cache
def _hash_clip(clip: Clip) -> str:
    """Hash the frames as they are read, and the labels. Its files may hold other clips' too."""
    pixels = hashlib.sha256()
    with clip.open() as frames:
        for block in frames.blocks():
            pixels.update(np.ascontiguousarray(block).data)
        layout = frames.shape, frames.dtype.str, frames.ticks, frames.lossy, frames.peak_noise
    labels = clip.truth.to_dict("list"), clip.is_complete, clip.get_scored_frames()
    return str(joblib.hash((pixels.hexdigest(), layout, labels)))


def _make(source: Source, window: int | None, file: Path) -> None:
    examples = clip_examples(source.clip, window, MOST_LOOKS[source.kind], source.is_trusted)
    with atomic_path(file) as temporary, temporary.open("wb") as stream:
        np.savez(stream, **examples._asdict())
