"""Audio files in and out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import soundfile

from bss.arrays import Array
from bss.audio.tracks import BLOCK
from bss.errors import InputError

FilePath = str | PathLike[str]

OTHER_SUFFIXES = "AAC AIF AIFC AMR BWF M4A MOV MP4 OGA OPUS WAVE WEBM WMA"
PEAK = 0.99
WAV_LIMIT = 2**32 - 2**16  # bytes of samples that a WAV header can count; RF64 takes over
STREAMED = 2**31 - 2**16  # a writer that cannot go back to its header states about this or more
BYTES = {"PCM_16": 2, "PCM_24": 3, "FLOAT": 4}


class Reader(soundfile.SoundFile):
    """A file that is read once, from its start."""

    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, and each seek makes an MP3 decoder stumble.
        return False

    def decode(self, path: FilePath, dtype: str = "float32") -> Iterator[Array]:
        """Yield blocks of channels x samples, and refuse a file that is empty or not finite."""
        done = 0
        while len(block := self.read(BLOCK // self.channels, dtype, always_2d=True)):
            require_finite(block.T, str(path), done, self.samplerate)
            done += len(block)
            yield block.T
        if not done:
            raise InputError(f"{path} is empty: it holds no samples. Export the recording again.")


def is_audio(path: Path) -> bool:
    """Whether a file is named like sound, or reads as sound. Anything else may be a table."""
    if path.suffix[1:].upper() in {*soundfile.available_formats(), *OTHER_SUFFIXES.split()}:
        return True
    try:
        with opened(path):
            return True
    except InputError:
        return False


@contextmanager
def opened(path: FilePath) -> Iterator[Reader]:
    """Open an audio file, and explain whatever goes wrong while it is read."""
    if Path(path).suffix.lower() == ".raw":
        raise InputError(f"{path} has no header to give its rate and depth. Convert it to WAV.")
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with file:
        if not file.peek(1):
            raise InputError(f"{path} is empty: it has no bytes. Export the recording again.")
        try:
            with Reader(file) as reader:
                yield reader
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"Cannot read {path} as audio: {error.error_string.rstrip('.')}. It is damaged, or "
                "in another format. Export it again as WAV or FLAC."
            ) from None


def is_cut_short(path: FilePath) -> bool:
    """Whether a WAV file ends before its header says. libsndfile reads on, and only logs it."""
    with opened(path) as reader:
        sizes = re.search(r"^data : (\d+) \(should be (\d+)\)", reader.extra_info, re.M)
    return sizes is not None and int(sizes[2]) < int(sizes[1]) < STREAMED


def load(path: FilePath) -> tuple[Array, int]:
    """Return an audio file's samples x channels, in float64 with full scale at 1, and its rate."""
    with opened(path) as reader:
        return np.vstack([block.T for block in reader.decode(path, "float64")]), reader.samplerate


def require_finite(block: Array, name: str, start: int, rate: float) -> None:
    """Check a block of channels x samples that begins at sample `start`."""
    if not (finite := np.isfinite(block)).all():
        sample, channel = np.argwhere(~finite.T)[0]
        raise InputError(
            f"{name} contains NaN or infinity, first in channel {channel + 1} at "
            f"{(start + sample) / rate:.3f} s. Export the recording again."
        )


def create(
    path: Path, rate: int, n_channels: int, n_samples: int, subtype: str = "PCM_24"
) -> soundfile.SoundFile:
    """Open a WAV file for writing, as RF64 if it will pass 4 GB."""
    too_long = n_channels * n_samples * BYTES[subtype] > WAV_LIMIT
    return soundfile.SoundFile(
        path, "w", rate, n_channels, subtype, format="RF64" if too_long else "WAV"
    )


def append(file: soundfile.SoundFile, samples: Array) -> None:
    try:
        file.write(samples)
    except (soundfile.LibsndfileError, AssertionError):  # the latter is a short write
        raise OSError(f"Cannot write {Path(file.name).name}: the disk may be full") from None


def save(path: Path, samples: Array, rate: int, subtype: str = "PCM_24") -> None:
    """Write samples x channels as a WAV file."""
    with create(path, rate, samples.shape[1], len(samples), subtype) as file:
        append(file, samples)


def gain_against_clipping(peak: float) -> float:
    return PEAK / max(peak, PEAK)
