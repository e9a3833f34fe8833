"""Video through FFmpeg.

Packets are counted without decoding them. A short clip is then decoded once and kept. A long one
is decoded on demand from the nearest key frame, if its time stamps identify the frames.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import av
import numpy as np

from dimtrack.errors import InputError
from dimtrack.io import stored as storage
from dimtrack.io.arranged import ArrangedSequence
from dimtrack.io.clock import Clock, first_usable, stamped_clock, steady_clock
from dimtrack.io.formats.video_pixels import GreyConverter
from dimtrack.io.options import ReadOptions
from dimtrack.io.sequence import MAX_FRAME_PIXELS, Sequence, check_frame_size
from dimtrack.io.stored import Stored, spool

# Containers only: FFmpeg would also follow playlists to other files and to the network.
CONTAINERS = (
    "mov,mp4,avi,matroska,webm,mpeg,mpegts,mpegvideo,asf,flv,ogg,nut,mxf,dv,"
    "yuv4mpegpipe,h264,hevc,m4v,mjpeg,ivf,gif,apng"
)
UNTIMED = ("h264", "hevc", "m4v", "mjpeg", "mpegvideo")  # bare streams, which get a made-up rate
MOST_REORDERED = 32  # frames; a codec moves none further, so such a stamp is wrong


@dataclass(frozen=True)
class Index:
    """What the packets say: sorted time stamps (NaN if absent), and which are key frames."""

    stamps: np.ndarray
    keys: np.ndarray
    truncated: bool
    in_order: bool  #: whether sorting the stamps only undid the codec's reordering


class Video:
    """An open video stream."""

    def __init__(self, path: Path, channel: int | None) -> None:
        self.path, self._counts = path, GreyConverter(channel)
        self._open()

    def _open(self) -> None:
        limits = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
        try:
            self.container = av.open(
                f"file:{self.path}",
                container_options=limits,
                options={"max_pixels": str(2 * MAX_FRAME_PIXELS)},
            )
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise InputError("it is not a video, or it is truncated and lacks its index") from None
        if not self.container.streams.video:
            raise InputError("it holds no video")
        self.stream = cast(Any, self.container.streams.best("video"))
        if self.stream.cctx is None:
            raise InputError("FFmpeg has no decoder for its codec")
        check_frame_size(self.stream.cctx.height, self.stream.cctx.width)
        self.stream.cctx.thread_type = "AUTO"

    def rewind(self) -> None:
        self.close()
        self._open()

    def close(self) -> None:
        self.container.close()

    def index(self) -> Index:
        stamps, keys, end, cut = [], [], 0, False
        for packet in self.container.demux(self.stream):
            if not packet.size:
                continue
            cut = packet.is_corrupt
            stamp = packet.dts if packet.pts is None else packet.pts
            end = max(end, (stamp or 0) + (packet.duration or 0))
            if not (packet.is_discard or cut):
                stamps.append(np.nan if stamp is None else stamp)
                keys.append(packet.is_keyframe)
        order = np.argsort(stamps, kind="stable")
        ordered = np.array(stamps, float)[order]
        step = np.median(np.diff(ordered)) if len(ordered) > 1 else end
        cut = cut or bool(self._declared_end() > end + 1.5 * step)
        in_order = bool((np.abs(order - np.arange(len(order))) <= MOST_REORDERED).all())
        return Index(ordered, np.flatnonzero(np.array(keys, bool)[order]), cut, in_order)

    def _declared_end(self) -> float:
        """Where the header says that the stream ends, in its own ticks; 0 if it doesn't say."""
        stream, name = self.stream, self.container.format.name
        if name == "avi":
            return float(stream.frames)
        if "mp4" in name:
            return float((stream.duration or 0) + (stream.start_time or 0))
        if "matroska" in name and "DURATION" in stream.metadata:
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            return float((3600 * hours + 60 * minutes + seconds) / stream.time_base)
        return 0.0

    def stamps_are_exact(self) -> bool:
        """AVI and MPEG program streams leave FFmpeg to guess the stamps of reordered frames."""
        reorders = self.stream.cctx.has_b_frames
        return not (reorders and self.container.format.name in ("avi", "mpeg", *UNTIMED))

    def frames(self) -> Iterator[tuple[float, np.ndarray]]:
        """Time stamps and pixels from the current position, as far as the packets are whole."""
        for packet in self.container.demux(self.stream):
            last = packet.is_corrupt and packet.pos + packet.size >= self.container.size
            for frame in self.stream.decode(None if last else packet):
                yield np.nan if frame.pts is None else frame.pts, self._counts(frame)
            if last:
                return

    def clock(self, stamps: np.ndarray) -> Clock | None:
        if self.container.format.name in UNTIMED:
            return None
        if not self.stamps_are_exact():  # such files stamp their frames in decoding order
            stamps = np.sort(stamps)
        rate = float(self.stream.average_rate or self.stream.guessed_rate or 0)
        steady = steady_clock(len(stamps), rate, "video frame rate")
        tick = float(self.stream.time_base)
        seconds = (stamps - stamps[0]) * tick
        # Containers round their stamps, Matroska to a millisecond.
        if steady and not (np.abs(seconds - steady.elapsed) > min(0.9 * tick, 1e-3)).any():
            return steady
        return first_usable(stamped_clock(seconds, "video time stamps"), steady)


