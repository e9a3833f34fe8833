"""Sky positions from FITS headers: right and in ICRS, or empty with the reason."""

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits

import dimtrack
from dimtrack.simulate import Target, make_clip

FRAMES = make_clip((40, 32, 48), [Target(5, 8, 0.9, 0.4, snr_db=20, psf=1.2)])[:]
CENTRE = SkyCoord(150, 72, unit="deg")


def cards(lon="RA--", lat="DEC-", frame=CENTRE, first=1, **more):
    """A WCS whose reference pixel is the target's first, at `CENTRE`."""
    second, place = 3 - first, frame.spherical
    return {
        **{f"CTYPE{first}": f"{lon}-TAN", f"CRVAL{first}": place.lon.deg, "CRPIX1": 6},
        **{f"CTYPE{second}": f"{lat}-TAN", f"CRVAL{second}": place.lat.deg, "CRPIX2": 9},
        **{"CDELT1": -1e-3, "CDELT2": 1e-3},
    } | more


def found(folder, header, **options):
    stated = {key: value for key, value in header.items() if value is not None}
    fits.writeto(folder / "a.fits", FRAMES, fits.Header(stated))
    result = dimtrack.detect(folder / "a.fits", **options)
    assert len(result.tracks) == 1
    return result


def arcseconds_off(ra, dec):
    return SkyCoord(ra, dec, unit="deg").separation(CENTRE).arcsec


FK4, FK5 = CENTRE.fk4, CENTRE.transform_to(SkyCoord(0, 0, unit="deg", frame="fk5", equinox="J2024"))


@pytest.mark.parametrize(
    "header",
    [
        cards(),
        cards(first=2),
        cards(RADESYS="J2000"),
        cards(RADECSYS="fk5", EQUINOX="J2000", CUNIT1="Degree", CUNIT2="DEG"),
        cards(frame=FK4, EPOCH=1950.0),
        cards(frame=FK4, RADESYS="FK4"),
        cards(frame=FK5, EQUINOX=2024.0),
        cards("GLON", "GLAT", CENTRE.galactic, first=2),
        cards("ELON", "ELAT", CENTRE.barycentricmeanecliptic),
        cards("ELON", "ELAT", CENTRE.barycentricmeanecliptic, first=2, RADESYS="FK5"),
        cards("SLON", "SLAT", CENTRE.supergalactic),
        cards(CTYPE3="TIME", CDELT3=0.0, CUNIT3="frames"),
        {key: str(value) for key, value in cards().items()},
    ],
)
def test_any_axis_order_and_frame_gives_icrs(tmp_path, header):
    result = found(tmp_path, header)
    track = result.tracks.iloc[0]
    assert arcseconds_off(track.ra0, track.dec0) < 1
    assert arcseconds_off(track.ra1, track.dec1) == pytest.approx(
        3.6 * 39 * np.hypot(0.9, 0.4), 0.01
    )


