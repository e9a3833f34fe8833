import numpy as np
import pytest

from dimtrack.io import stored


@pytest.fixture
def frames():
    """Twelve-bit frames, read-only so that a reader which writes to them fails."""
    noise = np.random.default_rng(0).normal(2000, 100, (30, 20, 24)).astype(np.uint16)
    noise.flags.writeable = False
    return noise


@pytest.fixture
def as_if_large(monkeypatch):
    """Send small files down the paths that files larger than memory take."""
    monkeypatch.setattr(stored, "MEMORY_BYTES", 2000)
