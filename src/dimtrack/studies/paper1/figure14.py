"""Figure 14: where ResNet-16 looks, by Grad-CAM."""

import numpy as np
import pandas as pd

from dimtrack.nets.gradcam import grad_cam
from dimtrack.report.profiles import panels
from dimtrack.simulate.profiles import LENGTH, Grid, simulate_profiles
from dimtrack.studies.paper1.trained import model_choice, model_of
from dimtrack.studies.study import Study

UNITS = (5, 9, 13, 16)
SIZE, SNR_DB = 60, 3
METHODS = {"Grad-CAM": True, "unpooled gradient": False}


def run(study: Study) -> None:
    (trained,) = (r for r in study.train("paper") if model_choice(r) == "resnet16")
    network = model_of(trained).network
    data = simulate_profiles(
        100 if study.quick else 1000, np.random.default_rng(14), Grid([SNR_DB], [SIZE, SIZE])
    )
    profiles, center = data.profiles[data.truth.present], data.truth.center[data.truth.present]
    in_box = np.abs(np.arange(LENGTH) - center[:, None]) <= SIZE / 2

    figure, row = panels(len(UNITS), width=3.6, height=3, sharey=True)
    rows = []
    for unit, axes in zip(UNITS, row, strict=True):
        shown = (profiles[0] - profiles[0].min()) / np.ptp(profiles[0])
        axes.plot(shown, linewidth=0.5, label="profile")
        for method, pooled in METHODS.items():
            heat = grad_cam(network, network.get_submodule(f"units.{unit - 1}"), profiles, pooled)
            rows.append(
                {
                    "layer": f"CBR {unit}",
                    "method": method,
                    "peak in the box": ((heat == 1) & in_box).any(axis=1).mean(),
                    "no heat at all": 1 - heat.any(axis=1).mean(),
                    "by chance": in_box.mean(),
                    "paper": "peak on the target" if pooled else "",
                    "run": trained.id,
                }
            )
            axes.plot(heat[0], label=method)
        axes.axvspan(center[0] - SIZE / 2, center[0] + SIZE / 2, color="grey", alpha=0.15)
        axes.set(title=f"CBR {unit}", xlabel="Sample")
    row[0].legend(fontsize=8)
    caption = f"Grad-CAM on {len(profiles)} targets of size {SIZE} at {SNR_DB} dB, as shares."
    study.table("attention", pd.DataFrame(rows), caption)
    study.figure("figure14", figure, "The first of these profiles; its box is shaded.")
