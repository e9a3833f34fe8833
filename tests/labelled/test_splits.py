import shutil

import numpy as np
import pytest

from dimtrack import open_labelled, score_points
from dimtrack.errors import InputError
from dimtrack.labelled import official_splits, select_clips

from .. import layouts, writers
from ..layouts import COUNT, FRAMES, MASKS, TRUTH
from ..layouts import images as write_images
from ..layouts import lines as write_lines

pytestmark = pytest.mark.filterwarnings("error")


def write_sequences(root, *names, pattern="{}.png"):
    for offset, name in enumerate(names):
        write_images(root / "images" / name, FRAMES + offset, pattern)
        write_images(root / "masks" / name, MASKS, pattern)


def list_names(root, split):
    return [clip.name for clip in open_labelled(root, split)]


@pytest.mark.parametrize(
    "line",
    [
        "/44/1({})",
        "44/1({}).png",
        ".\\images\\44\\1({}).png",
        "/home/1/IRDST/images/44/1({}).bmp",
        '"44/Mix/{:05}.mat",',
    ],
)
def test_frame_level_split_keeps_context_and_restricts_labels(line, tmp_path):
    write_sequences(tmp_path, "1", "44", pattern="1({}).png")
    numbers = {"train": [1, 3, 4, 5, 6, 8, 9, 10, 12], "test": [11, 2, 7]}
    for split, members in numbers.items():
        write_lines(tmp_path / f"img_idx/{split}_IRDST-real.txt", map(line.format, members))
    for split, members in numbers.items():
        (clip,) = open_labelled(tmp_path, split)
        expected = sorted(number - 1 for number in members)
        assert (clip.name, len(clip.frames)) == ("44", COUNT)
        assert clip.get_scored_frames().tolist() == clip.get_split_frames().tolist() == expected
        assert clip.truth["frame"].tolist() == np.repeat(expected, 2).tolist()
        assert score_points(TRUTH, clip.truth)["f1"] == 1


def test_frame_level_split_of_a_one_file_recording(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)
    TRUTH.to_csv(tmp_path / "a.truth.csv")
    write_lines(tmp_path / "train.txt", (f"a/{index}" for index in range(9)))
    write_lines(tmp_path / "test.txt", (f"a/{index}" for index in range(9, 12)))
    (clip,) = open_labelled(tmp_path, "test")
    assert clip.get_scored_frames().tolist() == [9, 10, 11] and len(clip.truth) == 6


def test_video_idx_takes_precedence_over_per_sequence_lists(tmp_path):
    write_sequences(tmp_path, "Asia-1.5", "Europe-2", "test_3")
    for name in ("Asia-1.5", "Europe-2", "test_3"):
        write_lines(tmp_path / f"img_idx/{name}.txt", range(1, COUNT + 1))
    assert official_splits(tmp_path) == []
    write_lines(tmp_path / "video_idx/train_LEO.txt", ["test_3"])
    write_lines(tmp_path / "video_idx/test_LEO.txt", ["# sequences", "asia-1.5", "", "Europe-2"])
    write_lines(tmp_path / "video_idx/test_LEO-easy.txt", ["Europe-2"])
    assert list_names(tmp_path, "train") == ["test_3"]
    assert list_names(tmp_path, "test") == ["Asia-1.5", "Europe-2"]


@pytest.mark.parametrize(
    ("train", "test", "overlap"),
    [
        (["a", "b"], ["b"], "both have b"),
        (["a", "B/"], ["images/b"], "both have b"),
        (["a"], ["a/3"], "both have a"),
        (["a/1", "a/2"], ["/a/002.png", "a/3"], "both have a/2"),
    ],
)
def test_overlap_is_rejected_from_either_side(train, test, overlap, tmp_path):
    write_sequences(tmp_path, "a", "b")
    write_lines(tmp_path / "train.txt", train)
    write_lines(tmp_path / "test.txt", test)
    for split in ("train", "test"):
        with pytest.raises(InputError, match=f"train and test splits overlap: {overlap}$"):
            open_labelled(tmp_path, split)
    assert list_names(tmp_path, None) == ["a", "b"]


@pytest.mark.parametrize("link", ["directory", "symlink_to", "hardlink_to"])
def test_overlap_through_links_is_rejected(link, tmp_path):
    write_sequences(tmp_path, "a", "b")
    write_lines(tmp_path / "train.txt", ["a"])
    write_lines(tmp_path / "test.txt", ["b"])
    if link == "directory":
        shutil.rmtree(tmp_path / "images/b")
        (tmp_path / "images/b").symlink_to("a")
    else:
        (tmp_path / "images/b/2.png").unlink()
        getattr(tmp_path / "images/b/2.png", link)(tmp_path / "images/a/7.png")
    with pytest.raises(InputError, match=r"also named a|b/2\.png \(the same file as .*a/7\.png"):
        open_labelled(tmp_path, "test")


def test_copied_sequence_gives_a_warning(tmp_path):
    layouts.irdst(tmp_path)
    with pytest.warns(UserWarning, match="252 is a copy of 3"):
        open_labelled(tmp_path, "test")


