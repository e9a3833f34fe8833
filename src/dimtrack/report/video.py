"""tracks.mp4: the recording, with its tracks drawn in."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import ImageColor

from dimtrack.io.sequence import Sequence
from dimtrack.report.findings import Findings
from dimtrack.report.tones import colour_of, usual_limits

SIDES = (640, 1920)  # pixels: the least and the most of the longer one
RATES = (2, 30)  # frames a second: a clip plays for `LEAST_SECONDS` if these allow it
LEAST_SECONDS = 5
MOST_DRAWN = 500
RADIUS, TAIL = 12, 60  # of the ring in the video's pixels, and the frames of path behind it


def save_video(findings: Findings, frames: Sequence, path: Path) -> None:
    """A video frame for each of the recording's. The ring leaves the target itself clear."""
    (count, rows, columns), (first, top, left) = frames.shape, frames.origin
    zoom = float(np.clip(max(rows, columns), *SIDES)) / max(rows, columns)
    width, height = (2 * max(round(side * zoom / 2), 1) for side in (columns, rows))
    black, white = usual_limits(frames[count // 2])
    gain = 200 / ((white - black) or 1)
    paths = {}
    for track, points in findings.paths(MOST_DRAWN).items():
        times = points["frame"].to_numpy() - first
        x, y = (points[["x", "y"]].to_numpy() - (left, top) + 0.5).T
        paths[track] = times, x * width / columns + 1j * y * height / rows - (0.5 + 0.5j)
    with av.open(str(path), "w", "mp4") as file:
        rate = Fraction(int(np.clip(count / LEAST_SECONDS, *RATES)))
        stream = file.add_stream("libx264", rate, options={"crf": "20", "preset": "superfast"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = width, height, "yuv420p"
        for index, frame in enumerate(frames):
            grey = cv2.patchNaNs((frame.astype(np.float32) - black) * np.float32(gain))
            how = cv2.INTER_NEAREST_EXACT if zoom > 1 else cv2.INTER_AREA
            grey = cv2.resize(
                grey.clip(0, 255).astype(np.uint8), (width, height), interpolation=how
            )
            picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
            for track, (times, places) in paths.items():
                if times[0] <= index <= times[-1]:
                    _draw(picture, track, times, places, index)
            _write(picture, str(first + index), (6, height - 8), (255, 255, 255))
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        file.mux(stream.encode())


def _draw(picture: np.ndarray, track: int, times: np.ndarray, places: np.ndarray, now: int) -> None:
    colour = ImageColor.getrgb(colour_of(track))
    if times[0] == times[-1]:  # a streak in one frame gets a ring at either end
        rings, behind = places, places[:0]
    else:
        behind = np.interp(np.arange(max(now - TAIL, times[0]), now + 1), times, places)
        rings, behind = behind[-1:], behind[abs(behind - behind[-1]) > RADIUS]
    line = np.c_[behind.real, behind.imag].round().astype(np.int32)
    cv2.polylines(picture, [line], False, colour, 1, cv2.LINE_AA)
    for ring in rings:
        x, y = round(ring.real), round(ring.imag)
        cv2.circle(picture, (x, y), RADIUS, colour, 2, cv2.LINE_AA)
    _write(picture, str(track), (x + RADIUS, y - RADIUS), colour)


def _write(picture: np.ndarray, text: str, place: tuple[int, int], colour: tuple) -> None:
    cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
