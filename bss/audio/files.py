"""Audio files in and out."""

from os import PathLike
from pathlib import Path

import numpy as np
import soundfile

from bss.arrays import Array
from bss.errors import InputError

PEAK = 0.9


def load(path: str | PathLike[str]) -> tuple[Array, int]:
    """Return an audio file's samples x channels, in float64 with full scale at 1, and its rate."""
    try:
        with Path(path).open("rb") as file:
            samples, rate = soundfile.read(file, always_2d=True)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"Cannot read {path} as audio: {error.error_string} Convert it to WAV or FLAC."
        ) from None
    if not len(samples):
        raise InputError(f"{path} is empty: it holds no samples. Export the recording again.")
    if not (finite := np.isfinite(samples)).all():
        sample, channel = np.unravel_index(np.argmin(finite), finite.shape)
        raise InputError(
            f"{path} contains NaN or infinity, first in channel {channel + 1} at "
            f"{sample / rate:.3f} s. Export the recording again."
        )
    return samples, rate


def write_sources(folder: Path, sources: Array, rate: int) -> None:
    """Write source_1.wav and so on, with one shared gain that makes them audible and unclipped."""
    gain = PEAK / np.abs(sources).max()
    for number, source in enumerate(sources.T, start=1):
        soundfile.write(folder / f"source_{number}.wav", gain * source, rate, subtype="PCM_24")
