"""The DataModule of the clip task."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pytorch_lightning import LightningDataModule
from torch import Tensor

from dimtrack.errors import InputError
from dimtrack.labelled import Clip
from dimtrack.labelled.opening import is_labelled
from dimtrack.nets.clip_model import LONGEST_WINDOW
from dimtrack.review.labels import reviewed_clips
from dimtrack.review.night import holds_detections
from dimtrack.tracking.store import Store
from dimtrack.training.batches import Batches
from dimtrack.training.clips import sources
from dimtrack.training.clips.pool import Pool, gather
from dimtrack.training.clips.sources import Source
from dimtrack.training.clips.verdicts import with_verdicts_stressed
from dimtrack.training.data import Part, epoch_generator
from dimtrack.training.real_noise import recordings
from dimtrack.training.splits import Split, split_clips

HELD_OUT = 0.15  # as many simulated and injected clips again, for validation and for testing


class ClipTargets(NamedTuple):
    """A batch's labels."""

    masks: Tensor  #: (N, frames, rows, columns): 1 on targets, 0 elsewhere, and -1 if unknown
    present: Tensor  #: (N,): whether the piece of track that it shows is a target
    piece: Tensor  #: (N,): that piece's number
    prior: Tensor  #: (N,): nats to add to the network's log odds


class ClipData(LightningDataModule):
    """Examples that the detector itself cuts from clips. Subclasses override `sources`.

    Parameters
    ----------
    path
        A folder for `open_labelled`, or reviewed results.
        With `labelled` off, it may be footage without labels.
    paths
        More footage without labels.
    needs_recordings
        Whether to refuse to train on simulation alone.
    labelled
        Whether the labelled targets are examples. If not, their clips are only backgrounds.
    trust_labels
        Whether all else in a labelled clip is clutter, even a point that travels far.
    simulated, injected
        How many clips to simulate, and how many parts of the recordings get injected targets.
    validation, test
        Patterns for the names of held-out recordings; by default a data set's own, or the last.
    window
        None for the scene model's views, or a number of plain frames.
    count
        Examples in an epoch.
    seed, clip_seed
        They draw each epoch's examples, and the simulated and injected clips.
    """

    def __init__(
        self,
        path: str | None = None,
        paths: str | Sequence[str] = (),
        needs_recordings: bool = False,
        labelled: bool = True,
        trust_labels: bool = False,
        simulated: int = 960,
        injected: int = 240,
        validation: Sequence[str] = (),
        test: Sequence[str] = (),
        window: int | None = None,
        count: int = 100_000,
        batch_size: int = 64,
        seed: int = 3407,
        clip_seed: int = 0,
    ) -> None:
        super().__init__()
        if min(simulated, injected, clip_seed) < 0 or min(count, batch_size) < 2:
            raise InputError("data's counts and seeds can't be negative, nor a batch below 2")
        if not (path or paths) and (needs_recordings or not simulated):
            raise InputError("there are no recordings to train on; give them in data.path")
        if window is not None and not 0 < window <= LONGEST_WINDOW:
            raise InputError(f"data.window must be null or 1 to {LONGEST_WINDOW}, not {window}")
        self.path, self.paths = path and Path(path).expanduser(), recordings(paths)
        self.labelled, self.simulated, self.injected = labelled, simulated, injected
        self.trust_labels = trust_labels
        self.held_out, self.window = (validation, test), window
        self.count, self.batch_size, self.seed, self.clip_seed = count, batch_size, seed, clip_seed

    @cached_property
    def is_reviewed(self) -> bool:
        return bool(self.path and self.path.is_dir() and holds_detections(self.path))

    @cached_property
    def recordings(self) -> Split:
        """The real recordings of each part. None is in two."""
        path, paths = self.path, list(self.paths)
        if self.is_reviewed:  # verdicts are too few to hold any out
            footage = split_clips(sources.unlabelled_clips(paths), (), ())
            if any(self.held_out):
                raise InputError("data.validation and data.test need labels, not a reviewed folder")
            return footage | {Part.TRAIN: reviewed_clips(Path(str(path))) + footage[Part.TRAIN]}
        if path and (self.labelled or (path.is_dir() and is_labelled(path))):
            return sources.split_folder(path, *self.held_out, paths)
        clips = sources.unlabelled_clips([path, *paths] if path else paths)
        return split_clips(clips, *self.held_out)

    def sources(self, part: Part) -> list[Source]:
        """The clips of one part. Testing has the most real kind that there is, and no other."""
        real, share = self.recordings[part], 1 if part is Part.TRAIN else HELD_OUT
        seed, least = 0 if part is Part.TEST else self.clip_seed, 4 * (part is not Part.TRAIN)
        labelled = [sources.labelled(clip, self.trust_labels) for clip in real if _has_labels(clip)]
        if self.is_reviewed:  # a background for injected targets would count as judged empty
            real = [clip for clip in real if not _has_labels(clip)]
        injected = sources.injected_in_turn(real, seed, round(share * self.injected))
        labelled = labelled if self.labelled or part is Part.TEST else []
        count = max(round(share * self.simulated), 0 if labelled or injected else least)
        simulated = [sources.simulated(seed, part, k) for k in range(count)]
        if part is Part.TEST:
            return labelled or injected or simulated
        return labelled + injected + simulated

    def digest_content(self) -> list[list[str]]:
        """A digest of each part's recordings."""
        return [list(map(sources.content_key, self.recordings[part])) for part in Part]

    def pool(self, part: Part) -> Pool:
        """One part's examples, which are kept beside the store."""
        if not (clips := self.sources(part)):
            raise InputError(
                "there is nothing to train on: no labels, and no clips are injected or simulated"
            )
        folder = Store.from_environment().make_folder("examples")
        pool = gather(clips, self.window, folder, with_spares=part is Part.TRAIN)
        if len(pool.source) < 2 and part is not Part.TEST:
            raise InputError(f"the detector proposes nothing in the {part.name.lower()} clips")
        return pool

    def train_dataloader(self) -> Batches:
        pool = self.pool(Part.TRAIN)
        if self.is_reviewed:
            pool = with_verdicts_stressed(pool, not self.window, np.random.default_rng(self.seed))
        chances = pool.chances()

        def order() -> np.ndarray:
            return epoch_generator(self.seed, self.trainer).choice(
                len(chances), self.count, p=chances
            )

        arrays = pool.examples[:5]
        return Batches(arrays, ClipTargets, order, self.count, self.batch_size, self.trainer)

    def val_dataloader(self) -> Batches:
        examples = self.pool(Part.VALIDATION).examples
        rows = np.arange(len(examples.piece))
        return Batches(
            examples[:5], ClipTargets, rows.copy, len(rows), self.batch_size, self.trainer
        )


def _has_labels(clip: Clip) -> bool:
    return clip.read_truth is not sources.truth_table
