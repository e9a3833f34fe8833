import numpy as np
import pandas as pd
import pytest

from dimtrack import open_labelled, score_points
from dimtrack.errors import InputError
from dimtrack.labelled.centres import assign_centres

from .. import layouts, writers
from ..layouts import CENTRES, COUNT, FRAMES, MASKS, TRUTH
from ..layouts import images as write_images
from ..layouts import lines as write_lines

pytestmark = pytest.mark.filterwarnings("error")


def open_table(directory, table):
    np.save(directory / "a.npy", FRAMES)
    table.to_csv(directory / "a.truth.csv", index=False)
    return open_labelled(directory)[0]


def assert_truth(clip, expected=TRUTH):
    columns = ["frame", "x", "y"]
    np.testing.assert_array_equal(clip.truth[columns], expected[columns])


@pytest.mark.parametrize("first_label", [0, 1])
@pytest.mark.parametrize("first_image", [0, 1, 5, 1001])
def test_mot_frames_follow_the_first_image(first_image, first_label, tmp_path):
    write_images(tmp_path / "img1", FRAMES, "frame_{:06}.png", first_image)
    rows = (f"{r.frame + first_label},{r.target},{r.x},{r.y},3,3" for r in TRUTH.itertuples())
    write_lines(tmp_path / "gt/gt.txt", rows)
    assert_truth(open_labelled(tmp_path)[0])


def test_cut_mot_sequence_is_paired_by_number(tmp_path):
    write_images(tmp_path / "img1", FRAMES[4:9], "{:06}.png", 5)
    write_lines(
        tmp_path / "gt.txt", (f"{r.frame + 1},1,{r.x},{r.y},3,3" for r in TRUTH[::2].itertuples())
    )
    with pytest.warns(UserWarning, match="labels of 7 frame numbers"):
        assert_truth(open_labelled(tmp_path)[0], TRUTH[8:18:2].assign(frame=range(5)))


@pytest.mark.parametrize(("first_image", "first_mask"), [(0, 1), (1, 0)])
def test_masks_may_count_from_the_other_base(first_image, first_mask, tmp_path):
    write_images(tmp_path / "images", FRAMES, "{}.png", first_image)
    write_images(tmp_path / "masks", MASKS, "mask_{:03}.png", first_mask)
    assert_truth(open_labelled(tmp_path)[0])


def test_csv_frames_from_one_to_the_frame_count_are_shifted(tmp_path):
    assert_truth(open_table(tmp_path, TRUTH.assign(frame=TRUTH["frame"] + 1)))
    with pytest.warns(UserWarning, match="numbered from 1"):
        assert_truth(open_table(tmp_path, TRUTH.assign(frame=TRUTH["frame"] + 1)[6:]), TRUTH[6:])


def test_csv_frames_may_be_file_numbers(tmp_path):
    write_images(tmp_path / "a", FRAMES, "{}.png", 700)
    TRUTH.assign(frame=TRUTH["frame"] + 700).to_csv(tmp_path / "a.truth.csv")
    with pytest.warns(UserWarning, match="file numbers"):
        assert_truth(open_labelled(tmp_path)[0])


