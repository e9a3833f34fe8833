"""Sets of independent images, such as SIRST, in which each image is a one-frame recording."""

import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from natsort import natsorted

from dimtrack.errors import InputError
from dimtrack.labelled.frames import FrameIndex, list_recording_names
from dimtrack.labelled.masks import MaskLabels
from dimtrack.labelled.names import pair_names, strip_suffix
from dimtrack.labelled.recording import Recording

SAMPLE_COUNT = 8  # images whose sizes are compared


def are_independent_images(directory: Path) -> bool:
    """Return whether the images in `directory` can't be a sequence, by their names or sizes."""
    names = sorted(list_recording_names(directory))
    if len({re.sub(r"[^a-z]", "", strip_suffix(name).lower()) for name in names}) > 1:
        return True
    sizes = set()
    for name in names[:: -(-len(names) // SAMPLE_COUNT)]:
        with suppress(InputError):  # a damaged image is reported when it is used
            sizes.add(FrameIndex(directory / name).shape)
    return len(sizes) > 1


def find_single_frames(
    images: Path, masks: Path, centres: Path | None, prefix: str = ""
) -> list[Recording]:
    """Return a recording for each image in `images`, with its mask in `masks` if it has one."""
    file_names = natsorted(list_recording_names(images))
    stems = list(map(strip_suffix, file_names))
    if len(set(stems)) < len(stems):
        duplicate = next(a for a, b in pairwise(stems) if a == b)
        raise InputError(f"{images} has two images named {duplicate}")
    mask_files = _pair_files(masks, stems)
    centre_files = _pair_files(centres, stems) if centres else {}
    recordings = []
    for index, file_name in enumerate(file_names):
        files = [files[index] for files in (mask_files, centre_files) if index in files]
        labels = MaskLabels(*files) if index in mask_files else None
        frames = FrameIndex(images / file_name)
        recordings.append(Recording(prefix + stems[index], frames, labels, tuple(files)))
    return recordings


def _pair_files(directory: Path, stems: list[str]) -> dict[int, Path]:
    names = sorted(list_recording_names(directory))
    pairing = pair_names(list(map(strip_suffix, names)), stems, is_series=False)
    files: dict[int, Path] = {}
    for index, name in zip(pairing.indices, names, strict=True):
        if index is not None and files.setdefault(index, directory / name).name != name:
            raise InputError(
                f"{directory} has two masks for one image: {files[index].name}, {name}"
            )
    return files
