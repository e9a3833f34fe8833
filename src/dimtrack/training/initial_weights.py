"""The network that training starts from: new, or with the weights that `init` names."""

from pathlib import Path
from typing import Any

from torch import nn

from dimtrack.api.batch.fingerprint import model_digest
from dimtrack.api.models import load_model
from dimtrack.errors import InputError
from dimtrack.io.destination import file_digest
from dimtrack.nets.foreign_weights import load_weights, read_foreign_checkpoint
from dimtrack.nets.model_file import AnyModel
from dimtrack.training.building import build


def create_initial_network(config: dict[str, Any]) -> nn.Module:
    """Return the network that `model` describes, with the weights of `init` if that is set."""
    network = build(config["model"])
    if config["init"] is None:
        return network
    try:
        if model := load_initial_model(config):
            network.load_state_dict(model.network.state_dict())
        else:
            path = Path(config["init"])
            load_weights(network, read_foreign_checkpoint(path), path)
    except (RuntimeError, InputError) as error:
        raise InputError(f"init={config['init']} can't start this model: {error!s:.300}") from error
    return network


def load_initial_model(config: dict[str, Any]) -> AnyModel | None:
    """Return the model that `init` names, or None if it is unset or another project's file."""
    name = config["init"]
    if name is None or (Path(name).is_file() and read_foreign_checkpoint(Path(name)) is not None):
        return None
    return load_model(name, config["model"]["_target_"])


def digest_initial_weights(config: dict[str, Any]) -> str:
    model = load_initial_model(config)
    return model_digest(model) if model else file_digest(Path(config["init"]))
