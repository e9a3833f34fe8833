"""A seed gives the same frames in every process, and H.264 the same on every processor."""

import os
import subprocess
import sys

import numpy as np
import pytest

from dimtrack.simulate import views

PRINT_DIGESTS = """
import hashlib
import numpy as np
from dimtrack.simulate.faults import faulty_clip
from dimtrack.simulate.hazards import hazardous_clip

for simulate in (hazardous_clip, faulty_clip):
    for seed in range(6):
        frames, _ = simulate(np.random.default_rng(seed))
        print(hashlib.sha256(frames.tobytes()).hexdigest())
"""


def test_clips_do_not_depend_on_uninitialised_memory_or_thread_count():
    """glibc fills new allocations with the complement of MALLOC_PERTURB_."""

    def get_digests(fill_byte, thread_count):
        thread_variables = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
        environment = os.environ | dict.fromkeys(thread_variables, str(thread_count))
        environment["MALLOC_PERTURB_"] = str(fill_byte)
        command = [sys.executable, "-c", PRINT_DIGESTS]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert get_digests(255, 1) == get_digests(128, 3)


@pytest.mark.parametrize("shape", [(64, 112, 112), (48, 96, 160)])
def test_h264_output_equals_that_of_the_encoder_without_simd(monkeypatch, shape):
    rng = np.random.default_rng(0)
    background = views.view(views.texture(rng, 20, (2, 8)), shape, 0.3 * np.arange(shape[0]))
    frames = 110 + background + rng.normal(0, 2, shape)
    actual = views.through_codec(frames, 20)
    parameters = views.X264_OPTIONS["x264-params"]
    monkeypatch.setitem(views.X264_OPTIONS, "x264-params", f"{parameters}:asm=0")
    np.testing.assert_array_equal(actual, views.through_codec(frames, 20))