def test_distortion_is_applied(tmp_path):
    sip = {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": "0.01"}
    header = cards(CTYPE1="RA---TAN-SIP", CTYPE2="DEC--TAN-SIP", **sip)
    track = found(tmp_path, header).tracks.iloc[0]
    expected = 3.6 * np.hypot(35.1 + 0.01 * 35.1**2, 15.6)
    assert arcseconds_off(track.ra1, track.dec1) == pytest.approx(expected, 0.01)


TAN_SIP = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP"}
SIP_TERMS = {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 0.01}
LINEAR_PV = {"PV1_0": 0.0, "PV1_1": 1.0, "PV2_0": 0.0, "PV2_1": 1.0}
QUADRATIC_PV = LINEAR_PV | {"PV1_4": -10.0, "PV1_6": 0.0, "PV2_6": 0.0}  # equals SIP_TERMS


@pytest.mark.parametrize(
    ("keywords", "coefficient", "note"),
    [
        (TAN_SIP | SIP_TERMS | QUADRATIC_PV, 0.01, None),
        (TAN_SIP | SIP_TERMS | LINEAR_PV, 0.01, None),
        (TAN_SIP | QUADRATIC_PV, 0.01, None),
        (SIP_TERMS, 0, "A_2_0 are not applied to ra and dec, since CTYPE doesn't end in -SIP"),
        (SIP_TERMS | {"A_2_0": 0.0}, 0, None),
        (SIP_TERMS | QUADRATIC_PV, 0.01, "A_2_0"),
        (SIP_TERMS | QUADRATIC_PV | {"CTYPE1": "RA---TPV", "CTYPE2": "DEC--TPV"}, 0.01, "PV terms"),
        (TAN_SIP | SIP_TERMS | {"B_0_3": 1e-3}, 0.01, "B_0_3"),
        (TAN_SIP | {"A_2_0": 0.01}, 0, "A_ORDER"),
    ],
)
def test_one_distortion_is_applied_and_unused_sip_is_noted(tmp_path, keywords, coefficient, note):
    result = found(tmp_path, cards(CDELT1=None, CDELT2=None, CD1_1=-1e-3, CD2_2=1e-3, **keywords))
    track, notes = result.tracks.iloc[0], result.summary["input"]["notes"]
    expected = 3.6 * np.hypot(35.1 + coefficient * 35.1**2, 15.6)
    assert arcseconds_off(track.ra1, track.dec1) == pytest.approx(expected, 0.01)
    assert note in notes[0] if note else not notes


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"RADESYS": "GAPPT"}, "GAPPT"),
        ({"CRVAL1": None}, "lacks CRVAL1"),
        ({"CRVAL2": "+72:00:00"}, "CRVAL2 is not a number"),
        ({"CRVAL2": 200.0}, "WCS"),
        ({"CDELT1": None, "CDELT2": None}, "pixel scale"),
        (dict.fromkeys(("CD1_1", "CD1_2", "CD2_1", "CD2_2"), 0.0), "singular"),
        ({"CRVAL1": 0.0, "CRVAL2": 0.0, "OBJCTRA": "10 00 00"}, "placeholder"),
        ({"CTYPE1": "RA---XYZ", "CTYPE2": "DEC--XYZ"}, "XYZ"),
        ({"CTYPE1": "RA", "CTYPE2": "DEC"}, "projection"),
        ({"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN"}, "HPLN"),
        ({"CTYPE2": None}, "WCS"),
    ],
)
def test_an_unusable_wcs_costs_only_the_sky_positions(tmp_path, change, cause):
    result = found(tmp_path, cards() | change)
    assert result.points[["ra", "dec"]].isna().all(axis=None)
    assert cause in " ".join(result.summary["input"]["notes"])
    assert dimtrack.detect_stack(tmp_path / "a.fits", frame_range=(0, 1))["ra"].isna().tolist() == [
        True
    ]


def test_the_frame_is_inherited_and_one_unsolved_file_costs_nothing(tmp_path):
    for number, frame in enumerate(FRAMES):
        header = cards(frame=FK4, CRPIX1=6 + 1e-6 * number, CRVAL1=FK4.ra.deg if number else "?")
        primary = fits.PrimaryHDU(header=fits.Header({"RADESYS": "FK4"}))
        hdus = fits.HDUList([primary, fits.ImageHDU(frame, fits.Header(header))])
        hdus.writeto(tmp_path / f"{number}.fits")
    track = dimtrack.detect(tmp_path).tracks.iloc[0]
    assert arcseconds_off(track.ra0, track.dec0) < 1


@pytest.mark.parametrize("dither", [0, 7])
def test_a_solution_from_before_the_range_holds_only_if_the_scene_stayed(tmp_path, dither):
    rng, (y, x) = np.random.default_rng(0), np.indices((96, 96))
    places = [(5, 8), *rng.uniform(10, 86, (40, 2))]
    stars = sum(300 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 3) for a, b in places)
    frames = rng.normal(100, 3, (12, 96, 96)) + [
        np.roll(stars, dither * (t > 3), 1) for t in range(12)
    ]
    fits.writeto(tmp_path / "a.fits", frames, fits.Header(cards()))
    targets = dimtrack.detect_stack(tmp_path / "a.fits", frame_range=(6, 12))
    if dither:
        assert len(targets) and targets["ra"].isna().all()
    else:
        assert arcseconds_off(targets["ra"], targets["dec"]).min() < 1
