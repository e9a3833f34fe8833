"""A run's model folder as an MLflow model: a signature and the model file, with nothing pickled."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from mlflow import pyfunc
from mlflow.models import Model as MLflowModel
from mlflow.models import ModelSignature
from mlflow.types import Schema, TensorSpec

from dimtrack.nets.clip_model import ClipModel, input_channels
from dimtrack.nets.model_file import AnyModel, read_model, save_model
from dimtrack.nets.segmentation_model import SegmentationModel
from dimtrack.tracking.artifacts import MODEL_FOLDER, MODEL_NAME
from dimtrack.tracking.fingerprint import code_version
from dimtrack.tracking.runs import Run

OUTPUTS = ("score", "center", "size")


def save_mlflow_model(model: AnyModel, folder: Path, run: Run) -> None:
    """Write the model file and its MLmodel, and list it on the run's page."""
    save_model(model, folder / MODEL_NAME)
    signature = _signature(model)
    described = MLflowModel(artifact_path=MODEL_FOLDER, run_id=run.id, signature=signature)
    pyfunc.add_to_model(described, __name__, data=MODEL_NAME, model_config={"network": None})
    described.save(folder / "MLmodel")
    # dimtrack is not listed as a requirement, since an index may hold another package of that name.
    torch = version("torch").partition("+")[0]
    needs = f"# Also install dimtrack {code_version()} from its source.\ntorch=={torch}\n"
    (folder / "requirements.txt").write_text(needs, encoding="utf-8")
    run.list_model(described.get_tags_dict())


def _signature(model: AnyModel) -> ModelSignature:
    real = np.dtype(np.float32)
    shape: tuple[int, ...]
    if isinstance(model, SegmentationModel):
        shape = (-1, model.adapter.window, -1, -1)
        outputs = [TensorSpec(real, (-1, model.adapter.windowing.map_count, -1, -1), "logits")]
    elif isinstance(model, ClipModel):
        shape = (-1, input_channels(model.window), -1, -1)
        outputs = [TensorSpec(real, (-1, model.map_count, -1, -1), "log_odds")]
    else:
        shape = (-1, -1 if model.any_length else model.length)
        outputs = [TensorSpec(real, (-1,), name) for name in OUTPUTS]
    return ModelSignature(Schema([TensorSpec(real, shape)]), Schema([*outputs]))


class _Predictor:
    def __init__(self, model: AnyModel) -> None:
        self.model = model

    def predict(self, inputs: Any, params: Any = None) -> dict[str, np.ndarray]:
        if isinstance(self.model, SegmentationModel):
            return {"logits": self.model.predict_windows(inputs)}
        if isinstance(self.model, ClipModel):
            return {"log_odds": self.model.maps(inputs)}
        found = self.model.predict(inputs)
        return {name: getattr(found, name) for name in OUTPUTS}


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> _Predictor:
    """MLflow's entry point. A user's own class comes as ``model_config={"network": ...}``."""
    return _Predictor(read_model(Path(path), (model_config or {}).get("network")))
