"""The names of scores and networks as a paper prints them."""

import re

GROUP_SEPARATOR = ": "  # a column "GROUP: KEY" is printed under the heading GROUP
NAMES = {
    "auc": "AUC",
    "ap50": "AP50",
    "flops": "FLOPs",
    "fps": "Frames/s",
    "iou_accuracy": "IoU accuracy",
    "pd_fa1": "Found at 1% false alarms",
    "pd_fa0.1": "Found at 0.1% false alarms",
    "pd": "Pd",
    "f1": "F1",
    "fa": "Fa",
    "iou": "IoU",
    "niou": "nIoU",
    "map_pd": "Pd of the map",
    "cpu_ms": "CPU time (ms)",
    "wall_ms": "Time (ms)",
    "ms": "Time (ms)",
    "pd_equal": "Pd at equal Fa",
    "train": "Training",
    "val": "Validation",
    "snr": "SNR (dB)",
    "snr_db": "SNR (dB)",
    "lsnr": "LSNR",
    "lsnr_db": "LSNR (dB)",
    "size": "Size bin (samples)",
    "resnet8": "ResNet-8",
    "resnet16": "ResNet-16",
    "cnn": "CNN-1D",
    "resnet_plain": "ResNet-1D",
    "resnet_lbr": "ResNet-1D LBR",
    "resnet_cbl_lbr": "ResNet-1D CBL+LBR",
    "unet": "U-Net",
    "temporal_unet": "Temporal U-Net",
    "profile_net": "Profile network",
    "compact": "Compact",
    "compact_robust": "Compact, robust",
    "compact-clutter": "Compact, for clutter",
    "filter bank": "Filter bank",
    "limit": "Limit",
    "budget=cpu": "(CPU budget)",
}


def readable(name: str) -> str:
    """A score, a network or a variant such as "model=resnet8 optim.lr=0.01"; others stay as is."""
    if name in NAMES:
        return NAMES[name]
    if rate := re.fullmatch(r"pd_fa([0-9.e-]+)", name):
        return f"Found at {rate[1]}% false alarms"
    if name.startswith(("paper ", "paper_")) and name[6:] in NAMES:
        return f"{NAMES[name[6:]]} (paper)"
    if name.startswith("model=") or "budget=" in name:
        return " ".join(NAMES.get(w := word.removeprefix("model="), w) for word in name.split(" "))
    return name


def heading(name: str) -> str:
    """A column's name: `readable`, or else a key such as false_tracks as words."""
    if (known := readable(name)) != name or not re.fullmatch(r"[a-z][a-z0-9_ ]*", name):
        return known
    return name.replace("_", " ").capitalize()


def strip_group(column: object) -> str:
    """Return KEY from a column name "GROUP: KEY" or "KEY"."""
    return str(column).rpartition(GROUP_SEPARATOR)[2]
