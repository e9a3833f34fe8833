import json

import numpy as np
import pytest

from dimtrack import open_labelled
from dimtrack.errors import InputError
from dimtrack.labelled import official_splits

from .. import layouts
from ..layouts import COUNT, FRAMES, create_coco_document

pytestmark = pytest.mark.filterwarnings("error")


def write_document(path, document):
    layouts.lines(path, [json.dumps(document)])
    return path


def test_boxes_round_trip_without_their_images(tmp_path):
    document = create_coco_document(["images/7"])
    boxes = np.random.default_rng(0).integers(0, 64, (len(document["annotations"]), 4)) / 4
    for annotation, box in zip(document["annotations"], boxes, strict=True):
        annotation["bbox"] = box.tolist()
    (clip,) = open_labelled(write_document(tmp_path / "labels.json", document))
    sizes = clip.truth[["box_w", "box_h"]].to_numpy()
    corners = clip.truth[["x", "y"]].to_numpy() + 0.5 - sizes / 2
    np.testing.assert_array_equal(np.c_[corners, sizes], boxes)
    assert clip.image_ids["0"] == 1 and clip.frame_index.shape == FRAMES.shape


def test_listed_images_are_scored_even_without_boxes(tmp_path):
    layouts.images(tmp_path / "test2017/a", FRAMES, "{}.bmp", first=0)
    document = create_coco_document(["a"])
    del document["images"][5:7]
    document["annotations"] = document["annotations"][2:8]
    write_document(tmp_path / "annotations/instances_test2017.json", document)
    (clip,) = open_labelled(tmp_path, "test")
    assert len(clip.frames) == COUNT and clip.truth["frame"].unique().tolist() == [1, 2, 3]
    assert clip.get_scored_frames().tolist() == [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]


def test_flat_image_directory_gives_one_frame_clips(tmp_path):
    layouts.images(tmp_path / "valid", FRAMES, "{}.bmp", first=0)
    write_document(tmp_path / "valid/_annotations.coco.json", create_coco_document(["."]))
    clips = open_labelled(tmp_path, "val")
    assert [clip.name for clip in clips] == list(map(str, range(COUNT)))
    assert clips[2].truth[["frame", "x"]].to_numpy().tolist() == [[0, 11], [0, 38]]
    np.testing.assert_array_equal(clips[2].frames[0], FRAMES[2])


def test_coco_files_give_the_splits_of_masks(tmp_path):
    for offset, (split, name) in enumerate({"train": "3", "test": "4"}.items()):
        layouts.images(tmp_path / "images" / name, FRAMES + offset, "{}.bmp", first=0)
        layouts.images(tmp_path / "masks" / name, layouts.MASKS, "{}.png", first=0)
        document = create_coco_document([f"images/{name}"])
        write_document(tmp_path / f"annotations/instances_{split}2017.json", document)
    (clip,) = open_labelled(tmp_path, "test")
    assert clip.name == "4" and "pixels" in clip.truth


@pytest.mark.parametrize(
    ("part", "changes", "cause"),
    [
        ("images", {"width": 96}, "the size 32 x 96"),
        ("images", {"id": 2}, "unique id"),
        ("images", {"file_name": "images/test/data6/99.bmp"}, "99"),
        ("images", {"file_name": "images/train/data5/3.bmp"}, "train and test splits overlap"),
        ("annotations", {"image_id": 99}, r"annotations\[0\]"),
        ("annotations", {"bbox": [1, 2, "3", 4]}, r"annotations\[0\]"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*overlap in content")
def test_invalid_documents_are_rejected(part, changes, cause, tmp_path):
    layouts.coco(tmp_path)
    document = create_coco_document(["images/test/data6"])
    document[part][0].update(changes)
    write_document(tmp_path / "annotations/instances_test2017.json", document)
    with pytest.raises(InputError, match=cause):
        _ = [clip.truth for clip in open_labelled(tmp_path, "test")]


def test_ids_may_be_floats_and_sizes_absent(tmp_path):
    document = create_coco_document(["a"])
    document["images"][3].update(id=4.0, height=None)
    (clip,) = open_labelled(write_document(tmp_path / "labels.json", document))
    assert len(clip.truth) == 2 * COUNT


def test_json_of_another_kind_defines_no_split(tmp_path):
    layouts.daub(tmp_path)
    write_document(tmp_path / "test.json", {"learning_rate": 0.1})
    assert official_splits(tmp_path) == []
