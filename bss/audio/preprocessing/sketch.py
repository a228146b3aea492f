"""A copy of the whole recording at about 8 kHz, which is cheap to look through.

It shows who speaks when, and from where. Its rate is such that the room model's first window is
always 2048 of its samples, so lengths are counted in those.
"""

from dataclasses import dataclass

import numpy as np

from bss.arrays import Real
from bss.audio.io.tracks import Scratch, Track, resampled
from bss.audio.spectra import first_window
from bss.signal.filters import gains_of

WINDOW = 2048  # samples: 0.256 s
CELL = 2 * WINDOW  # samples; the steps of half a second in which a recording is described
CELLS_A_BLOCK = 32


@dataclass(frozen=True, eq=False)
class Sketch:
    track: Track
    step: float  # how many of the recording's samples one of these stands for

    @property
    def n_cells(self) -> int:
        return -(-self.track.n_samples // CELL)

    def sample(self, cell: float) -> int:
        """Return the recording's sample at which a cell starts."""
        return round(cell * CELL * self.step)

    def taps(self, taps: Real) -> Real:
        """Return filters that do to the sketch what these do to the recording."""
        length = taps.shape[-1]
        if length == 1:
            return taps
        size = round(length / self.step)
        return np.fft.fftshift(np.fft.irfft(gains_of(taps, length), size), axes=-1)


def make_sketch(track: Track, rate: float, scratch: Scratch) -> Sketch:
    step = first_window(rate) / WINDOW
    return Sketch(track if step == 1 else scratch.keep(resampled(track, rate, rate / step)), step)
