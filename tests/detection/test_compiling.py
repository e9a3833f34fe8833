"""The first detection says why it waits, and its helper compiles what it will need."""

import subprocess
import sys

import numpy as np

from dimtrack import detect
from dimtrack.detection import compiling

HELPED = """
import sys
import dimtrack
from dimtrack.detection.compiling import compile_later_stages
from dimtrack.simulate import Target, make_clip

def compiled():
    later = ("dimtrack.detection.fit", "dimtrack.detection.propose.follow")
    later += ("dimtrack.detection.propose.search.lines", "dimtrack.detection.propose.search.sweep")
    later += ("dimtrack.detection.crossings.profiles",)
    modules = [module for name, module in sys.modules.items() if name.startswith(later)]
    kernels = [one for module in modules for one in vars(module).values()]
    return {(one, types) for one in kernels for types in getattr(one, "signatures", ())}

compile_later_stages()
before = compiled()
dimtrack.detect(make_clip((128, 48, 48), [Target(5, 5, 0.3, 0.2, 6)]), verifier="none")
print(len(before), len(compiled() - before))
"""


def test_the_helper_compiles_the_very_versions_that_a_detection_calls():
    helped, missed = map(int, subprocess.check_output([sys.executable, "-c", HELPED]).split())
    assert helped > 10 and missed <= 2


def test_only_the_first_detection_says_that_it_compiles(monkeypatch, caplog):
    frames = np.random.default_rng(0).normal(size=(20, 16, 16))
    detect(frames)
    caplog.clear()
    detect(frames)
    assert not caplog.text
    monkeypatch.setattr(compiling, "is_compiled", lambda kernel: False)
    detect(frames)
    assert "Compiling" in caplog.text
