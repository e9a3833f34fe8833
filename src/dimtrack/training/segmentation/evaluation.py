"""A trained model on a labelled data set, without the frames that it was trained on."""

from collections.abc import Sequence

from dimtrack.errors import InputError
from dimtrack.labelled import Clips, official_splits, open_labelled, select_clips
from dimtrack.labelled.opening import select_default_split
from dimtrack.metrics.frame_labels import POINT_RADIUS
from dimtrack.nets.segmentation_model import SegmentationModel
from dimtrack.tracking.clip_digests import find_seen_clips
from dimtrack.training.segmentation.frame_cache import FrameCache
from dimtrack.training.segmentation.loaders import FrameLoader


def open_unseen_clips(model: SegmentationModel, path: str, patterns: Sequence[str] = ()) -> Clips:
    """Open the test split, or else val, or else all clips, less those that `model` has seen."""
    clips = open_labelled(path, select_default_split(official_splits(path)))
    clips = select_clips(clips, patterns) if patterns else clips
    seen_clips = find_seen_clips(model.card, clips)
    excluded = {clip.name: "the model was trained or chosen on it" for clip in seen_clips}
    if len(excluded) == len(clips):
        raise InputError(f"{model.name} was trained on all the clips in {path}")
    return Clips((clip for clip in clips if clip.name not in excluded), excluded)


def create_loader(model: SegmentationModel, clips: Clips) -> FrameLoader:
    """Return a loader of every scored frame, with points as large as in the model's training."""
    point_radius = model.card.get("training", {}).get("point_radius", POINT_RADIUS)
    return FrameLoader(clips, FrameCache(0), model.adapter.windowing, point_radius)
