"""An open audio file, whichever library decodes it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from bss.arrays import Real
from bss.audio.io.stamps import Stamp
from bss.audio.io.tracks import BLOCK
from bss.errors import InputError

FilePath = str | os.PathLike[str]


class Sound(ABC):
    """An open file, to be decoded once."""

    rate: int
    n_channels: int
    n_samples: int | None = None  # if the header states them
    stamp: Stamp | None = None
    is_lossy: bool  # whether its codec leaves out what is not heard

    def __init__(self, path: FilePath) -> None:
        self._path = path
        self._done = 0  # samples
        self._cut_short = False

    @abstractmethod
    def _blocks(self, dtype: str, size: int) -> Iterator[Real]:
        """Yield about `size` values at a time, as channels x samples."""

    def decode(self, dtype: str = "float32", size: int = BLOCK) -> Iterator[Real]:
        """Yield about `size` values at a time, as channels x samples. Refuse an empty file."""
        for block in self._blocks(dtype, size):
            self._done += block.shape[1]
            yield block
        if not self._done:
            raise InputError(
                f"{self._path} is empty: it holds no samples. Export the recording again."
            )

    def notes(self) -> list[str]:
        """Return what the user should know of a file that has been decoded."""
        note = (
            f"{self._path} ends after {self._done / self.rate:.1f} s, sooner than its header says. "
            "If it was not copied whole, copy it again."
        )
        return [note] if self._cut_short else []

    def _require_same_format(self, rate: int, n_channels: int, done: int) -> None:
        """Check the part of the file that starts after `done` samples."""
        if (rate, n_channels) != (self.rate, self.n_channels):
            raise InputError(
                f"{self._path} is several recordings joined: after {done / self.rate:.1f} s it "
                f"changes from {self.n_channels} channel(s) at {self.rate} Hz to {n_channels} at "
                f"{rate} Hz. Use the recordings one by one, or export it again as WAV or FLAC."
            )


def unreadable(path: FilePath, reason: str) -> InputError:
    return InputError(
        f"Cannot read {path} as audio: {reason.rstrip('.')}. It is damaged, or in another format. "
        "Export it again as WAV or FLAC."
    )


def require_finite(block: Real, name: str, start: int, rate: float) -> None:
    """Check a block of channels x samples that begins at sample `start`."""
    finite = np.isfinite(block)
    if not finite.all():
        sample, channel = np.argwhere(~finite.T)[0]
        raise InputError(
            f"{name} contains NaN or infinity, first in channel {channel + 1} at "
            f"{(start + sample) / rate:.3f} s. Export the recording again."
        )
