"""The segmentation task's data path: python benchmarks/segmentation.py [DATA_SET]

For each built-in network: the CPU time of loading and augmenting a batch over that of a training
step, and the time from the command's start to its first step. Then peak memory against the size of
a generated data set.
"""

import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from pytorch_lightning import Callback
from timing import run_python

DIRECTORY = Path(__file__).absolute().parent
DEFAULT_DATA_SET = DIRECTORY.parents[1] / "shared" / "data" / "thermal_cc0"
EPOCH_COUNT = 3


class StepTimer(Callback):
    """Prints the time of the first step, and each epoch's CPU seconds inside and between steps."""

    def on_train_epoch_start(self, trainer, module):
        self.seconds, self.previous_time = {"loading": 0, "step": 0}, time.process_time()

    def on_train_batch_start(self, trainer, module, batch, index):
        self.add_time("loading")

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        self.add_time("step")
        if trainer.global_step == 1:
            print("first_step", time.time())

    def on_train_epoch_end(self, trainer, module):
        print(
            "epoch", *(seconds / trainer.num_training_batches for seconds in self.seconds.values())
        )
        if trainer.current_epoch == EPOCH_COUNT - 1:
            sys.exit()  # the test is not part of this measurement

    def add_time(self, part):
        now = time.process_time()
        self.seconds[part] += now - self.previous_time
        self.previous_time = now


def run_training(path, *overrides):
    options = "experiment=segmentation", f"data.path='{path}'", "trainer.enable_progress_bar=false"
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        return run_python(["-m", "dimtrack", "train", *options, *overrides])


def measure_steps(path, model):
    start = time.time()
    timer = f"import_paths=['{DIRECTORY}']", "+callbacks.timer._target_=segmentation.StepTimer"
    process = run_training(
        path, f"model={model}", "data.count=512", "data.validation_frames=4", *timer
    )
    rows = [line.split() for line in process.output.decode().splitlines()]
    (first_step,) = (float(row[1]) for row in rows if row[:1] == ["first_step"])
    loading, step = np.array([row[1:] for row in rows if row[:1] == ["epoch"]], float).mean(axis=0)
    return {
        "model": model,
        "first step (s)": first_step - start,
        "loading (CPU ms)": 1000 * loading,
        "step (CPU ms)": 1000 * step,
        "ratio": loading / step,
    }


def measure_memory(clip_count, shape=(64, 512, 512)):
    with tempfile.TemporaryDirectory() as directory:
        for index in range(clip_count):
            frames = np.random.default_rng(index).integers(0, 50, shape, np.uint8)
            frames[:, 100, 100] = 255
            np.savez(Path(directory, f"{index:03}.npz"), frames=frames)
            scored = range(2 if index == 0 else shape[0])  # the test clip is short
            truth = pd.DataFrame({"frame": scored, "x": 100, "y": 100})
            truth.to_csv(Path(directory, f"{index:03}.truth.csv"), index=False)
        options = "trainer.max_epochs=1", "data.count=512", "data.validation_frames=4"
        process = run_training(directory, "data.test=['000']", *options)
    return {"frames (MB)": clip_count * np.prod(shape) / 2**20, "peak (MB)": process.megabytes}


if __name__ == "__main__":
    data_set = Path(sys.argv[1]).absolute() if sys.argv[1:] else DEFAULT_DATA_SET
    if not data_set.exists():
        print(f"Skipped: there is no data set at {data_set}")
        sys.exit()
    steps = [measure_steps(data_set, model) for model in ("unet", "temporal_unet", "profile_net")]
    print(pd.DataFrame(steps).to_markdown(index=False, floatfmt=".3g"), end="\n\n")
    memory = pd.DataFrame([measure_memory(clip_count) for clip_count in (16, 256)])
    print(memory.to_markdown(index=False, floatfmt=".0f"))
