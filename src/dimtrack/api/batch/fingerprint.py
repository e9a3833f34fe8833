"""Digests of all that decides a result, so that a rerun skips only unchanged work."""

import hashlib
import inspect
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import dimtrack
from dimtrack.io.destination import file_digest
from dimtrack.nets.trained import Trained

MOST_HASHED_BYTES = 2**30  # reading more than this twice would slow a first run noticeably


def input_digest(files: Iterable[Path]) -> str:
    """Of the files' names and contents; for large ones, of their sizes and change times."""
    stats = {file: file.stat() for file in files}
    if sum(stat.st_size for stat in stats.values()) <= MOST_HASHED_BYTES:
        return _digest([(file.name, file_digest(file)) for file in stats])
    return _digest([(f.name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f, s in stats.items()])


def settings_digest(keywords: dict[str, Any]) -> str:
    """Of the keywords for `detect`, a mask's pixels included."""
    return _digest(keywords)


def model_digest(model: Trained) -> str:
    """Of the weights, the description, and the source of a user's own class."""
    weights = {key: value.double().numpy() for key, value in model.network.state_dict().items()}
    source = inspect.getsourcefile(type(model.network))
    return _digest([weights, model.card, source and file_digest(Path(source))])


def code_digest() -> str:
    """Of this package's source, which changes between releases of the same version number."""
    return _digest([file_digest(f) for f in sorted(Path(dimtrack.__file__).parent.rglob("*.py"))])


def _digest(content: Any) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        return str(value)

    return hashlib.sha256(json.dumps(content, default=plain, sort_keys=True).encode()).hexdigest()