class Seeker:
    """Random access to a long video, checking each frame against its expected time stamp."""

    def __init__(self, video: Video, index: Index, first: np.ndarray) -> None:
        self._video, self._index, self._first = video, index, first
        self._frames: Iterator[tuple[float, np.ndarray]] = iter(())
        self._position = len(index.stamps)
        self._lock = threading.Lock()

    def read(self, start: int, stop: int) -> np.ndarray:
        block = np.empty((stop - start, *self._first.shape), self._first.dtype)
        with self._lock:
            key = int(np.searchsorted(self._index.keys, start, side="right")) - 1
            if key < 0 or not self._index.keys[key] <= self._position <= start:
                self._seek(key)
            self._position, frame = len(self._index.stamps), start
            wanted = self._index.stamps
            for stamp, pixels in self._frames:
                if stamp > wanted[frame]:
                    break
                if stamp == wanted[frame]:
                    block[frame - start] = _same_size(pixels, self._first)
                    if (frame := frame + 1) == stop:
                        self._position = stop
                        return block
        raise InputError(f"the video is damaged at frame {frame}; --frames can stop before it")

    def _seek(self, key: int) -> None:
        """Start decoding at or before a key frame. Some containers land late, so step back."""
        video, index = self._video, self._index
        for earlier in range(key, max(key - 3, 0), -1):
            video.container.seek(int(index.stamps[index.keys[earlier]]), stream=video.stream)
            frames = video.frames()
            head = list(islice(frames, 1))
            if head and head[0][0] <= index.stamps[index.keys[key]]:
                self._frames = chain(head, frames)
                return
        video.rewind()
        self._frames = video.frames()


def read(path: Path, options: ReadOptions) -> Sequence:
    if options.channel not in (None, 0, 1, 2):
        raise InputError(f"there is no channel {options.channel}: video has 0, 1 and 2 (RGB)")
    video = Video(path, options.channel)
    index = video.index()
    notes = options.check_intact(len(index.stamps)) if index.truncated else ()
    video.rewind()
    frames = video.frames()
    head = list(islice(frames, 8))
    if not head:
        raise InputError("no frame of the video can be decoded")
    first, stamps = head[0][1], index.stamps
    identified = (np.diff(stamps) > 0).all() and [s for s, _ in head] == list(stamps[: len(head)])
    if (
        identified
        and index.in_order
        and video.stamps_are_exact()
        and len(stamps) * first.nbytes > storage.MEMORY_BYTES
    ):
        stored = Stored((len(stamps), *first.shape), first.dtype, Seeker(video, index, first).read)
    else:
        stored, stamps = _decode_all(chain(head, frames), first, len(stamps))
    mosaic = video.stream.cctx.format.is_bayer
    sequence = ArrangedSequence(
        replace(stored, close=video.close), "TYX", replace(options, channel=None), mosaic
    )
    sequence.clock, sequence.notes = video.clock(stamps), notes
    sequence.lossy = bool(video.stream.cctx.codec.lossy)
    return sequence


def _decode_all(
    frames: Iterator[tuple[float, np.ndarray]], first: np.ndarray, packets: int
) -> tuple[Stored, np.ndarray]:
    stamps: list[float] = []

    def pixels() -> Iterator[np.ndarray]:
        for stamp, frame in frames:
            stamps.append(stamp)
            yield _same_size(frame, first)

    if packets * first.nbytes <= storage.MEMORY_BYTES:
        stored = storage.sliceable(np.fromiter(pixels(), (first.dtype, first.shape)))
    else:
        file = spool(map(np.ascontiguousarray, pixels()))
        stored = file.array(0, (len(stamps), *first.shape), first.dtype)
    return stored, np.array(stamps, float)


def _same_size(pixels: np.ndarray, first: np.ndarray) -> np.ndarray:
    if (pixels.shape, pixels.dtype) != (first.shape, first.dtype):
        raise InputError("the video changes its frame size or bit depth part-way")
    return pixels
