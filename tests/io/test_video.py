import av
import numpy as np
import pytest
from PIL import Image

from dimtrack import open_sequence
from dimtrack.errors import InputError

from .. import writers

H264 = {"codec": "libx264", "pixels": "yuv420p", "options": {"g": "12", "bf": "2"}}
MPEG4 = {"codec": "mpeg4", "pixels": "yuv420p", "options": {"g": "12", "bf": "2"}}


@pytest.fixture(scope="module")
def clip():
    """A ramp that slides, so that the encoders use B-frames and no two frames are alike."""
    time, y, x = np.ogrid[:60, :32, :48]
    return (128 + 90 * np.sin((x + time) / 9) * np.cos(y / 7 + time / 20)).astype(np.uint8)


def decoded(path):
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray()[: frame.height] for frame in container.decode(video=0)])


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[(f"a.{suffix}", H264) for suffix in ("mp4", "mkv", "avi", "ts", "h264", "flv")],
        ("a.avi", MPEG4),
        ("a.mpg", {**MPEG4, "codec": "mpeg2video"}),
        ("a.mov", {"codec": "mjpeg", "pixels": "yuvj420p"}),
    ],
)
def test_long_videos_give_the_same_frames_in_any_order(name, encoding, clip, tmp_path, as_if_large):
    writers.video(tmp_path / name, clip, **encoding)
    expected, sequence = decoded(tmp_path / name), open_sequence(tmp_path / name)
    assert len(sequence) == len(clip)
    assert np.corrcoef(expected.ravel(), clip.ravel())[0, 1] > 0.99
    for key in (np.s_[40:], np.s_[11:26], np.s_[23:38], 0, 59, 12, np.s_[:]):
        np.testing.assert_array_equal(sequence[key], expected[key])
    if name == "a.h264":
        assert sequence.times is None
    else:
        np.testing.assert_allclose(sequence.times, np.arange(60) / 25, atol=1e-9)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_dropped_frames_show_in_the_times(suffix, clip, tmp_path):
    stamps = np.r_[0:20, 27:67]
    writers.video(tmp_path / f"a.{suffix}", clip, "mpeg4", "yuv420p", stamps.tolist())
    np.testing.assert_allclose(open_sequence(tmp_path / f"a.{suffix}").times, stamps / 25)
    np.testing.assert_allclose(open_sequence(tmp_path / f"a.{suffix}", fps=500).times, stamps / 500)


def test_a_truncated_mp4_reads_if_its_index_came_first(clip, tmp_path):
    path = tmp_path / "a.mp4"
    writers.video(path, clip, "mjpeg", "yuvj420p", muxing={"movflags": "faststart"})
    expected = decoded(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="--allow-truncated"):
        open_sequence(path)
    intact = open_sequence(path, allow_truncated=True)[:]
    assert len(intact) > 35
    np.testing.assert_array_equal(intact, expected[: len(intact)])


def test_colour_video_and_animations_become_grey(clip, tmp_path):
    writers.video(tmp_path / "a.avi", np.stack([clip + 2, clip, clip - 2], -1), "rawvideo", "bgr24")
    first, *rest = map(Image.fromarray, clip)
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=40)
    writers.video(tmp_path / "grey.avi", clip[:, :, :45].copy(), "rawvideo")
    for name in ("a.avi", "a.gif", "grey.avi"):
        np.testing.assert_array_equal(open_sequence(tmp_path / name)[:, :, :45], clip[:, :, :45])


def test_a_playlist_named_like_a_video_is_not_followed(clip, tmp_path):
    writers.video(tmp_path / "other.mkv", clip)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")
    with pytest.raises(InputError, match="not a video"):
        open_sequence(tmp_path / "a.mp4")


@pytest.mark.parametrize("name", ["a.avi", "a.mkv"])
def test_a_title_that_is_not_utf_8_does_not_stop_the_reading(name, clip, tmp_path):
    writers.video(path := tmp_path / name, clip)
    assert b"Lavf" in path.read_bytes()  # the muxer's name, among the metadata
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Süd°".encode("latin-1")))
    np.testing.assert_array_equal(open_sequence(path)[:], clip)
