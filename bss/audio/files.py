"""Audio files in and out."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from bss.arrays import Array
from bss.audio.tracks import BLOCK
from bss.errors import InputError

FilePath = str | os.PathLike[str]

OTHER_SUFFIXES = "AAC AIF AIFC AMR BWF M4A MOV MP4 OGA OPUS WAVE WEBM WMA"
PEAK = 0.99
WAV_LIMIT = 2**32 - 2**16  # bytes of samples that a WAV header can count; RF64 takes over
# A size that is not as stated, in WAV, RF64, W64, AIFF or AU.
CUT_SHORT = r"^ *(?:data|Riff size|riff|SSND|Data Size) +: (\d+) \(should be (\d+)\)"
# A writer that cannot go back to its header states about the most that 31 or 32 bits can.
STREAMED = range(0x7F000000, 2**31 + 2**16), range(2**32 - 2**16, 2**32)
BYTES = {"PCM_16": 2, "PCM_24": 3, "FLOAT": 4}
# libsndfile converts a sample at a time. These it hands over as stored, for NumPy to convert.
AS_STORED = {"PCM_16": ("int16", 2**-15), "FLOAT": ("float32", 1)}
MOST_AT_ONCE = 2**27  # values; a header can claim any length


class Reader(soundfile.SoundFile):
    """A file that is read once, from its start."""

    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, and each seek makes an MP3 decoder stumble.
        return False

    def decode(self, path: FilePath, dtype: str = "float32", size: int = BLOCK) -> Iterator[Array]:
        """Yield `size` values at a time, as channels x samples. Refuse what is empty or NaN."""
        (stored, scale), done = AS_STORED.get(self.subtype, (dtype, 1)), 0
        frames = size // self.channels + 1  # a read that gives fewer is the last
        while not done % frames and len(block := self.read(frames, stored, always_2d=True)):
            if not self.subtype.startswith("PCM"):
                require_finite(block.T, str(path), done, self.samplerate)
            done += len(block)
            yield (block if stored == dtype else np.multiply(block, scale, dtype=dtype)).T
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
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is a folder or a pipe, not a file. Name an audio file.")
        if not status.st_size:
            raise InputError(f"{path} is empty: it has no bytes. Export the recording again.")
        descriptor = _descriptor(path, "rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        with Reader(descriptor) as reader:
            yield reader
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"Cannot read {path} as audio: {error.error_string.rstrip('.')}. It is damaged, or in "
            "another format. Export it again as WAV or FLAC."
        ) from None


def _descriptor(path: FilePath, mode: str) -> int:
    """Open a file for libsndfile, which closes it, even if it fails.

    Given a name, soundfile fails on one that is not valid UTF-8. Given a Python file, it reads
    through callbacks that swallow errors and Ctrl-C, so that the sound just seems to end.
    """
    with Path(path).open(mode) as file:
        return os.dup(file.fileno())


def is_cut_short(path: FilePath) -> bool:
    """Whether a file ends before its header says. libsndfile reads on, and only logs it."""
    with opened(path) as reader:
        sizes = re.search(CUT_SHORT, reader.extra_info, re.M)
    stated, found = map(int, sizes.groups()) if sizes else (0, 0)
    return found < stated and not any(stated in guesses for guesses in STREAMED)


def load(path: FilePath) -> tuple[Array, int]:
    """Return an audio file's samples x channels, in float64 with full scale at 1, and its rate."""
    with opened(path) as reader:
        size = min(reader.frames * reader.channels, MOST_AT_ONCE)
        blocks = [block.T for block in reader.decode(path, "float64", size)]
        return blocks[0] if len(blocks) == 1 else np.vstack(blocks), reader.samplerate


def load_at(path: FilePath, rate: int | None) -> tuple[Array, int]:
    """Load a file, resampled to `rate` if one is given."""
    samples, its_rate = load(path)
    if rate is None or rate == its_rate:
        return samples, its_rate
    return soxr.resample(samples, its_rate, rate), rate


def side_by_side(signals: Sequence[Array]) -> Array:
    """Return samples x signals, with silence after the shorter ones."""
    length = max(map(len, signals))
    return np.stack([np.pad(signal, (0, length - len(signal))) for signal in signals]).T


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
    kind = "RF64" if n_channels * n_samples * BYTES[subtype] > WAV_LIMIT else "WAV"
    return soundfile.SoundFile(_descriptor(path, "wb"), "w", rate, n_channels, subtype, format=kind)


def append(file: soundfile.SoundFile, samples: Array) -> None:
    try:
        file.write(samples)
    except (soundfile.LibsndfileError, AssertionError):  # the latter is a short write
        raise OSError("Cannot write the sound: the disk may be full") from None


def save(path: Path, samples: Array, rate: int, subtype: str = "PCM_24") -> None:
    """Write samples x channels as a WAV file."""
    with create(path, rate, samples.shape[1], len(samples), subtype) as file:
        append(file, samples)


def gain_against_clipping(peak: float) -> float:
    return PEAK / max(peak, PEAK)
