"""Pixels of 10 or 12 bits, packed end to end with the high bits first."""

import math

import numpy as np


def unpack(data: np.ndarray, bits: int) -> np.ndarray:
    """The uint16 values in a contiguous array of bytes."""
    group_bits = math.lcm(bits, 8)
    group_bytes, group_values = group_bits // 8, group_bits // bits
    values = np.empty((data.size // group_bytes, group_values), np.uint16)
    for position in range(group_values):
        byte, bit = divmod(position * bits, 8)
        # Every value lies within two neighbouring bytes.
        words = np.ndarray(len(values), ">u2", data, byte, group_bytes).astype(np.uint16)
        words >>= 16 - bits - bit
        np.bitwise_and(words, (1 << bits) - 1, out=values[:, position])
    return values.ravel()
