"""The adapter on networks of every interface, and the built-in networks and losses."""

import argparse
import os
from dataclasses import asdict

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import dimtrack
from dimtrack.errors import InputError
from dimtrack.nets.export import export_onnx
from dimtrack.nets.foreign_weights import load_weights, read_foreign_checkpoint
from dimtrack.nets.model_file import create_model, describe, save_model
from dimtrack.nets.segmentation.adapter import Adapter
from dimtrack.nets.segmentation.probing import resolve_adapter
from dimtrack.nets.segmentation.profile_net import ProfileNet
from dimtrack.nets.segmentation.temporal_unet import TemporalUNet, pool_with_direction
from dimtrack.nets.segmentation.unet import UNet
from dimtrack.training.segmentation.losses import BCELoss, FocalLoss, SoftIoULoss
from dimtrack.training.segmentation.module import SegmentationLearner

FRAMES = torch.randn(2, 5, 45, 70, generator=torch.Generator().manual_seed(0))


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.gain = function, nn.Parameter(torch.ones(()))

    def forward(self, frames, *arguments):
        return self.function(self.gain * frames, *arguments)


def add_coarse_level(frames):
    coarse = functional.interpolate(functional.avg_pool2d(frames, 8), scale_factor=8)
    return frames + 0 * coarse


def check_tile(frames):
    assert frames.shape[2:] == (32, 32)
    return frames


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda x: x, {}),
        (lambda x: x[:, -1], {}),
        (lambda x: x[:, -1:].sigmoid()[:, 0], {}),
        (lambda x: x[:, :, -1], {"layout": "NCTHW"}),
        (lambda x: x[:, -1, 1:2], {"layout": "NTCHW", "channel_count": 3}),
        (
            lambda x, old, flag: (x[:, :, flag], x[:, :, :4]),
            {"layout": "NCTHW", "arguments": [0, 4]},
        ),
        (lambda x: [x[:, :1, ::2, ::2], (x[:, -1:], x[:, :1])], {}),
        (lambda x: {"edges": x[:, :1], "mask": x[:, -1:], "name": "a"}, {"outputs": ["mask"]}),
        (add_coarse_level, {}),
        (check_tile, {"tile_size": 32, "size_multiple": 32}),
    ],
)
def test_the_adapter_finds_the_last_frames_logits_in_any_interface(function, options):
    network = Function(function)
    adapter = resolve_adapter(Adapter(5, mean=10, std=2, **options), network)
    actual = adapter.predict_logits(network, 2 * FRAMES + 10)
    torch.testing.assert_close(actual, FRAMES[:, -1:], atol=1e-4, rtol=0)
    assert adapter.size_multiple == {add_coarse_level: 8, check_tile: 32}.get(function, 1)


def test_tiles_give_the_whole_frames_result():
    network = nn.Conv2d(5, 1, 7, padding=3)
    tiled, whole = (
        Adapter(5, tile_size=size).predict_logits(network, FRAMES) for size in (24, None)
    )
    torch.testing.assert_close(tiled, whole)


def test_window_normalisation_ignores_offset_scale_and_blank_pixels():
    adapter, frames = Adapter(5, "all", "window"), 50 * FRAMES + 7000
    frames[0, 0, 0, 0] = torch.nan
    actual = adapter.predict_logits(nn.Identity(), frames)
    assert actual[0, 0, 0, 0] == 0
    torch.testing.assert_close(actual[:, 1:], FRAMES[:, 1:], atol=0.1, rtol=0)


def test_deep_supervision_trains_every_head():
    network = UNet((4, 4, 4), deep_supervision=True)
    adapter = resolve_adapter(Adapter(auxiliary_weight=0.5), network)
    masks = (FRAMES[:, :1] > 2).to(torch.int8)
    _, terms = SegmentationLearner.step(network, BCELoss(), adapter, FRAMES[:, :1], masks)
    torch.testing.assert_close(terms["loss"], (terms["main"] + 0.5 * terms["auxiliary"]) / 1.5)
    terms["loss"].backward()
    assert [bool(head.weight.grad.any()) for head in network.heads] == [True, True]


