"""The model file: weights and a plain-data description, loaded without running any code."""

import pickle
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import nn

from dimtrack.errors import InputError
from dimtrack.io.atomic import atomic_path
from dimtrack.nets.classes import import_named
from dimtrack.nets.clip_model import ClipModel
from dimtrack.nets.clipnet import ClipNet
from dimtrack.nets.compact import Compact
from dimtrack.nets.model import Model
from dimtrack.nets.resnet import ResNet
from dimtrack.nets.segmentation.profile_net import ProfileNet
from dimtrack.nets.segmentation.temporal_unet import TemporalUNet
from dimtrack.nets.segmentation.unet import UNet
from dimtrack.nets.segmentation_model import SegmentationModel
from dimtrack.nets.thresholds import NullScores

FORMAT_VERSION = 1
# The only classes that a file can ask for by itself.
BUILT_IN = {
    f"{one.__module__}.{one.__name__}": one
    for one in (ResNet, Compact, ClipNet, UNet, TemporalUNet, ProfileNet)
}

NetworkClass = type[nn.Module] | str
AnyModel = Model | ClipModel | SegmentationModel


class ClassNeeded(InputError):
    """A model's architecture is not built in, and the user did not name its class."""

    @property
    def need(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return f"{self.need}; name it with --model-class (in Python, load_model(..., network=...))"


def describe(
    class_name: str,
    arguments: dict[str, Any],
    network: nn.Module,
    training: dict[str, Any],
    takes: dict[str, Any],
) -> dict[str, Any]:
    """The card of a network that ``class_name(**arguments)`` builds.

    What it `takes` has a "length" for profiles, an "adapter" for segmentation, or a "window" for
    clips, which is None for views.
    """
    normalise = getattr(network, "normalise", None)
    return {
        "format_version": FORMAT_VERSION,
        "architecture": {"class": class_name, "arguments": arguments},
        "preprocessing": {
            **takes,
            "first_layer": getattr(normalise, "description", "the network's own"),
        },
        "training": training,
    }


def save_model(model: AnyModel, path: Path) -> None:
    """Write the model's card and weights, and for profiles the empty ones' scores."""
    weights = {name: value.contiguous() for name, value in model.network.state_dict().items()}
    null = {"null": asdict(model.null_scores())} if isinstance(model, Model) else {}
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        torch.save({**model.card, **null, "weights": weights}, file)


def read_model(
    path: Path, network: NetworkClass | None = None, name: str | None = None
) -> AnyModel:
    """Load a model file or a training checkpoint.

    `network` is the class, or its dotted name, for an architecture that is not built in.
    """
    name = name or str(path)
    content = read_tensors(path, name)
    try:
        if "card" in content:  # a checkpoint
            card, null = content["card"], None
            state = content["state_dict"].items()
            weights = {k.removeprefix("network."): v for k, v in state if k.startswith("network.")}
        else:
            card = {key: value for key, value in content.items() if key not in ("weights", "null")}
            weights, null = content.get("weights"), content.get("null")
        if (version := card["format_version"]) != FORMAT_VERSION:
            raise InputError(f"{name} has model format {version}; upgrade dimtrack to read it")
        module = _build(card["architecture"], weights, network, name)
        return create_model(name, module, card, None if null is None else NullScores(**null))
    except (KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"{name} is not a usable dimtrack model: {error!r:.300}") from error


def create_model(
    name: str, network: nn.Module, card: dict[str, Any], null: NullScores | None = None
) -> AnyModel:
    """Return the kind of model that `card` describes."""
    preprocessing = card.get("preprocessing", {})
    if "adapter" in preprocessing:
        return SegmentationModel(name, network, card)
    if "window" in preprocessing:
        return ClipModel(name, network, card)
    return Model(name, network, card, null)


def read_tensors(path: Path, name: str) -> Any:
    """Return the tensors and plain data that `torch.save` wrote, without running any code."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Detected pickle protocol")
        try:
            return torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise InputError(f"{name} is not a model file: it is not plain weights") from error
        except Exception as error:  # damaged input fails in many ways inside torch
            raise InputError(f"{name} is not a model file, or is damaged") from error


def _build(architecture: Any, weights: Any, named: NetworkClass | None, name: str) -> nn.Module:
    wanted, arguments = architecture["class"], architecture["arguments"]
    if named is not None:
        network = (import_named(named) if isinstance(named, str) else named)(**arguments)
    elif wanted in BUILT_IN:
        with torch.device("meta"):  # sizes in the file cost nothing until its weights match them
            BUILT_IN[wanted](**arguments).load_state_dict(weights, assign=True)
        network = BUILT_IN[wanted](**arguments)
    else:
        raise ClassNeeded(
            f"{name} needs the class {wanted!r}, and a model file imports nothing by itself"
        )
    network.load_state_dict(weights)
    return network
