"""Colour, axis order and files that hold more than the frames."""

import h5py
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from astropy.io import fits
from PIL import Image

from dimtrack import open_sequence
from dimtrack.errors import InputError

from .. import writers


def read(path, **options):
    return open_sequence(path, **options)[:]


@pytest.fixture
def colour(frames):
    """Red, green and blue whose mean is `frames`."""
    return np.stack([frames + 30, frames - 10, frames - 20], axis=-1)


COLOUR_WRITERS = {
    "last.npy": np.save,
    "planar.npy": lambda path, rgb: np.save(path, np.moveaxis(rgb, 3, 1)),
    "alpha.npy": lambda path, rgb: np.save(path, rgb[..., [0, 1, 2, 0]]),
    "rgb.tif": lambda path, rgb: tifffile.imwrite(path, rgb, photometric="rgb"),
    "planar.tif": lambda path, rgb: tifffile.imwrite(
        path, np.moveaxis(rgb, 3, 1), photometric="rgb", planarconfig="separate"
    ),
    "rgb.ser": lambda path, rgb: writers.ser(path, rgb, colour=100),
    "bgr.ser": lambda path, rgb: writers.ser(path, rgb[..., ::-1], colour=101),
    "rgb.cine": writers.cine,
    "rgb.mat": lambda path, rgb: scipy.io.savemat(path, {"video": np.moveaxis(rgb, 0, 3)}),
    "png": writers.folder(".png", lambda path, rgb: path.write_bytes(imagecodecs.png_encode(rgb))),
    "fits": writers.folder(".fit", lambda path, rgb: fits.writeto(path, np.moveaxis(rgb, 2, 0))),
}


@pytest.mark.parametrize("name", COLOUR_WRITERS)
def test_colour_becomes_grey_at_full_depth(name, colour, frames, tmp_path):
    COLOUR_WRITERS[name](tmp_path / name, colour)
    np.testing.assert_array_equal(read(tmp_path / name), frames, strict=True)
    np.testing.assert_array_equal(read(tmp_path / name, channel=0), frames + 30)


@pytest.mark.parametrize("name", ["a.ser", "a.cine", "a.fits", "a.npy"])
def test_a_bayer_pattern_vanishes_and_a_spot_stays_put(name, tmp_path):
    mosaic, path = np.tile(np.uint16([[400, 100], [100, 200]]), (5, 6, 8)), tmp_path / name
    mosaic[:, 5, 7] += 160
    {
        "a.ser": lambda: writers.ser(path, mosaic, colour=8),
        "a.cine": lambda: writers.cine(path, mosaic, mosaic=True),
        "a.fits": lambda: fits.writeto(path, mosaic, fits.Header({"BAYERPAT": "RGGB"})),
        "a.npy": lambda: np.save(path, mosaic),
    }[name]()
    expected = np.full((12, 16), 200)
    expected[4:7, 6:9] += 10 * np.outer([1, 2, 1], [1, 2, 1])
    np.testing.assert_array_equal(read(path, bayer=name == "a.npy")[2], expected)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("flag", [0, 1])
def test_ser_byte_order_follows_the_pixels_whatever_the_flag(order, flag, frames, tmp_path):
    writers.ser(tmp_path / "a.ser", frames, order=order, flag=flag)
    np.testing.assert_array_equal(read(tmp_path / "a.ser"), frames)


def test_a_ser_file_whose_capture_crashed_counts_as_truncated(frames, tmp_path):
    writers.ser(tmp_path / "a.ser", frames, count=0)
    with pytest.raises(InputError, match="30 frames are intact"):
        read(tmp_path / "a.ser")
    np.testing.assert_array_equal(read(tmp_path / "a.ser", allow_truncated=True), frames)


def test_ten_bit_cine_unpacks(frames, tmp_path):
    writers.cine(tmp_path / "a.cine", frames // 4, packed=10)
    np.testing.assert_array_equal(read(tmp_path / "a.cine"), frames // 4)


def test_photron_opens_by_either_file_and_names_a_missing_one(frames, tmp_path):
    writers.photron(tmp_path / "a.mraw", frames)
    np.testing.assert_array_equal(read(tmp_path / "a.cihx"), frames)
    (tmp_path / "a.cihx").unlink()
    with pytest.raises(InputError, match=r"needs a\.cihx or \.cih"):
        read(tmp_path / "a.mraw")


def test_an_unclear_time_axis_is_asked_for_unless_it_is_labelled(frames, tmp_path, as_if_large):
    path = tmp_path / "a.h5"
    writers.hdf5(path, writers.time_last(frames[:6]))
    with pytest.raises(InputError, match=r"20 x 24 x 6 .* --time-axis 2 reads 6 frames"):
        read(path)
    np.testing.assert_array_equal(read(path, time_axis=-1), frames[:6])
    with h5py.File(path, "r+") as file:
        for dimension, label in zip(file["camera/frames"].dims, ("y", "x", "time"), strict=True):
            dimension.label = label
    np.testing.assert_array_equal(read(path), frames[:6])


def test_a_mat_file_with_time_first_is_asked_about(frames, tmp_path):
    long = np.tile(frames, (3, 1, 1))
    scipy.io.savemat(tmp_path / "a.mat", {"run": {"frames": long, "note": "text"}})
    with pytest.raises(InputError, match="--time-axis"):
        read(tmp_path / "a.mat")
    np.testing.assert_array_equal(read(tmp_path / "a.mat", time_axis=0, dataset="run.frames"), long)


@pytest.mark.parametrize("name", ["a.npz", "a.h5", "a.mat", "a.fits"])
def test_several_data_sets_are_listed_and_one_can_be_chosen(name, frames, tmp_path):
    path, arrays = tmp_path / name, {"LEFT": frames, "RIGHT": frames + 1}
    if name == "a.npz":
        np.savez(path, **arrays)
    elif name == "a.h5":
        with h5py.File(path, "w") as file:
            file.update(arrays)
    elif name == "a.mat":
        scipy.io.savemat(path, {key: writers.time_last(a) for key, a in arrays.items()})
    else:
        cubes = [fits.ImageHDU(array, name=key) for key, array in arrays.items()]
        fits.HDUList([fits.PrimaryHDU(), *cubes]).writeto(path)
    for wrong in (None, "MIDDLE"):
        with pytest.raises(InputError, match=r"--dataset.*LEFT \(.*RIGHT \("):
            read(path, dataset=wrong)
    np.testing.assert_array_equal(read(path, dataset="RIGHT"), frames + 1)


@pytest.mark.parametrize("dialect", ["imagej", "ome"])
def test_a_hyperstack_is_not_read_as_interleaved_frames(dialect, frames, tmp_path):
    both = np.stack([frames, frames + 1], axis=1)
    tifffile.imwrite(tmp_path / "a.tif", both, metadata={"axes": "TCYX"}, **{dialect: True})
    with pytest.raises(InputError, match=r"2 channels.*--channel"):
        read(tmp_path / "a.tif")
    np.testing.assert_array_equal(read(tmp_path / "a.tif", channel=1), frames + 1)


def test_tiff_appended_in_blocks_and_with_a_thumbnail(frames, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for part in (frames[:8], frames[8:16], frames[16:]):
            file.write(part)
        file.write(frames[0, ::4, ::4])
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), frames)


def test_tiff_saved_by_pillow(frames, tmp_path):
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), frames)


