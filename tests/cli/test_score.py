import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat
from scipy.special import logit

import dimtrack

from .. import layouts
from ..layouts import COUNT, FRAMES, MASKS, TRUTH

pytestmark = pytest.mark.filterwarnings("ignore:.*overlap in content")

# The second target is missed in three frames, and two frames have a false pixel.
MARKED = MASKS > 0
MARKED[:3, 16:], MARKED[[4, 5], 30, 2] = False, True
PROBABILITIES = np.where(MARKED, 0.8, 0.1 + 0.3 * (MASKS > 0)).astype(np.float32)
EXPECTED = {"pd": 21 / 24, "fa": 2 / MASKS.size, "iou": 21 * 9 / (24 * 9 + 2)}


@pytest.fixture
def score(cli, tmp_path):
    """Return a function that runs the command and returns summary.json, or else the error line."""
    layouts.nudt(tmp_path / "data")

    def run_score(*options, predictions="pred", labels="data"):
        result = cli("score", predictions, labels, "--out", "out", "--overwrite", *options)
        if result.code:
            assert (result.code, result.err.count("\n")) == (2, 1)
            return result.err
        return json.loads(Path("out/summary.json").read_text())

    return run_score


def assert_scores(summary, expected=EXPECTED):
    assert {name: summary[name] for name in expected} == pytest.approx(expected), summary


def write_frames(maps, pattern="Sequence85/{:05}.png", first=1):
    writers = {
        ".npy": np.save,
        ".tif": tifffile.imwrite,
        ".mat": lambda path, values: savemat(path, {"TestOut": values}),
    }
    for number, values in enumerate(maps, first):
        path = Path("pred", pattern.format(number))
        path.parent.mkdir(parents=True, exist_ok=True)
        writers.get(path.suffix, lambda p, v: Image.fromarray(v).save(p))(path, values)


@pytest.mark.parametrize(
    ("maps", "pattern"),
    [
        (MARKED, "Sequence85/{:05}.png"),
        (MARKED.astype("u1"), "Sequence85/masks/{:05}.png"),
        (MARKED.astype("u1") * 255, "method/sequence85/{}_pred.bmp"),
        (MARKED[..., None] * np.array([128, 0, 0], "u1"), "masks/Sequence85/{}.png"),
        ((PROBABILITIES * 255).astype("u1"), "Sequence85/{:05}.png"),
        ((PROBABILITIES * 65535).astype("u2"), "Sequence85/{:05}.png"),
        (PROBABILITIES, "Sequence85/{:05}.tif"),
        (PROBABILITIES, "Sequence85/{:05}.mat"),
        (logit(PROBABILITIES)[:, None, None], "Sequence85/{:05}.npy"),
        (PROBABILITIES, "{:05}.npy"),
    ],
)
def test_each_encoding_gives_the_same_scores(score, maps, pattern):
    write_frames(maps, pattern)
    summary = score()
    assert_scores(summary)
    assert (summary["split"], summary["frames"], summary["targets"]) == ("test", COUNT, 24)


@pytest.mark.parametrize(
    ("name", "write_stack"),
    [
        ("pred/Sequence85.npy", np.save),
        ("pred/Sequence85.npy", lambda path, maps: np.save(path, np.moveaxis(maps, 0, 2))),
        ("pred/Sequence85/maps.npz", lambda path, maps: np.savez(path, p=maps[:, None])),
        ("pred/Sequence85.mat", lambda path, maps: savemat(path, {"p": maps})),
        ("pred/Sequence85.mat", lambda path, maps: savemat(path, {"p": np.moveaxis(maps, 0, 2)})),
        ("maps.tif", lambda path, maps: tifffile.imwrite(path, maps, photometric="minisblack")),
        ("maps.npz", lambda path, maps: np.savez(path, Sequence85=maps, Sequence9=0 * maps)),
    ],
)
def test_stacks(score, name, write_stack):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write_stack(name, PROBABILITIES)
    assert_scores(score(predictions=name.partition("/")[0]))


