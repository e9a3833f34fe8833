"""At which points of a path a target shines: the likeliest states of a hidden Markov model."""

import numpy as np
from numpy.typing import NDArray

from dimtrack.jit import kernel

COMING, SHINING, HIDDEN, GONE = range(4)


@kernel
def shining(gains: NDArray, end_cost: float, gap_cost: float) -> tuple[NDArray[np.bool_], float]:
    """Where it shines, given the log-likelihood ratio of each point, and the gaps' cost in nats.

    An end within the path costs `end_cost`, and each gap `gap_cost`.
    """
    count = len(gains)
    came_from = np.zeros((count, 4), np.int8)
    coming, lit, hidden, gone = -end_cost, gains[0], -np.inf, -np.inf
    for i in range(1, count):
        best = max(lit, coming, hidden)
        came_from[i, SHINING] = SHINING if best == lit else COMING if best == coming else HIDDEN
        came_from[i, HIDDEN] = HIDDEN if hidden >= lit - gap_cost else SHINING
        came_from[i, GONE] = GONE if gone >= lit - end_cost else SHINING
        hidden, gone = max(hidden, lit - gap_cost), max(gone, lit - end_cost)
        lit = best + gains[i]
    state, shines, gaps = SHINING if lit >= gone else GONE, np.zeros(count, np.bool_), 0
    for i in range(count - 1, -1, -1):
        shines[i] = state == SHINING
        gaps += state == HIDDEN and came_from[i, state] == SHINING
        state = came_from[i, state]
    return shines, gaps * gap_cost
