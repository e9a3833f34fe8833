"""The MLflow store: SQLite in ``data/``, or whatever ``MLFLOW_TRACKING_URI`` names."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from mlflow.utils import get_results_from_paginated_fn
from sqlalchemy.exc import ArgumentError, DBAPIError

from dimtrack.errors import InputError
from dimtrack.tracking.sqlite_uri import get_database_path, is_sqlite_uri, make_absolute_uri

PAGE_SIZE = 1000
BESIDE_DATABASE = "dimtrack.artifacts_beside_database"
ARTIFACT_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True)
class Store:
    """Where runs are logged (`uri`), and the local `folder` for work in progress."""

    uri: str
    folder: Path

    @classmethod
    def from_environment(cls) -> Self:
        folder = Path.cwd() / "data"
        uri = os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///data/mlflow.db"
        if is_sqlite_uri(uri):
            return cls(make_absolute_uri(uri), get_database_path(uri).parent)
        if not (uri.startswith("databricks") or "://" in uri) or uri.startswith("file:"):
            raise InputError(
                f"MLFLOW_TRACKING_URI={uri} names a folder, which MLflow no longer accepts; "
                "use sqlite:///path/to/mlflow.db or a server's http:// address"
            )
        return cls(uri, folder)

    @property
    def database(self) -> Path | None:
        """The SQLite file, or None for a server."""
        return get_database_path(self.uri) if is_sqlite_uri(self.uri) else None

    @cached_property
    def client(self) -> MlflowClient:
        """A client; an embedded store is created, or repaired after a move, on first use."""
        with self.plain_errors(), self._alone():
            try:
                client = MlflowClient(self.uri, registry_uri=self.uri)
            except (ValueError, ArgumentError, ImportError) as error:  # the last: no such driver
                raise InputError(f"MLFLOW_TRACKING_URI cannot be used: {error}") from error
            if self.database:
                _follow_move(self.database)
            return client

    def __reduce__(self) -> tuple[type[Self], tuple[str, Path]]:
        return type(self), (self.uri, self.folder)  # other processes make their own client

    def experiment_id(self, name: str) -> str:
        """The experiment of that name, created if need be."""
        if not (isinstance(name, str) and name):
            raise InputError(f"tracking.experiment must be a non-empty string, got {name!r}")
        client = self.client
        with self.plain_errors(), self._alone():
            if client.get_experiment_by_name(name) is None:
                self._create_experiment(name)
            experiment = client.get_experiment_by_name(name)
        assert experiment is not None
        if experiment.lifecycle_stage != "active":
            raise InputError(
                f"the MLflow experiment {name!r} is deleted; restore it or use another"
            )
        return experiment.experiment_id

    def search(self, status: str | None = None, **tags: str) -> list[Run]:
        """The runs of every experiment with this status and these tags, newest first.

        A tag without a dot in its name is one of ours, ``dimtrack.*``.
        """
        if self.database and not self.database.exists():
            return []
        terms = [f"tags.`{k if '.' in k else f'dimtrack.{k}'}` = '{v}'" for k, v in tags.items()]
        query = " and ".join(terms + [f"attributes.status = '{status}'"] * bool(status))
        with self.plain_errors():
            experiments = _all_pages(self.client.search_experiments)
            ids = [experiment.experiment_id for experiment in experiments]
            return _all_pages(partial(self.client.search_runs, ids, query)) if ids else []

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Raise MLflow's and the database's errors as an OSError that names the store."""
        try:
            yield
        except (MlflowException, DBAPIError, sqlite3.Error) as error:
            cause = str(error).splitlines()[0]
            raise OSError(f"the MLflow store {self.database or 'server'}: {cause}") from error

    def _create_experiment(self, name: str) -> None:
        if self.database:
            location = (self.folder / "artifacts" / quote(name, safe="")).as_uri()
            self.client.create_experiment(name, location, {BESIDE_DATABASE: "true"})
            return
        try:
            self.client.create_experiment(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # a job elsewhere was first
                raise

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two processes that create one SQLite store at once break each other's migration."""
        if not self.database:
            yield
            return
        self.make_folder()
        # MLflow would retry an unusable database for minutes; SQLite itself says why at once.
        with FileLock(f"{self.database}.lock"), closing(sqlite3.connect(self.database)) as probe:
            probe.execute("PRAGMA schema_version")
            yield

    def make_folder(self, *parts: str) -> Path:
        """Create a folder under `folder`, or say that the store cannot be written."""
        path = self.folder.joinpath(*parts)
        try:
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OSError(f"cannot write the store in {self.folder}: {error.strerror}") from error
        return path


def _all_pages(search: Callable[..., Any]) -> list[Any]:
    return get_results_from_paginated_fn(
        lambda count, token: search(max_results=count, page_token=token), PAGE_SIZE
    )


def _follow_move(database: Path) -> None:
    """MLflow stores absolute artifact paths; point ours at the folder beside the database."""
    root = (database.parent / "artifacts").as_uri()
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        locations = connection.execute(
            "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
            "WHERE key = ?",
            [BESIDE_DATABASE],
        )
        for old in {location.rpartition("/")[0] for (location,) in locations} - {root}:
            for table, column in ARTIFACT_COLUMNS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": f"{old}/", "new": f"{root}/"},
                )
