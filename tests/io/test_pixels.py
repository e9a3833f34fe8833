"""What files say about their pixels: range, polarity, orientation, blanks, links and loss."""

import struct
from pathlib import Path

import av
import h5py
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image, ImageOps

from dimtrack import open_sequence
from dimtrack.errors import InputError
from dimtrack.io.folders import source_files

from .. import writers

RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32).repeat(2, axis=0)


def luma_video(path, codec, pixels, colour_range=0, options=None):
    planes = np.stack([RAMP, *np.full((2, *RAMP.shape), 128, np.uint8)])
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25, options=options)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *RAMP.shape, pixels
        stream.cctx.color_range = colour_range
        for _ in range(3):
            frame = av.VideoFrame.from_ndarray(planes, "yuv444p")
            file.mux(stream.encode(frame.reformat(format=pixels)))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize("channel", [None, 1])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[("a.nut", ("rawvideo", form)) for form in ("yuv420p", "yuyv422", "uyvy422", "nv12")],
        *[("a.mkv", ("ffv1", "yuv422p", tag)) for tag in (0, 1, 2)],
        ("a.mp4", ("libx264", "yuv420p", 1, {"qp": "0"})),
    ],
)
def test_luma_is_returned_as_stored(tmp_path, name, encoding, channel):
    frames = open_sequence(luma_video(tmp_path / name, *encoding), channel=channel)
    np.testing.assert_allclose(frames[1], RAMP, atol=0 if channel is None else 1)


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
@pytest.mark.parametrize("turned", [False, True])
def test_video_follows_its_display_matrix(tmp_path, signs, turned):
    def matrix(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    path = luma_video(tmp_path / "a.mp4", "libx264", "yuv420p", options={"qp": "0"})
    a, b, c, d = (0, *signs, 0) if turned else (signs[0], 0, 0, signs[1])
    head, mark, rest = path.read_bytes().partition(b"tkhd")
    path.write_bytes(head + mark + rest.replace(matrix(1, 0, 0, 1), matrix(a, b, c, d), 1))
    y, x = np.indices(RAMP.shape)
    column, row = a * x + c * y, b * x + d * y
    np.testing.assert_array_equal(
        open_sequence(path)[0][row - row.min(), column - column.min()], RAMP
    )


def tagged(path, pixels, orientation, **options):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(pixels).save(path, exif=exif, **options)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_images_and_tiff_follow_their_orientation_tag(tmp_path, orientation):
    tagged(tmp_path / "a.png", RAMP, orientation)
    tagged(tmp_path / "a.jpg", RAMP, orientation, quality=100)
    tag = (274, "H", 1, orientation, True)
    tifffile.imwrite(tmp_path / "a.tif", np.stack([RAMP] * 5), extratags=[tag])
    with Image.open(tmp_path / "a.png") as image:
        shown = np.asarray(ImageOps.exif_transpose(image))
    for name in ("a.png", "a.jpg", "a.tif"):
        np.testing.assert_allclose(open_sequence(tmp_path / name)[-1], shown, atol=2)


def test_a_series_keeps_its_first_orientation_when_the_camera_tilts(tmp_path):
    for number, orientation in enumerate((6, 6, 3, 1)):
        tagged(tmp_path / f"{number}.png", RAMP, orientation)
    np.testing.assert_array_equal(open_sequence(tmp_path)[:], [np.rot90(RAMP, -1)] * 4)


@pytest.mark.parametrize("degrees", [0, 90, -90])
@pytest.mark.parametrize(("mirrored", "upturned"), [(0, 1), (1, 0)])
def test_cine_follows_its_flips_and_turn(frames, tmp_path, degrees, mirrored, upturned):
    writers.cine(tmp_path / "a.cine", frames, flips=(mirrored, upturned), degrees=degrees)
    expected = np.rot90(np.flip(frames, 2 if mirrored else 1), degrees // 90, (1, 2))
    np.testing.assert_array_equal(open_sequence(tmp_path / "a.cine")[:], expected)


@pytest.mark.parametrize(
    ("dtype", "white", "options"),
    [("u1", 255, {}), ("u2", 65535, {"compression": "zlib"}), ("f4", 0, {}), ("i2", -1, {})],
)
def test_white_is_zero_is_inverted(tmp_path, dtype, white, options):
    shown = np.stack([RAMP] * 5).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", white - shown, photometric="miniswhite", **options)
    np.testing.assert_array_equal(open_sequence(tmp_path / "a.tif")[:], shown)


def test_a_mask_of_booleans_means_what_its_writer_meant(tmp_path):
    tifffile.imwrite(tmp_path / "array.tif", RAMP > 200)
    tifffile.imwrite(
        tmp_path / "drawn.tif", RAMP <= 200, photometric="miniswhite", software="paint"
    )
    Image.fromarray(RAMP > 200).save(tmp_path / "pillow.tif")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(open_sequence(path)[0], RAMP > 200)


def test_colours_that_are_not_rgb(tmp_path):
    pixels = np.dstack([RAMP, RAMP * 0 + 128, RAMP * 0 + 128, RAMP])
    tifffile.imwrite(tmp_path / "a.tif", pixels[..., :3], photometric="ycbcr", subsampling=(1, 1))
    np.testing.assert_array_equal(open_sequence(tmp_path / "a.tif")[0], RAMP)
    tifffile.imwrite(tmp_path / "b.tif", pixels, photometric="separated")
    with pytest.raises(InputError, match="CMYK"):
        open_sequence(tmp_path / "b.tif")


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.parametrize(
    ("dtype", "scale", "zero"),
    [("i2", 1, 0), ("i2", 1, 32768), ("i2", 0.5, 10), ("i4", 1, 2**31), ("u1", 1, -128)],
)
def test_fits_blanks_are_nan_under_any_scaling(tmp_path, kind, dtype, scale, zero):
    stored = np.stack([RAMP] * 5).astype(dtype)
    hdu = kind(stored)
    hdu.header.update(BLANK=7, XSCALE=scale, XZERO=zero)  # or astropy would scale the data itself
    hdu.writeto(path := tmp_path / "a.fits")
    path.write_bytes(path.read_bytes().replace(b"XSCALE", b"BSCALE").replace(b"XZERO", b"BZERO"))
    expected = np.where(stored == 7, np.nan, zero + scale * stored.astype(float))
    np.testing.assert_array_equal(open_sequence(path)[:], expected)


def test_blanks_in_tiff_and_hdf5(tmp_path):
    stored = np.stack([RAMP] * 9)
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(42113, "s", 0, "7", True)])
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("frames", data=stored).attrs["_FillValue"] = np.uint8(7)
    for path in tmp_path.iterdir():
        found = open_sequence(path, time_axis=0)[:]
        np.testing.assert_array_equal(found, np.where(stored == 7, np.nan, stored))


