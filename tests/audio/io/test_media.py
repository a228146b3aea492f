"""Files that only PyAV reads. It writes them too."""

import os
import sys

import numpy as np
import pytest
import soxr
from scipy.signal import correlate

from bss import InputError, SeparationWarning, audio, extras, metrics
from bss.audio.io import files
from bss.audio.io.decoding import opened

av = pytest.importorskip("av")

RATE = 16_000
X = 0.3 * np.sin(np.c_[: 4 * RATE] * [0.05, 0.08])


def write(path, codec, x=X, n_tracks=1, video_seconds=0):
    layout = {1: "mono", 2: "stereo", 8: "7.1"}[x.shape[1]]
    with av.open(f"file:{path}", "w") as container:
        container.metadata["title"] = "a title"
        video = container.add_stream("mpeg4", 1) if video_seconds else None
        tracks = [container.add_stream(codec, RATE, layout=layout) for _ in range(n_tracks)]
        for track in tracks:
            track.codec_context.bit_rate = 64_000
        for track in tracks:
            for start in range(0, len(x), 1000):
                samples = x[start : start + 1000].astype(np.float32).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(samples, "flt", layout)
                frame.sample_rate, frame.pts = RATE, start
                container.mux(track.encode(frame))
            container.mux(track.encode())
        for _ in range(video_seconds):
            black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            container.mux(video.encode(black))
        if video:
            container.mux(video.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "video_seconds"),
    [
        ("a.m4a", "aac", 0),
        ("a.aac", "aac", 0),
        ("a.mp4", "aac", 6),
        ("a.mov", "pcm_s24le", 2),
        ("a.webm", "libopus", 0),
        ("a.mts", "aac", 0),
        ("a.ts", "aac", 2),
        ("a.avi", "pcm_s16le", 2),
        ("a.wma", "wmav2", 0),
    ],
)
def test_each_channel_comes_back(tmp_path, name, codec, video_seconds):
    samples, rate = audio.load(write(tmp_path / name, codec, video_seconds=video_seconds))
    assert len(samples) / rate == pytest.approx(4, abs=0.15)
    middle = samples[rate : 3 * rate]
    pitches = np.abs(np.fft.rfft(middle, axis=0)).argmax(axis=0) / 2
    np.testing.assert_allclose(pitches, np.array([0.05, 0.08]) * RATE / (2 * np.pi), atol=0.5)
    np.testing.assert_allclose(middle.std(axis=0), X.std(axis=0), rtol=0.05)


def test_eight_lossless_channels_come_back_exactly_and_in_blocks(tmp_path):
    x = np.random.default_rng(0).integers(-9000, 9000, (20_000, 8)) / 2**15
    with opened(write(tmp_path / "a.mka", "flac", x)) as sound:
        blocks = list(sound.decode(size=40_000))
    assert len(blocks) > 2
    assert np.array_equal(np.hstack(blocks).T, x)


def test_an_m4a_file_is_separated(command, talkers, tmp_path, outputs):
    mixture = audio.mix(talkers[: 3 * RATE, :2])
    path = write(tmp_path / "a.m4a", "alac", mixture.x)
    assert command("separate", path, "-o", tmp_path / "out", "--no-report")[0] == 0
    assert metrics.sir_from_signals(outputs(tmp_path / "out"), mixture.references).min() > 50


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.webm", "libopus")])
def test_one_microphone_coded_as_stereo_is_refused_as_mono(talkers, tmp_path, name, codec):
    path = write(tmp_path / name, codec, talkers[: 3 * RATE, [0, 0]])
    assert np.diff(audio.load(path)[0]).any()
    with pytest.raises(InputError, match="in effect mono"):
        audio.separate_files(path, tmp_path / "out")


@pytest.mark.skipif(sys.platform != "linux", reason="names that are any bytes")
@pytest.mark.parametrize("name", ["concat:a|b.m4a", os.fsdecode(b"caf\xe9 %d.m4a"), "a.wav"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.m4a", "alac").rename(name)
    np.testing.assert_allclose(audio.load(name)[0], X, atol=1e-4)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.aac\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, playlist):
    write(tmp_path / "other.aac", "aac")
    (tmp_path / "list.m4a").write_text(playlist)
    with pytest.raises(InputError, match="as audio"):
        audio.load(tmp_path / "list.m4a")


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write(tmp_path / "a.m4a", "alac")
    path.write_bytes(path.read_bytes().replace(b"a title", b"a titl\xe9"))
    assert len(audio.load(path)[0]) == len(X)


def test_what_is_missing_is_said(tmp_path):
    with pytest.raises(InputError, match="holds no sound"):
        audio.load(write(tmp_path / "mute.mp4", "aac", n_tracks=0, video_seconds=1))
    with pytest.warns(SeparationWarning, match="2 sound tracks"):
        audio.load(write(tmp_path / "two.mp4", "aac", n_tracks=2))
    for path in write(tmp_path / "cut.m4a", "aac"), write(tmp_path / "cut.webm", "libopus"):
        os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match="damaged"):
        audio.load(tmp_path / "cut.m4a")
    with pytest.warns(SeparationWarning, match="sooner than its header says"):
        audio.load(tmp_path / "cut.webm")


