"""Detections in COCO's JSON format."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dimtrack.errors import InputError
from dimtrack.evaluation.predictions.source import Assignment, Boxes, ClipPredictions
from dimtrack.evaluation.predictions.tree import Directory, NameTree
from dimtrack.labelled import Clips
from dimtrack.labelled.coco import parse_box, read_json_file
from dimtrack.labelled.names import pair_names, strip_suffix


class BoxSource:
    """A list of detections with image_id, bbox and score, or a COCO file whose annotations are."""

    kind, is_sparse = "boxes", True

    def __init__(self, path: Path) -> None:
        self._path = path
        #: Left, top, width, height and score of each detection, by image id or file name.
        self._values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        detections, file_names = _split_document(read_json_file(path), path)
        for index, detection in enumerate(detections):
            match detection:
                case {"bbox": values, "score": float() | int() as score} if (
                    (box := parse_box(values))
                    and math.isfinite(score)
                    and (image := detection.get("image_id", detection.get("file_name"))) is not None
                ):
                    self._values[file_names.get(str(image), str(image))].extend((*box, score))
                case _:
                    raise InputError(
                        f"{path}: detection {index} needs an image_id, a bbox of "
                        "[left, top, width, height] and a score"
                    )

    def list_files(self) -> list[Path]:
        return [self._path]

    def assign_to_clips(self, clips: Clips, split: str | None) -> Assignment:
        ids = [str(image_id) for clip in clips for image_id in clip.image_ids.values()]
        if not ids or (self._values and self._values.keys().isdisjoint(ids)):
            return self._assign_by_name(clips, split)
        if len(set(ids)) < len(ids):
            raise InputError("the labels' splits reuse their image ids; choose one with --split")
        by_clip = {}
        for clip in clips:
            names = enumerate(clip.list_frame_names())
            keys = {
                frame: str(clip.image_ids[name]) for frame, name in names if name in clip.image_ids
            }
            by_clip[clip] = self._create_predictions(keys)
        return Assignment(by_clip, [f"image_id {key}" for key in sorted(self._values.keys() - ids)])

    def _assign_by_name(self, clips: Clips, split: str | None) -> Assignment:
        keys: dict[Directory, dict[str, str]] = defaultdict(dict)
        for key in self._values:
            *directory, name = key.replace("\\", "/").split("/")
            keys[tuple(directory)][name] = key
        tree = NameTree({directory: list(names) for directory, names in keys.items()})
        locations, by_clip = tree.locate_clips(clips, split), {}
        for clip, location in locations.items():
            names = [location.name] if location.name else tree.entries[location.directory]
            indices = pair_names(list(map(strip_suffix, names)), clip.list_frame_names()).indices
            pairs = [(keys[location.directory][n], i) for n, i in zip(names, indices, strict=True)]
            by_clip[clip] = self._create_predictions(
                {frame: key for key, frame in pairs if frame is not None},
                [key for key, frame in pairs if frame is None],
                "the labels have no COCO image ids, so each image_id was read as a frame's name",
            )
        return Assignment(by_clip, [f"image_id {key}" for key in tree.list_unused_names(locations)])

    def _create_predictions(
        self, keys: dict[int, str], unknown_names: Sequence[str] = (), note: str = ""
    ) -> ClipPredictions:
        def read_boxes(frames: Sequence[int]) -> Iterator[Boxes]:
            for frame in frames:
                values = np.reshape(self._values[keys[frame]], (-1, 5))
                corners = values[:, :2] - 0.5  # COCO's origin is the first pixel's corner
                yield Boxes(np.hstack([corners, corners + values[:, 2:4]]), values[:, 4])

        frames = [frame for frame, key in keys.items() if key in self._values]
        return ClipPredictions(frames, read_boxes, unknown_names, note)


def _split_document(document: Any, path: Path) -> tuple[list[Any], dict[str, str]]:
    """Return the detections, and the file name of each image id if the document has them."""
    match document:
        case list(detections):
            return detections, {}
        case {"annotations": list(detections), "images": list(images)}:
            named = (i for i in images if isinstance(i, dict) and "file_name" in i)
            return detections, {str(image.get("id")): str(image["file_name"]) for image in named}
        case {"annotations": list(detections)}:
            return detections, {}
    raise InputError(f"{path} is not a JSON list of COCO detections")
