import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

from bss import InputError, audio
from bss.audio import files, tracks


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3", "aiff"])
def test_reading_by_blocks_gives_what_one_read_does(wav, party, suffix):
    path = wav(party.x, f"é x.{suffix}")
    samples, rate = audio.load(path)
    assert rate == 16_000
    np.testing.assert_allclose(samples, soundfile.read(path)[0], atol=1e-6)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_every_kind_of_wav_is_read_as_scipy_reads_it_or_refused(data):
    compared = 0
    for path in sorted((data / "formats").glob("wav_*/*.wav")):
        try:
            samples, rate = audio.load(path)
        except InputError as error:
            assert path.name in str(error)
            continue
        if "ulaw" not in path.name:  # which SciPy cannot read
            its_rate, raw = wavfile.read(path)
            scale = 1 if raw.dtype.kind == "f" else 2.0 ** (8 * raw.itemsize - 1)
            expected = raw.reshape(len(raw), -1) / scale - (raw.dtype.kind == "u")
            np.testing.assert_allclose(samples, expected, atol=1e-7, err_msg=path.name)
            compared += rate == its_rate
    assert compared >= 18


def test_a_file_too_long_for_wav_is_rf64(tmp_path):
    for n_samples, kind in (10**9, "WAV"), (15 * 10**8, "RF64"):
        with files.create(tmp_path / "x.wav", 48_000, 1, n_samples) as file:
            assert file.format == kind


def test_a_spool_on_disk_reads_back_any_stretch(tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "IN_MEMORY", 100)
    x = np.random.default_rng(0).standard_normal((3, 500), np.float32)
    with tracks.Scratch(tmp_path) as scratch:
        spool = scratch.keep(np.split(x, 5, axis=1))
        assert np.array_equal(spool.read(-10, 510), np.pad(x, ((0, 0), (10, 10))))
        assert np.array_equal(spool.read(150, 320), x[:, 150:320])
    assert not any(tmp_path.iterdir())
