"""The scale of a method's scores, which decides where a ROC is sampled and how maps are saved."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from dimtrack.metrics.rules.scorer import ROC_LOGITS


class NotProbabilityError(Exception):
    """A map has a score outside 0–1, so the data set must be scored on an unbounded scale."""


@dataclass(frozen=True)
class Scale:
    """A threshold, and whether the scores are probabilities.

    Other scores are taken as logits if the threshold is 0 or less, and else as positive contrasts.
    """

    threshold: float
    is_probability: bool

    def check_map(self, scores: np.ndarray) -> np.ndarray:
        """Return `scores`, as 0 where a probability is −inf, or raise `NotProbabilityError`."""
        if not self.is_probability:
            return scores
        scores = np.where(scores == -np.inf, 0, scores)
        if scores.min() < 0 or scores.max() > 1:
            raise NotProbabilityError
        return scores

    def get_roc_logits(self) -> np.ndarray:
        """Return the `roc_logits` of a `Scorer`, which lie on either side of the threshold."""
        if self.is_probability:
            return ROC_LOGITS
        if self.threshold > 0:
            return self.threshold * np.exp(ROC_LOGITS)
        return self.threshold + ROC_LOGITS

    def convert_to_probability(self, scores: np.ndarray) -> np.ndarray:
        """Map `scores` onto 0–1 in their order, so that the threshold becomes 0.5."""
        scores = scores.astype(float)
        if self.is_probability:
            return expit(logit(scores) - logit(self.threshold))
        if self.threshold > 0:
            return 1 - self.threshold / (scores.clip(0) + self.threshold)
        return expit(scores - self.threshold)


PROBABILITY = Scale(0.5, is_probability=True)
