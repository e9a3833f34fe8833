"""Paper 2's procedure, with its unstated threshold as a parameter."""

import numpy as np
import pandas as pd

from dimtrack.detection.stack.paper import cluster_centre


def cluster(image: np.ndarray, threshold: float, neighbours: int) -> pd.DataFrame:
    found = cluster_centre(image, threshold, neighbours)
    return pd.DataFrame([found] if found else [], columns=["x", "y", "score"])
