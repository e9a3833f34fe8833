import sys
from pathlib import Path

import pytest

from .data_sets import NETWORKS, get_newest_run, write_data_set


@pytest.fixture(scope="session")
def data_set(tmp_path_factory):
    return write_data_set(tmp_path_factory.mktemp("data_set"))


@pytest.fixture
def train(cli, store, data_set, monkeypatch):
    """Run a short `experiment=segmentation` with the module segmentation_networks importable."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "segmentation_networks", raising=False)
    Path("segmentation_networks.py").write_text(NETWORKS)

    def run(*overrides, network=None, expected_code=0, with_data=True, flags=()):
        arguments = ["experiment=segmentation", "trainer.enable_progress_bar=false"]
        if network:
            arguments += ["model=custom", f"model._target_=segmentation_networks.{network}"]
        if with_data:
            arguments += [f"data.path='{data_set}'", "data.count=64", "trainer.max_epochs=1"]
            arguments += ["data.window=5"] * bool(network)
        result = cli("train", *flags, *arguments, *overrides)
        assert result.code == expected_code, result.err
        return result if expected_code else get_newest_run(store)

    return run
