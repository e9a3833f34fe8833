"""This package's own detectors, through the calls that users make."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from dimtrack.api.detect import detect
from dimtrack.api.models import clip_model, load_model, profile_model
from dimtrack.api.stack import detect_stack
from dimtrack.config import as_config
from dimtrack.detection.maps import target_maps
from dimtrack.detection.settings import NO_VERIFIER, Settings
from dimtrack.errors import InputError
from dimtrack.io import ArraySequence, Sequence
from dimtrack.nets.clip_model import ClipModel
from dimtrack.nets.model import Model
from dimtrack.nets.model_file import ClassNeeded
from dimtrack.nets.segmentation_model import SegmentationModel

CANDIDATES = 10.0  # false targets an image: enough for a ROC curve to reach its right edge


def detector(
    frames: Sequence,
    moving: bool,
    method: str,
    model: str | Model | None,
    search: str,
    model_class: str | None = None,
    false_alarms: float = Settings.false_alarms,
    config: Mapping[str, float] | None = None,
    verifier: str | ClipModel | None = None,
    verifier_class: str | None = None,
) -> Any:
    """`dimtrack.detect` for moving targets, and `dimtrack.detect_stack` for still ones."""
    if moving:
        return detect(
            frames,
            model,
            verifier=verifier,
            method=method,
            search=search,
            false_alarms=false_alarms,
            config=config,
        )
    return detect_stack(frames, method=method, false_alarms=CANDIDATES, config=config)


def network(
    profiles: np.ndarray, model: str | Model, model_class: str | None = None
) -> SimpleNamespace:
    """Paper 1's procedure, which treats each pixel alone, on profiles laid out as one row."""
    found = detect(
        ArraySequence(profiles.T[:, None, :]),
        model,
        method="paper",
    )
    return SimpleNamespace(
        score_map=found.score_map[0], mask=found.mask[0], crossings=found.crossings
    )


def whole_frames(
    frames: Sequence,
    model: str | ClipModel,
    model_class: str | None = None,
    config: Mapping[str, float] | None = None,
) -> np.ndarray:
    """A clip network's log odds at every pixel of every frame."""
    return target_maps(frames, clip_model(model), as_config(config))


def segment(
    frames: Sequence,
    frame_indices: np.ndarray,
    model: SegmentationModel,
    model_class: object = None,
) -> Iterator[np.ndarray]:
    """A segmentation network's logits for each of `frame_indices`."""
    return model.predict_frames(frames, frame_indices)


def with_networks(function: Callable[..., Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters with the networks that they name loaded, which uses up their classes.

    A fault then shows at once, and the loading is not timed.
    """
    loaders: dict[Any, dict[str, Callable[..., Any]]] = {
        detector: {"model": profile_model, "verifier": clip_model},
        network: {"model": profile_model},
        whole_frames: {"model": clip_model},
        segment: {"model": load_segmentation_model},
    }
    loaded = dict(parameters)
    for key, load in loaders.get(function, {}).items():
        if parameters.get(key) not in (None, NO_VERIFIER):
            with explain_missing_class(f"method.{key}_class"):
                loaded[key] = load(parameters[key], parameters.get(f"{key}_class"))
    return loaded


@contextmanager
def explain_missing_class(setting: str) -> Iterator[None]:
    """Raise the block's `ClassNeeded` with the name of the config `setting` that supplies it."""
    try:
        yield
    except ClassNeeded as error:
        raise InputError(f"{error.need}; name it with {setting}=MODULE.CLASS") from None


def load_segmentation_model(name: str, class_names: str | list[str] | None) -> SegmentationModel:
    """Load a model with the one of `class_names` that it needs, if its class is not built in."""
    class_names = [class_names] if isinstance(class_names, str) else class_names or []
    try:
        model = load_model(name)
    except ClassNeeded as error:
        matches = [class_name for class_name in class_names if repr(class_name) in error.need]
        if not (matches or len(class_names) == 1):
            raise
        model = load_model(name, (matches or class_names)[0])
    if not isinstance(model, SegmentationModel):
        raise InputError(
            f"{name} is not a segmentation network; "
            "benchmark it as the method.model of method=clipnet or method=resnet8"
        )
    return model
