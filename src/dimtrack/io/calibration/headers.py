"""What FITS keywords state about the processing of calibration frames and lights."""

import re
from dataclasses import dataclass

from dimtrack.io.files import family_of
from dimtrack.io.sequence import Sequence

TOP_DOWN, BOTTOM_UP = "TOP-DOWN", "BOTTOM-UP"
TOP_DOWN_FAMILIES = ("tiff", "ser", "video", "image", "netpbm", "cine", "photron", "xisf")
SUBTRACTION_KEYWORDS = ("SUBBIAS", "SUBDARK", "SUBOSCAN", "ZEROCOR")  # ccdproc's, and IRAF's
SUBTRACTION_HISTORY = re.compile(
    r"calibrated with (a master (bias|dark)|a synthetic bias)"  # Siril
    r"|master(bias|dark)\.enabled: true",  # PixInsight
    re.IGNORECASE,
)
CCDPROC_GAIN = re.compile(r"gain=([0-9]+\.?[0-9]*) electron")


@dataclass(frozen=True)
class Header:
    """The statements that affect calibration. None or False means that there is no statement."""

    family: str | None = None  #: the file format, as in `dimtrack.io.files`
    row_order: str | None = None
    software: str | None = None  #: "siril" or "pixinsight", which scale floats to [0, 1]
    is_stacked: bool = False
    is_camera_frame: bool = False  #: one unprocessed exposure
    is_bias_subtracted: bool = False
    pedestal: float = 0.0  #: counts that were added after the bias was subtracted
    exposure: float | None = None  #: seconds
    unit: str = ""  #: BUNIT, in lower case and without spaces
    gain: float | None = None  #: electrons per count, if it was applied

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith(("/s", "s-1"))


def read_header(frames: Sequence) -> Header:
    """Return what the format of `frames` and the keywords of its first frame state."""
    family = family_of(frames.files[0]) if frames.files else None
    row_order = TOP_DOWN if family in TOP_DOWN_FAMILIES else None
    if (cards := frames.keywords) is None:
        return Header(family, row_order)
    if cards.text("ROWORDER").upper() in (TOP_DOWN, BOTTOM_UP):
        row_order = cards.text("ROWORDER").upper()
    history, program = cards.text("HISTORY"), cards.text("PROGRAM").lower()
    software = next((name for name in ("siril", "pixinsight") if name in program), None)
    image_type = cards.text("IMAGETYP").lower()
    is_stacked = (
        max(cards.number("STACKCNT") or 0, cards.number("NCOMBINE") or 0) > 1
        or cards.get("COMBINED") is True
        or "master" in image_type
        or "ImageIntegration" in history
    )
    is_bias_subtracted = (
        any(key in cards for key in SUBTRACTION_KEYWORDS)
        or bool(SUBTRACTION_HISTORY.search(history))
        or bool(set(cards.text("CALSTAT")) & set("BD"))  # MaxIm DL and ASTAP
    )
    gain = CCDPROC_GAIN.search(cards.text("GAINCOR"))
    return Header(
        family,
        row_order,
        software,
        is_stacked,
        bool(image_type) and frames.dtype.kind != "f" and not (is_stacked or software),
        is_bias_subtracted,
        abs(cards.number("PEDESTAL") or 0) if is_bias_subtracted else 0,  # writers differ in sign
        cards.seconds("EXPTIME") or cards.seconds("EXPOSURE"),
        cards.text("BUNIT").lower().replace(" ", ""),
        float(gain[1]) if gain else None,
    )
