"""`score` on awkward input, and against the outputs of the authors' programs."""

import numpy as np
import pytest

from dimtrack.baselines import METHODS, score, to_grey_levels
from dimtrack.errors import InputError

SHAPES = {"image": (64, 72), "frames": (3, 16, 20), "profiles": (2, 40)}
REFERENCE_SETTINGS = {
    "out": {},
    "out_7": {"scales": 7},
    "out_9": {"scales": 9},
    "out_579": {"scales": (5, 7, 9)},
    "out_3579": {"scales": (3, 5, 7, 9)},
    "out_57911": {"scales": (5, 7, 9, 11)},
    "out_paper_formula": {"intensity": "paper"},
}


def run(name, array):
    return score(name, array, **({"window": 5} if METHODS[name].takes == "profiles" else {}))


def sample(name):
    shape = SHAPES[METHODS[name].takes]
    array = np.random.default_rng(0).integers(0, 20, shape, np.uint8)
    array[tuple(length // 2 for length in shape)] = 255
    return array


@pytest.mark.parametrize("case", [1, 2])
@pytest.mark.parametrize("name", METHODS)
def test_reference_outputs(name, case, shared):
    takes = METHODS[name].takes
    prefix = "selfcheck_" if takes == "profiles" else ""
    file = np.load(shared / "baselines" / "reference" / f"{prefix}{name}_{case}.npz")
    given = {key: file[key][()] for key in ("window", "init") if key in file}
    tolerance = 1e-6 if name in ("ipi", "srws", "ntla", "anlpt") else 1e-9
    for key in REFERENCE_SETTINGS.keys() & set(file):
        scores = score(name, file[takes], **given, **REFERENCE_SETTINGS[key])
        assert abs(scores - file[key]).max() <= tolerance * abs(file[key]).max()


@pytest.mark.parametrize("level", [0, 100.3, 4000])
@pytest.mark.parametrize("name", METHODS)
def test_flat_input_has_no_peak(name, level):
    scores = run(name, np.full(SHAPES[METHODS[name].takes], level))
    assert np.ptp(scores) < 1e-9


@pytest.mark.parametrize("name", METHODS)
def test_one_bright_sample_on_black_is_finite(name):
    assert np.isfinite(run(name, 255 * (sample(name) == 255))).all()


@pytest.mark.parametrize("name", METHODS)
def test_type_and_layout_change_nothing(name):
    array = sample(name)
    floats = array.astype(float)
    for other in (floats, array.astype(">u2"), np.asfortranarray(array, np.float32)):
        np.testing.assert_array_equal(run(name, other), run(name, array))
    np.testing.assert_array_equal(floats, array)


@pytest.mark.parametrize("name", [name for name in METHODS if METHODS[name].levels == "0-255"])
def test_other_scales_are_mapped_onto_grey_levels(name):
    array = sample(name)
    for other in (array.astype(np.uint16) * 256, array / 255, array - 1000.0):
        np.testing.assert_allclose(run(name, other), run(name, array), atol=1e-6)


def test_grey_levels():
    assert to_grey_levels([3, 200]).tolist() == [3, 200]
    assert to_grey_levels([0.2, 1]).tolist() == [51, 255]
    assert to_grey_levels([-10, 0, 10]).tolist() == [0, 127.5, 255]


@pytest.mark.parametrize("name", METHODS)
def test_unusable_arrays_are_refused(name):
    array = sample(name)
    with pytest.raises(InputError, match=f"{name}: .*(at least|too small|more than)"):
        run(name, array[(slice(2),) * array.ndim])
    with pytest.raises(InputError, match="NaN"):
        run(name, np.where(array == 255, np.nan, array))
    with pytest.raises(InputError, match="got shape"):
        run(name, array[None])


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("mpcn", {}, "unknown method 'mpcn'; choose from maxmean"),
        ("mpcm", {"scale": 3}, "'scale'; its parameters are scales"),
        ("mpcm", {"scales": [4]}, "must be odd"),
        ("mpcm", {"scales": []}, "scales is empty"),
        ("aagd", {"outer": 5}, "outer must be an integer of at least 7"),
        ("lig", {"k": -1}, "k must be a number of at least 0"),
        ("naf", {}, "window"),
        ("anlpt", {"stride": 60}, "stride must not exceed patch"),
    ],
)
def test_bad_parameters_are_named(name, parameters, message):
    with pytest.raises(InputError, match=message):
        score(name, np.ones((64, 64)), **parameters)


def test_a_patch_matrix_past_the_limit_is_refused():
    with pytest.raises(InputError, match="too large"):
        score("ipi", np.zeros((1500, 1500), np.uint8))
