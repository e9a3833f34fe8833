"""Parsing box labels: COCO JSON, and the lists that SSTNet and Tridos derive from it."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dimtrack.errors import InputError
from dimtrack.labelled.checks import warn_about
from dimtrack.labelled.recording import SPLITS
from dimtrack.labelled.split_lists import read_entries

JSON_PATTERNS = (
    *("annotations/*.json", "json/*instances*.json", "*instances*.json", "*annotations*.json"),
    *("*coco*.json", *(f"{split}.json" for split in SPLITS), "*/_annotations.coco.json"),
)
COCO_KEY = re.compile(rb'"(images|annotations)"')
LIST_PATTERN = "coco_*.txt"
SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train|val|test)(id|idation|ing)?(?![a-z])")
NUMBER = r"-?\d+\.?\d*"
LISTED_BOX = re.compile(rf"\s+({NUMBER}),({NUMBER}),({NUMBER}),({NUMBER}),\d+(?!\S)")


@dataclass(slots=True)
class ImageEntry:
    """An image and its boxes, each as (left, top, width, height, track id or None)."""

    file_name: str
    id: int | str | None = None
    size: tuple[int, int] | None = None
    boxes: list[tuple[float, float, float, float, Any]] = field(default_factory=list)


def find_box_files(root: Path) -> list[Path]:
    """Return the files in `root` that are named like COCO labels, or else like box lists."""
    if not root.is_dir():
        return [root] if root.suffix.lower() in (".json", ".txt") else []
    named = {file for pattern in JSON_PATTERNS for file in root.glob(pattern) if file.is_file()}
    files = [file for file in named if COCO_KEY.search(file.read_bytes())]
    return sorted(file for file in files or root.glob(LIST_PATTERN) if file.name[0] != ".")


def get_split_name(file: Path) -> str | None:
    """Return the split in the name of `file`, as in instances_test2017.json, or its directory's."""
    match = SPLIT_IN_NAME.search(file.stem.lower()) or SPLIT_IN_NAME.fullmatch(file.parent.name)
    return match[1] if match else None


def read_box_file(file: Path) -> list[ImageEntry]:
    """Return the images in a box list or COCO file; none if it is JSON of another kind."""
    if file.suffix.lower() != ".json":
        return list(_parse_box_list(file))
    match read_json_file(file):
        case {"images": list(images), "annotations": list(annotations)} as document:
            if isinstance(categories := document.get("categories"), list) and len(categories) > 1:
                warn_about(file, f"its {len(categories)} categories are read as one")
            return _parse_coco(file, images, annotations)
    return []


def read_json_file(file: Path) -> Any:
    """Return the content of a JSON file, in which an id written as 1.0 equals one written as 1."""
    try:
        return json.loads(file.read_bytes(), parse_float=_parse_number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}") from None


def parse_box(values: Any) -> tuple[float, float, float, float] | None:
    """Return a COCO bbox as (left, top, width, height), or None if it isn't one."""
    match values:
        case [float() | int(), float() | int(), float() | int(), float() | int()]:
            left, top, width, height = values
            if math.isfinite(left + top + width + height) and min(width, height) >= 0:
                return left, top, width, height
    return None


def _parse_number(text: str) -> float | int:
    return int(value) if (value := float(text)).is_integer() else value


def _parse_coco(file: Path, images: list[Any], annotations: list[Any]) -> list[ImageEntry]:
    entries: dict[int | str, ImageEntry] = {}
    for index, image in enumerate(images):
        match image:
            case {"id": int() | str() as image_id, "file_name": str(name)} if (
                name and image_id not in entries
            ):
                size = image.get("height"), image.get("width")
                has_size = all(isinstance(length, int) and length > 0 for length in size)
                entries[image_id] = ImageEntry(name, image_id, size if has_size else None)
            case _:
                raise InputError(f"{file}: images[{index}] needs a file_name and a unique id")
    crowd_count = 0
    for index, annotation in enumerate(annotations):
        match annotation:
            case {"iscrowd": 1 | True}:
                crowd_count += 1
            case {"image_id": int() | str() as image_id, "bbox": values} if (
                box := parse_box(values)
            ) and image_id in entries:
                track_id = annotation.get("track_id", annotation.get("instance_id"))
                entries[image_id].boxes.append((*box, track_id))
            case _:
                raise InputError(
                    f"{file}: annotations[{index}] needs the image_id of a listed image, and a "
                    "bbox of [left, top, width, height]"
                )
    if crowd_count:
        warn_about(file, f"its {crowd_count} annotations with iscrowd are ignored")
    return list(entries.values())


def _parse_box_list(file: Path) -> Iterator[ImageEntry]:
    """Parse lines like ``/data/images/92/7.bmp 144,234,151,241,0``: corners, then the class."""
    for line in read_entries(file):
        entry = ImageEntry(LISTED_BOX.sub("", line))
        for corners in LISTED_BOX.findall(line):
            left, top, right, bottom = map(float, corners)
            entry.boxes.append((left, top, right - left, bottom - top, None))
        if not re.search(r"\.\w{3,4}$", entry.file_name):
            raise InputError(f"{file}: {line[:80]!r} is not 'IMAGE x1,y1,x2,y2,class ...'")
        yield entry
