"""Paper 2's Tables 7–12. Each row lists the methods in the order of `METHODS`."""

METHODS = ("mpcm", "lig", "tllcm", "admd", "wslcm", "aagd", "srws", "ntla", "anlpt", "cluster")

SIMULATED_AUC = {  # Tables 7, 8 and 9, by LSNR in dB
    1.5: (0.8865, 0.3813, 0.5208, 0.7687, 0.2397, 0.8377, 0.4197, 0.3790, 0.2635, 0.9648),
    1.0: (0.8677, 0.3176, 0.2572, 0.7612, 0.1308, 0.8318, 0.3357, 0.2173, 0.2534, 0.8958),
    0.5: (0.4702, 0.2918, 0.1516, 0.4040, 0.1343, 0.5413, 0.2585, 0.1356, 0.1536, 0.8023),
}
# Table 10: seconds for 1,000 sets, which is milliseconds a set.
MS_PER_SET = (62.51, 1187.54, 1178.12, 12.5, 701.23, 21.88, 38093.76, 31.3, 2087.5, 213.56)

REAL_AUC = {  # Table 12, by the middle of Table 11's LSNR bins, which are 0.4 dB wide
    3.0: (0.5669, 0.7740, 0.7759, 0.7148, 0.7204, 0.3746, 0.7006, 0.7197, 0.6881, 0.8749),
    2.5: (0.5070, 0.7211, 0.7124, 0.6527, 0.6814, 0.3372, 0.6483, 0.6600, 0.6198, 0.8501),
    2.0: (0.4934, 0.6946, 0.7084, 0.6356, 0.6694, 0.2918, 0.6360, 0.6587, 0.6035, 0.8343),
    1.5: (0.4842, 0.6786, 0.6505, 0.5433, 0.6327, 0.2877, 0.6212, 0.6425, 0.5911, 0.8297),
    1.0: (0.4538, 0.6421, 0.6465, 0.5094, 0.5946, 0.2621, 0.5973, 0.6024, 0.5601, 0.8132),
    0.5: (0.4385, 0.6312, 0.6353, 0.4717, 0.5503, 0.2569, 0.5798, 0.5817, 0.5391, 0.7578),
}


def published(row: tuple[float, ...], method: str) -> float:
    """A method's value in a row; NaN for one that the paper doesn't have."""
    return row[METHODS.index(method)] if method in METHODS else float("nan")
