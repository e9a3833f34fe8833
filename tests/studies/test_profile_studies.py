from pathlib import Path

import pandas as pd
import pytest

STUDIES = ["figure5", "figure6", "table2", "table3", "table10", "table11", "figure14"]


def test_quick_studies_train_once_and_show_the_paper_beside_ours(cli, store, tiny):
    names = [*(f"paper1-{name}" for name in STUDIES), "beyond-noise"]
    result = cli(
        "reproduce", *names, "--quick", "--out", "out", *(f"--set={word}" for word in tiny)
    )
    assert result.code == 0, result.err
    trained = store.search(kind="training")
    assert len(trained) == 2 + 1 + 5 + 1
    assert {run.info.run_name for run in store.search(kind="study")} == {
        f"{n} (quick)" for n in names
    }

    table = pd.read_csv("out/paper1-table2/table2_auc.csv").set_index("snr")
    assert table.loc[-3, "paper resnet8"] == 0.9393
    assert table["limit"].mean() == pytest.approx(0.982, abs=0.02)
    ablations = pd.read_csv("out/paper1-table11/table11.csv").set_index("network")
    assert ablations.loc["CNN-1D", "paper iou_accuracy"] == 0.6458
    assert ablations.loc["CNN-1D", "runs"] in {run.info.run_id for run in trained}
    for suffix in ("md", "tex"):
        assert "not the full result" in Path(f"out/paper1-table3/table3_auc.{suffix}").read_text()
    figures = {path.name for path in Path("out").glob("*/figure*.p*")}
    assert figures == {f"figure{n}.{s}" for n in (5, 6, 7, 8, 12, 13, 14) for s in ("png", "pdf")}


def test_the_cpu_budget_is_named_wherever_its_runs_are_shown(cli, store, tiny):
    small = [f"--set={word}" for word in tiny]
    assert cli("reproduce", "paper1-figure6", "--budget", "cpu", "--out", "out", *small).code == 0
    assert "CPU budget" in Path("out/paper1-figure6/convergence.tex").read_text()
    assert cli("compare").out.count("budget=cpu") == 2


def test_studies_are_listed_and_unknown_ones_refused(cli):
    assert "paper1-table2" in cli("reproduce", "--list").out
    result = cli("reproduce", "table99")
    assert result.code == 2
    assert "paper1-table2" in result.err
