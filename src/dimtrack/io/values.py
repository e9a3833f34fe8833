"""What a file says about its stored numbers: their scale, blanks, and which end is white."""

import numpy as np


def scaled(
    values: np.ndarray, scale: float = 1, zero: float = 0, blank: float | None = None
) -> np.ndarray:
    """``zero + scale * values`` as floats, with NaN where the stored value is `blank`."""
    dtype = np.promote_types(values.dtype, np.float32)
    result = values.astype(dtype) * dtype.type(scale) + dtype.type(zero)
    if blank is not None:
        result[values == blank] = np.nan
    return result


def inverted(values: np.ndarray, bits: int | None = None) -> np.ndarray:
    """Pixels that are stored with 0 as white, so that brighter is larger. Floats change sign."""
    if values.dtype.kind == "u" and bits:
        return values.dtype.type(2**bits - 1) - values
    return -values if values.dtype.kind == "f" else ~values
