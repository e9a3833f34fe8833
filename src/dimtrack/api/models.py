"""Turn what a user calls a model into a trained network."""

import os
from pathlib import Path

from dimtrack.detection.settings import DEFAULT_MODELS, DEFAULT_VERIFIERS, NO_VERIFIER
from dimtrack.errors import InputError
from dimtrack.nets.clip_model import ClipModel
from dimtrack.nets.model import Model
from dimtrack.nets.model_file import AnyModel, NetworkClass, read_model
from dimtrack.nets.segmentation_model import SegmentationModel
from dimtrack.nets.shipped import WEIGHTS, load_shipped, shipped_names

ModelSource = str | os.PathLike[str] | AnyModel


def load_model(model: ModelSource, network: NetworkClass | None = None) -> AnyModel:
    """Load a trained model.

    Parameters
    ----------
    model
        A shipped name ("resnet8", "resnet16", "compact", "compact-clutter", "clipnet"), the path of
        a model file or checkpoint, ``runs:/<run id>``, or ``models:/<name>/<version>`` (or
        ``@alias``).
    network
        For an architecture of your own: its class, or ``"module.Class"``.
    """
    if isinstance(model, AnyModel):
        return model
    name = os.fspath(model)
    if isinstance(model, str) and name in shipped_names():
        return read_model(WEIGHTS / f"{name}.pt", name=name)
    if name.startswith(("runs:/", "models:/")):
        from dimtrack.tracking.artifacts import fetch_model

        with fetch_model(name) as path:
            return read_model(path, network, name)
    if not Path(name).is_file():
        raise InputError(
            f"unknown model {name!r}: no such file, and not one of {', '.join(shipped_names())}, "
            "runs:/<run id> or models:/<name>/<version>"
        )
    return read_model(Path(name), network)


def profile_model(
    model: ModelSource | None, network: NetworkClass | None = None, method: str = "auto"
) -> Model:
    """The network that finds crossings; by default, the one that suits `method`."""
    loaded = load_shipped(DEFAULT_MODELS[method]) if model is None else load_model(model, network)
    _reject_segmentation_model(loaded)
    if not isinstance(loaded, Model):
        raise InputError(f"{loaded.name} takes clips, not profiles, so give it as the verifier")
    return loaded


def clip_model(model: ModelSource, network: NetworkClass | None = None) -> ClipModel:
    """A network that takes clips."""
    is_shipped = isinstance(model, str) and model in shipped_names()
    loaded = load_shipped(str(model)) if is_shipped else load_model(model, network)
    _reject_segmentation_model(loaded)
    if not isinstance(loaded, ClipModel):
        raise InputError(f"{loaded.name} takes profiles, not clips, so it can't verify tracks")
    return loaded


def load_verifier(
    verifier: ModelSource | None, network: NetworkClass | None = None, method: str = "auto"
) -> ClipModel | None:
    """The network that judges tracks, or None for "none"; by default, as suits `method`."""
    verifier = DEFAULT_VERIFIERS[method] if verifier is None else verifier
    return None if verifier == NO_VERIFIER else clip_model(verifier, network)


def _reject_segmentation_model(model: AnyModel) -> None:
    if isinstance(model, SegmentationModel):
        raise InputError(
            f"{model.name} is a segmentation model, which detect does not take; "
            "score it with dimtrack evaluate, or with dimtrack benchmark method=network"
        )
