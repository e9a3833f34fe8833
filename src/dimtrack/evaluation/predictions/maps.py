"""Masks and score maps: a file for each frame, or a stack for each clip."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from dimtrack import io
from dimtrack.errors import InputError
from dimtrack.evaluation.predictions.source import Assignment, ClipPredictions
from dimtrack.evaluation.predictions.tree import Directory, Location, NameTree
from dimtrack.io.files import blaming
from dimtrack.io.options import shape_text
from dimtrack.labelled import Clip, Clips
from dimtrack.labelled.frames import STILL_SUFFIXES, is_recording, list_recording_names
from dimtrack.labelled.masks import decode_png
from dimtrack.labelled.names import pair_names, strip_suffix

CURVE_PICTURE = "curve.png"  # which an earlier scoring may have left among the predictions


class MapSource:
    """The maps in the file or directory `path`. `dataset` names the array in files with several."""

    kind, is_sparse = "maps", False

    def __init__(self, path: Path, dataset: str | None = None) -> None:
        self._path, self._dataset = path, dataset
        if path.is_dir():
            self._root, self._tree = path, NameTree(_list_directories(path), path.resolve().name)
        else:
            self._root, self._tree = path.parent, NameTree({(): [path.name] * is_recording(path)})
        if not any(self._tree.entries.values()):
            raise InputError(
                f"{path} has no predictions: expected images, .npy, .npz, .mat or TIFF arrays, "
                "a COCO .json file of detections, or points.csv"
            )

    def list_files(self) -> Iterator[Path]:
        for directory, names in self._tree.entries.items():
            yield from (self._root.joinpath(*directory, name) for name in names)

    def assign_to_clips(self, clips: Clips, split: str | None) -> Assignment:
        if self._path.suffix == ".npz" and (assignment := self._assign_arrays(clips)).by_clip:
            return assignment
        locations = self._tree.locate_clips(clips, split)
        by_clip = {clip: self._match_files(clip, location) for clip, location in locations.items()}
        return Assignment(by_clip, self._tree.list_unused_names(locations))

    def _assign_arrays(self, clips: Clips) -> Assignment:
        """Assign the members of an archive that has an array for each clip, under its name."""
        with blaming(self._path):
            archive = np.load(self._path, allow_pickle=False)
            names = dict.fromkeys(archive.files)

        def load_array(name: str) -> np.ndarray:
            with blaming(self._path):
                return archive[name]

        by_clip = {
            clip: self._match_stack(
                clip, partial(load_array, clip.name), f"{self._path}: {clip.name}"
            )
            for clip in clips
            if clip.name in names
        }
        assigned_names = {clip.name for clip in by_clip}
        return Assignment(by_clip, [name for name in names if name not in assigned_names])

    def _match_files(self, clip: Clip, location: Location) -> ClipPredictions:
        directory, frame_names = self._root.joinpath(*location.directory), clip.list_frame_names()
        names = [location.name] if location.name else self._tree.entries[location.directory]
        if len(names) == 1 and len(frame_names) == 1:
            return ClipPredictions([0], partial(self._read_files, clip, directory, {0: names[0]}))
        if len(names) == 1 and not names[0].lower().endswith(STILL_SUFFIXES):
            return self._match_stack(clip, lambda: directory / names[0], str(directory / names[0]))
        pairing = pair_names(list(map(strip_suffix, names)), frame_names)
        names_by_frame: dict[int, str] = {}
        unknown_names = []
        for frame, name in zip(pairing.indices, names, strict=True):
            if frame is None:
                unknown_names.append(str(directory / name))
            elif (other := names_by_frame.setdefault(frame, name)) != name:
                raise InputError(
                    f"{directory} has two predictions for one frame: {other} and {name}"
                )
        note = ""
        if pairing.offset:
            first, other_first = (0, 1)[:: pairing.offset]
            note = f"files numbered from {first} were matched to frames numbered from {other_first}"
        read = partial(self._read_files, clip, directory, names_by_frame)
        return ClipPredictions(names_by_frame.keys(), read, unknown_names, note)

    def _match_stack(
        self, clip: Clip, get_source: Callable[[], Path | np.ndarray], label: str
    ) -> ClipPredictions:
        """Match a stack that has a map for every frame, or for every scored frame."""
        with self._open_maps(get_source(), label, clip) as stack:
            map_count = len(stack)
        frames, scored_frames = np.arange(len(clip.list_frame_names())), clip.get_scored_frames()
        if map_count == len(scored_frames):
            frames = scored_frames

        def read_stack(requested_frames: Sequence[int]) -> Iterator[np.ndarray]:
            with self._open_maps(get_source(), label, clip) as stack:
                yield from (stack[index] for index in frames.searchsorted(requested_frames))

        if map_count != len(frames):
            fault = f"{label} ({map_count} maps for the {len(frames)} frames of {clip.name})"
            return ClipPredictions([], read_stack, [fault])
        return ClipPredictions(frames.tolist(), read_stack)

    def _read_files(
        self, clip: Clip, directory: Path, names: dict[int, str], frames: Sequence[int]
    ) -> Iterator[np.ndarray]:
        for file in (directory / names[frame] for frame in frames):
            if (channels := decode_png(file)) is not None:
                _check_size(channels.shape[1:], str(file), clip)
                yield _merge_channels(channels, file)
                continue
            with self._open_maps(file, str(file), clip) as maps:
                if len(maps) > 1:
                    raise InputError(f"{file} holds {len(maps)} maps, but is for one frame")
                yield maps[0]

    def _open_maps(self, source: Path | np.ndarray, label: str, clip: Clip) -> io.Sequence:
        """Open an array with whichever time axis gives maps of the size of the clip's frames."""
        dataset = self._dataset if isinstance(source, Path) else None
        errors, sizes = [], []
        for time_axis in (None, -1, 0):
            try:
                maps = io.open_sequence(source, time_axis=time_axis, dataset=dataset)
            except InputError as error:
                errors.append(error)
                continue
            if maps.shape[1:] == get_frame_size(clip):
                return maps
            sizes.append(maps.shape[1:])
            maps.close()
        if sizes:
            _check_size(sizes[0], label, clip)
        raise errors[0]


