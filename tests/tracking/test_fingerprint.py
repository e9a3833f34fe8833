from dimtrack.source import imported_sources
from dimtrack.tracking.fingerprint import source_digest
from dimtrack.training.identity import ROOTS

# Python's versions parse or print each of these lines differently.
SOURCE = """
def f(a, *, b=None):
    return f"{a:{b}.2f}{b!r}", "é\\U0001fae8", lambda: []

class C:
    pass
"""


def test_the_digest_is_the_same_in_every_python(tmp_path, monkeypatch):
    (tmp_path / "sample_source.py").write_text(SOURCE, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    assert source_digest(["sample_source"]) == "460256215dfcb579"


def test_the_reuse_hash_covers_the_evaluation_code():
    covered = set(imported_sources(ROOTS["profiles"]))
    assert {"dimtrack.evaluation.profiles", "dimtrack.metrics.profiles"} <= covered
    covered = set(imported_sources(ROOTS["clips"]))
    assert {"dimtrack.detection.verify", "dimtrack.metrics.points"} <= covered
