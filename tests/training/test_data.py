import numpy as np
import pandas as pd
import pytest
import torch

from dimtrack.errors import InputError
from dimtrack.evaluation.profiles import Scores
from dimtrack.nets.shipped import load_shipped
from dimtrack.training.batches import Targets
from dimtrack.training.data import Part, WhiteProfiles
from dimtrack.training.losses import MultitaskLoss
from dimtrack.training.real_noise import ClutteredProfiles, FootageProfiles


def test_every_cell_is_split_eight_to_two():
    data = WhiteProfiles(count=9000)
    for part, per_cell in ((Part.TRAIN, 40), (Part.VALIDATION, 10)):
        truth = data.draw(part).truth
        cells = pd.crosstab(truth.snr_db[truth.present], truth.size[truth.present] // 10)
        assert cells.shape == (9, 10)
        assert (cells.to_numpy() == per_cell).all()
        assert truth.present.mean() == 0.5


@pytest.mark.parametrize("kind", [WhiteProfiles, ClutteredProfiles])
def test_the_seed_changes_training_data_and_never_the_test_set(kind):
    def draw(seed, part):
        return kind(seed=seed, count=200, test_count=160).draw(part).profiles

    np.testing.assert_array_equal(draw(0, Part.TEST), draw(1, Part.TEST))
    np.testing.assert_array_equal(draw(0, Part.TRAIN), draw(0, Part.TRAIN))
    assert not np.array_equal(draw(0, Part.TRAIN), draw(1, Part.TRAIN))
    assert not np.array_equal(draw(0, Part.TRAIN), draw(0, Part.TEST))


def test_batches_hold_each_profile_once_and_never_one_alone():
    data = WhiteProfiles(count=126, batch_size=50)
    batches = [profiles for profiles, _ in data.train_dataloader()]
    assert [len(batch) for batch in batches] == [34, 34, 33]
    assert sorted(torch.cat(batches)[:, 0]) == sorted(data.draw(Part.TRAIN).profiles[:, 0])


def test_the_papers_loss_by_hand():
    outputs = torch.zeros(1), torch.tensor([151.2]), torch.tensor([33.0])
    loss = MultitaskLoss()(
        outputs, Targets(torch.tensor([True]), torch.tensor([100.0]), torch.tensor([11.0]))
    )
    assert float(loss["loss"]) == pytest.approx(np.log(2) + 50 * 0.1**2 / 2 + 5 * 0.2**2 / 2)


def test_footage_targets_are_scaled_by_each_profiles_own_deviation(tmp_path):
    np.save(tmp_path / "clip.npy", np.random.default_rng(0).normal(900, 40, (600, 20, 20)))
    data = FootageProfiles(str(tmp_path / "clip.npy"), test_count=400, test_snrs_db=[0]).draw(
        Part.TEST
    )
    rows = np.flatnonzero(data.truth.present)
    peaks = data.profiles[rows, data.truth.center[rows].round().astype(int)]
    assert peaks.mean() == pytest.approx(900 + 1.84 * 40, abs=8)


def test_short_footage_is_named(tmp_path):
    np.save(tmp_path / "short.npy", np.zeros((100, 8, 8)))
    with pytest.raises(InputError, match=r"short\.npy.*512 frames"):
        FootageProfiles([str(tmp_path / "short.npy")])


def test_compact_clutter_misses_far_fewer_targets_in_real_noise(shared):
    missed = {"resnet16": [], "compact-clutter": []}
    for clip in ("cctv_building", "k2_c17_variable_star", "tess_2min_star"):
        path = str(shared / "data" / "backgrounds" / f"{clip}.npz")
        data = FootageProfiles(path, test_count=2000, test_snrs_db=[3]).draw(Part.TEST)
        for name, shares in missed.items():
            shares.append(
                1
                - Scores(load_shipped(name).predict(data.profiles), data.truth).overall()["pd_fa1"]
            )
    assert np.mean(missed["compact-clutter"]) < np.mean(missed["resnet16"]) / 2
