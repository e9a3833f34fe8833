"""The simulated sets behind Tables 1 to 3, Figure 13 and the sweep, scored once for them all.

The mean of ten frames is drawn directly, which is exact. Set ``i`` has the same noise, place and
jitter at every LSNR, and its empty twin is that noise alone; the sets of one row are independent.
"""

from functools import cache

import numpy as np
import pandas as pd

from dimtrack.api.stack import detect_stack
from dimtrack.detection.stack import paper
from dimtrack.metrics.hits import Hits, count_hits
from dimtrack.simulate.stacks import READINGS, StackSpec, jittered_stack, jittered_target
from dimtrack.studies.paper2.published import LSNRS, MEASURES, SCORES, SETS

QUICK_SETS = 10
THRESHOLDS = (2.75, 3.0, 3.25, 3.5, 3.75, 4.0, 4.5)
Trial = tuple[str, int, float]  # reading, neighbours, threshold
AUTO: Trial = ("stacked", 0, 0.0)
METHODS = {
    "stacked": ("stacked", 4, paper.THRESHOLD),
    "per frame": ("frame", 4, paper.THRESHOLD),
    "auto": AUTO,
}


def set_count(quick: bool) -> int:
    return QUICK_SETS if quick else SETS


@cache
def outcomes(sets: int) -> dict[tuple[Trial, float], Hits]:
    """The counts for each trial and LSNR, over `sets` sets with a target and as many without."""
    totals: dict[tuple[Trial, float], np.ndarray] = {}
    for index in range(sets):
        noise = jittered_stack(np.random.default_rng([2, index]), None, superposed=True).frames[0]
        empty = {reading: _score(noise, reading, ()) for reading in READINGS}
        for reading in READINGS:
            rng = np.random.default_rng([3, index])
            light, window, x, y = jittered_target(rng, 0.0, StackSpec(reading=reading))
            for lsnr_db in LSNRS:
                image = noise.copy()
                image[window] += light.mean(axis=0) * 10 ** (lsnr_db / 10)
                for trial, hits in _score(image, reading, (x, y)).items():
                    both = np.add(hits, empty[reading][trial])
                    totals[trial, lsnr_db] = totals.get((trial, lsnr_db), 0) + both
    return {key: Hits(*counts.tolist()) for key, counts in totals.items()}


def _score(image: np.ndarray, reading: str, target: tuple[float, ...]) -> dict[Trial, Hits]:
    scores = {}
    for neighbours in paper.NEIGHBOURS:
        points = paper.connected_points(image, min(THRESHOLDS), neighbours)
        for threshold in THRESHOLDS:
            centre = paper.centre_above(points, threshold) or ()
            scores[reading, neighbours, threshold] = count_hits(centre[:2], target)
    if reading == AUTO[0]:
        scores[AUTO] = count_hits(detect_stack(image).to_numpy()[:, :2], target)
    return scores


def score_table(lsnrs: tuple[float, ...], sets: int) -> pd.DataFrame:
    """A row per measure and LSNR: the paper's value, ours under each reading, and auto's."""
    counts = outcomes(sets)
    return pd.DataFrame(
        {"measure": measure, "lsnr_db": lsnr_db, "paper": SCORES[lsnr_db][column]}
        | {name: getattr(counts[trial, lsnr_db], measure) for name, trial in METHODS.items()}
        for column, measure in enumerate(MEASURES)
        for lsnr_db in lsnrs
    )


def method_note(sets: int) -> str:
    """The part of a caption that explains the columns."""
    return (
        f"Each row has {sets:,} sets with a target and as many without; a hit lies within 3 px. "
        "'stacked' and 'per frame' are the paper's method, with LSNR measured there; 'auto' runs "
        "with its defaults on the images of 'stacked'."
    )
