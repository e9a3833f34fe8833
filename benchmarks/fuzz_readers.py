"""Damage small files at random and open them: each must read or be refused, quickly and cheaply.

Usage: python benchmarks/fuzz_readers.py [--trials N] [--seed S] [FORMAT...]

By default it covers the formats whose headers dimtrack parses itself. Exits 1 on any finding.
"""

import argparse
import runpy
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

from dimtrack import open_sequence
from dimtrack.errors import InputError

writers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "writers.py"))
STAMPS = 1_700_000_000 + np.arange(12)
WRITERS = writers["WRITERS"] | {
    "timed.ser": lambda path, frames: writers["ser"](path, frames, utc=STAMPS.astype("M8[s]")),
    "timed.cine": lambda path, frames: writers["cine"](path, frames, seconds=STAMPS),
    "one.pgm": lambda path, frames: writers["pgm"](path, frames[0]),
    "one.xisf": lambda path, frames: writers["write_xisf"](path, {"a": frames[0]}, (), "zstd"),
}
OWN = [
    "timed.ser",
    "timed.cine",
    "packed.cine",
    "plain.mraw",
    "packed.mraw",
    "one.pgm",
    "one.xisf",
    "plain.npz",
]
EXTREMES = [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\1\0\0\0"]
NUMBERS = [b"0", b"-1", b"nan", b"inf", b"1e99", b"7", b"99999999"]
MOST_SECONDS, MOST_BYTES = 1.0, 64 * 2**20


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        # Headers lie at the start, and indexes and time stamps at the end.
        at = int(min(rng.exponential(100), len(data)) if rng.random() < 0.6 else 0)
        at = at or int(rng.integers(len(data) + 1))
        kind = rng.integers(8)
        if kind < 3:
            data[at : at + 1] = rng.bytes(1)
        elif kind < 6:
            data[at : at + 4] = EXTREMES[rng.integers(len(EXTREMES))]
        elif kind == 6:
            digit = next((i for i in range(at, len(data)) if 48 <= data[i] < 58), at)
            data[digit : digit + 1] = NUMBERS[rng.integers(len(NUMBERS))]
        else:
            del data[at:]
    return data


def attempt(path, allow_truncated):
    tracemalloc.reset_peak()
    start = time.process_time()
    try:
        with open_sequence(path, allow_truncated=allow_truncated) as sequence:
            whole = sequence[:].shape == sequence.shape and len(sequence.ticks) == len(sequence)
            outcome = "read" if whole and np.isfinite(sequence.ticks).all() else "inconsistent"
    except (InputError, OSError) as error:
        outcome = "refused" if path.stem in str(error) else f"unnamed: {error}"
    except Exception as error:
        outcome = f"crash: {error!r}"
    if time.process_time() - start > MOST_SECONDS:
        return "slow"
    return "memory" if tracemalloc.get_traced_memory()[1] > MOST_BYTES else outcome


def fuzz(name, trials, rng):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        WRITERS[name](path, rng.integers(1900, 2100, (12, 10, 12), np.uint16))
        open_sequence(path, time_axis=0).close()  # loads the reader
        target = next(Path(folder).glob("*.cih*"), path)
        original, outcomes = target.read_bytes(), Counter()
        tracemalloc.start()
        for trial in range(trials):
            target.write_bytes(damage(original, rng))
            outcomes[attempt(path, allow_truncated=trial % 2 == 1)] += 1
        tracemalloc.stop()
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("formats", nargs="*", default=OWN, metavar="FORMAT")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| File | Read | Refused | Findings |\n|---|--:|--:|---|")
    found = False
    for name in args.formats:
        outcomes = fuzz(name, args.trials, np.random.default_rng(args.seed))
        read, refused = outcomes.pop("read", 0), outcomes.pop("refused", 0)
        print(f"| {name} | {read} | {refused} | {dict(outcomes) or 'none'} |", flush=True)
        found |= bool(outcomes)
    return int(found)


if __name__ == "__main__":
    sys.exit(main())
