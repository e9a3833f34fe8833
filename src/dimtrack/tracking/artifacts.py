"""Model files in the store, by their ``runs:/`` and ``models:/`` names."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow.artifacts import download_artifacts

from dimtrack.errors import InputError
from dimtrack.tracking.runs import Run
from dimtrack.tracking.store import Store

MODEL_FOLDER, MODEL_NAME = "model", "model.pt"
REGISTRY_URI = re.compile(
    r"models:/(?P<model>[^/@]+)(@(?P<alias>[^/@]+)|/(?P<version>[^/@]+))(/(?P<path>[^/].*)?)?"
)


@contextmanager
def fetch_model(name: str) -> Iterator[Path]:
    """Yield a temporary copy of the model file that `name` stands for."""
    store = Store.from_environment()
    if store.database and not store.database.exists():
        raise InputError(f"cannot load {name}: there is no MLflow store at {store.database}")
    if name.startswith("runs:/"):
        run_id, _, artifact = name.removeprefix("runs:/").partition("/")
        with Run.named(store, run_id).fetch(artifact or f"{MODEL_FOLDER}/{MODEL_NAME}") as path:
            yield _model_file(path)
        return
    match = REGISTRY_URI.fullmatch(name)
    if not match:
        raise InputError(
            f"{name} is not models:/<name>/<version>, models:/<name>/latest or "
            "models:/<name>@<alias>"
        )
    with tempfile.TemporaryDirectory() as directory:
        # MLflow resolves a models:/ URI only in the process's global registry, so it is done here.
        with store.plain_errors():
            version = _resolve_version(store, match["model"], match["alias"], match["version"])
            source = store.client.get_model_version_download_uri(match["model"], version)
            path = Path(download_artifacts(source, dst_path=directory, tracking_uri=store.uri))
        yield _model_file(path / (match["path"] or ""))


def _resolve_version(store: Store, model: str, alias: str | None, version: str) -> str:
    """Return the number of `alias`, or of `version`: a number, "latest" or a stage."""
    if alias:
        return store.client.get_model_version_by_alias(model, alias).version
    if version.isdecimal():
        return version
    numbers = [
        int(latest.version)
        for latest in store.client.get_registered_model(model).latest_versions or []  # per stage
        if version.lower() in ("latest", latest.current_stage.lower())
    ]
    if not numbers:
        raise InputError(f"the registered model {model} has no version or stage {version!r}")
    return str(max(numbers))


def _model_file(path: Path) -> Path:
    return path / MODEL_NAME if path.is_dir() else path
