"""The database file that a SQLite tracking URI names."""

import re
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.util import asbool

from dimtrack.errors import InputError


def is_sqlite_uri(uri: str) -> bool:
    return re.match(r"sqlite(\+\w+)?:", uri) is not None


def get_database_path(uri: str) -> Path:
    """Return the absolute path of the file; the URI's query is for the driver."""
    try:
        url = make_url(uri)
        if _has_file_uri(url):
            filename = str(url.database).removeprefix("file:")
            return (
                Path.from_uri(f"file:{filename}") if filename[:1] == "/" else Path.cwd() / filename
            )
    except (ArgumentError, ValueError) as error:
        raise _create_uri_error(uri) from error
    if url.host or not url.database or url.database == ":memory:":
        raise _create_uri_error(uri)
    return Path(url.database).absolute()


def make_absolute_uri(uri: str) -> str:
    """Return a URI with the same file and query that is valid in any working directory."""
    path, url = get_database_path(uri), make_url(uri)
    return url.set(database=path.as_uri() if _has_file_uri(url) else str(path)).render_as_string()


def _has_file_uri(url: URL) -> bool:
    """Whether it has the form ``sqlite:///file:PATH?uri=true``, which SQLite itself parses."""
    return str(url.database).startswith("file:") and asbool(url.query.get("uri", False))


def _create_uri_error(uri: str) -> InputError:
    return InputError(
        f"MLFLOW_TRACKING_URI={uri} names no database file; use sqlite:///relative/mlflow.db or "
        "sqlite:////absolute/mlflow.db"
    )
