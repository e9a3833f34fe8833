"""Resolve an adapter's open fields by running the network, so that no fault waits for training."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from dimtrack.errors import InputError
from dimtrack.nets.segmentation.adapter import Adapter

SIZE_MULTIPLES = (1, 2, 4, 8, 16, 32, 64)
MIN_PROBE_SIDE = 64
#: Autograd nodes that only rearrange their input.
VIEW_NODES = ("View", "Squeeze", "Unsqueeze", "Select", "Slice", "Permute", "Transpose", "Clone")


def resolve_adapter(adapter: Adapter, network: nn.Module) -> Adapter:
    """Fill in `size_multiple`, `outputs` and `output_type`; InputError if none fits."""
    network, error = deepcopy(network).eval().requires_grad_(), None
    for multiple in [adapter.size_multiple] if adapter.size_multiple else SIZE_MULTIPLES:
        try:
            return _probe_network(replace(adapter, size_multiple=multiple), network)
        except InputError as rejection:
            error = rejection
    assert error is not None
    raise error


def _probe_network(adapter: Adapter, network: nn.Module) -> Adapter:
    # Two odd multiples: a network that needs a larger multiple fails on at least one of them.
    multiple = adapter.size_multiple or 1
    rows = multiple * (math.ceil(MIN_PROBE_SIDE / multiple) | 1)
    shape = [min(side, adapter.tile_size or side) for side in (rows, rows + 2 * multiple)]
    shape = list(adapter.get_padded_shape(*shape))
    generator = torch.Generator().manual_seed(0)
    frames = torch.rand(1, adapter.window, *shape, generator=generator)
    try:
        with torch.enable_grad():
            outputs = adapter.call_network(network, frames)
    except (RuntimeError, ValueError, TypeError, IndexError, AssertionError) as error:
        raise InputError(
            f"the model doesn't take windows of {adapter.window} frames of {shape[0]} × {shape[1]} "
            f"pixels in adapter.layout={adapter.layout}: {error}"
        ) from error
    keys = _select_outputs(adapter, outputs, tuple(shape))
    output_type: Any = "probabilities" if _ends_in_sigmoid(outputs[keys[0]]) else "logits"
    return replace(adapter, outputs=keys, output_type=adapter.output_type or output_type)


def _select_outputs(
    adapter: Adapter, outputs: dict[int | str, Any], shape: tuple[int, ...]
) -> list[int | str]:
    """Return the keys of the maps, the main one first: by default, the first of full size."""
    counts = {adapter.window, adapter.windowing.map_count}
    maps = {
        key: output
        for key, output in outputs.items()
        if isinstance(output, Tensor) and output.ndim > 2 and output.shape[1:-2].numel() in counts
    }
    keys = list(adapter.outputs or sorted(maps, key=lambda key: maps[key].shape[-2:] != shape))
    if keys and set(keys) <= set(maps) and maps[keys[0]].shape[-2:] == shape:
        return keys
    shapes = {key: tuple(getattr(output, "shape", ())) for key, output in outputs.items()}
    expected = " or ".join(str((1, count, *shape)) for count in sorted(counts))
    selection = f" in adapter.outputs={keys}" if adapter.outputs else ""
    raise InputError(
        f"with window={adapter.window} and target_frames={adapter.target_frames}, the model must "
        f"return logits of shape {expected}{selection}; its outputs have the shapes {shapes}"
    )


def _ends_in_sigmoid(output: Tensor) -> bool:
    node = output.grad_fn
    while node is not None and node.name().startswith(VIEW_NODES):
        node = node.next_functions[0][0]
    return node is not None and node.name().startswith("Sigmoid")