def test_joined_files_of_different_channels_are_refused(tmp_path):
    stereo, mono = write(tmp_path / "a.aac", "aac"), write(tmp_path / "b.aac", "aac", X[:, :1])
    stereo.write_bytes(stereo.read_bytes() + mono.read_bytes())
    with pytest.raises(InputError, match="several recordings joined"):
        audio.load(stereo)


def test_without_pyav_the_extra_is_named(command, tmp_path, monkeypatch):
    path = write(tmp_path / "a.m4a", "aac").rename(tmp_path / "recording")
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert files.is_audio(path)
    code, _, errors = command("separate", path, "-o", tmp_path / "out")
    assert code == 1 and "bss-toolkit[media]" in errors


def test_mp3_inside_wav_is_cut_short_only_if_it_is(tmp_path):
    path = write(tmp_path / "a.wav", "libmp3lame")
    assert len(audio.load(path)[0]) >= len(X)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.warns(SeparationWarning, match="sooner than its header says"):
        audio.load(path)


def film(path, codec, sound, start=0, skipped=range(0)):
    """Write 3 s of picture, with a track for each of `sound` (tracks x samples x channels)."""
    layout = {1: "mono", 2: "stereo"}[sound.shape[2]]
    with av.open(f"file:{path}", "w") as container:
        video = container.add_stream("libvpx" if path.suffix == ".webm" else "mpeg4", 1)
        video.codec_context.width = video.codec_context.height = 32
        tracks = [container.add_stream(codec, 48_000, layout=layout) for _ in sound]
        for second in range(3):
            black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            black.pts = second
            container.mux(video.encode(black))
        container.mux(video.encode())
        for track, x in zip(tracks, sound, strict=True):
            frame = av.AudioFrame.from_ndarray(x.astype(np.float32).reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = 48_000, start
            packets = track.encode(frame) + track.encode()
            container.mux([packet for n, packet in enumerate(packets) if n not in skipped])
    return path


@pytest.fixture(scope="module")
def speech(talkers):
    return soxr.resample(talkers[RATE : 4 * RATE, :2], RATE, 48_000)


def lateness(samples, speech, at):
    """Return by how many samples half a second of the speech comes late."""
    return correlate(samples[:, 0], speech[at : at + 24_000, 0], "valid").argmax() - at


@pytest.mark.parametrize("start", [0, 24_000])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.mov", "pcm_s16be"), ("a.webm", "libopus")]
)
def test_sound_keeps_in_step_with_the_picture(tmp_path, speech, name, codec, start):
    samples = audio.load(film(tmp_path / name, codec, speech[None], start))[0]
    # A container states a late start to the millisecond.
    assert lateness(samples, speech, 0) == pytest.approx(start, abs=48 if start else 0)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.webm", "libopus")])
def test_a_gap_does_not_move_what_follows(tmp_path, speech, name, codec):
    samples = audio.load(film(tmp_path / name, codec, speech[None], skipped=range(40, 60)))[0]
    assert lateness(samples, speech, 96_000) == pytest.approx(0, abs=48)


def test_damage_costs_only_the_damaged_packets(tmp_path, speech):
    path = film(tmp_path / "a.mp4", "aac", speech[None])
    with av.open(str(path)) as container:
        packet = list(container.demux(audio=0))[50]
    with path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(bytes(packet.size))
    with pytest.warns(SeparationWarning, match=r"damaged, first at 1\.0 s"):
        samples = audio.load(path)[0]
    assert lateness(samples, speech, 96_000) == 0


def test_a_camera_s_mono_tracks_are_channels(tmp_path, speech):
    with opened(film(tmp_path / "a.mov", "pcm_s24le", speech.T[:, :, None])) as sound:
        samples = np.hstack(list(sound.decode(size=40_000))).T
    np.testing.assert_allclose(samples, speech, atol=1e-6)
    assert not sound.notes()