def get_frame_size(clip: Clip) -> tuple[int, ...]:
    """Return the (rows, columns) of the frames of a clip from `open_labels`."""
    assert clip.frame_index is not None
    if not min(size := clip.frame_index.shape[1:]):
        raise InputError(f"the labels give no image size, and {clip.sources[0]} doesn't exist")
    return size


def _check_size(size: tuple[int, ...], label: str, clip: Clip) -> None:
    if size != get_frame_size(clip):
        raise InputError(
            f"{label} has the size {shape_text(size)}, but the frames of {clip.name} have "
            f"{shape_text(get_frame_size(clip))}; crop or resize the predictions to that size"
        )


def _merge_channels(channels: np.ndarray, file: Path) -> np.ndarray:
    """Return the values of a grey image, or the mask that a coloured one paints on black."""
    if (channels[1:] == channels[0]).all():
        return channels[0]
    mask = channels.any(axis=0)
    if mask.mean() > 0.5:
        raise InputError(f"{file} is a colour picture; save each mask or score map in grey")
    return mask.astype(np.uint8) * 255


def _list_directories(root: Path) -> dict[Directory, list[str]]:
    entries = {}
    for parent, directory_names, _ in root.walk(follow_symlinks=True):
        directory_names[:] = sorted(name for name in directory_names if name[0] != ".")
        names = set(list_recording_names(parent)) - {CURVE_PICTURE}
        # DNANet saves each true mask as NAME_GT.png beside its NAME_Pred.png.
        names -= {name.replace("_Pred.", "_GT.") for name in names if "_Pred." in name}
        if names:
            entries[parent.relative_to(root).parts] = sorted(names)
    return entries