def test_fits_error_planes_are_not_frames(frames, tmp_path):
    planes = [
        fits.ImageHDU(f * (name == "SCI"), name=name) for f in frames for name in ("SCI", "DQ")
    ]
    fits.HDUList([fits.PrimaryHDU(), *planes]).writeto(tmp_path / "a.fits")
    np.testing.assert_array_equal(read(tmp_path / "a.fits"), frames)


def test_fits_scaling_and_blanks_apply(tmp_path):
    cube = fits.PrimaryHDU(np.arange(24, dtype=np.int16).reshape(2, 3, 4))
    cube.header.update(BSCALE=0.5, BZERO=10, BLANK=5)
    cube.writeto(tmp_path / "a.fits")
    np.testing.assert_array_equal(read(tmp_path / "a.fits")[0, 1], [12, np.nan, 13, 13.5])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "f4", "f8"])
@pytest.mark.parametrize("name", ["plain.npy", "lzw.tif", "cube.fits", "hdus.fit", "plain.h5"])
def test_other_pixel_types_are_kept(name, dtype, frames, tmp_path):
    pixels = (frames[:5] // 32).astype(dtype)
    writers.WRITERS[name](tmp_path / name, pixels)
    np.testing.assert_array_equal(
        open_sequence(tmp_path / name, time_axis=0)[:], pixels, strict=True
    )


def test_arrays_are_viewed_and_masked_values_become_nan(frames):
    assert np.shares_memory(read(frames), frames)
    masked = np.ma.masked_greater(frames, 2100)
    np.testing.assert_array_equal(np.isnan(read(masked)), frames > 2100)


def test_a_memory_map_is_copied_so_that_its_pages_can_go(frames, tmp_path):
    np.save(tmp_path / "a.npy", frames)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")[2:]
    assert not np.shares_memory(read(mapped), mapped)
    np.testing.assert_array_equal(read(mapped), frames[2:])


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(9), "shape 9 is not a sequence"),
        (np.zeros((0, 8, 8)), "no frames"),
        (np.zeros((9, 8, 8), complex), "real numbers"),
        (np.full((9, 8, 8), None), "real numbers"),
        (np.zeros((9, 8, 8, 8)), "9 x 8 x 8 x 8"),
    ],
)
def test_arrays_that_are_not_frames_are_refused_without_unpickling(array, message, tmp_path):
    np.save(tmp_path / "a.npy", array)
    for source in (array, tmp_path / "a.npy"):
        with pytest.raises(InputError, match=message):
            open_sequence(source)


def test_numbered_images_in_an_archive_are_its_frames(frames, tmp_path):
    np.savez(tmp_path / "a.npz", *frames, dark=frames[0])
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({f"shot/{index}/image": frame for index, frame in enumerate(frames)})
    for name in ("a.npz", "a.h5"):
        np.testing.assert_array_equal(read(tmp_path / name), frames)


def test_tiff_with_time_in_its_bands_or_last(frames, tmp_path):
    path, last = tmp_path / "a.tif", writers.time_last(frames)
    for array, layout in ((last, "contig"), (frames, "separate")):
        tifffile.imwrite(path, array, photometric="minisblack", planarconfig=layout, metadata=None)
        np.testing.assert_array_equal(read(path), frames)
    tifffile.imwrite(path, np.tile(last, 12))
    with pytest.raises(InputError, match="--time-axis"):
        read(path)
    np.testing.assert_array_equal(read(path, time_axis=2)[:30], frames)


def test_a_scene_that_is_steady_along_matlabs_rows_is_asked_about(frames, tmp_path):
    scene = frames[:22] + 4 * frames[-1]
    scipy.io.savemat(tmp_path / "a.mat", {"frames": scene})
    with pytest.raises(InputError, match="--time-axis"):
        read(tmp_path / "a.mat")


def test_ome_with_an_image_for_each_frame(frames, tmp_path):
    writers.appended_tiff(tmp_path / "a.ome.tif", frames)
    np.testing.assert_array_equal(read(tmp_path / "a.ome.tif"), frames)
