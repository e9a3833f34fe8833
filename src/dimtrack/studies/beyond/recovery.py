"""Recovery against SNR: the paper's method, auto without and with its search, and an oracle."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dimtrack.api.models import load_verifier, profile_model
from dimtrack.detection import pipeline
from dimtrack.detection.settings import Settings
from dimtrack.evaluation.sensitivity import Detector, Experiment, measure_sensitivity
from dimtrack.io import ArraySequence
from dimtrack.report.sensitivity import methods_figure
from dimtrack.simulate.injection import Injected
from dimtrack.simulate.scenes import LEVEL, WHITE_SIGMA, make_clip
from dimtrack.simulate.spots import stamp
from dimtrack.simulate.standins import STANDINS
from dimtrack.studies.study import Study

METHODS = {
    "paper": Settings(method="paper"),
    "auto, search off": Settings(search="off"),
    "auto": Settings(),
}


def run(study: Study) -> None:
    # At sequence 3's speed a target stays 50 frames on a pixel, which suits the paper's networks.
    shape, trials = ((512, 32, 32), 6) if study.quick else (STANDINS[3].shape, 56)
    footage = ArraySequence(make_clip(shape)[:])
    speed = float(f"{0.95 * (shape[1] - 1) / (shape[0] - 1):.3g}")
    experiment = Experiment((speed,), trials=trials, psf=0.5)
    found = {name: measure_sensitivity(footage, how, experiment) for name, how in _detectors()}
    setting = (
        f"{' × '.join(map(str, shape))} frames of white noise, with {trials} targets a method "
        f"(psf 0.5, {speed:g} pixels a frame) on random paths across the frame."
    )
    columns = {}
    for name, one in found.items():
        limits = one.limits.set_index("share")[["snr_db", "snr_db_low", "snr_db_high"]].round(1)
        columns[name] = {
            str(column).replace("snr_db", f"{share:.0%} limit, dB"): value
            for share, row in limits.to_dict("index").items()
            for column, value in row.items()
        }
    study.table(
        "limits",
        pd.DataFrame(columns).T.reset_index(names="method"),
        f"The SNR at which half and nine tenths are recovered, with 90% intervals; inf if "
        f"that share is not reached. {setting}",
    )
    shares = pd.concat({name: one.recovery for name, one in found.items()}, names=["method", None])
    study.table(
        "recovery",
        shares.reset_index("method").drop(columns=["speed", "peak"]),
        "Targets recovered at each SNR. Each method's SNRs are chosen to fall near its limits.",
    )
    study.figure("recovery", methods_figure(found), f"Recovery against SNR. {setting}")


def _detectors() -> Iterator[tuple[str, Detector]]:
    for name, settings in METHODS.items():
        yield name, _ours(settings)
    yield "oracle", _oracle


def _ours(settings: Settings) -> Detector:
    networks = (
        profile_model(None, None, settings.method),
        load_verifier(None, None, settings.method),
    )
    return lambda clip: pipeline.run(clip, settings, *networks).points


def _oracle(clip: Injected) -> pd.DataFrame:
    """A matched filter that knows each path, the spot and the noise, and so makes just one test."""
    frames, seen = clip[:], []
    for number, target in enumerate(clip.targets):
        *where, signal = stamp(target, clip.ticks, *clip.shape[1:])
        z = signal @ (frames[tuple(where)] - LEVEL) / WHITE_SIGMA / np.linalg.norm(signal)
        if z > -ndtri(Settings.false_alarms):
            seen.append(number)
    return clip.truth[clip.truth["target"].isin(seen)].rename(columns={"target": "track"})
