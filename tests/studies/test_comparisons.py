"""The comparison studies at their quick size. In two, two methods stand for the rest."""

from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from dimtrack.studies.paper1 import comparison as temporal_comparison
from dimtrack.studies.paper2 import comparison as stack_comparison


def table(name):
    return pd.read_csv(f"out/{name}.csv", index_col="method")


def test_simulated_comparisons_show_the_papers_beside_ours(cli, store, monkeypatch):
    monkeypatch.setattr(temporal_comparison, "METHODS", ("resnet8", "maxmean"))
    monkeypatch.setattr(stack_comparison, "METHODS", ("aagd", "matched"))
    names = ("paper1-sequences", "paper1-comparison", "paper2-comparison")
    done = cli("reproduce", *names, "--quick", "--out", "out")
    assert done.code == 0, done.err
    assert len(store.search(kind="benchmark")) == 11  # paper 1's share one run of resnet8

    assert table("paper1-sequences/table5").loc["ResNet-8", "paper_pd"] == 0.9
    rates = table("paper1-comparison/table6")
    assert rates.loc["ResNet-8", "default"] > 0.7 > 0.1 > rates.loc["MaxMean", "default"]
    areas = table("paper2-comparison/table8")
    assert areas.loc["AAGD", "paper"] == 0.8318
    assert areas["default"].min() > 0.9


def test_real_images_are_binned_by_lsnr(cli, store):
    assert "--sirst" in cli("reproduce", "paper2-sirst").err
    folder = Path("é, it's (a=b)")
    mask = np.zeros((64, 64), np.uint8)
    mask[30:33, 30:33] = 1
    image = 150 * mask + np.random.default_rng(0).integers(40, 50, mask.shape, np.uint8)
    for name, array in {"images": image, "masks": mask}.items():
        (folder / name).mkdir(parents=True)
        tifffile.imwrite(folder / name / "one.tif", array)
    done = cli("reproduce", "paper2-sirst", "--quick", "--out", "out", "--sirst", folder)
    assert done.code == 0, done.err
    rows = table("paper2-sirst/table12").loc["MPCM"].set_index("lsnr")
    assert rows["targets"].tolist() == [0, 0, 1, 1]
    assert rows.loc["all", "default"] == 1
