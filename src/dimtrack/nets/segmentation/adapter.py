"""Calls any segmentation network on raw frames, whatever its tensor layout and outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from dimtrack.errors import InputError
from dimtrack.nets.segmentation.windows import TargetFrames, Windowing

CHOICES = {
    "normalisation": ("dataset", "window", "none"),
    "layout": ("NTHW", "NCTHW", "NTCHW"),
    "output_type": (None, "logits", "probabilities"),
    "loss_input": ("logits", "probabilities"),
}
MAX_VALUES = {"channel_count": 16, "size_multiple": 4096, "tile_size": 16384}
TILE_MARGIN_FRACTION = 1 / 8  # of a tile's side, discarded where it borders another tile
MIN_PROBABILITY, MIN_COMPLEMENT = 1e-37, 2.0**-25  # what float32 resolves near 0 and near 1


@dataclass(frozen=True)
class Adapter:
    """A network's interface as plain data; conf/adapter/default.yaml explains each field.

    Training resolves the fields that are None, except `tile_size`, and stores them in the model.
    """

    window: int = 1
    target_frames: TargetFrames = "last"
    normalisation: Literal["dataset", "window", "none"] = "dataset"
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    layout: Literal["NTHW", "NCTHW", "NTCHW"] = "NTHW"
    channel_count: int = 1
    size_multiple: int | None = None
    tile_size: int | None = None
    arguments: Sequence[int | float | bool | str | None] = ()
    outputs: Sequence[int | str] | None = None
    output_type: Literal["logits", "probabilities"] | None = None
    auxiliary_weight: float = 1.0
    loss_input: Literal["logits", "probabilities"] = "logits"

    def __post_init__(self) -> None:
        Windowing(self.window, self.target_frames)
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"adapter.{name} must be one of {choices}, got {value!r:.20}")
        for name, limit in MAX_VALUES.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and 1 <= value <= limit):
                raise InputError(
                    f"adapter.{name} must be an integer in [1, {limit}], got {value!r:.20}"
                )
        if (self.mean is None) != (self.std is None):
            raise InputError("adapter.mean and adapter.std must be given together")
        if self.mean is not None:
            mean, std = torch.tensor(self.mean), torch.tensor(self.std)
            if self.normalisation != "dataset":
                raise InputError("adapter.mean and adapter.std need adapter.normalisation=dataset")
            if not ({mean.numel(), std.numel()} <= {1, self.channel_count} and (std > 0).all()):
                raise InputError(
                    "adapter.mean and adapter.std must be one number or one for each of "
                    f"adapter.channel_count={self.channel_count} channels, with std above 0"
                )

    @property
    def windowing(self) -> Windowing:
        return Windowing(self.window, self.target_frames)

    def call_network(self, network: nn.Module, frames: Tensor) -> dict[int | str, Any]:
        """Return all outputs for (N, window, rows, columns) counts, by position or key."""
        outputs = network(self._prepare_input(frames), *self.arguments)
        return (
            dict(outputs)
            if isinstance(outputs, Mapping)
            else dict(enumerate(_flatten_outputs(outputs)))
        )

    def compute_logits(self, network: nn.Module, frames: Tensor) -> list[Tensor]:
        """Return (N, `map_count`, rows, columns) float32 logits for each output, the main first."""
        outputs, (rows, columns) = self.call_network(network, frames), frames.shape[2:]
        padded_shape = self.get_padded_shape(rows, columns)
        return [
            self._convert_output(outputs[key], padded_shape)[..., :rows, :columns]
            for key in self.outputs or (0,)
        ]

    def predict_logits(self, network: nn.Module, frames: Tensor) -> Tensor:
        """Return the main map, from overlapping tiles if the frames exceed `tile_size`."""
        if self.tile_size is None or max(frames.shape[2:]) <= self.tile_size:
            return self.compute_logits(network, frames)[0]
        logits = frames.new_empty(len(frames), self.windowing.map_count, *frames.shape[2:])
        for rows, columns in product(*(_split_axis(n, self.tile_size) for n in frames.shape[2:])):
            tile = self.compute_logits(network, frames[..., rows[0], columns[0]])[0]
            logits[..., rows[1], columns[1]] = tile[..., rows[2], columns[2]]
        return logits

    def get_padded_shape(self, rows: int, columns: int) -> tuple[int, int]:
        multiple = self.size_multiple or 1
        return (
            (rows + multiple - 1) // multiple * multiple,
            (columns + multiple - 1) // multiple * multiple,
        )

    def _prepare_input(self, frames: Tensor) -> Tensor:
        rows, columns = frames.shape[2:]
        if self.normalisation == "window":
            frames = frames - frames.nanmean(dim=(1, 2, 3), keepdim=True)
            variance = frames.square().nanmean(dim=(1, 2, 3), keepdim=True)
            frames = frames / variance.sqrt().clamp_min(1e-18)
        if (self.size_multiple or 1) > 1:
            padded_rows, padded_columns = self.get_padded_shape(rows, columns)
            padding = (0, padded_columns - columns, 0, padded_rows - rows)
            frames = functional.pad(frames, padding, "replicate")
        inputs = frames[:, :, None].expand(-1, -1, self.channel_count, -1, -1)
        if self.mean is not None:
            mean, std = (frames.new_tensor(v).view(-1, 1, 1) for v in (self.mean, self.std))
            inputs = (inputs - mean) / std
        inputs = inputs.nan_to_num(0, 0, 0)  # a blank pixel becomes the mean
        if self.layout == "NCTHW":
            return inputs.transpose(1, 2).contiguous()
        return inputs.flatten(1, 2) if self.layout == "NTHW" else inputs

    def _convert_output(self, output: Tensor, padded_shape: tuple[int, int]) -> Tensor:
        maps = (output[:, None] if output.ndim == 3 else output.flatten(1, -3)).float()
        if maps.shape[1] != self.windowing.map_count:
            maps = maps[:, self.windowing.target_slice]
        if self.output_type == "probabilities":
            maps = (
                maps.clamp_min(MIN_PROBABILITY).log() - (1 - maps).clamp_min(MIN_COMPLEMENT).log()
            )
        if maps.shape[2:] != padded_shape:
            maps = functional.interpolate(maps, padded_shape, mode="bilinear")
        return maps


def _flatten_outputs(outputs: Any) -> list[Any]:
    if isinstance(outputs, list | tuple):
        return [item for output in outputs for item in _flatten_outputs(output)]
    return [outputs]


def _split_axis(length: int, tile_size: int) -> list[tuple[slice, slice, slice]]:
    """Return each tile's slice, and the part that is kept: in the frame, and in the tile."""
    margin, tiles, done = int(tile_size * TILE_MARGIN_FRACTION), [], 0
    while done < length:
        start = max(min(done - margin, length - tile_size), 0)
        stop = length if start + tile_size >= length else start + tile_size - margin
        tiles.append(
            (slice(start, start + tile_size), slice(done, stop), slice(done - start, stop - start))
        )
        done = stop
    return tiles
