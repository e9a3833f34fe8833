import subprocess
import sys

import pytest

from dimtrack.cli import COMMANDS


def test_help_imports_nothing_heavy():
    script = "import sys, dimtrack.cli; assert not {'numpy', 'torch', 'mlflow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, name):
    result = cli(name, "--help")
    assert result.code == 0
    assert name in result.out


@pytest.mark.parametrize("model", ["resnet9", "missing.pt", "runs:/0123"])
def test_an_unknown_model_is_one_line(cli, model):
    result = cli("evaluate", model)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert model in result.err
