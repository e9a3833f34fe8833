"""Speed of `detect_stack`, and what looking for a moving sky costs `detect`.

Usage: python benchmarks/stack_speed.py
"""

from functools import partial

import numpy as np
from timing import best_seconds

import dimtrack
from dimtrack.config import Config
from dimtrack.filters.registration import register
from dimtrack.simulate import make_clip
from dimtrack.simulate.sky import star_field
from dimtrack.simulate.stacks import StackSpec, jittered_stack


def stacks(rng):
    frames = jittered_stack(rng, 0.5).frames
    yield "10 × 501 × 501 float32", frames
    yield "10 × 501 × 501 float64", frames.astype(np.float64)
    yield "10 × 501 × 501 uint16", (frames * 10).astype(np.uint16)
    yield "200 × 256 × 256 float32", jittered_stack(rng, 0.5, StackSpec(200, 256, 256)).frames
    yield "10 × 2000 × 2000 float32", jittered_stack(rng, 0.5, StackSpec(10, 2000, 2000)).frames
    shaken = star_field(rng, (10, 501, 501), drift=0, shake=3)
    yield "10 × 501 × 501, 200 shaken stars", shaken.frames


def clips(rng):
    yield "2,048 × 128 × 128, textured", make_clip((2048, 128, 128), scene="complex")[:]
    yield "32 × 512 × 512, textured", make_clip((32, 512, 512), scene="complex")[:]
    yield "200 × 128 × 128, still stars", star_field(rng, (200, 128, 128), drift=0).frames
    yield "500 × 256 × 256, drifting stars", star_field(rng, (500, 256, 256)).frames


def main():
    rng = np.random.default_rng(0)
    print("| Stack | `frames.mean(axis=0)` | `paper` | `auto` |\n|---|---|---|---|")
    for name, frames in stacks(rng):
        repeats = 30 if frames.size < 1e7 else 4
        mean = best_seconds(partial(frames.mean, axis=0), repeats)
        cells = (
            best_seconds(partial(dimtrack.detect_stack, frames, method=method), repeats)
            for method in ("paper", "auto")
        )
        times = " | ".join(f"{1e3 * time:.1f} ms ({time / mean:.1f}×)" for time in cells)
        print(f"| {name} | {1e3 * mean:.2f} ms | {times} |")

    print("\n| Clip | `detect` | Of which registration |\n|---|---|---|")
    for name, frames in clips(rng):
        whole = best_seconds(partial(dimtrack.detect, frames), 2)
        part = best_seconds(partial(register, frames, Config()), 2)
        print(f"| {name} | {whole:.2f} s | {1e3 * part:.0f} ms ({part / whole:.1%}) |")


if __name__ == "__main__":
    main()
