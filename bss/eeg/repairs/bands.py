"""Frequency bands that add up to the signal, each at a rate of its own, in blocks of one length.

They are cut from the cosine transform, which mirrors a segment at its ends and shifts nothing.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import ceil

import numpy as np
from scipy import fft, ndimage

from bss.arrays import Array, Real

BLOCK_SECONDS = 0.125
EDGES = (0.3, 3, 7, 14, 28, 50)  # Hz: delta, theta, alpha, beta, and gamma in two
CROSSOVER = 1.4  # one band fades into the next from its edge over this, to its edge times this
OVERSAMPLING = 1.25
WINDOW_SECONDS = (2.5, 2, 1.25, 1, 0.75, 0.75)  # in which each band has enough cycles for a map


@dataclass(frozen=True)
class Band:
    low: float
    high: float  # infinite for the last
    block: int  # its samples in a block; an even number
    window: int  # the blocks in which a map is measured; an odd number

    def gain(self, frequencies: Real) -> Real:
        return _above(frequencies, self.low) - _above(frequencies, self.high)

    def block_means(self, x: Real) -> Real:
        return x.reshape(*x.shape[:-1], -1, self.block) @ np.full(self.block, 1 / self.block, "f4")

    def power(self, x: Real, n_blocks: int) -> Real:
        """Return the mean square around each block."""
        return local_mean(self.block_means(x * x), n_blocks)


@dataclass(frozen=True)
class Bank:
    """The bands of a recording. What lies below the first is in none."""

    rate: float

    @cached_property
    def block(self) -> int:
        return 2 * round(BLOCK_SECONDS * self.rate / 2)

    @cached_property
    def bands(self) -> list[Band]:
        nyquist, bands = self.rate / 2, []
        edges = [edge for edge in EDGES if edge * 1.2 < nyquist]  # no sliver at the top
        for (low, high), seconds in zip(pairwise([*edges, np.inf]), WINDOW_SECONDS, strict=False):
            share = min(OVERSAMPLING * CROSSOVER * high / nyquist, 1)
            block = min(2 * fft.next_fast_len(ceil(share * self.block / 2), True), self.block)
            window = 2 * round(seconds / BLOCK_SECONDS / 2) + 1
            bands.append(Band(low, high, block, window))
        return bands

    def split(self, x: Real) -> list[Real]:
        """Return the bands of ... x samples, in float32. They may go on in a mirror image."""
        n_blocks = fft.next_fast_len(ceil(x.shape[-1] / self.block), True)
        x = (x - x.mean(axis=-1, keepdims=True)).astype(np.float32)
        padding = [(0, 0)] * (x.ndim - 1) + [(0, n_blocks * self.block - x.shape[-1])]
        spectrum = fft.dct(np.pad(x, padding, "symmetric"), norm="forward")
        frequencies = np.arange(spectrum.shape[-1], dtype="f4") * self.rate / 2 / spectrum.shape[-1]
        kept = (slice(n_blocks * band.block) for band in self.bands)
        return [
            fft.idct(spectrum[..., bins] * band.gain(frequencies[bins]), norm="forward")
            for band, bins in zip(self.bands, kept, strict=True)
        ]

    def joined(self, parts: list[Real], n_samples: int) -> Real:
        """Add up all the bands, at the full rate."""
        spectrum = np.zeros_like(parts[-1])
        for part in parts:
            if part.any():
                spectrum[..., : part.shape[-1]] += fft.dct(part, norm="forward")
        return fft.idct(spectrum, norm="forward")[..., :n_samples]


def _above(frequencies: Real, edge: float) -> Real:
    """Return the gain of a high-pass filter whose flank is half a cosine."""
    place = np.log(np.maximum(frequencies / edge, 1 / CROSSOVER)) / float(np.log(CROSSOVER))
    return (1 + np.sin(np.pi / 2 * np.minimum(place, 1))) / 2


def taper(length: int) -> Real:
    """Return a Hann window without its zeros."""
    return np.hanning(length + 2)[1:-1].astype(np.float32)


def local_mean(x: Array, n_blocks: int) -> Real:
    """Return means along the last axis, in a Hann window that is cut short at the ends."""
    window, ones = taper(n_blocks), np.ones(x.shape[-1], np.float32)
    sums = ndimage.correlate1d(x.astype(np.float32, copy=False), window, mode="constant")
    return sums / ndimage.correlate1d(ones, window, mode="constant")
