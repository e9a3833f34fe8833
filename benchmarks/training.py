"""Speed of training and of prediction, each as a ratio to a plain torch loop in the same run."""

import os
import tempfile
import time
from contextlib import chdir

import numpy as np
import torch
from timing import best_seconds
from torch import nn

import dimtrack
from dimtrack.nets.layers import Unit, channels_last
from dimtrack.nets.resnet import ResNet
from dimtrack.tracking.launch import launch
from dimtrack.training.command import TRAIN
from dimtrack.training.data import Part, WhiteProfiles
from dimtrack.training.losses import MultitaskLoss
from dimtrack.training.trainer import fastest_precision

COUNT, EPOCHS = 40_000, 3


class AsConv1d(ResNet):
    """ResNet-8 as most people would write it."""

    def __init__(self):
        super().__init__()
        for unit in self.modules():
            if isinstance(unit, Unit):
                old = unit.conv
                unit.conv = nn.Conv1d(
                    old.in_channels, old.out_channels, 7, old.stride[1], 3, bias=False
                )
                unit.norm = nn.BatchNorm1d(old.out_channels)

    def forward(self, profiles):
        features = self.units(self.normalise(profiles)[:, 0])
        return self.head(self.neck(features.flatten(1))).unbind(1)


def plain_epoch(network, bfloat16=False):
    """The fastest epoch of a bare loop that trains and validates."""
    data, loss = WhiteProfiles(count=COUNT), MultitaskLoss()
    training, validation = list(data.train_dataloader()), list(data.val_dataloader())
    optimiser = torch.optim.Adam(network.parameters(), 1e-4, weight_decay=1e-5)

    def step(profiles, targets):
        with torch.autocast("cpu", enabled=bfloat16):
            return loss(network(profiles), targets)["loss"]

    def epoch():
        network.train()
        for batch in training:
            optimiser.zero_grad()
            step(*batch).backward()
            optimiser.step()
        network.eval()
        with torch.inference_mode():
            for batch in validation:
                step(*batch)

    return best_seconds(epoch, EPOCHS - 1)


def command_epoch():
    """The fastest epoch of `dimtrack train`, from the times at which MLflow got its metrics."""
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    settings = f"data.count={COUNT} trainer.max_epochs={EPOCHS} trainer.accelerator=cpu"
    small = "data.test_count=280 null_profiles=100"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        (run,) = launch(TRAIN, f"{settings} {small}".split())
        stamps = [m.timestamp for m in run.store.client.get_metric_history(run.id, "val/loss")]
    return np.diff(stamps).min() / 1000


def main():
    start = time.perf_counter()
    profiles = [WhiteProfiles().draw(part).profiles for part in (Part.TRAIN, Part.VALIDATION)][1]
    simulation = time.perf_counter() - start
    precision = fastest_precision("cpu")
    conv1d = plain_epoch(AsConv1d())
    epochs = {
        "plain float32 Conv1d loop": conv1d,
        f"`dimtrack train` ({precision})": command_epoch(),
    }
    epochs["its network in a bare loop"] = plain_epoch(channels_last(ResNet()), "bf16" in precision)

    eager = dimtrack.load_model("resnet8").network
    with torch.inference_mode():
        batches = torch.from_numpy(profiles).split(2000)
        calls = {"eager ResNet-8": best_seconds(lambda: [eager(batch) for batch in batches], 2)}
    for name in ("resnet8", "resnet16", "compact", "compact-clutter"):
        model = dimtrack.load_model(name)
        calls[f"`{name}`.predict"] = best_seconds(lambda model=model: model.predict(profiles), 2)

    print(f"\nSimulating 160,000 profiles: {simulation:.1f} s")
    for title, count, seconds in (
        ("Training", COUNT, epochs),
        ("Prediction", len(profiles), calls),
    ):
        print(f"\n| {title} | Profiles/s | Ratio |\n|---|--:|--:|")
        reference = next(iter(seconds.values()))
        for name, taken in seconds.items():
            print(f"| {name} | {count / taken:,.0f} | {reference / taken:.2f} |")


if __name__ == "__main__":
    main()
