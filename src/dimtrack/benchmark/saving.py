"""Predictions as images, DIRECTORY/CLIP/FRAME.png or .tif, that ``dimtrack score`` reads back."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from dimtrack.benchmark.clip_scores import MapObserver, ScoredMap
from dimtrack.errors import InputError
from dimtrack.io.destination import Destination
from dimtrack.labelled import Clip
from dimtrack.tracking.runs import Job

MAX_VALUE = 2**16 - 1
SAVE_OPTIONS: dict[str, Any] = {
    "png": {"compress_level": 1},
    "tif": {"compression": "tiff_adobe_deflate"},
}


def get_prediction_directory(config: dict[str, Any], job: Job, label: str, run_id: str) -> Path:
    """Return the directory `predictions`, or in a sweep its subdirectory LABEL_RUN."""
    directory = Path(config["predictions"]).expanduser()
    name = re.sub(r"[^\w-]+", "_", label).strip("_")[:60]
    return directory / f"{name}_{run_id[:8]}" if job.parent else directory


@contextmanager
def open_prediction_writer(directory: Path, file_format: str) -> Iterator[MapObserver]:
    """Yield a function that saves a map. They all appear in `directory` if the block succeeds."""
    if directory.is_dir() and any(directory.iterdir()):
        raise InputError(f"predictions={directory} is not empty; name a new directory")
    list_frame_names = lru_cache(maxsize=1)(Clip.list_frame_names)
    with Destination(directory).staging() as staging:

        def write_map(scored: ScoredMap) -> None:
            clip = scored.run.clip
            frame_name = list_frame_names(clip)[scored.run.source_frames[scored.frame]]
            path = staging / clip.name / f"{frame_name}.{file_format}"
            if not path.resolve().is_relative_to(staging.resolve()):
                raise InputError(f"the name of the clip {clip.name!r} leads outside {directory}")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(_encode_map(scored, file_format)).save(
                path, **SAVE_OPTIONS[file_format]
            )

        yield write_map
    print(f"Saved the predictions in {directory}")


def _encode_map(scored: ScoredMap, file_format: str) -> np.ndarray:
    """Return probabilities as uint16 or float32, with exactly the marked pixels above 0.5."""
    values = scored.scale.convert_to_probability(scored.scores)
    if file_format == "png":
        values = np.rint(MAX_VALUE * values).astype(np.uint16)
        max_unmarked, min_marked = np.array([0, 1], np.uint16) + MAX_VALUE // 2
    else:
        values = values.astype(np.float32)
        max_unmarked, min_marked = np.float32(0.5), np.nextafter(np.float32(0.5), np.float32(1))
    is_marked = scored.scores > scored.scale.threshold
    return np.where(is_marked, np.maximum(values, min_marked), np.minimum(values, max_unmarked))
