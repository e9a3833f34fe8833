import numpy as np
import pandas as pd
import pytest

from dimtrack.errors import InputError
from dimtrack.training.clips import sources
from dimtrack.training.clips.examples import clip_examples
from dimtrack.training.data import Part
from dimtrack.training.splits import split_data_set

from .. import layouts


def write_recording(directory, name, seed=0):
    """Write 48 frames with one target, whose background steps from 100 to 500 at frame 32."""
    indices, (rows, columns) = np.arange(48), np.mgrid[:40, :72]
    frames = np.random.default_rng(seed).normal(100, 2, (48, 40, 72))
    frames += 40 * np.exp(-((columns - 10 - indices[:, None, None]) ** 2 + (rows - 20) ** 2) / 2)
    frames[32:] += 400
    np.save(directory / f"{name}.npy", frames.astype(np.float32))
    truth = pd.DataFrame({"frame": indices, "x": 10 + indices, "y": 20})
    truth.to_csv(directory / f"{name}.truth.csv")


def split_names(directory, validation=()):
    split = split_data_set(directory, validation, ())
    return [[clip.name for clip in split[part]] for part in Part]


def test_training_uses_no_frame_outside_a_frame_level_split(tmp_path):
    write_recording(tmp_path, "a")
    layouts.lines(tmp_path / "train.txt", (f"a/{index}" for index in range(32)))
    layouts.lines(tmp_path / "test.txt", (f"a/{index}" for index in range(32, 48)))
    split = split_data_set(tmp_path, (), ())
    (train,), (test,) = split[Part.TRAIN], split[Part.TEST]
    assert sources.content_key(train) != sources.content_key(test)
    for source in sources.injected_in_turn([train], 0, 3):
        assert np.median(source.clip.frames[:], axis=(1, 2)).max() < 200
    examples = clip_examples(train, None, 8)
    assert examples.present.any() and examples.place[:, 0].max() < 32


def test_listed_test_recordings_are_never_trained_on(tmp_path):
    for seed, name in enumerate("abcd"):
        write_recording(tmp_path, name, seed)
    layouts.lines(tmp_path / "test.txt", ["a"])
    assert split_names(tmp_path) == [["b", "c"], ["d"], ["a"]]
    assert split_names(tmp_path, ["b"]) == [["c", "d"], ["b"], ["a"]]


def test_linked_recording_is_not_held_out(tmp_path):
    for seed, name in enumerate("abc"):
        write_recording(tmp_path, name, seed)
    (tmp_path / "c.npy").unlink()
    (tmp_path / "c.npy").symlink_to("a.npy")
    with pytest.raises(InputError, match=r"both have c \(also named a\)"):
        split_names(tmp_path)
