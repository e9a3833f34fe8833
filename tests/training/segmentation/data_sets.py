"""Small data sets in NUDT-MIRSDT's layout, and networks that a researcher might bring."""

import numpy as np
from PIL import Image

from dimtrack.tracking.runs import Run

NETWORKS = """
import os, pathlib, signal, torch
from pytorch_lightning import LightningDataModule
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

class ThreeLayers(nn.Sequential):
    def __init__(self, window: int = 5):
        super().__init__(
            nn.Conv2d(window, 8, 3, padding=1), nn.ReLU(),
            nn.Conv2d(8, 8, 3, padding=1), nn.ReLU(),
            nn.Conv2d(8, 1, 3, padding=1),
        )

class Constant(nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = nn.Parameter(torch.tensor(10.0))
    def forward(self, frames):
        return self.bias + 0 * frames

class Interrupted(ThreeLayers):
    step_count = 0
    def forward(self, frames):
        self.step_count += self.training
        if self.step_count == 10 and pathlib.Path("interrupt").exists():
            pathlib.Path("interrupt").unlink()
            raise KeyboardInterrupt
        return super().forward(torch.dropout(frames, 0.1, self.training))

class Spots(LightningDataModule):
    def __init__(self, amplitude: float = 8.0):
        super().__init__()
        self.amplitude = amplitude
    def load(self, seed, count):
        generator = torch.Generator().manual_seed(seed)
        masks = torch.zeros(count, 20, 28)
        for mask, (y, x) in zip(masks, torch.randint(17, (count, 2), generator=generator)):
            mask[y : y + 3, x : x + 3] = 1
        frames = torch.randn(count, 5, 20, 28, generator=generator)
        frames[:, -1] += self.amplitude * masks
        return DataLoader(TensorDataset(frames, masks), batch_size=8)
    def train_dataloader(self): return self.load(0, 256)
    def val_dataloader(self): return self.load(1, 12)
    def test_dataloader(self): return self.load(2, 20)

def marked_fraction(logits, mask):
    return (logits > 0).mean()
"""


def simulate_clip(seed, frame_count=12, shape=(37, 50)):
    """Return frames and masks of one moving target among static spots that look just like it."""
    generator = np.random.default_rng(seed)
    rows, columns = np.indices(shape)
    start, end, *static = generator.uniform(4, np.subtract(shape, 4), (6, 2))
    start[1], end[1] = (4, shape[1] - 5)[:: generator.choice([-1, 1])]
    distances = np.array(
        [
            np.hypot(rows - y, columns - x)
            for y, x in [*np.linspace(start, end, frame_count), *static]
        ]
    )
    spots = 60 * np.exp(-(distances**2) / 3)
    frames = generator.normal(80, 3, (frame_count, *shape)) + spots[:frame_count]
    frames += spots[frame_count:].sum(axis=0)
    return frames.clip(0, 255).astype(np.uint8), distances[:frame_count] <= 1.8


def write_data_set(root, train_count=8, test_names=("Sequence85", "Sequence92"), **options):
    splits = {"train": [f"Sequence{index}" for index in range(train_count)], "test": test_names}
    for split, names in splits.items():
        for name in names:
            frames, masks = simulate_clip(list(name.encode()), **options)
            for kind, images in (("images", frames), ("masks", np.uint8(255) * masks)):
                (root / name / kind).mkdir(parents=True)
                for number, image in enumerate(images, 1):
                    Image.fromarray(image).save(root / name / kind / f"{number:05}.png")
        (root / f"{split}.txt").write_text("\n".join(names))
    return root


def get_newest_run(store):
    return Run(store, store.search(kind="training")[0].info.run_id)
