import errno

import pytest

from dimtrack.io.destination import Destination


def save(folder, text, overwrite=False, then=None):
    with Destination(folder, overwrite=overwrite).staging() as staging:
        (staging / "table.csv").write_text(text)
        if then:
            raise then
        (staging / "summary.json").write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_results_are_replaced_only_on_request_and_other_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    save(tmp_path, "old")
    with pytest.raises(FileExistsError, match="--overwrite"):
        save(tmp_path, "new")
    save(tmp_path, "new", overwrite=True)
    assert contents(tmp_path) == {"notes.txt": "mine", "table.csv": "new", "summary.json": "new"}


def test_a_file_of_the_same_name_counts_as_other_results(tmp_path):
    (tmp_path / "table.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"table\.csv"):
        save(tmp_path, "new")
    assert contents(tmp_path) == {"table.csv": "mine"}


@pytest.mark.parametrize("stop", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_save_that_stops_leaves_what_was_there(stop, tmp_path):
    save(tmp_path / "kept", "old")
    for name in ("kept", "fresh"):
        with pytest.raises(type(stop)):
            save(tmp_path / name, "new", overwrite=True, then=stop)
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
    assert contents(tmp_path / "kept") == {"table.csv": "old", "summary.json": "old"}
