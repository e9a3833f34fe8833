"""The three protocols against their reference implementations, and on constructed cases."""

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import ndimage
from scipy.special import expit

import dimtrack
from dimtrack.errors import InputError
from dimtrack.metrics.frame_labels import FrameLabels
from dimtrack.metrics.regions import tabulate_masks
from dimtrack.metrics.rules import RULES, RuleCounts, Scorer, list_score_names
from dimtrack.metrics.rules.counts import AUC_THRESHOLDS

SEEDS = range(8)


@pytest.fixture(scope="module")
def reference():
    """`make test` installs it; the dev extra can't, since it declares numpy<2."""
    return pytest.importorskip("py_irstd_metrics")


def draw_maps(seed, shape=(12, 37, 45)):
    """Return logits and masks with crowded, touching regions and some frames without targets."""
    generator = np.random.default_rng(seed)
    signal, noise = (
        ndimage.gaussian_filter(generator.normal(size=shape), (0, width, width))
        for width in generator.uniform(0.5, 1.5, 2)
    )
    signal, noise = signal / signal.std(), noise / noise.std()
    masks = (signal > 1.9) & (generator.random(shape[0]) < 0.8)[:, None, None]
    logits = 4 * (signal + 0.7 * noise - 2.2)
    masks[0], logits[0] = False, -9
    return logits, masks


def run_reference(metric, probabilities, masks):
    for frame_probabilities, mask in zip(probabilities, masks, strict=True):
        metric.update(frame_probabilities, mask)
    return metric.get()


@pytest.mark.parametrize("seed", SEEDS)
def test_centroid_rule_matches_pyirstdmetrics(reference, seed):
    logits, masks = draw_maps(seed)
    rates = run_reference(reference.ProbabilityDetectionAndFalseAlarmRate(), expit(logits), masks)
    handlers = {name: reference.IoUHandler(sample_based=name == "niou") for name in ("iou", "niou")}
    overlap = run_reference(reference.CMMetrics(metric_handlers=handlers), expit(logits), masks)
    expected = {name: overlap[name]["binary"] for name in handlers}
    expected |= {"pd": rates["probability_detection"][0], "fa": rates["false_alarm"][0]}
    actual = dimtrack.score_masks(expit(logits), masks)
    assert 0.2 < expected["pd"] < 1 and expected["fa"] > 0
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_deeppro_rule_matches_pyirstdmetrics_and_integrates_its_thresholds(reference, seed):
    logits, masks = draw_maps(seed)
    masks &= np.random.default_rng(seed).random(masks.shape) < 0.1  # or no pixel would be false
    probabilities = expit(3 * logits.astype(np.float32))  # DeepPro's precision
    metric = reference.ShootingRuleBasedProbabilityDetectionAndFalseAlarmRate(len(AUC_THRESHOLDS))
    metric.thresholds = np.nextafter(AUC_THRESHOLDS, -1)  # DeepPro compares with >=
    rates = run_reference(metric, probabilities, masks)
    detection, false_alarm = rates["probability_detection"], rates["false_alarm"]
    actual = dimtrack.score_masks(probabilities, masks, "deeppro")
    index = AUC_THRESHOLDS.tolist().index(0.5)
    assert (actual["pd"], actual["fa"]) == pytest.approx((detection[index], false_alarm[index]))
    assert actual["auc"] == pytest.approx(-np.trapezoid(detection, false_alarm), abs=1e-4)


def compute_reference_ap50(targets, detections, frame_count):
    """`targets` and `detections` are COCO's records, without their ids and categories."""
    truth = COCO()
    common = {"category_id": 1, "iscrowd": 0, "area": 1}
    truth.dataset = {
        "info": {},
        "images": [{"id": frame} for frame in range(frame_count)],
        "categories": [{"id": 1}],
        "annotations": [{"id": index, **common, **row} for index, row in enumerate(targets, 1)],
    }
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes([common | row for row in detections]), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[1]