@pytest.mark.parametrize("rule", ["centroid", "deeppro", "coco"])
def test_outputs_agree_with_score_masks(score, rule):
    maps = np.clip(PROBABILITIES + np.random.default_rng(0).normal(0, 0.13, MASKS.shape), 0, 1)
    write_frames(maps, "Sequence85/{}.npy")
    shutil.rmtree("data/Sequence85/masks_centroid")
    expected = dimtrack.score_masks(maps, MASKS, rule, 0.6)
    assert_scores(score("--rule", rule, "--threshold", 0.6), expected)
    for table in ("summary", "sequences"):
        assert_scores(pd.read_csv(f"out/{table}.csv").iloc[0], expected)
    assert pd.read_csv("out/curve.csv")["recall" if rule == "coco" else "detection"].max() > 0.7
    assert Image.open("out/curve.png").width > 300


def test_faint_probabilities_are_not_a_binary_mask(score):
    maps = (PROBABILITIES * 255).astype("u1") * MARKED
    maps[0] = maps[0] > 0
    write_frames(maps)
    assert score()["pd"] == 20 / 24


def test_classical_maps_need_normalisation(score):
    write_frames(PROBABILITIES * np.arange(100, 100 + COUNT)[:, None, None], "Sequence85/{}.npy")
    assert "--normalise" in score()
    assert_scores(score("--normalise"))


def test_split_and_sequences(score):
    write_frames(MARKED, "Sequence9/{}.png")
    assert score()["split"] == "train"
    write_frames(MASKS)
    summary = score()
    assert (summary["split"], summary["pd"]) == ("test", 1)
    assert "12 extra predictions" in " ".join(summary["notes"])
    assert score("--split", "all")["pd"] == 45 / 48
    assert_scores(score("--sequences", "*9"))
    assert "no sequence matches 'Sequence1'" in score("--sequences", "Sequence1")


def test_missing_predictions_are_rejected_unless_allowed(score):
    write_frames(MARKED[4:], first=5)
    assert "4 frames of the test split have no prediction: Sequence85 (00001, " in score()
    assert score("--missing", "empty")["pd"] == 16 / 24
    summary = score("--missing", "skip")
    assert (summary["pd"], summary["frames"]) == (1, 8)
    assert "have no prediction" in " ".join(summary["notes"])


def test_numbering_from_zero_is_matched_with_a_note(score):
    write_frames(MARKED, first=0)
    summary = score()
    assert_scores(summary)
    assert "numbered from 0 were matched to frames numbered from 1" in " ".join(summary["notes"])


@pytest.mark.parametrize(
    ("maps", "pattern", "cause"),
    [
        (
            [*MARKED, MARKED[0]],
            "Sequence85/{}.png",
            "match no frame of the test split: pred/Sequence85/13",
        ),
        ([*MARKED[:-1], MARKED[0, ::2]], "Sequence85/{}.png", "12.png has the size 16 x 48"),
        ([MARKED[1:]], "Sequence85.npy", "11 maps for the 12 frames"),
        (MARKED, "Sequence86/{}.png", "no prediction (Sequence86/"),
        (PROBABILITIES * np.nan, "Sequence85/{}.npy", "Sequence85/00001 has NaN"),
        (np.stack([FRAMES, MASKS, MASKS], 3), "Sequence85/{}.png", "colour picture"),
    ],
)
def test_mismatches_are_rejected(score, maps, pattern, cause):
    write_frames(maps, pattern)
    assert cause in score()
    assert not Path("out").exists()


def test_predictions_of_another_sequence_are_not_taken(score):
    write_frames(MARKED, "Sequence9/{}.png")
    np.save("Sequence9.npy", MARKED)
    for path in ("pred/Sequence9", "Sequence9.npy"):
        assert "no prediction" in score("--split", "test", predictions=path)


def test_frames_are_not_taken_for_masks(score):
    write_frames(MARKED, "{}.png")
    layouts.images(Path("frames"), FRAMES, "{}.png")
    assert "a mask needs a background of 0" in score(labels="frames")


