"""Annotated images side by side. Drawn with Pillow, since Matplotlib is slow to load."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dimtrack.report.tones import grey_image, round_marks, shrunk, usual_limits

SIDE = 640  # of a panel's longer edge
LEFT, TOP, RIGHT, BOTTOM = 56, 30, 22, 42  # margins round a panel
HEADING = 44
INK = "#1c2430"


class Panel:
    """An image with axes in full-frame pixels, to draw on.

    Parameters
    ----------
    origin
        The (row, column) of the image's first pixel.
    limits
        The values shown as black and white.
    keep_peaks
        Shrink a large image by maxima, so that single bright pixels stay visible.
    """

    def __init__(
        self,
        title: str,
        image: np.ndarray,
        origin: tuple[int, int] = (0, 0),
        limits: tuple[float, float] | None = None,
        keep_peaks: bool = False,
    ) -> None:
        self.title, self._origin, self._shape = title, origin, image.shape
        self._zoom = SIDE / max(image.shape)
        size = tuple(max(1, round(side * self._zoom)) for side in image.shape[::-1])
        limits = limits or usual_limits(image)
        self.image = self._fit(grey_image(image, limits), size, keep_peaks).convert("RGB")
        self._pen = ImageDraw.Draw(self.image)

    def tint(self, mask: np.ndarray, colour: str) -> None:
        """Colour the pixels of a boolean image."""
        stencil = Image.fromarray(mask.astype(np.uint8) * 200)
        self.image.paste(colour, mask=self._fit(stencil, self.image.size, keep_peaks=True))

    def path(self, x: np.ndarray, y: np.ndarray, colour: str) -> None:
        """A line through the points."""
        line = np.column_stack(self._place(np.asarray(x), np.asarray(y))).ravel().tolist()
        self._pen.line(line, fill="black", width=4, joint="curve")
        self._pen.line(line, fill=colour, width=2, joint="curve")

    def ring(self, x: float, y: float, label: str, colour: str, radius: float = 7) -> None:
        """A labelled circle, `radius` screen pixels wide."""
        across, down = self._place(x, y)
        box = (across - radius, down - radius, across + radius, down + radius)
        self._pen.ellipse(box, outline=colour, width=2)
        inward = (-1 if across > self.image.width - 40 else 1, 1 if down < 28 else -1)
        spot = (across + inward[0] * (radius + 8), down + inward[1] * (radius + 6))
        self._pen.text(spot, label, colour, _font(15), "mm", stroke_width=2, stroke_fill="black")

    def framed(self) -> Image.Image:
        """The panel with its title and axes."""
        width, height = self.image.size
        across = max(width + RIGHT, math.ceil(_font(15).getlength(self.title)) + 4)
        sheet = Image.new("RGB", (LEFT + across, TOP + height + BOTTOM), "white")
        sheet.paste(self.image, (LEFT, TOP))
        pen, (top, left) = ImageDraw.Draw(sheet), self._origin
        pen.text((LEFT, TOP - 8), self.title, INK, _font(15), "ls")
        for x in round_marks(left, left + self._shape[1] - 1, max(2, width // 70), 1):
            at = LEFT + self._place(x, top)[0]
            pen.line((at, TOP + height, at, TOP + height + 4), INK)
            pen.text((at, TOP + height + 7), f"{x:.0f}", INK, _font(13), "mt")
        for y in round_marks(top, top + self._shape[0] - 1, max(2, height // 60), 1):
            at = TOP + self._place(left, y)[1]
            pen.line((LEFT - 5, at, LEFT - 1, at), INK)
            pen.text((LEFT - 8, at), f"{y:.0f}", INK, _font(13), "rm")
        pen.text((LEFT + width / 2, TOP + height + 28), "x", INK, _font(14), "mm")
        pen.text((10, TOP + height / 2), "y", INK, _font(14), "mm")
        return sheet

    def _place(self, x: Any, y: Any) -> tuple[Any, Any]:
        return (x - self._origin[1] + 0.5) * self._zoom, (y - self._origin[0] + 0.5) * self._zoom

    def _fit(self, image: Image.Image, size: Any, keep_peaks: bool) -> Image.Image:
        if self._zoom >= 1:
            return image.resize(size, Image.Resampling.NEAREST)
        if not keep_peaks:
            return image.resize(size, Image.Resampling.BOX)
        return Image.fromarray(shrunk(np.asarray(image), size[::-1]))


def save_panels(path: Path, heading: str, panels: list[Panel]) -> None:
    """Write panels as one PNG: in a row, or in a column if they are much wider than high."""
    parts = [panel.framed() for panel in panels]
    in_column = panels[0].image.width > 2 * panels[0].image.height
    widths, heights = zip(*(part.size for part in parts), strict=True)
    width, height = (max(widths), sum(heights)) if in_column else (sum(widths), max(heights))
    width = max(width, LEFT + RIGHT + math.ceil(_font(19).getlength(heading)))
    sheet = Image.new("RGB", (width, HEADING + height), "white")
    ImageDraw.Draw(sheet).text((LEFT, 30), heading, INK, _font(19), "ls")
    for index, part in enumerate(parts):
        corner = (0, sum(heights[:index])) if in_column else (sum(widths[:index]), 0)
        sheet.paste(part, (corner[0], HEADING + corner[1]))
    sheet.save(path, "PNG", compress_level=2)


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)
