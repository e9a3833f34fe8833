"""From proposals to tracks: the second reading, the fit, the verifier, linking and the cut."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dimtrack.detection import thresholds
from dimtrack.detection.crossings.profiles import Profiles
from dimtrack.detection.film import filmed
from dimtrack.detection.fit.link import link
from dimtrack.detection.fit.requests import plan_fit
from dimtrack.detection.fit.select import Piece, select_tracks, travels
from dimtrack.detection.fit.track import Track
from dimtrack.detection.progress import Progress, portion
from dimtrack.detection.propose.hovering import hovering_proposals
from dimtrack.detection.propose.proposal import Proposal
from dimtrack.detection.propose.shortlist import Shortlist
from dimtrack.detection.scene.cutouts import CutoutStore
from dimtrack.detection.scene.pyramid import CELL, Step, pyramid
from dimtrack.detection.scene.recording import Recording
from dimtrack.detection.settings import Settings
from dimtrack.detection.verify import verified
from dimtrack.filters.workers import thread_map

if TYPE_CHECKING:
    from dimtrack.nets.clip_model import ClipModel


def decide(
    pieces: list[Piece], recording: Recording, settings: Settings, verifier: ClipModel | None
) -> list[Track]:
    """The tracks that pass the verifier and the threshold, most probable first."""
    config = settings.config
    tracks = verified(pieces, recording, verifier) if verifier else [one.track for one in pieces]
    tracks = [track for track in tracks if track.odds > 0]
    lone = [track for track in tracks if track.is_lone]
    tracks = link([track for track in tracks if not track.is_lone], recording) + lone
    tracks = [
        track.changed(
            probability=thresholds.probability(
                track.evidence, track.odds, _sources(settings), config
            )
        )
        for track in tracks
        if passes(track, recording, settings)
    ]
    tracks.sort(key=lambda track: (-track.probability, -track.z))
    return filmed(tracks, pieces, recording)


def passes(track: Track, recording: Recording, settings: Settings) -> bool:
    """Whether it moves, and noise would seldom make one as good."""
    return track.evidence > _least_evidence(settings) and travels(track, recording)


def fit_pieces(
    proposals: Iterable[Proposal],
    recording: Recording,
    settings: Settings,
    progress: Progress,
    profiles: Profiles | None = None,
    kept: Sequence[Step] = (),
) -> list[Piece]:
    """The pieces of track that are near the threshold or above it.

    The `profiles` share the reading, and the `kept` levels need none.
    """
    shortlist = Shortlist(proposals, settings.false_alarms, settings.config)
    chosen = shortlist.proposals
    plans = [plan_fit(one, recording) for one in chosen + hovering_proposals(chosen, recording)]
    fitting, numbers = [plan for plan in plans if plan], np.flatnonzero([bool(p) for p in plans])
    store = CutoutStore([plan.request for plan in fitting], recording) if fitting else None

    def shared(step: Step) -> Step:
        if profiles:
            profiles.add(step)
        return step

    def rarities(is_real: NDArray) -> NDArray:
        """The plans' own, given which of them are real. Those that hover come last, and keep it."""
        own = shortlist.rarities_beside(np.isin(range(len(chosen)), numbers[is_real]))
        return np.array(
            [
                own[k] if k < len(own) else plan.proposal.rarity
                for k, plan in zip(numbers, fitting, strict=True)
            ]
        )

    needs = [need for reader in (profiles, store) if reader for need in reader.wants().items()]
    steps = _steps(needs, kept, recording, portion(progress, 0, 0.6))
    for step in thread_map(shared, steps, 2):
        if store:
            store.add(step)
    if store is None:
        return []
    store.finish()
    least = _least_evidence(settings)
    return select_tracks(fitting, store, recording, least, rarities, portion(progress, 0.6, 1))


def _sources(settings: Settings) -> int:
    return 1 if settings.search == "off" or settings.method == "paper" else 2


def _least_evidence(settings: Settings) -> float:
    return thresholds.least_evidence(settings.false_alarms, _sources(settings), settings.config)


def _steps(
    needs: list[tuple[int, NDArray]], kept: Sequence[Step], recording: Recording, progress: Progress
) -> Iterator[Step]:
    """The pyramid again, as far as these time bins' frames need it."""
    count, known = len(recording.clock), {step.run.t_bin for step in kept}
    needs = [need for need in needs if need[0] not in known]
    top = max((t_bin for t_bin, _ in needs), default=1)
    grain = max(top, CELL)  # so that every level's cells start where they did
    wanted = np.zeros(-(-count // grain), bool)
    for t_bin, frames in needs:
        wanted[frames * t_bin // grain] = True
    wanted = wanted.repeat(grain)
    epochs = recording.revisit(lambda start, stop: wanted[start:stop].any())
    steps = pyramid(recording, epochs, top, lambda e, i: progress((e.start + i) / count), wanted)
    return chain(kept, (step for step in steps if step.run.t_bin not in known))
