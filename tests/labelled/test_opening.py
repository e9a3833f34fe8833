import shutil

import numpy as np
import pandas as pd
import pytest

from dimtrack import open_labelled, score_points
from dimtrack.errors import InputError

from .. import layouts, writers
from ..layouts import FRAMES, LAYOUTS, MASKS, TRUTH

pytestmark = pytest.mark.filterwarnings("ignore:.*(overlap in content|no such images)")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_its_frames_labels_and_splits(layout, tmp_path):
    names = layout(tmp_path)
    everything = open_labelled(tmp_path)
    assert len({clip.name for clip in everything}) == len(names)
    for split, name in names.items():
        (clip,) = clips = open_labelled(tmp_path, split)
        assert clip.name == name
        np.testing.assert_array_equal(clip.frames[:], FRAMES)
        pd.testing.assert_frame_equal(clip.truth[list(TRUTH)], TRUTH, check_dtype=False)
        assert len(clips.left_out) == len(everything) + len(everything.left_out) - 1


def test_boxes_masks_and_rates_come_with_the_labels(tmp_path):
    layouts.mot(tmp_path)
    (clip,) = clips = open_labelled(tmp_path)
    assert (clip.truth["box_w"] == 3).all() and clip.frames.times[1] == 0.05
    assert clips.left_out == {"test/MOT-01": "it has no labels"}
    layouts.nudt(tmp_path)
    (clip,) = open_labelled(tmp_path / "Sequence9")
    np.testing.assert_array_equal(np.concatenate(clip.truth["pixels"][:2]), np.argwhere(MASKS[0]))
    assert clip.truth["centre_given"].all()


def test_nothing_is_read_until_it_is_used(tmp_path):
    layouts.irdst(tmp_path)
    for file in tmp_path.rglob("*.png"):
        file.write_bytes(b"damaged")
    clip = open_labelled(tmp_path)[0]
    for part in ("frames", "truth"):
        with pytest.raises(InputError, match="not an image"):
            getattr(clip, part)


def test_labels_without_targets_are_linked_through_a_crossing(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)
    rows = [(t, x, 10 + k) for t in range(12) for k, x in enumerate((4 * t, 44 - 4 * t))]
    table = pd.DataFrame(rows, columns=["frame", "x", "y"]).sample(frac=1, random_state=0)
    table.to_csv(tmp_path / "a.truth.csv")
    (clip,) = open_labelled(tmp_path / "a.npy")
    assert clip.truth.groupby("target")["y"].nunique().tolist() == [1, 1]


def test_targets_may_have_names(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)
    (tmp_path / "a.truth.csv").write_text("Frame;ID;X;Y\n1;bird;1,5;2\n0;plane;3;4\n2;;;\n")
    assert open_labelled(tmp_path)[0].truth.to_numpy().tolist() == [[0, 1, 3, 4], [1, 0, 1.5, 2]]


def text(name, content):
    return lambda root: (root / name).write_text(content)


@pytest.mark.parametrize(
    ("layout", "spoil", "split", "cause"),
    [
        (layouts.nudt, lambda r: shutil.rmtree(r / "Sequence85"), "test", "lists Sequence85"),
        (layouts.nudt, lambda r: None, "val", "no 'val' split; it has train, test"),
        (layouts.irdst, lambda r: (r / "masks/3/5.png").unlink(), None, r"5\.png has no mask"),
        (layouts.irdst, lambda r: writers.image(r / "masks/3/1.png", MASKS[0, 1:]), None, "shape"),
        (layouts.mot, lambda r: None, "test", "no labelled clips"),
        (layouts.mot, text("train/MOT-02/gt/gt.txt", "1,1,2"), None, "line 1"),
        (layouts.daub, text("data_label/data9.txt", "frame:0 2 object:1 1 1"), None, "1 of 2"),
        (layouts.tables, lambda r: (r / "a.npy").unlink(), None, "needs a recording a"),
        (layouts.tables, text("a.tif", ""), None, "could belong to a.npy or to a.tif"),
        (layouts.tables, text("a.truth.csv", "frame,x,y\n0.5,1,1"), None, "line 2: the frame"),
        (layouts.tables, text("a.truth.csv", "frame,x,y\n0,1,"), None, "line 2: x or y"),
        (layouts.tables, text("a.truth.csv", "frame,id,x,y\n0,1,1,1\n0,1,2,2"), None, "line 3"),
        (lambda root: None, lambda r: None, None, "has no file NAME.truth.csv"),
    ],
)
def test_faults_are_named(layout, spoil, split, cause, tmp_path):
    layout(tmp_path)
    spoil(tmp_path)
    with pytest.raises(InputError, match=cause):
        _ = [clip.truth for clip in open_labelled(tmp_path, split)]


def test_daubs_own_label_files(shared, tmp_path):
    (tmp_path / "data_label").mkdir()
    for name in ("data2", "data9"):
        shutil.copy(shared / f"data/layouts/daub_{name}.txt", tmp_path / f"data_label/{name}.txt")
        layouts.images(tmp_path / name, np.zeros((100, 256, 256), np.uint8), "{}.bmp", first=0)
    two, one = open_labelled(tmp_path)
    assert two.truth["target"].value_counts().tolist() == [100, 100]
    (same,) = open_labelled(shared / "data/infrared/daub_09.mkv")
    pd.testing.assert_frame_equal(one.truth, same.truth)
    assert score_points(one.truth, same.truth)["f1"] == 1
