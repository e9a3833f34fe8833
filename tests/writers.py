"""Frames saved as each camera or program saves them, for the tests and benchmarks."""

import struct
from fractions import Fraction

import av
import h5py
import imagecodecs
import numpy as np
import scipy.io
import tifffile
from astropy.io import fits
from PIL import Image

TICKS_AT_1970 = 621_355_968_000_000_000


def pack(frames, bits):
    shifts = np.arange(bits - 1, -1, -1, dtype=np.uint16)
    return b"".join(
        np.packbits((frame[..., None] >> shifts & 1).astype(bool)).data for frame in frames
    )


def ticks(moments):
    return np.array(moments, "M8[us]").astype(np.int64) * 10 + TICKS_AT_1970


def ser(path, frames, colour=0, order="<", flag=0, utc=None, count=None, starts=()):
    sizes = (*frames.shape[2:0:-1], 8 * frames.itemsize, len(frames) if count is None else count)
    header = struct.pack(
        "<14s7i120x2q", b"LUCAM-RECORDER", 0, colour, flag, *sizes, *[*ticks(starts), 0, 0][:2]
    )
    stamps = ticks([] if utc is None else utc)
    pixels = frames.astype(frames.dtype.newbyteorder(order))
    path.write_bytes(header + pixels.tobytes() + np.array(stamps, "<i8").tobytes())


def cine(
    path,
    frames,
    packed=None,
    seconds=None,
    mosaic=False,
    rate=1000,
    exposure=0,
    flips=(0, 0),
    degrees=0,
):
    count, rows, columns = frames.shape[:3]
    setup = bytearray(7240)
    setup[140:144] = b"ST" + struct.pack("<H", len(setup))
    setup[756:764], setup[884:888] = struct.pack("<2i", *flips), struct.pack("<i", degrees)
    setup[768:772] = struct.pack("<I", rate)
    setup[800:804] = struct.pack("<I", 702)  # the software's version
    if seconds is not None:
        stamps = (np.asarray(seconds) * 2**32).astype("<u8")
        setup += struct.pack("<IHH", 8 + 8 * count, 1002, 1) + stamps.tobytes()
        setup += (
            struct.pack("<IHH", 8 + 4 * count, 1003, 0)
            + struct.pack("<I", int(exposure * 2**32)) * count
        )
    as_bitmaps = frames[:, ::-1, :, ::-1] if frames.ndim == 4 else frames[:, ::-1]
    images = [pack([frame], packed) for frame in frames] if packed else as_bitmaps
    images = [bytes(np.ascontiguousarray(image)) if not packed else image for image in images]
    size, table = len(images[0]), 84 + len(setup)
    bits = frames[0, 0, 0].nbytes * 8
    packing = {None: 0, 10: 256, 12: 1024}[packed]
    path.write_bytes(
        struct.pack("<2s3HiIiI3I8x", b"CI", 44, 2 * mosaic, 1, 0, count, 0, count, 44, 84, table)
        + struct.pack("<IiiHHII16x", 40, columns, rows, 1, bits, packing, size)
        + setup
        + (table + 8 * count + (size + 8) * np.arange(count, dtype="<i8")).tobytes()
        + b"".join(struct.pack("<II", 8, size) + image for image in images)
    )


def photron(path, frames, bits=16, header=".cihx"):
    count, rows, columns = frames.shape
    path.write_bytes(pack(frames, bits) if bits % 8 else frames.tobytes())
    xml = (
        f"CIHX\0\0<?xml version='1.0'?><cih><imageDataInfo><resolution><width>{columns}</width>"
        f"<height>{rows}</height></resolution><colorInfo><type>Mono</type><bit>{bits}</bit>"
        f"</colorInfo></imageDataInfo><frameInfo><totalFrame>{count}</totalFrame></frameInfo>"
        "<recordInfo><recordRate>2000</recordRate></recordInfo></cih>\0\xff"
    )
    text = (
        "#Camera Information Header\r\nComment : 5 µm\r\nRecord Rate(fps) : 2000\r\n"
        f"Total Frame : {count}\r\nImage Width : {columns}\r\nImage Height : {rows}\r\n"
        f"Color Type : Mono\r\nColor Bit : {bits}\r\n"
    )
    path.with_suffix(header).write_bytes((xml if header == ".cihx" else text).encode("latin-1"))


