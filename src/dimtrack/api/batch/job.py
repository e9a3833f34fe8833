"""One recording's search, as a value that can travel to another process or machine."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dimtrack.api.batch import fingerprint
from dimtrack.api.batch.recordings import Recording, label_of
from dimtrack.api.detect import detect
from dimtrack.api.models import load_verifier, profile_model
from dimtrack.api.provenance import master_files
from dimtrack.detection.settings import NO_VERIFIER
from dimtrack.errors import InputError
from dimtrack.io.atomic import atomic_path
from dimtrack.io.destination import Destination
from dimtrack.io.folders import source_files
from dimtrack.io.results import (
    DETECTION_FILES,
    SUMMARY,
    VIDEO,
    printable,
    read_summary,
    result_names,
    write_json,
)
from dimtrack.nets.clip_model import ClipModel
from dimtrack.nets.model import Model

Loaded = tuple[Model, ClipModel | None]


class Networks(NamedTuple):
    """A detection's networks by name, with their classes if those are the user's own."""

    model: str
    model_class: str | None
    verifier: str
    verifier_class: str | None

    def load(self) -> Loaded:
        model = profile_model(self.model, self.model_class)
        return model, load_verifier(self.verifier, self.verifier_class)


@dataclass(frozen=True)
class Job:
    """Search `recording` with these `keywords` of `detect`, and save into `folder`.

    `inputs` are the further files that were read for it: a mask and models.
    """

    recording: Recording
    folder: Path
    networks: Networks
    keywords: dict[str, Any]
    overwrite: bool
    inputs: tuple[Path, ...] = ()
    video: bool = False


@dataclass(frozen=True)
class Outcome:
    """How a job ended: "searched", "unchanged", "failed", or "refused" to keep other results."""

    status: str
    tracks: int | None = None
    error: str | None = None


def run_job(
    job: Job, loaded: Loaded | None = None, progress: Callable[[float], None] | None = None
) -> Outcome:
    """Search and save, unless the folder already holds this very result."""
    model, verifier = loaded or job.networks.load()
    files = source_files(list(job.recording))
    masters = master_files(job.keywords)
    # Taken first, so that a file which changes during the search counts as changed next time.
    digests = {
        "input": fingerprint.input_digest([*files, *masters]),
        "settings": fingerprint.settings_digest(job.keywords),
        "model": fingerprint.model_digest(model),
        "verifier": verifier and fingerprint.model_digest(verifier),
        "code": fingerprint.code_digest(),
    }
    previous = read_summary(job.folder)
    changed = [key for key in digests if previous.get("fingerprint", {}).get(key) != digests[key]]
    # Only missing files are written again, since the user may have added to the others.
    kept = () if changed else result_names(job.folder)
    wanted = (*DETECTION_FILES, *[VIDEO] * job.video)
    if kept:
        _update_file_paths(job.folder, previous, files)
    if set(kept) >= set(wanted):
        return Outcome("unchanged", previous["tracks"])
    if changed and "fingerprint" in previous and not job.overwrite:
        raise FileExistsError(
            f"{job.folder} already holds results from other {' and '.join(changed)}; "
            "choose another folder, or replace them with --overwrite"
        )
    destination = Destination(job.folder, (*files, *masters, *job.inputs), job.overwrite)
    destination.check(name for name in wanted if name not in kept)
    result = detect(
        list(job.recording),
        model,
        verifier=verifier or NO_VERIFIER,
        progress=progress,
        **job.keywords,
    )
    result.summary["fingerprint"] = digests
    with destination.staging() as staging:
        result._write(staging, job.video and VIDEO not in kept)
        for name in kept:
            (staging / name).unlink(missing_ok=True)
    return Outcome("searched", len(result.tracks))


def _update_file_paths(directory: Path, summary: dict[str, Any], files: list[Path]) -> None:
    """Store the current paths of a recording whose files have only moved."""
    paths_by_name: dict[str, deque[str]] = defaultdict(deque)
    for file in files:
        paths_by_name[printable(file.name)].append(printable(file.absolute()))
    stored = summary["input"]["files"]
    current = [(paths_by_name[Path(path).name] or deque([path])).popleft() for path in stored]
    if current != stored:
        with atomic_path(directory / SUMMARY) as temporary:
            write_json(summary | {"input": summary["input"] | {"files": current}}, temporary)


def try_job(
    job: Job, loaded: Loaded | None = None, progress: Callable[[float], None] | None = None
) -> Outcome:
    """`run_job`, with any error as a failed outcome, so that other recordings go on."""
    try:
        return run_job(job, loaded, progress)
    except Exception as error:
        cause = str(error) if isinstance(error, InputError | OSError) else repr(error)
        cause = " ".join(cause.removeprefix(f"{label_of(job.recording)}: ").split())
        return Outcome("refused" if isinstance(error, FileExistsError) else "failed", error=cause)
