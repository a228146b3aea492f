"""Audio files in and out."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr

from bss.arrays import Real
from bss.audio.io.containers.chunks import BYTES
from bss.audio.io.decoding import opened
from bss.audio.io.sound import FilePath
from bss.errors import InputError, SeparationWarning
from bss.extras import MissingExtraError
from bss.tables import files as table_files

OTHER_SUFFIXES = "AAC AIF AIFC AMR AVI BWF M2TS M4A MKA MKV MOV MP4 MTS OGA OPUS WAVE WEBM WMA"
PEAK = 0.99  # of full scale, which leaves room for rounding
WAV_LIMIT = 2**32 - 2**16  # bytes of samples that a WAV header can count; RF64 takes over
MOST_AT_ONCE = 2**27  # values; a header can claim any length


def is_audio(path: Path) -> bool:
    """Whether a file is named like sound, or reads as sound. Anything else may be a table."""
    if path.suffix[1:].upper() in {*soundfile.available_formats(), *OTHER_SUFFIXES.split()}:
        return True
    if table_files.split_name(path)[1] in table_files.SUFFIXES:  # UTF-16 starts like an MP3 frame
        return False
    try:
        with opened(path):
            return True
    except MissingExtraError:
        return True
    except InputError:
        return False


def load(path: FilePath) -> tuple[Real, int]:
    """Read all of an audio file.

    Parameters
    ----------
    path : str or Path
        WAV, FLAC, Ogg, MP3, AIFF, or anything else that libsndfile reads. M4A, AAC, WMA and video
        need the `[media]` extra.

    Returns
    -------
    samples : array, samples x channels
        In float64, with full scale at 1.
    rate : int
        In hertz.

    Warns
    -----
    SeparationWarning
        If the file is shorter or longer than its header says. It is read as far as it goes.
    """
    with opened(path) as sound:
        blocks = [block.T for block in sound.decode("float64", MOST_AT_ONCE)]
    for note in sound.notes():
        warnings.warn(note, SeparationWarning, stacklevel=2)
    samples = blocks[0] if len(blocks) == 1 else np.vstack(blocks)
    return samples, sound.rate


def load_at(path: FilePath, rate: int | None) -> tuple[Real, int]:
    """Load a file, resampled to `rate` if one is given."""
    samples, its_rate = load(path)
    if rate is None or rate == its_rate:
        return samples, its_rate
    return soxr.resample(samples, its_rate, rate), rate


def side_by_side(signals: Sequence[Real]) -> Real:
    """Return samples x signals, with silence after the shorter ones."""
    length = max(map(len, signals))
    return np.stack([np.pad(signal, (0, length - len(signal))) for signal in signals]).T


def create(
    path: Path, rate: int, n_channels: int, n_samples: int, subtype: str = "PCM_24"
) -> soundfile.SoundFile:
    """Open a WAV file for writing, as RF64 if it will pass 4 GB."""
    kind = "RF64" if n_channels * n_samples * BYTES[subtype] > WAV_LIMIT else "WAV"
    with Path(path).open("wb") as file:  # soundfile fails on a name that is not valid UTF-8
        descriptor = os.dup(file.fileno())
    return soundfile.SoundFile(descriptor, "w", rate, n_channels, subtype, format=kind)


def append(file: soundfile.SoundFile, samples: Real) -> None:
    try:
        file.write(samples)
    except (soundfile.LibsndfileError, AssertionError):  # the latter is a short write
        raise OSError("Cannot write the sound: the disk may be full") from None


def save(path: Path, samples: Real, rate: int, subtype: str = "PCM_24") -> None:
    """Write samples x channels as a WAV file."""
    with create(path, rate, samples.shape[1], len(samples), subtype) as file:
        append(file, samples)


def gain_against_clipping(peak: float) -> float:
    return PEAK / max(peak, PEAK)
