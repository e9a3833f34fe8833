"""Classes that users name on a command line or in a config."""

import importlib
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dimtrack.errors import InputError


def import_named(name: str) -> Any:
    """Import ``module.Name``, looking in the working directory after the installed packages.

    Only for names that the user typed: never call it with text from a model or data file.
    """
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    module, _, attribute = name.rpartition(".")
    try:
        if "-" in module:  # a file such as DeepPro-Plus.py, which `resolve_name` rejects
            return getattr(importlib.import_module(module), attribute)
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {name!r}: {error}") from error


def add_import_paths(directories: Iterable[str]) -> None:
    """Search these directories for modules first, as a script that is run from them would."""
    for directory in directories:
        if not (path := Path(directory).expanduser().absolute()).is_dir():
            raise InputError(f"import_paths has {directory!r}, which is not a directory")
        if str(path) not in sys.path:
            sys.path.insert(0, str(path))
