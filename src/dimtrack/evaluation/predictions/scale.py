"""What saved values mean: a binary mask, probabilities in some range, logits or raw scores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dimtrack.errors import InputError
from dimtrack.metrics.rules.arrays import normalise_map

ROUNDING = 1e-4  # by which interpolated probabilities may leave 0–1
MIN_NEGATIVE_FRACTION = 0.9  # of logits, since nearly every pixel is background
MASK_VALUES = {1, 255, 65535}


@dataclass(frozen=True)
class Scale:
    """`kind` is "mask", "probability", "logit" or "normalised"; `maximum` is a probability of 1."""

    kind: str
    maximum: int = 1

    def convert_values(self, values: np.ndarray) -> np.ndarray:
        """Return `values` as probabilities, or unchanged if they are logits."""
        if self.kind == "mask":
            return (values > 0).astype(np.float32)
        if self.kind == "normalised":
            return normalise_map(values)
        return values / 1 if self.kind == "logit" else (values / self.maximum).clip(0, 1)

    def __str__(self) -> str:
        names = {"mask": "binary", "logit": "logits", "normalised": "normalised to 0-1"}
        return names.get(self.kind, f"probabilities from 0 to {self.maximum}")


def infer_scale(arrays: Iterable[np.ndarray]) -> Scale:
    """Return the one scale of all `arrays`. A single faint map could not tell 0/1 from 0–255."""
    low, high, negative_count, count = 0.0, 0.0, 0, 0
    maxima, dtypes, is_binary = set(), set(), True
    for values in filter(np.size, arrays):
        minimum, maximum = float(values.min()), float(values.max())
        low, high, count = min(low, minimum), max(high, maximum), count + values.size
        negative_count += int(np.count_nonzero(values < 0)) if minimum < 0 else 0
        dtypes.add(values.dtype)
        if is_binary and (minimum or maximum):
            maxima.add(maximum)
            is_binary = np.count_nonzero(values) == np.count_nonzero(values == maximum)
    if is_binary and maxima <= MASK_VALUES:
        return Scale("mask")
    if low == 0 and all(dtype.kind in "iu" for dtype in dtypes) and len(dtypes) == 1:
        is_wide = np.dtype(np.uint16) in dtypes or high > 255
        if high <= 65535:
            return Scale("probability", 65535 if is_wide else 255)
    if low >= -ROUNDING and high <= 1 + ROUNDING:
        return Scale("probability")
    if negative_count >= MIN_NEGATIVE_FRACTION * count:
        return Scale("logit")
    names = " and ".join(sorted(map(str, dtypes)))
    raise InputError(
        f"the predictions are {names} from {low:g} to {high:g}, so they are not probabilities on "
        "one scale; add --logits for logits, or --normalise for a classical method's maps"
    )
