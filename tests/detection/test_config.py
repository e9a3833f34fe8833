"""The tuned numbers can be changed, are recorded, and are all in use."""

import re
from pathlib import Path

import pytest

import dimtrack
from dimtrack.config import Config
from dimtrack.errors import InputError
from dimtrack.simulate import Target, make_clip


def test_a_change_takes_effect_and_the_summary_records_all_numbers():
    clip = make_clip((64, 32, 32), [Target(4, 4, 0.3, 0.3, 10)])
    plain, strict = dimtrack.detect(clip), dimtrack.detect(clip, config={"evidence_offset": 1e6})
    assert len(plain.tracks) and strict.tracks.empty
    assert strict.summary["settings"]["config"] == Config(evidence_offset=1e6)._asdict()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"spotz": 3}, "no 'spotz'; try 'spot_z'"),
        ({"spot_z": "3"}, "finite number"),
        ({"spot_z": float("nan")}, "finite number"),
        ({"smear": -1}, "negative"),
    ],
)
def test_a_wrong_name_or_value_is_refused(config, message):
    with pytest.raises(InputError, match=message):
        dimtrack.detect(make_clip((16, 8, 8)), config=config)


def test_every_number_is_used():
    source = "".join(
        path.read_text("utf-8") for path in Path(dimtrack.__file__).parent.rglob("*.py")
    )
    assert set(Config._fields) <= set(re.findall(r"config\.(\w+)", source))


def test_hydra_sweeps_it(cli, store):
    sweep = "+method.config.evidence_offset=-3,1e6"
    done = cli(
        "benchmark",
        "-m",
        "method=auto",
        "data=scoreboard",
        "data.row=changing_gain",
        "data.clips=1",
        sweep,
    )
    assert done.code == 0
    experiments = [experiment.experiment_id for experiment in store.client.search_experiments()]
    runs = [
        run.data
        for run in store.client.search_runs(experiments)
        if "default/pd" in run.data.metrics
    ]
    assert sorted(round(run.metrics["default/pd"]) for run in runs) == [0, 1]
