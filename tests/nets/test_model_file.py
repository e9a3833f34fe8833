import os
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import dimtrack
from dimtrack.errors import InputError
from dimtrack.nets.compact import Compact
from dimtrack.nets.model import Model
from dimtrack.nets.model_file import describe, save_model
from dimtrack.nets.shipped import WEIGHTS

PROFILES = np.random.default_rng(0).normal(size=(5, 512)).astype(np.float32)
repeatable = settings(derandomize=True, deadline=None, database=None)


def edited(tmp_path, **changes):
    torch.save(torch.load(WEIGHTS / "compact.pt") | changes, tmp_path / "edited.pt")
    return tmp_path / "edited.pt"


@settings(repeatable, max_examples=8)
@given(
    channels=st.integers(1, 9),
    dilations=st.lists(st.integers(1, 5), max_size=3),
    normalise=st.sampled_from(["standard", "robust"]),
)
def test_any_architecture_survives_its_file(tmp_path_factory, **arguments):
    network, path = Compact(**arguments), tmp_path_factory.mktemp("model") / "é b.pt"
    model = Model(
        "m",
        network,
        describe("dimtrack.nets.compact.Compact", arguments, network, {"seed": 1}, {"length": 512}),
    )
    model.null_scores(200)
    save_model(model, path)
    loaded = dimtrack.load_model(path)
    assert loaded.card == model.card
    assert loaded.threshold(0.01) == model.threshold(0.01)
    np.testing.assert_array_equal(loaded.predict(PROFILES).score, model.predict(PROFILES).score)


@settings(repeatable, max_examples=25)
@given(share=st.floats(0, 0.999))
def test_a_truncated_file_is_refused(tmp_path_factory, share):
    whole, path = (WEIGHTS / "compact.pt").read_bytes(), tmp_path_factory.mktemp("cut") / "m.pt"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match="not a model file"):
        dimtrack.load_model(path)


def test_a_file_that_would_run_code_is_refused(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match="not plain weights"):
        dimtrack.load_model(edited(tmp_path, training=MakesAFolder()))
    assert not (tmp_path / "ran").exists()


def test_a_class_named_in_a_file_is_not_imported(tmp_path):
    with pytest.raises(InputError, match="--model-class"):
        dimtrack.load_model(
            edited(tmp_path, architecture={"class": "this.Network", "arguments": {}})
        )
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "upgrade dimtrack"),
        ({"weights": {}}, "not a usable dimtrack model"),
        (
            {
                "architecture": {
                    "class": "dimtrack.nets.compact.Compact",
                    "arguments": {"channels": 10**6},
                }
            },
            "not a usable dimtrack model",
        ),
    ],
)
def test_a_file_that_does_not_fit_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        dimtrack.load_model(edited(tmp_path, **changes))


@pytest.mark.parametrize("name", ["resnet8", "compact-clutter"])
def test_onnx_export_agrees_with_torch_at_any_batch_size(cli, name):
    import onnxruntime

    assert cli("export", name, "m.onnx").code == 0
    session = onnxruntime.InferenceSession("m.onnx")
    for batch in (PROFILES[:1] + 500, PROFILES * 30):
        found = session.run(["score", "center", "size"], {"profiles": batch})
        expected = dimtrack.load_model(name).predict(batch)
        np.testing.assert_allclose(
            found, [expected.score, expected.center, expected.size], atol=0.02
        )
    assert "--overwrite" in cli("export", name, "m.onnx").err
