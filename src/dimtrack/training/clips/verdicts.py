"""Makes the most of a few verdicts, beside the many simulated examples."""

from dataclasses import replace

import numpy as np

from dimtrack.training.clips.examples import Examples
from dimtrack.training.clips.pool import Pool

MARGIN = 2.5  # nats beyond mere rejection, since simulated targets may look like the junk
COPIES, DIMMEST = 8, 0.5  # of each judged view; the next such mover may be fainter


def with_verdicts_stressed(pool: Pool, has_views: bool, rng: np.random.Generator) -> Pool:
    """The pool with more of its judged looks, and a higher bar for the rejected ones."""
    is_judged = pool.kinds == "labelled"
    is_rejected = is_judged & ~pool.examples.present
    examples = pool.examples._replace(prior=pool.examples.prior + np.float32(MARGIN) * is_rejected)
    rows = np.r_[: len(is_judged), np.flatnonzero(is_judged).repeat(COPIES)]
    examples = Examples._make(column[rows] for column in examples)
    if has_views:
        _dim(examples.inputs[len(is_judged) :], rng)
    return replace(pool, examples=examples, source=pool.source[rows])


def _dim(views: np.ndarray, rng: np.random.Generator) -> None:
    """In place, with new noise for what is lost. The three differences share the image's own."""
    shares = DIMMEST ** rng.random((len(views), 1, 1, 1))
    noise = rng.standard_normal(views[:, :1].shape) * np.sqrt(1 - shares**2) * views[:, -1:]
    views[:, :3] = shares * views[:, :3] + noise
