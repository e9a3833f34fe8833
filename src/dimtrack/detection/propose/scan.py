"""The first reading: every level's residuals, scanned for spots and summed along lines."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection.crossings.screen import Screen
from dimtrack.detection.progress import Progress
from dimtrack.detection.propose.chains import ChainFinder, chain_proposals
from dimtrack.detection.propose.creeping import creeping_proposals
from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.search import PathSearch
from dimtrack.detection.propose.spots import find_spots
from dimtrack.detection.propose.streaks.segments import find_segments
from dimtrack.detection.propose.streaks.series import streak_proposals
from dimtrack.detection.scene.pyramid import Run, Step, pyramid, t_bins
from dimtrack.detection.scene.recording import Epoch, Recording
from dimtrack.detection.scene.residuals import Window, residuals, short_windows, windows
from dimtrack.detection.scene.stars import Stars
from dimtrack.detection.scene.storage import Tile, tiles
from dimtrack.detection.settings import Settings
from dimtrack.detection.thresholds import spot_relief
from dimtrack.filters.workers import thread_map

KEPT_BYTES = 2**26  # of a level that is kept for the second reading
MARGIN = 16  # pixels round a tile, which its widest filter reaches


class Scan(NamedTuple):
    """What the first reading found."""

    proposals: list[Proposal]
    highest: NDArray[np.float32]  #: (row, column): each pixel's highest z as a spot
    moved: NDArray[np.float32]  #: the same, single frames included
    stars: Stars | None
    kept: list[Step]  #: the coarsest levels, which need not be made again
    notes: dict[str, Any]


def scan(recording: Recording, settings: Settings, screen: Screen, progress: Progress) -> Scan:
    """Read the recording for the first time. The spots also go to the `screen`."""
    highest, moved = np.zeros((2, *recording.shape), np.float32)
    epochs = recording.survey(progress)
    if (first := next(epochs, None)) is None:
        return Scan([], highest, moved, None, [], {"time_bins": []})
    frames = max(round(len(recording.sequence) / recording.interval), len(recording.clock))
    bins = [1] if recording.is_short else t_bins(frames)
    relief = spot_relief((frames, *recording.shape), settings.false_alarms, settings.config)
    finders = {t_bin: ChainFinder(recording, t_bin, "spots", relief) for t_bin in bins}
    search = None if settings.search == "off" else PathSearch(recording, frames, settings)
    config = settings.config
    if frames == 1:  # its stars are all still there, and must not thin the spots on a streak
        config = config._replace(most_spots=float(highest.size))
    most_ridges = int(max(config.ridges, config.most_ridges / frames))
    parts = tiles(recording.shape, MARGIN)
    stars = Stars(recording, bins[-1])
    kept: list[Step] = []
    ends: list[Run] = []  # the top level's first frame and last two

    def reached(epoch: Epoch, index: int) -> None:
        progress(recording.share_done(epoch, index))

    def is_kept(t_bin: int) -> bool:
        return frames * highest.nbytes < KEPT_BYTES * t_bin

    def keep(step: Step) -> Step:
        stars.add(step.run)
        if is_kept(step.run.t_bin):
            kept.append(step)
        if step.run.t_bin == bins[-1]:
            # The last frame may hold only a few exposures.
            singles = [step.run.part(k, k + 1) for k in range(len(step.run.clock))]
            ends[:] = [(ends or singles)[0], *(ends[1:] + singles)[-2:]]
        return step

    def jobs() -> Iterator[tuple[Window, Tile, NDArray | None]]:
        steps = pyramid(recording, chain([first], epochs), bins[-1], reached)
        for window in (short_windows if recording.is_short else windows)(map(keep, steps)):
            is_searched = search and window.run.t_bin in search.t_bins
            whole = np.empty(window.run.frames.shape, np.float32) if is_searched else None
            yield from ((window, tile, whole) for tile in parts)

    def scan_tile(job: tuple[Window, Tile, NDArray | None]) -> tuple[Any, ...]:
        window, tile, whole = job
        # A coarser level's frames are the finer one's cells, which are still needed.
        in_place = window.run.t_bin == 1 < bins[-1] and not is_kept(1) and len(parts) == 1
        found = residuals(window, tile.box, recording, in_place)
        if whole is not None:
            own = np.multiply(
                found.values[:, *tile.inner],
                found.pixel_weights[tile.inner],
                out=whole[:, *tile.own],
            )
            own *= found.frame_weights[:, None, None]
        spots, peaks = find_spots(found, window.run, tile, relief, config)
        seeds = spots[: len(spots) * (window.run.t_bin == 1)]
        ridges = find_segments(
            found, seeds, window.run, tile, most_ridges, recording.motion, config
        )
        return *job, spots, peaks, ridges

    gathered, segments = [], []
    for (run, *_), tile, whole, spots, peaks, ridges in thread_map(scan_tile, jobs()):
        segments += [ridges] if len(ridges) else []
        np.maximum(moved[tile.own], peaks[1], out=moved[tile.own])
        is_screened = run.t_bin > 1 or len(bins) == 1
        if is_screened:
            np.maximum(highest[tile.own], peaks[0], out=highest[tile.own])
        gathered.append(spots)
        if tile is not parts[-1]:
            continue
        spots, gathered = np.concatenate(gathered), []
        finders[run.t_bin].add(spots, run.clock)
        if is_screened:
            screen.add(spots, run.t_bin)
        if search and whole is not None:
            search.add(run._replace(frames=whole))
    proposals = chain_proposals(list(finders.values()), recording)
    if segments:
        proposals += streak_proposals(np.concatenate(segments), recording)
    if len(ends) == 3 and ends[1].first:
        is_whole = len(recording.clock) - ends[2].first * bins[-1] >= bins[-1] / 2
        proposals += creeping_proposals(ends[0], ends[1 + is_whole], parts, recording)
    notes: dict[str, Any] = {"time_bins": bins}
    if search:
        proposals, notes["search"] = proposals + search.finish(), search.notes
    return Scan(proposals, highest, moved, stars, kept, notes)