@pytest.mark.parametrize("loss", [SoftIoULoss(), SoftIoULoss(0, True), BCELoss(3), FocalLoss()])
def test_losses_pull_logits_towards_masks_and_skip_ignored_pixels(loss):
    logits = FRAMES.clone().requires_grad_()
    masks = torch.randint(-1, 2, FRAMES.shape, generator=torch.Generator().manual_seed(0))
    arguments = nn.Identity(), loss, Adapter(5, "all", "none")
    SegmentationLearner.step(*arguments, logits, masks)[1]["loss"].backward()
    assert torch.equal(logits.grad.sign(), torch.tensor([1.0, -1, 0])[masks])
    perfect = 100 * (masks - 0.5)
    assert SegmentationLearner.step(*arguments, perfect, masks)[1]["loss"] < 1e-6


def test_direction_coded_pooling_tells_the_positions_in_a_cell_apart():
    cells = 2 * torch.eye(4).view(4, 1, 2, 2)
    assert pool_with_direction(cells).flatten().tolist() == [2, 2.5, 3, 3.5]


@pytest.mark.parametrize(
    ("network_class", "arguments", "target_frames"),
    [
        (UNet, {"channels": [4, 8], "target_frames": "all"}, "all"),
        (TemporalUNet, {"channels": [4, 4], "temporal_channels": [4]}, "last"),
        (ProfileNet, {"channels": 4, "head_count": 2}, "all"),
    ],
)
def test_built_in_networks_survive_the_model_file_and_onnx(
    tmp_path, network_class, arguments, target_frames
):
    network = network_class(**(arguments := arguments | {"window": 5}))
    adapter = resolve_adapter(Adapter(5, target_frames), network)
    name = f"{network_class.__module__}.{network_class.__name__}"
    model = create_model(
        "a", network, describe(name, arguments, network, {}, {"adapter": asdict(adapter)})
    )
    save_model(model, tmp_path / "model.pt")
    loaded = dimtrack.load_model(tmp_path / "model.pt")
    expected = adapter.predict_logits(network, FRAMES).detach().numpy()
    np.testing.assert_allclose(loaded.predict_windows(FRAMES), expected, atol=1e-4)
    np.testing.assert_allclose(loaded.predict_windows(FRAMES[1:]), expected[1:], atol=1e-4)
    assert export_onnx(loaded, tmp_path / "model.onnx") < 1e-3


def test_flops_are_counted_for_each_predicted_frame():
    card = {"preprocessing": {"adapter": {"window": 4, "target_frames": "all"}}}
    model = create_model("a", nn.Conv2d(4, 4, 3, padding=1), card)
    assert model.count_flops(10, 20) == 2 * 4 * 9 * 200


class CreatesDirectory:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.makedirs, (self.path,)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda state: state,
        lambda state: {"state_dict": {f"model.{k}": v for k, v in state.items()}, "loss": [1.5]},
        lambda state: {"net": state, "args": argparse.Namespace(lr=1), "iou": np.ones(3)},
        lambda state: {"model": state | {"total_ops": torch.zeros(1)}, "iou": np.float32(0.5)},
    ],
)
def test_other_projects_checkpoints_load(tmp_path, wrap):
    expected, actual = (UNet((2, 2)) for _ in range(2))
    torch.save(wrap(dict(expected.state_dict())), path := tmp_path / "best.pth.tar")
    load_weights(actual, read_foreign_checkpoint(path), path)
    torch.testing.assert_close(actual.state_dict(), expected.state_dict())


def test_ambiguous_and_executable_checkpoints_are_rejected(tmp_path):
    network, path = UNet((2, 2)), tmp_path / "best.pth"
    state = network.state_dict()
    for content, message in [
        ({"model": state, "ema": state}, "several sets"),
        ({"model": nn.Linear(1, 1).state_dict()}, "another architecture"),
        (network, "not a state dict"),
        ({"model": state, "hook": CreatesDirectory(str(tmp_path / "ran"))}, "not plain weights"),
    ]:
        torch.save(content, path)
        with pytest.raises(InputError, match=message):
            load_weights(network, read_foreign_checkpoint(path), path)
    assert not (tmp_path / "ran").exists()