@pytest.fixture
def linked(frames, tmp_path, monkeypatch):
    """A master file elsewhere than the working directory, whose frames lie in images.h5."""
    monkeypatch.chdir(Path.home())
    writers.hdf5(tmp_path / "images.h5", frames)
    with h5py.File(tmp_path / "master.nxs", "w") as file:
        file["detector/mask"] = frames[0]
        yield file


@pytest.mark.parametrize("kind", ["external", "external group", "virtual"])
def test_hdf5_frames_in_another_file(frames, linked, tmp_path, kind):
    if kind == "virtual":
        layout = h5py.VirtualLayout(frames.shape, frames.dtype)
        layout[:] = h5py.VirtualSource("images.h5", "camera/frames", frames.shape)
        linked.create_virtual_dataset("entry/data", layout)
    else:
        target = "camera" if "group" in kind else "camera/frames"
        linked["entry/data"] = h5py.ExternalLink("images.h5", target)
    linked.close()
    master, images = tmp_path / "master.nxs", tmp_path / "images.h5"
    with open_sequence(master) as sequence:
        np.testing.assert_array_equal(sequence[:], frames)
        assert list(sequence.files) == source_files([master]) == [master, images]
    images.unlink()
    with pytest.raises(InputError, match=r"images\.h5.* is missing"):
        open_sequence(master)


@pytest.mark.parametrize("name", [None, "/a/frames", "b/hard", "b/soft", "b/loop/b/group/frames"])
def test_hdf5_frames_under_any_of_their_names(frames, tmp_path, name):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a/frames"], file["b/seconds"] = frames, np.arange(30) / 2
        file["b/hard"], file["b/loop"] = file["a/frames"], file["/"]
        file["b/soft"], file["b/group"] = h5py.SoftLink("/a/frames"), h5py.SoftLink("/a")
    sequence = open_sequence(tmp_path / "a.h5", dataset=name)
    np.testing.assert_array_equal(sequence[:], frames)
    assert sequence.times[1] == 0.5


NOISE = np.random.default_rng(0).normal(100, 9, (5, 32, 32))
BYTES = NOISE.astype(np.uint8)


def compressed(pixels, **options):
    return lambda path: fits.CompImageHDU(pixels, **options).writeto(path)


@pytest.mark.parametrize(
    ("name", "write", "lossy"),
    [
        ("a.tif", lambda path: tifffile.imwrite(path, BYTES, compression="jpeg"), True),
        ("a.tif", lambda path: tifffile.imwrite(path, BYTES, compression="lzw"), False),
        ("a.png", lambda path: Image.fromarray(BYTES[0]).save(path, "JPEG"), True),
        ("a.webp", lambda path: tagged(path, BYTES[0], 1), True),
        ("a.webp", lambda path: tagged(path, BYTES[0], 1, lossless=True), False),
        ("a.mkv", lambda path: writers.video(path, BYTES), False),
        ("a.avi", lambda path: writers.video(path, BYTES, "mpeg4", "yuv420p"), True),
        ("a.fits", compressed(NOISE), True),
        ("a.fits", compressed(NOISE, compression_type="GZIP_2", quantize_level=0), False),
        ("a.fits", compressed(BYTES), False),
        ("a.fits", compressed(BYTES[0], compression_type="HCOMPRESS_1", hcomp_scale=4), True),
        ("a.h5", lambda path: writers.hdf5(path, NOISE, scaleoffset=1), True),
        ("a.h5", lambda path: writers.hdf5(path, NOISE, compression="gzip"), False),
    ],
)
def test_lossy_codecs_are_known_by_content(tmp_path, name, write, lossy):
    write(tmp_path / name)
    assert open_sequence(tmp_path / name).lossy is lossy