@pytest.mark.parametrize("directories", [("", ""), ("train", "test")])
def test_val_list_may_equal_test_list(directories, tmp_path):
    for offset, (directory, name) in enumerate(zip(directories, "ab", strict=True)):
        write_images(tmp_path / directory / name / "img", FRAMES + offset, "{}.png")
        write_images(tmp_path / directory / name / "mask", MASKS, "{}.png")
    for split, name in {"train": "a", "val": "b", "test": "b"}.items():
        write_lines(tmp_path / f"{split}.txt", [name])
    assert [list_names(tmp_path, split) for split in official_splits(tmp_path)] == [
        ["a"],
        ["b"],
        ["b"],
    ]


def test_absent_training_directory_is_no_overlap(tmp_path):
    layouts.satvideo(tmp_path)
    shutil.rmtree(tmp_path / "train")
    assert list_names(tmp_path, "val") == ["000001"]
    with pytest.raises(InputError, match="lists 000001"):
        open_labelled(tmp_path, "train")


def test_list_holds_sequences_out_of_the_training_directory(tmp_path):
    write_sequences(tmp_path / "train", "a", "b")
    write_lines(tmp_path / "val.txt", ["b"])
    assert [list_names(tmp_path, split) for split in ("train", "val")] == [["a"], ["b"]]


@pytest.mark.parametrize(("line", "missing"), [("45/1", "45"), ("1/99", "1/99")])
def test_missing_sequence_or_frame_is_rejected(line, missing, tmp_path):
    write_sequences(tmp_path, "1")
    write_lines(tmp_path / "test.txt", [line])
    with pytest.raises(InputError, match=f"lists {missing}, which"):
        open_labelled(tmp_path, "test")


def test_daub_has_its_published_test_split(tmp_path):
    for number in (5, 6, 11, 12, 15, 18, 20, 21, 22):
        write_images(tmp_path / f"data{number}", FRAMES[:2] + number, "{}.bmp", first=0)
        write_lines(tmp_path / f"data_label/data{number}.txt", ["frame:0 1 object:1 3 4"])
    assert list_names(tmp_path, "train") == ["data5", "data22"]
    assert list_names(tmp_path, "test") == [f"data{n}" for n in (6, 11, 12, 15, 18, 20, 21)]
    shutil.rmtree(tmp_path / "data21")
    with pytest.warns(UserWarning, match="lacks data21"):
        open_labelled(tmp_path, "test")


def write_single_frames(root, widths, mask_name="{}.png", colour=255):
    for directory in ("images", "masks"):
        (root / directory).mkdir(parents=True)
    for index, width in enumerate(widths):
        mask = np.multiply.outer(MASKS[index, :, :width] > 0, colour).astype(np.uint8)
        writers.image(root / f"images/Misc_{index}.png", FRAMES[index, :, :width])
        writers.image(root / "masks" / mask_name.format(f"Misc_{index}"), mask)


@pytest.mark.parametrize(
    ("list_path", "mask_name", "colour"),
    [
        ("img_idx/{}_SIRST.txt", "{}.png", 255),
        ("idx_427/{}.txt", "{}_pixels0.png", (255, 255, 255)),
        ("{}_sirst.txt", "{}_mask.bmp", 1),
        ("50_50/{}.txt", "{}.png", (1, 0, 0)),
    ],
)
def test_single_frame_set_has_a_clip_for_each_image(list_path, mask_name, colour, tmp_path):
    root = tmp_path / "SIRST"
    write_single_frames(root, [48, 48, 48], mask_name, colour)
    write_lines(root / list_path.format("train"), ["Misc_1"])
    write_lines(root / list_path.format("test"), ["Misc_2.png", "Misc_0"])
    clips = open_labelled(root, "test")
    assert [clip.name for clip in clips] == ["Misc_0", "Misc_2"]
    assert clips[1].frames.shape == (1, 32, 48) and clips[1].get_scored_frames().tolist() == [0]
    assert clips[1].truth[["frame", "x", "y"]].to_numpy().tolist() == [[0, 11, 8], [0, 38, 22]]


def test_images_of_different_sizes_are_single_frames_without_lists(tmp_path):
    write_single_frames(tmp_path, [48, 44, 46])
    (tmp_path / "masks/Misc_2.png").unlink()
    clips = open_labelled(tmp_path)
    assert [clip.frames.shape for clip in clips] == [(1, 32, 48), (1, 32, 44)]
    assert clips.left_out == {"Misc_2": "it has no labels"}


def test_sirst_samples(shared):
    clips = open_labelled(shared / "data/more/sirst")
    assert len(clips) == 30 and all(len(clip.truth) for clip in clips)


def test_select_clips_by_name_pattern_or_file(tmp_path):
    write_sequences(tmp_path, "a[1]", "b1", "b2", "7")
    clips = open_labelled(tmp_path)
    write_lines(tmp_path / "subset.txt", ["b2", "", "a[1]"])
    for patterns, expected in [
        (["b*", 7], ["7", "b1", "b2"]),
        ("a[1]", ["a[1]"]),
        (tmp_path / "subset.txt", ["a[1]", "b2"]),
    ]:
        selected = select_clips(clips, patterns)
        assert [clip.name for clip in selected] == expected
        assert len(selected.left_out) == 4 - len(expected)
    with pytest.raises(InputError, match="no sequence matches 'b3'"):
        select_clips(clips, ["b1", "b3"])
