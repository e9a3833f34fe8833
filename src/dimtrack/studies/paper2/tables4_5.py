"""Tables 4 and 5: running time at each LSNR."""

import time
from collections import defaultdict

import numpy as np
import pandas as pd

from dimtrack.api.stack import detect_stack
from dimtrack.detection.settings import METHODS
from dimtrack.simulate.stacks import jittered_stack, jittered_target
from dimtrack.studies.paper2.published import LSNRS, SECONDS, SETS
from dimtrack.studies.study import Study

TIMED_SETS, QUICK_SETS = 40, 2


def run(study: Study) -> None:
    sets = QUICK_SETS if study.quick else TIMED_SETS
    rng = np.random.default_rng(4)
    seconds = defaultdict(list)
    for _ in range(sets + 1):
        noise = jittered_stack(rng, None).frames
        for lsnr_db in LSNRS:
            light, (rows, columns), _, _ = jittered_target(rng, lsnr_db)
            frames = noise.copy()
            frames[:, rows, columns] += light
            for method in METHODS:
                start = time.process_time()
                detect_stack(frames, method=method)
                seconds[method, lsnr_db].append(time.process_time() - start)
    # The first set warms up the compiled code.
    totals = {key: SETS * float(np.mean(times[1:])) for key, times in seconds.items()}
    table = pd.DataFrame(
        {
            "lsnr_db": lsnr_db,
            "paper": SECONDS[lsnr_db],
            "paper's method here": totals["paper", lsnr_db],
            "auto": totals["auto", lsnr_db],
        }
        for lsnr_db in LSNRS
    )
    caption = (
        f"Seconds for {SETS:,} sets of 10 × 501 × 501 frames. Ours are CPU time on this machine, "
        f"scaled from {sets} sets at each LSNR."
    )
    study.table("tables4_5", table, caption)
