"""The first detection's wait for numba, shared with a second process.

Numba compiles on one thread. So while a detection compiles its first stages, this module, run as a
program, compiles the later ones into the cache, by calling them on made-up input.
"""

import gc
import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from dimtrack.config import Config
from dimtrack.detection.crossings.profiles import Profiles
from dimtrack.detection.crossings.screen import CANDIDATE
from dimtrack.detection.fit.decide import fit_pieces
from dimtrack.detection.propose import spots
from dimtrack.detection.propose.chains import ChainFinder
from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.search.bends import bend
from dimtrack.detection.propose.search.condition import RAW_UNIT, condition
from dimtrack.detection.propose.search.paths import find_paths
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.settings import Settings
from dimtrack.filters.workers import thread_count
from dimtrack.io.sequence import ArraySequence
from dimtrack.jit import has_cache, is_compiled

SIDE = 24  # frames, rows and columns of the made-up clip
_helping = threading.Lock()


@contextmanager
def compiling() -> Iterator[None]:
    """Say why a detection waits, if it will, and have a second process help."""
    if not is_compiled(spots.scan_frames):
        kept = has_cache(spots.scan_frames)
        logging.getLogger("dimtrack").warning(
            "Compiling dimtrack's kernels for this processor. That takes 15 to 30 seconds, %s.",
            "once" if kept else "in every run until NUMBA_CACHE_DIR names a writable folder",
        )
    with helped():
        yield


@contextmanager
def helped() -> Iterator[None]:
    """Run the second process meanwhile, if it can save time and is not running already."""
    is_needed = has_cache(spots.scan_frames) and not is_compiled(spots.scan_frames)
    if not (is_needed and thread_count() > 1 and _helping.acquire(blocking=False)):
        yield
        return
    with ExitStack() as stack:
        stack.callback(_helping.release)
        # Its errors are nobody's concern. -P keeps the folder's files out of it.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], **quiet)  # type: ignore[call-overload]
        stack.callback(stack.enter_context(helper).kill)
        yield


def compile_later_stages() -> None:
    """In the order in which a detection needs them."""
    frames, time = (
        np.random.default_rng(0).standard_normal((SIDE,) * 3, np.float32),
        np.arange(SIDE),
    )
    frames[time, time, time] += 20
    config, sequence = Config(), ArraySequence(frames)
    cube = condition((RAW_UNIT * frames.clip(-4, 4)).astype(np.int8), config)
    find_paths(cube, [16], 1.0, np.inf, config)
    bend(cube, np.array([0, 0, 1, 1, 0, SIDE, 1, 5.0]), 32, config)
    recording = Recording(sequence, None, config, still=True)
    recording.skim()
    found = np.zeros(SIDE, spots.SPOT)
    found["clock"], found["x"], found["y"], found["z"] = time, time, time, 9
    finder = ChainFinder(recording, 1, "spots")
    finder.add(found, recording.clock)
    finder.finish()
    diagonal = (time * (1 + 1j)).astype(np.complex128)
    proposal = Proposal(recording.clock, diagonal, 1, 1.0, 1, "spots", 10.0)
    profiles = Profiles(np.ones(1, CANDIDATE), recording)
    fit_pieces([proposal], recording, Settings(), lambda _: None, profiles)


if __name__ == "__main__":
    gc.disable()  # it is brief, and collecting would take a tenth of its time
    compile_later_stages()
