from pathlib import Path

import pytest


@pytest.mark.parametrize(("command", "group"), [("benchmark", "method"), ("train", "trainer")])
@pytest.mark.parametrize(
    "content",
    [b"", b"a:\n\tb: 1\n", b"a: 1\na: 2\n", b"3\n", b"a: \xe9t\xe9\n", b"a: ${b\n", b"a: [1\n"],
)
def test_a_broken_config_gets_one_line_that_names_it(cli, store, command, group, content):
    Path("conf", group).mkdir(parents=True)
    Path("conf", group, "mine.yaml").write_bytes(content)
    run = cli(command, "--config-dir", "conf", f"{group}=mine")
    assert (run.code, run.err.count("\n")) == (2, 1)
    assert ("mine.yaml" if content else f"the {group} config") in run.err
