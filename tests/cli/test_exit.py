import subprocess
import sys
from importlib.util import find_spec

import pytest


@pytest.mark.skipif(not find_spec("triton"), reason="only torch's CUDA build brings triton")
def test_a_command_that_loaded_triton_ends_without_its_report_of_leaks(tmp_path):
    program = "import triton; from dimtrack.cli import run; run()"
    words = [sys.executable, "-c", program, "simulate", tmp_path / "clip.tif"]
    assert subprocess.run(words, check=True, capture_output=True, text=True).stderr == ""
