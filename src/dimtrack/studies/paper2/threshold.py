"""A sweep of the threshold, which the paper doesn't state."""

from itertools import product

import pandas as pd

from dimtrack.detection.stack.paper import NEIGHBOURS
from dimtrack.simulate.stacks import READINGS
from dimtrack.studies.paper2.published import COARSE, MEASURES
from dimtrack.studies.paper2.trials import THRESHOLDS, outcomes, set_count
from dimtrack.studies.study import Study


def run(study: Study) -> None:
    sets = set_count(study.quick)
    counts = outcomes(sets)
    for measure in MEASURES:
        table = pd.DataFrame(
            dict(zip(("reading", "neighbours", "threshold"), trial, strict=True))
            | {f"{lsnr_db} dB": getattr(counts[trial, lsnr_db], measure) for lsnr_db in COARSE}
            for trial in product(READINGS, NEIGHBOURS, THRESHOLDS)
        )
        caption = (
            f"The {measure} of the paper's method by threshold, in deviations of the background, "
            f"on {sets:,} sets with a target and as many without."
        )
        study.table(f"threshold_{measure}", table, caption)
