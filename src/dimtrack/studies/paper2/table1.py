"""Table 1: accuracy when points need one of 4 or one of 8 neighbours."""

import pandas as pd

from dimtrack.detection.stack.paper import THRESHOLD
from dimtrack.studies.paper2 import trials
from dimtrack.studies.paper2.published import COARSE, NEIGHBOUR_ACCURACY
from dimtrack.studies.study import Study


def run(study: Study) -> None:
    sets = trials.set_count(study.quick)
    counts = trials.outcomes(sets)
    table = pd.DataFrame(
        {
            "neighbours": neighbours,
            "lsnr_db": lsnr_db,
            "paper": published[lsnr_db],
            "stacked": counts[("stacked", neighbours, THRESHOLD), lsnr_db].accuracy,
            "per frame": counts[("frame", neighbours, THRESHOLD), lsnr_db].accuracy,
            "auto": counts[trials.AUTO, lsnr_db].accuracy,
        }
        for neighbours, published in NEIGHBOUR_ACCURACY.items()
        for lsnr_db in COARSE
    )
    caption = f"Accuracy with 4 and 8 neighbours, at a threshold of {THRESHOLD} σ."
    study.table("table1", table, f"{caption} {trials.method_note(sets)}")
