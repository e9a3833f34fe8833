"""The three scoring protocols of infrared small-target detection.

A `Scorer` takes one clip's predictions frame by frame, and gives `RuleCounts`. Those of several
clips add up with ``+``, and give the pooled scores and curve.
"""

from dimtrack.metrics.rules.counts import (
    LOWER_IS_BETTER,
    RULES,
    SCORE_NAMES,
    RuleCounts,
    list_score_names,
)
from dimtrack.metrics.rules.scorer import Scorer

__all__ = ["LOWER_IS_BETTER", "RULES", "SCORE_NAMES", "RuleCounts", "Scorer", "list_score_names"]
