"""What a verifier buys: `detect` with it and without, on clips that it has not seen."""

import pandas as pd

from dimtrack.benchmark.clips import ClipSet, labelled
from dimtrack.detection.settings import NO_VERIFIER
from dimtrack.errors import InputError
from dimtrack.labelled import Clips
from dimtrack.metrics.points import TRACK_SCORES
from dimtrack.nets.clip_model import ClipModel
from dimtrack.training.clips import sources
from dimtrack.training.clips.task import score_verifier
from dimtrack.training.data import Part
from dimtrack.training.real_noise import recordings


def unseen_clips(model: ClipModel, folder: str) -> Clips:
    """A labelled folder's clips, less those that trained the model or chose its checkpoint."""
    parts = model.card.get("training", {}).get("recordings", {})
    seen = {key for part in ("train", "validation") for key in parts.get(part, {}).values()}
    clips = labelled(folder, None).scored
    known = [clip.name for clip in clips if sources.content_key(clip) in seen]
    if len(known) == len(clips):
        raise InputError(f"{model.name} was trained on all the clips in {folder}")
    left_out = dict.fromkeys(known, "the model was trained or chosen on it")
    return Clips((clip for clip in clips if clip.name not in known), clips.left_out | left_out)


def drawn_clips(footage: list[str], count: int, seed: int) -> Clips:
    """Parts of the `footage` with injected targets, or else simulated scenes."""
    real = sources.unlabelled_clips(recordings(footage))
    drawn = sources.injected_in_turn(real, seed, count)
    drawn = drawn or [sources.simulated(seed, Part.TEST, k) for k in range(count)]
    return Clips(source.clip for source in drawn)


def with_and_without(model: ClipModel, clips: Clips) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The pooled scores of each, and each clip's."""
    scored = {
        name: score_verifier(verifier, ClipSet(clips))
        for name, verifier in ((NO_VERIFIER, NO_VERIFIER), (model.name, model))
    }
    pooled = pd.DataFrame([{"verifier": name, **one.row} for name, one in scored.items()])
    each = pd.concat({name: one.clips for name, one in scored.items()}, names=["verifier"])
    return pooled.reindex(columns=["verifier", *TRACK_SCORES]), each.reset_index("verifier")