@pytest.mark.parametrize("seed", SEEDS)
def test_coco_rule_matches_pycocotools_on_boxes(seed):
    generator = np.random.default_rng(seed)
    step = (1, 0.25)[seed % 2]  # whole pixels give ties in IoU, and an IoU of exactly 0.5
    targets, detections, rows, predictions = [], [], [], []
    for frame in range(10):
        count = generator.integers(5)
        boxes = np.c_[generator.uniform(0, 20, (count, 2)), generator.uniform(3, 9, (count, 2))]
        boxes = (boxes / step).round() * step
        targets += [{"image_id": frame, "bbox": box} for box in boxes.tolist()]
        rows += [(frame, x + w / 2 - 0.5, y + h / 2 - 0.5, w, h) for x, y, w, h in boxes]
        copies = np.repeat(np.r_[boxes, [[9, 9, 4, 4]]], (1, 2, 60)[frame % 3], axis=0)
        copies += generator.integers(-1, 2, copies.shape) * generator.choice([0, step, 1])
        scores = generator.random(len(copies)).round(2)
        detections += [
            {"image_id": frame, "bbox": box, "score": score}
            for box, score in zip(copies.tolist(), scores, strict=True)
        ]
        predictions.append((np.c_[copies[:, :2], copies[:, :2] + copies[:, 2:]] - 0.5, scores))
    truth = pd.DataFrame(rows, columns=["frame", "x", "y", "box_w", "box_h"])
    scorer = Scorer(truth, (32, 32), "coco", is_probability=True)
    for frame, (boxes, scores) in enumerate(predictions):
        scorer.add_boxes(frame, boxes, scores)
    expected = compute_reference_ap50(targets, detections, 10)
    assert 0 < expected < 1
    assert scorer.get_counts().compute_scores()["ap50"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_coco_rule_matches_pycocotools_on_masks(seed):
    def list_boxes(marked, scores):
        for frame in range(len(marked)):
            image, _ = ndimage.label(marked[frame], np.ones((3, 3)))
            for index, (rows, columns) in enumerate(ndimage.find_objects(image), 1):
                box = [
                    columns.start,
                    rows.start,
                    columns.stop - columns.start,
                    rows.stop - rows.start,
                ]
                score = scores[frame][image == index].max()
                yield {
                    "image_id": frame,
                    "bbox": box,
                    "score": score,
                }

    logits, masks = draw_maps(seed)
    boxes = list(list_boxes(masks, logits)), list(list_boxes(logits > 0, logits))
    expected = compute_reference_ap50(*boxes, len(masks))
    actual = dimtrack.score_masks(expit(logits), masks, "coco")["ap50"]
    assert expected > 0 and actual == pytest.approx(expected, abs=1e-9)


def count_frames(logits, masks, rule):
    scorer = Scorer(tabulate_masks(masks), masks.shape[1:], rule)
    for frame, scores in enumerate(logits):
        scorer.add_map(frame, scores)
    return scorer.get_counts()


@pytest.mark.parametrize("rule", RULES)
def test_counts_of_clips_add_up_to_those_of_all_frames(rule):
    logits, masks = draw_maps(0)
    parts = (count_frames(logits[k : k + 4], masks[k : k + 4], rule) for k in (0, 4, 8))
    pooled, whole = sum(parts, RuleCounts(rule)), count_frames(logits, masks, rule)
    assert tuple(whole.compute_scores()) == list_score_names(rule)
    assert pooled.compute_scores() == pytest.approx(whole.compute_scores())
    pd.testing.assert_frame_equal(pooled.compute_curve(), whole.compute_curve())


@pytest.mark.parametrize("rule", ["centroid", "deeppro"])
def test_each_roc_point_is_the_score_at_its_threshold(rule):
    logits, masks = draw_maps(1)
    curve = count_frames(logits, masks, rule).compute_curve()
    assert len(curve) > 5
    for point in curve.iloc[:: len(curve) // 5].itertuples():
        scores = dimtrack.score_masks(logits, masks, rule, point.threshold, logits=True)
        expected = point.detection, point.false_alarm
        assert (scores["pd"], scores["fa"]) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("rule", RULES)
def test_all_encodings_of_a_prediction_score_alike(rule):
    logits, masks = draw_maps(2)
    marked = logits > 0
    expected = dimtrack.score_masks(marked, masks, rule)
    for predictions in (marked.astype(float), 255 * marked, np.uint8(255) * marked):
        assert dimtrack.score_masks(predictions, np.uint8(255) * masks, rule) == expected
    from_logits = dimtrack.score_masks(logits, masks, rule, logits=True)
    assert from_logits == pytest.approx(dimtrack.score_masks(expit(logits), masks, rule))


@pytest.mark.parametrize("rule", RULES)
def test_a_perfect_prediction_scores_one_and_a_constant_one_nothing(rule):
    masks = np.zeros((3, 41, 41), bool)
    masks[:, 19:22, 19:22] = True  # at the centroid of a constant map
    perfect = dimtrack.score_masks(masks, masks, rule)
    assert [perfect[name] for name in ("iou", "niou", "pd", "f1", "fa")] == [1, 1, 1, 1, 0]
    constant = dimtrack.score_masks(np.ones(masks.shape), masks, rule)
    assert constant["iou"] < 0.01 and constant["f1"] == 0


def test_classical_maps_are_normalised_frame_by_frame():
    masks = np.zeros((2, 16, 16), bool)
    masks[:, 4, 4] = True
    maps = (masks + 0.3) * np.array([5, 900])[:, None, None]
    assert dimtrack.score_masks(maps, masks, normalise=True)["iou"] == 1


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        (np.linspace(-3, 3, 32).reshape(2, 4, 4), {}, "logits=True"),
        (np.zeros((2, 4, 5)), {}, "shape"),
        (np.full((2, 4, 4), np.nan), {}, "NaN"),
        (np.zeros((2, 4, 4)), {"rule": "voc"}, "rule must be one of"),
        (np.zeros((2, 4, 4)), {"threshold": 127}, "threshold must be"),
    ],
)
def test_invalid_input_is_rejected(predictions, options, message):
    with pytest.raises(InputError, match=message):
        dimtrack.score_masks(predictions, np.zeros((2, 4, 4)), **options)


