"""ONNX export, checked in onnxruntime before the file is written."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dimtrack.errors import InputError
from dimtrack.nets.clip_model import ClipModel, input_channels
from dimtrack.nets.model import Model
from dimtrack.nets.model_file import AnyModel
from dimtrack.nets.segmentation_model import SegmentationModel
from dimtrack.simulate.profiles import LENGTH, simulate_profiles

TOLERANCE = 1e-2  # logits and samples


class _Graph(NamedTuple):
    """What is exported, its names, and inputs to check it on."""

    network: nn.Module
    input: str
    outputs: list[str]
    free_axes: dict[int, object]
    traced: np.ndarray
    checked: np.ndarray


class _BoxesOnly(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, profiles: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(profiles)[:3])


class _Adapted(nn.Module):
    """A segmentation network with its normalisation, padding and layout."""

    def __init__(self, model: SegmentationModel) -> None:
        super().__init__()
        self.network, self.adapter = model.network, model.adapter

    def forward(self, frames: Tensor) -> Tensor:
        return self.adapter.compute_logits(self.network, frames)[0]


def export_onnx(model: AnyModel, path: Path) -> float:
    """Write a graph with the network's own inputs and outputs, for any number of them at once.

    Returns the largest difference between its scores and torch's on simulated inputs.
    """
    if not all(map(find_spec, ("onnxscript", "onnxruntime"))):
        raise InputError("export needs the onnx extra: pip install '.[onnx]' in the checkout")
    if isinstance(model, SegmentationModel):
        graph = _create_segmentation_graph(model)
    else:
        graph = _for_profiles(model) if isinstance(model, Model) else _for_clips(model)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            graph.network.eval(),
            (torch.from_numpy(graph.traced),),
            input_names=[graph.input],
            output_names=graph.outputs,
            dynamic_shapes=({0: torch.export.Dim("N")} | graph.free_axes,),
            dynamo=True,  # not the default before torch 2.9
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props["dimtrack"] = json.dumps(model.card)
    content = program.model_proto.SerializeToString()
    gaps = _gaps_to_torch(content, graph)
    # Rounding may tip a near tie between two boxes, so a few boxes may differ; no score may.
    if not (gaps[0].max() <= TOLERANCE and np.quantile(gaps[1:] or 0, 0.98) <= TOLERANCE):
        raise InputError(f"the ONNX graph of {model.name} differs from torch by {np.max(gaps):.2g}")
    path.write_bytes(content)
    return float(gaps[0].max())


def _for_profiles(model: Model) -> _Graph:
    simulated = simulate_profiles(201, np.random.default_rng(0)).profiles
    profiles = np.tile(simulated, -(-model.length // LENGTH))[:, : model.length].copy()
    outputs = ["score", "center", "size"]
    return _Graph(_BoxesOnly(model.network), "profiles", outputs, {}, profiles[:4], profiles)


def _for_clips(model: ClipModel) -> _Graph:
    """It is checked at another size than it is traced at."""
    shape = (5, input_channels(model.window), 96, 128)
    inputs = 3 * np.random.default_rng(0).standard_normal(shape, np.float32)
    if not model.window:
        inputs[:, -1] = 1
    name, free = "frames" if model.window else "views", dict.fromkeys((2, 3), torch.export.Dim.AUTO)
    return _Graph(model.network, name, ["log_odds"], free, inputs[:2, :, :64, :80].copy(), inputs)


def _create_segmentation_graph(model: SegmentationModel) -> _Graph:
    """The graph takes any frame size, or one tile if the model is tiled."""
    adapter, generator = model.adapter, np.random.default_rng(0)
    mean, std = np.mean(adapter.mean or 0), np.mean(adapter.std or 1)
    sizes = [(adapter.tile_size,) * 2] * 2 if adapter.tile_size else [(131, 150), (99, 77)]
    traced, checked = (
        generator.normal(mean, std, (count, adapter.window, *size)).astype(np.float32)
        for count, size in zip((2, 3), sizes, strict=True)
    )
    free_axes = dict.fromkeys(() if adapter.tile_size else (2, 3), torch.export.Dim.AUTO)
    return _Graph(_Adapted(model), "frames", ["logits"], free_axes, traced, checked)


def _gaps_to_torch(content: bytes, graph: _Graph) -> list[np.ndarray]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    with torch.inference_mode():  # on the CPU, since a GPU rounds its convolutions to TF32
        expected = graph.network(torch.from_numpy(graph.checked))
    found = session.run(graph.outputs, {graph.input: graph.checked})
    expected = expected if isinstance(expected, tuple) else (expected,)
    return [abs(own - true.numpy()) for own, true in zip(found, expected, strict=True)]
