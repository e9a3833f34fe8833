"""The whole of `detect` on the stand-in for sequence 1, against eager ResNet-8 on every segment.

Usage: python benchmarks/detect_speed.py [--cpu]

ResNet-8 is timed at its best batch size on one of the clip's 20 equal segments. --cpu counts
processor time, for a busy machine.
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import torch
from timing import best_seconds

import dimtrack
from dimtrack.report.tables import markdown
from dimtrack.simulate import standin

SEGMENT, BATCH_SIZES = 512, (64, 128, 256, 1024)


def eager_resnet(frames, network, batch_size):
    with torch.inference_mode():
        for start in range(0, len(frames), SEGMENT):
            profiles = frames[start : start + SEGMENT].reshape(SEGMENT, -1).T
            for batch in np.array_split(profiles, len(profiles) // batch_size):
                network(torch.from_numpy(batch.astype(np.float32, order="C")))


def main():
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    frames = standin(1)[:]
    eager = partial(eager_resnet, frames[:SEGMENT], dimtrack.load_model("resnet8").network)
    fastest = min(best_seconds(partial(eager, size), 2, clock) for size in BATCH_SIZES)
    seconds = {"eager float32 ResNet-8": fastest * len(frames) / SEGMENT}
    for search in ("off", "default"):
        call = partial(dimtrack.detect, frames, search=search)
        assert len(call().tracks) >= 1
        seconds[f"detect, search {search}"] = best_seconds(call, 5, clock)
    seconds["numpy.sum of the frames"] = best_seconds(frames.sum, 3, clock)
    table = pd.DataFrame({"seconds": seconds})
    table["times faster"] = table.seconds.iloc[0] / table.seconds
    table["frames a second"] = len(frames) / table.seconds
    print(
        markdown(table.round({"times faster": 0, "frames a second": 0}).reset_index(names="call"))
    )


if __name__ == "__main__":
    main()
