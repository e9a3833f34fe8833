"""Report a config value that a library's constructor rejects as invalid input."""

import site
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from hydra.errors import InstantiationException
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from dimtrack.errors import InputError

VALUE_ERRORS = (ValueError, MisconfigurationException)
#: Libraries reject values with these too, but a bug in a user's class also causes them.
AMBIGUOUS_ERRORS = (TypeError, RuntimeError, AssertionError, ZeroDivisionError)


@contextmanager
def convert_library_errors(key: str) -> Iterator[None]:
    """Raise an InputError that names `key` if a library rejects a value in the block.

    An exception that dimtrack's or the user's own code raises passes through unchanged.
    """
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, InstantiationException) and cause.__cause__:
            cause = cause.__cause__
        if not _is_library_rejection(cause):
            raise
        raise InputError(f"the {key} config is invalid: {cause}") from cause


def _is_library_rejection(error: BaseException) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if _is_dimtrack_frame(frames[-1]) or not _is_installed_frame(frames[-1]):
        return False
    has_user_code = not all(_is_dimtrack_frame(f) or _is_installed_frame(f) for f in frames)
    return isinstance(error, VALUE_ERRORS if has_user_code else VALUE_ERRORS + AMBIGUOUS_ERRORS)


def _is_dimtrack_frame(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").startswith("dimtrack.")


def _is_installed_frame(frame: FrameType) -> bool:
    """Whether its module is in site-packages or in the standard library."""
    standard_library = Path(traceback.__file__).parent
    directories = [*site.getsitepackages(), site.getusersitepackages(), standard_library]
    path = Path(frame.f_globals.get("__file__", ""))
    return any(path.is_relative_to(str(directory)) for directory in directories)
