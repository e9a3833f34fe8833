"""Stand-ins for paper 1's seven sequences, whose footage is not public."""

from typing import NamedTuple

from dimtrack.errors import InputError
from dimtrack.simulate.injection import Injected
from dimtrack.simulate.scenes import make_clip
from dimtrack.simulate.targets import Shape, Target

READINGS = ("spot", "dwell")


class Standin(NamedTuple):
    """A row of the paper's Table 1. `speed` is in pixels per frame along each axis that moves."""

    shape: Shape
    scene: str
    speed: float
    snr_db: float
    diagonal: bool


STANDINS = {
    1: Standin((10_240, 128, 128), "asphalt", 0.0125, 1.22, True),
    2: Standin((10_240, 128, 128), "sky", 0.0125, 0.6, True),
    3: Standin((2048, 128, 128), "complex", 0.0625, 1.09, True),
    4: Standin((8192, 100, 100), "asphalt", 0.0122, 3.0, False),
    5: Standin((4096, 100, 100), "asphalt", 0.0244, 3.0, False),
    6: Standin((2048, 100, 100), "asphalt", 0.0488, 3.0, False),
    7: Standin((1024, 100, 100), "asphalt", 0.0976, 3.0, False),
}


def standin(
    number: int, seed: int = 0, *, reading: str = "spot", snr_db: float | None = None
) -> Injected:
    """Simulate sequence 1 to 7, lazily: ``clip[:]`` is the array and ``clip.truth`` its truth.

    In 1–3 the target runs along the main diagonal. In 4–7 it falls down the middle column, on
    one scene and one path, filmed at rates that halve from each sequence to the next.

    Parameters
    ----------
    reading
        "spot" gives the target a deviation of 0.5 pixels. "dwell" narrows it until it stays on
        a pixel for 1 / speed frames.
    snr_db
        By default the paper's, and 3 dB for 4–7, where the paper gives a range.
    """
    if number not in STANDINS:
        raise InputError(f"there are stand-ins for sequences 1 to 7, not {number}")
    if reading not in READINGS:
        raise InputError(f"unknown reading {reading!r}; choose from {', '.join(READINGS)}")
    shape, scene, speed, paper_snr_db, diagonal = STANDINS[number]
    x, vx = (0.0, speed) if diagonal else (shape[2] // 2, 0.0)
    psf = 0.5 if reading == "spot" else (2**0.5 if diagonal else 1) / 6
    target = Target(x, 0.0, vx, speed, paper_snr_db if snr_db is None else snr_db, psf)
    return make_clip(shape, [target], scene=scene, seed=seed)
