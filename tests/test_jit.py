"""Kernels in a small package of their own, each run in a fresh process."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dimtrack

FILES = {
    "__init__": "",
    "numbers": "GAIN = 2\n",
    "inner": (
        "from dimtrack.jit import kernel\nfrom package.numbers import GAIN\n"
        "@kernel\ndef scaled(x):\n    return GAIN * x\n"
    ),
    "outer": (
        "from dimtrack.jit import kernel\nfrom package import inner\n"
        "@kernel(fastmath=True)\ndef shifted(x):\n    return inner.scaled(x) + 1\n"
    ),
    "unrelated": "",
}
CALL = "from package.outer import shifted as f; print(f(10), len(f.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "package").mkdir()
    for name, text in FILES.items():
        (tmp_path / "package" / f"{name}.py").write_text(text)
    return tmp_path / "package"


def value_and_cache_hits(package, **settings):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | settings
    command = [sys.executable, "-B", "-c", CALL]
    output = subprocess.check_output(command, cwd=package.parent, env=environment)
    return tuple(map(int, output.split()))


def test_the_cache_follows_callees_and_constants_in_other_files_and_nothing_else(package):
    assert value_and_cache_hits(package) == (21, 0)
    (package / "unrelated.py").write_text("EDITED = True\n")
    assert value_and_cache_hits(package) == (21, 1)
    (package / "numbers.py").write_text("GAIN = 3\n")
    assert value_and_cache_hits(package) == (31, 0)
    (package / "inner.py").write_text(FILES["inner"].replace("*", "+"))
    assert value_and_cache_hits(package) == (14, 0)


def test_kernels_run_where_no_folder_is_writable(package):
    blocked = package / "__pycache__"
    blocked.touch()  # a file in the way stops even root
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocked))
    assert value_and_cache_hits(package, **nowhere) == (21, 0)


def test_no_kernel_goes_round_the_cache():
    sources = Path(dimtrack.__file__).parent.rglob("*.py")
    assert [file.name for file in sources if re.search(r"njit|numba\.jit", file.read_text())] == [
        "jit.py"
    ]
