"""Paper 1's Tables 4–8, by method config and then by sequence. Rates are in per cent."""

from collections.abc import Mapping

# Tables 4 and 5, for sequences 1–7.
NETWORK_DETECTION = {
    "resnet8": (72.67, 69.53, 78.12, 96.0, 96.0, 95.0, 90.0),
    "resnet16": (88.28, 87.5, 79.69, 97.0, 96.0, 95.0, 91.0),
}
NETWORK_FALSE_ALARMS = {  # Table 7 swaps the two networks' values for sequences 1 and 2
    "resnet8": (0.15, 0.16, 0.58, 0.0, 0.0, 0.01, 0.0),
    "resnet16": (0.17, 0.11, 0.51, 0.0, 0.01, 0.02, 0.0),
}
NETWORK_MS = {
    "resnet8": (1.77, 1.83, 3.01, 1.63, 1.79, 2.55, 3.62),
    "resnet16": (2.97, 2.96, 4.19, 2.27, 2.58, 3.15, 4.49),
}

# Tables 6, 7 and 8, for sequences 1–4.
DETECTION = {
    "resnet16": (88.28, 87.5, 79.69, 97.0),
    "resnet8": (72.67, 69.53, 78.13, 96.0),
    "iclsp": (88.28, 82.81, 78.13, 68.0),
    "naf": (1.56, 0.78, 73.43, 52.0),
    "trlcm": (35.16, 29.69, 71.88, 68.0),
    "kernel": (67.97, 60.16, 66.41, 95.0),
    "maxmean": (10.16, 1.56, 46.09, 8.0),
    "lcm": (6.25, 0.78, 28.12, 9.0),
    "ipi": (1.56, 23.43, 4.69, 3.0),
}
FALSE_ALARMS = {
    "resnet16": (0.15, 0.16, 0.51, 0.0),
    "resnet8": (0.17, 0.11, 0.58, 0.0),
    "iclsp": (0.14, 0.19, 0.54, 0.13),
    "naf": (0.29, 0.23, 0.61, 0.15),
    "trlcm": (0.2, 0.18, 2.22, 0.14),
    "kernel": (5.38, 4.71, 0.61, 0.02),
    "maxmean": (8.87, 13.81, 43.21, 4.8),
    "lcm": (5.73, 1.29, 33.03, 2.13),
    "ipi": (0.7, 26.0, 1.51, 1.54),
}
MS_PER_FRAME = {
    "resnet16": (2.97, 2.96, 4.19, 2.27),
    "resnet8": (1.77, 1.83, 3.01, 1.63),
    "iclsp": (30.84, 32.35, 29.82, 18.58),
    "naf": (1194.15, 1203.66, 1060.8, 761.13),
    "trlcm": (580.75, 528.75, 478.37, 355.44),
    "kernel": (1586.91, 1287.25, 3589.67, 1481.46),
    "maxmean": (246.33, 244.61, 226.59, 147.11),
    "lcm": (429.53, 428.21, 418.99, 258.24),
    "ipi": (612.23, 528.25, 760.69, 237.29),
}


def published(table: Mapping[str, tuple[float, ...]], method: str, number: int) -> float:
    """A table's value for sequence `number`; NaN for a method that the paper doesn't have."""
    return table[method][number - 1] if method in table else float("nan")
