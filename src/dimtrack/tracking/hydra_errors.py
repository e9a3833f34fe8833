"""Hydra's errors as plain ones that name their cause."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from hydra.errors import HydraException, InstantiationException
from omegaconf.errors import OmegaConfBaseException

from dimtrack.errors import InputError


class _Refusal(BaseException):
    """Carries an error out of a Hydra callback, where an Exception would only be a warning."""


@contextmanager
def refusing() -> Iterator[None]:
    """For use in a Hydra callback, whose error should stop the launch."""
    try:
        yield
    except Exception as error:
        raise _Refusal from error


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise Hydra's complaints as InputError, and users' own errors as themselves."""
    try:
        yield
    except (_Refusal, InstantiationException) as error:
        raise (error.__cause__ or InputError(str(error))) from None
    except Exception as error:
        if file := _config_being_read(error):
            raise InputError(f"{file} can't be read as a YAML config: {error}") from error
        if not isinstance(error, HydraException | OmegaConfBaseException):
            raise
        message = str(error).split("Config search path:")[0].split("To append to your config")[0]
        raise InputError(message or error.__cause__) from error


def _config_being_read(error: BaseException | None) -> str | None:
    """The file in whose reading an error arose, which Hydra's messages often leave out."""
    while error is not None:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_qualname == "FileConfigSource.load_config":
                return getattr(frame.f_locals.get("f"), "name", None)
        error = error.__cause__
    return None
