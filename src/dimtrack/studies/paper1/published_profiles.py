"""Paper 1's published scores on simulated profiles (Tables 2, 3, 10 and 11)."""

import pandas as pd

NETWORKS = ("resnet8", "resnet16")

# Cell: AUC of ResNet-8 and ResNet-16, then their IoU accuracies.
_TABLES = {
    "snr": {
        "-3": (0.9393, 0.9389, 0.5350, 0.6460),
        "-2": (0.9591, 0.9593, 0.6130, 0.7000),
        "-1": (0.9724, 0.9719, 0.6840, 0.7320),
        "0": (0.9807, 0.9832, 0.7350, 0.7770),
        "1": (0.9867, 0.9859, 0.7340, 0.7670),
        "2": (0.9941, 0.9957, 0.7730, 0.7810),
        "3": (0.9955, 0.9963, 0.7880, 0.8020),
    },
    "size": {
        "10": (0.8541, 0.8574, 0.0614, 0.1214),
        "20": (0.9614, 0.9575, 0.2486, 0.3143),
        "30": (0.9873, 0.9882, 0.4371, 0.4914),
        "40": (0.9937, 0.9951, 0.6586, 0.6643),
        "50": (0.9966, 0.9979, 0.7543, 0.7671),
        "60": (0.9986, 0.9993, 0.8314, 0.8771),
        "70": (0.9988, 0.9991, 0.9129, 0.9343),
        "80": (0.9980, 0.9993, 0.9529, 0.9529),
        "90": (0.9991, 0.9997, 0.9614, 0.9771),
        "100": (0.9997, 0.9999, 0.9914, 0.9871),
    },
}

# Our config's name: the paper's name, and Table 11's AUC and IoU accuracy.
ABLATIONS = {
    "cnn": ("CNN-1D", 0.9999 + 0.3956e-4, 0.6458),
    "resnet_plain": ("ResNet-1D", 0.9999 + 0.7801e-4, 0.7064),
    "resnet_lbr": ("ResNet-1D LBR", 0.9999 + 0.8678e-4, 0.8714),
    "resnet_cbl_lbr": ("ResNet-1D CBL+LBR", 0.9999 + 0.9389e-4, 0.8251),
    "resnet8": ("ResNet-8", 0.9999 + 0.9522e-4, 0.8697),
}


def published(network: str, axis: str) -> pd.DataFrame:
    """Table 2 ("snr") or Table 3 ("size") for one network, indexed by cell."""
    columns = NETWORKS.index(network), NETWORKS.index(network) + 2
    rows = {cell: [values[i] for i in columns] for cell, values in _TABLES[axis].items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["auc", "iou_accuracy"])