def test_two_methods_in_one_directory_are_rejected(score):
    for method in "ab":
        write_frames(MARKED, method + "/Sequence85/{}.png")
    assert "any of a/Sequence85, b/Sequence85" in score()


def test_existing_results_are_kept(score, cli):
    write_frames(MARKED)
    score()
    assert "--overwrite" in cli("score", "pred", "data", "--out", "out").err


@pytest.mark.parametrize("directory", [".", "Sequence85", "Sequence85/masks"])
def test_labels_may_be_masks_alone(score, directory):
    layouts.images(Path("truth", directory), MASKS, "{:05}.png")
    write_frames(MARKED, directory + "/{:05}.png")
    assert_scores(score(labels="truth"))


def test_single_frame_set(score):
    layouts.images(Path("sirst/images"), FRAMES, "Misc_{}.png")
    layouts.images(Path("sirst/masks"), MASKS, "Misc_{}_pixels0.png")
    layouts.lines(Path("sirst/img_idx/test_SIRST.txt"), (f"Misc_{n}" for n in range(1, 7)))
    write_frames(MARKED[:6], "Misc_{}_Pred.png")
    write_frames(MASKS[:6], "Misc_{}_GT.png")
    summary = score(labels="sirst")
    assert (summary["pd"], summary["sequences"], summary["notes"]) == (9 / 12, 6, [])


def test_one_file_recording_is_matched_by_index(score):
    np.save("clip.npy", FRAMES)
    TRUTH.to_csv("clip.truth.csv")
    write_frames(MARKED, "clip/{:05}.png", first=0)
    assert_scores(score(labels="clip.npy"))


def test_coco_detections_agree_with_pycocotools(score):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    layouts.coco(Path("coco"))
    labels, generator = "coco/annotations/instances_test2017.json", np.random.default_rng(0)
    detections = [
        {
            **label,
            "bbox": list(label["bbox"] + generator.normal(0, 0.4, 4)),
            "score": generator.random(),
        }
        for label in json.loads(Path(labels).read_text())["annotations"][2:] * 2
    ]
    Path("boxes.json").write_text(json.dumps(detections))
    truth = COCO(labels)
    evaluation = COCOeval(truth, truth.loadRes("boxes.json"), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    for path in ("coco", shutil.copy(labels, "alone.json")):
        summary = score("--rule", "coco", predictions="boxes.json", labels=path)
        assert summary["ap50"] == pytest.approx(evaluation.stats[1], abs=1e-9)
    Path("boxes.json").write_text(json.dumps([*detections, {**detections[0], "image_id": 13}]))
    assert "image_id 13" in score(predictions="boxes.json", labels="coco")


def test_coco_detections_may_name_their_images(score):
    detections = [
        {
            "image_id": f"Sequence85/{r.frame + 1:05}.png",
            "bbox": [r.x - 1, r.y - 1, 3, 3],
            "score": 0.9,
        }
        for r in TRUTH[6:].itertuples()
    ]
    Path("boxes.json").write_text(json.dumps(detections))
    assert_scores(score("--rule", "coco", predictions="boxes.json"), {"pd": 0.75, "iou": 0.75})


def test_tracks_are_interpolated(score):
    points = TRUTH[TRUTH["frame"].isin([0, COUNT - 1])].rename(columns={"target": "track"})
    Path("pred/Sequence85").mkdir(parents=True)
    points.to_csv("pred/Sequence85/points.csv")
    assert_scores(score(), {"pd": 1, "fa": 0, "f1": 1})


def test_results_of_detect(score, cli):
    assert cli("detect", "data/Sequence85/images", "--out", "pred", "--verifier", "none").code == 0
    expected = dimtrack.score_points(pd.read_csv("pred/points.csv"), TRUTH)["f1"]
    assert score()["f1"] == expected > 0.9
    assert "no prediction" in score("--split", "train")
