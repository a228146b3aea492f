"""The copy that the fit sees: bounded in length, high-passed, and free of mains hum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

from bss.arrays import Array
from bss.eeg.hum import find_hum, without_hum
from bss.eeg.signals import band

MAX_SECONDS, PIECE_SECONDS = 600, 20
LOW, HIGH = 1.0, 100.0  # the band that ICLabel was trained on


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Which pieces of a recording stand for it, and how they are filtered."""

    pieces: list[tuple[int, int]]  # the epoch and the first sample of each
    length: int
    full_rate: float
    hum: float | None = None

    @classmethod
    def of(cls, data: Array, rate: float, eeg: Sequence[int]) -> "Excerpt":
        """Take all of a short recording, and evenly spread pieces of a long one."""
        n_epochs, _, n_times = data.shape
        length = n_times if n_times <= MAX_SECONDS * rate else round(PIECE_SECONDS * rate)
        pieces = [(e, t) for e in range(n_epochs) for t in range(0, n_times - length + 1, length)]
        wanted = min(len(pieces), int(MAX_SECONDS * rate / length))
        chosen = np.linspace(0, len(pieces) - 1, wanted).round().astype(int)
        excerpt = cls([pieces[k] for k in chosen], length, rate)
        some = excerpt.take(data, eeg[:: 1 + len(eeg) // 17])
        return replace(excerpt, hum=find_hum(some, excerpt.rate))

    @property
    def step(self) -> int:
        return max(1, int(self.full_rate / (2 * HIGH)))

    @property
    def rate(self) -> float:
        return self.full_rate / self.step

    @property
    def indices(self) -> Array:
        """Where in its epoch each sample lies."""
        starts = np.array([start for _, start in self.pieces])
        return (starts[:, None] + np.arange(0, self.length, self.step)).ravel()

    @property
    def piece_length(self) -> int:
        return -(-self.length // self.step)

    def unfiltered(self, data: Array, channel: int) -> Array:
        """Return one channel as pieces x samples."""
        return np.stack([data[e, channel, t : t + self.length] for e, t in self.pieces])

    def take(self, data: Array, channels: Sequence[int]) -> Array:
        """Return the filtered pieces end to end, as channels x samples."""
        taken = np.empty((len(channels), len(self.pieces) * self.piece_length), np.float32)
        group = max(1, 1_000_000 // (len(self.pieces) * self.length))
        for first in range(0, len(channels), group):
            x = np.stack([self.unfiltered(data, k) for k in channels[first : first + group]])
            taken[first : first + group] = self._filter(np.nan_to_num(x)).reshape(len(x), -1)
        return taken

    def _filter(self, x: Array) -> Array:
        x = x - x.mean(axis=-1, keepdims=True)
        if self.step > 1:
            x = signal.resample_poly(x, 1, self.step, axis=-1, padtype="reflect")
        return band(without_hum(x, self.rate, self.hum), self.rate, LOW, HIGH, order=4)