def test_shared_clip_labelled_from_one(shared):
    (clip,) = open_labelled(shared / "data/visible_cc0/v_drone_055.mp4")
    assert clip.get_scored_frames().tolist() == list(range(301))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"frame": TRUTH["frame"] * 2}, "labels frames 0 to 22, but a.npy has frames 0 to 11"),
        ({"x": TRUTH["x"] * 4, "y": TRUTH["y"] * 4}, "outside the frames .* 48 wide and 32 high"),
        ({"x": TRUTH["x"] / 48, "y": TRUTH["y"] / 32}, "between 0 and 1"),
        ({"box_w": -3, "box_h": 3}, "negative width"),
    ],
)
def test_labels_that_do_not_fit_the_frames_are_rejected(changes, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        _ = open_table(tmp_path, TRUTH.assign(**changes)).truth


def test_labels_that_leave_the_frame_are_ignored(tmp_path):
    table = TRUTH.assign(x=TRUTH["x"] + 16 * (TRUTH["target"] == 0))
    with pytest.warns(UserWarning, match="2 of 24 labels lie outside"):
        assert_truth(open_table(tmp_path, table), table[table["x"] < 51])


def test_unreadable_recording_keeps_its_labels(tmp_path):
    clip = open_table(tmp_path, TRUTH)
    (tmp_path / "a.npy").write_bytes(b"damaged")
    assert_truth(clip)


@pytest.mark.parametrize("directory", ["masks", "masks_centroid"])
def test_every_mask_must_have_the_frame_size(directory, tmp_path):
    layouts.nudt(tmp_path)
    writers.image(tmp_path / "Sequence9" / directory / "00007.png", MASKS[6, ::2, ::2])
    with pytest.raises(InputError, match=r"00007\.png has the shape 16 x 24"):
        _ = open_labelled(tmp_path)[0].truth


@pytest.mark.parametrize("columns", [list(TRUTH), ["frame", "x", "y"]])
def test_only_keyframes_are_scored(columns, tmp_path):
    clip = open_table(tmp_path, TRUTH[TRUTH["frame"].isin([0, 5, 10, 11])][columns])
    with pytest.warns(UserWarning, match="keyframes"):
        assert clip.get_scored_frames().tolist() == [0, 5, 10, 11]
    assert score_points(TRUTH, clip.truth)["f1"] == 1


def test_targets_may_have_different_keyframes(tmp_path):
    is_keyframe = TRUTH["frame"].isin([0, 11]) | (TRUTH["frame"] == 4 + 3 * TRUTH["target"])
    clip = open_table(tmp_path, TRUTH[is_keyframe])
    with pytest.warns(UserWarning, match="4 of 12 frames"):
        truth = clip.truth.sort_values(["frame", "target"])
    np.testing.assert_allclose(truth, TRUTH[TRUTH["frame"].isin([0, 4, 7, 11])])


def test_occlusion_is_not_a_keyframe_gap(tmp_path):
    clip = open_table(tmp_path, TRUTH[~TRUTH["frame"].isin([0, 4, 5, 6])])
    assert clip.get_scored_frames().tolist() == list(range(1, COUNT))


def test_keyframe_masks_and_empty_masks(tmp_path):
    write_images(tmp_path / "images", FRAMES, "{}.png")
    (tmp_path / "masks").mkdir()
    for frame in (0, 4, 8):
        writers.image(tmp_path / f"masks/{frame + 1}.png", MASKS[frame] * (frame > 0))
    (clip,) = open_labelled(tmp_path)
    with pytest.warns(UserWarning, match="3 keyframes"):
        assert clip.get_scored_frames().tolist() == [0, 4, 8]
        assert clip.truth["frame"].tolist() == [4, 4, 8, 8]


@pytest.mark.parametrize(
    ("names", "frames", "target_count"),
    [
        (["drone", "Drone"], [0, 1], 1),
        (["café", "CAFE\u0301"], [0, 1], 1),
        (["bird 1", "bird\u00a0１"], [0, 1], 1),
        (["a", "A"], [0, 0], 2),
    ],
)
def test_spellings_are_one_target_unless_they_share_a_frame(names, frames, target_count, tmp_path):
    table = pd.DataFrame({"frame": frames, "target": names, "x": [3, 9], "y": 4})
    assert open_table(tmp_path, table).truth["target"].nunique() == target_count


def test_touching_masks_are_divided_among_their_centres(tmp_path):
    masks, centres = np.zeros((2, 2, 32, 48), np.uint8)
    masks[:, 4:7, 10:20] = masks[:, 20:22, 30:32] = 255
    centres[:, 5, [12, 17]] = centres[:, 28, 3] = 255
    for name, pixels in {"images": masks, "masks": masks, "masks_centroid": centres}.items():
        write_images(tmp_path / name, pixels, "{}.png")
    truth = open_labelled(tmp_path)[0].truth[:4]
    assert [p.tolist() for p in truth["centre_pixels"]] == [[[5, 12]], [[5, 17]], [[28, 3]], []]
    assert list(map(len, truth["pixels"])) == [15, 15, 0, 4]


def test_centre_beside_its_mask_is_one_target():
    diagonal, centre = np.array([[0, 0], [1, 1]]), np.argwhere(CENTRES[0, 8:, 4:])[:1]
    ((pixels, centre_pixels),) = assign_centres([diagonal], [centre])
    assert len(pixels) == 2 and centre_pixels.tolist() == [[0, 1]]