def test_deeppro_rule_counts_marked_centres_rather_than_mask_regions():
    masks = np.zeros((1, 32, 32), bool)
    masks[0, 14:19, 10:20] = masks[0, 28, 28] = True
    pixels = np.argwhere(masks[0])
    truth = pd.DataFrame({"frame": 0, "x": [12, 17, 28], "y": [16, 16, 28]})
    truth["pixels"] = [pixels[pixels[:, 1] < 15], pixels[:-1][pixels[:-1, 1] >= 15], pixels[-1:]]
    truth["centre_pixels"] = [np.array([[16, 12]]), np.array([[16, 17]]), np.empty((0, 2), int)]
    totals = {}
    for rule in ("deeppro", "centroid"):
        scorer = Scorer(truth, (32, 32), rule)
        scorer.add_points(0, [[12, 16], [17, 16], [28, 28]])
        counts = scorer.get_counts().totals
        totals[rule] = [counts[key] for key in ("hits", "targets", "false_pixels")]
    assert totals == {"deeppro": [2, 2, 1], "centroid": [2, 2, 1]}


def test_points_and_boxes_become_masks():
    truth = pd.DataFrame(
        {"frame": [0, 1, 2, 3], "x": [5, 0, 4.5, 7.2], "y": [6, 0, 3, 7.2]}
        | {"box_w": [np.nan, np.nan, 4, 0.2], "box_h": [np.nan, np.nan, 3, 0.2]}
    )
    expected = np.zeros((5, 12, 12), bool)
    expected[0, 5:8, 4:7] = expected[1, :2, :2] = expected[2, 2:5, 3:7] = expected[3, 7, 7] = True
    labels = FrameLabels(truth, (12, 12))
    np.testing.assert_array_equal([labels.draw_mask(frame) for frame in range(5)], expected)