def video(path, frames, codec="ffv1", pixels=None, stamps=None, options=None, muxing=None):
    grey = "gray" if frames.dtype == np.uint8 else "gray16le"
    source = "rgb24" if frames.ndim == 4 else pixels if pixels == "gray12le" else grey
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, rate=25, options=options)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = (
            *frames.shape[1:3],
            pixels or grey,
        )
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(image, format=source)
            frame.pts, frame.time_base = index if stamps is None else stamps[index], Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def hdf5(path, frames, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("camera/frames", data=frames, **options)


def matlab_73(path, frames):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["movie"] = frames.transpose(0, 2, 1)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def appended_tiff(path, frames):
    with tifffile.TiffWriter(path) as file:
        for frame in frames:
            file.write(frame)


def rms_summary(path, frames, **cards):
    """An FF file, with the whole-number arithmetic of the cameras' own."""
    frames = frames.astype(np.int64)
    highest, others = frames.max(axis=0), len(frames) - 1
    ties = np.random.default_rng(0).random(frames.shape)
    total = frames.sum(axis=0) - highest
    mean = total // others
    variance = (np.square(frames).sum(axis=0) - highest**2 - total * mean) // (others - 1)
    planes = {
        "MAXPIXEL": highest,
        "MAXFRAME": (frames + ties).argmax(axis=0),
        "AVEPIXEL": mean,
        "STDPIXEL": np.maximum(np.sqrt(variance), 1),
    }
    header = fits.Header({"NFRAMES": len(frames), "CAMNO": "XX0001", "FPS": 25.0} | cards)
    images = [fits.ImageHDU(plane.astype(np.uint8), name=name) for name, plane in planes.items()]
    fits.HDUList([fits.PrimaryHDU(header=header), *images]).writeto(path)
    return path


def write_xisf(path, images, cards=(), compression=None):
    """Write `images`, a mapping from id to a (row, column) or (channel, row, column) array."""
    keywords = "".join(
        f'<FITSKeyword name="{name}" value="" comment="{value}"/>'
        if name == "HISTORY"
        else f'<FITSKeyword name="{name}" value="{value!r}" comment=""/>'
        for name, value in dict(cards).items()
    )
    elements, blocks, header_size = "", b"", 2048
    for name, pixels in images.items():
        block, attribute = pixels.tobytes(), ""
        if compression:
            shuffled = np.frombuffer(block, "u1").reshape(-1, pixels.itemsize).T.tobytes()
            block = getattr(imagecodecs, f"{compression}_encode")(shuffled)
            attribute = f'compression="{compression}+sh:{pixels.nbytes}:{pixels.itemsize}"'
        geometry = ":".join(map(str, (*pixels.shape[::-1], 1)[:3]))
        sample_format = pixels.dtype.name.replace("uint", "UInt").replace("float", "Float")
        elements += (
            f'<Image id="{name}" geometry="{geometry}" sampleFormat="{sample_format}" {attribute} '
            f'location="attachment:{header_size + len(blocks)}:{len(block)}">{keywords}</Image>'
        )
        blocks += block
    header = f'<xisf xmlns="http://www.pixinsight.com/xisf">{elements}</xisf>'.encode()
    preamble = struct.pack("<8sI4x", b"XISF0100", len(header))
    path.write_bytes((preamble + header).ljust(header_size, b"\0") + blocks)
    return path


def fits_per_hdu(path, frames):
    images = [fits.ImageHDU(frame, name=f"FRAME{i}") for i, frame in enumerate(frames[1:], 1)]
    fits.HDUList([fits.PrimaryHDU(frames[0]), *images]).writeto(path)


def tiff(**options):
    return lambda path, frames: tifffile.imwrite(path, frames, photometric="minisblack", **options)


def folder(suffix, write):
    def write_all(path, frames):
        path.mkdir()
        for index, frame in enumerate(frames):
            write(path / f"frame{index}{suffix}", frame)

    return write_all


def image(path, frame):
    Image.fromarray(frame).save(path)


def pgm(path, frame):
    header = f"P5\n# a camera\n{frame.shape[1]} {frame.shape[0]}\n4095\n"
    path.write_bytes(header.encode() + frame.astype(">u2").tobytes())


def time_last(frames):
    return np.moveaxis(frames, 0, 2)


# Each stores 12-bit counts in uint16 without loss.
WRITERS = {
    "plain.npy": np.save,
    "fortran.npy": lambda path, frames: np.save(path, np.asfortranarray(frames)),
    "big-endian.npy": lambda path, frames: np.save(path, frames.astype(">u2")),
    "plain.npz": lambda path, frames: np.savez(path, movie=frames, dark=frames[0]),
    "deflated.npz": lambda path, frames: np.savez_compressed(path, frames),
    "plain.tif": tiff(),
    "bare.TIF": tiff(metadata=None, byteorder=">"),
    "lzw.tif": tiff(compression="lzw", predictor=True),
    "tiled-bigtiff.tif": tiff(bigtiff=True, compression="zlib", tile=(16, 16)),
    "imagej.tif": tiff(imagej=True),
    "imagej-one-entry.tif": tiff(imagej=True, truncate=True),
    "series.ome.tif": tiff(metadata={"axes": "TYX"}),
    "appended.tif": appended_tiff,
    "cube.fits": fits.writeto,
    "cube.fits.gz": fits.writeto,
    "rice.fits.fz": lambda path, frames: fits.CompImageHDU(frames).writeto(path),
    "hdus.fit": fits_per_hdu,
    "plain.ser": ser,
    "plain.cine": cine,
    "packed.cine": lambda path, frames: cine(path, frames, packed=12),
    "plain.mraw": lambda path, frames: photron(path, frames, header=".cih"),
    "packed.mraw": lambda path, frames: photron(path, frames, bits=12),
    "plain.h5": hdf5,
    "chunked.h5": lambda path, frames: hdf5(path, frames, compression="gzip"),
    "v5.mat": lambda path, frames: scipy.io.savemat(path, {"mov": time_last(frames), "gain": 2}),
    "v73.mat": matlab_73,
    "ffv1.mkv": video,
    "ffv1-12bit.avi": lambda path, frames: video(path, frames, pixels="gray12le"),
    "png-folder": folder(".png", image),
    "pgm-folder": folder(".pgm", pgm),
    "tiff-folder": folder(".tiff", tifffile.imwrite),
    "fits-folder": folder(".FITS", fits.writeto),
}
