"""Filters, spectra and robust sizes, along the last axis."""

from functools import lru_cache

import numpy as np
import scipy  # its parts load when first used, and reading a file needs none of them
from numpy.lib.stride_tricks import sliding_window_view

from bss.arrays import Array


def band(x: Array, rate: float, low: float | None, high: float | None, order: int = 2) -> Array:
    """Keep the frequencies from `low` to `high`, without shifting them in time."""
    sections = [
        _butterworth(order, edge, kind, rate)
        for edge, kind in ((low, "highpass"), (high, "lowpass"))
        if edge and edge < 0.48 * rate
    ]
    return zero_phase(np.vstack(sections), x, rate) if sections else x


@lru_cache
def _butterworth(order: int, edge: float, kind: str, rate: float) -> Array:
    return scipy.signal.butter(order, edge, kind, fs=rate, output="sos")


def zero_phase(sections: Array, x: Array, rate: float) -> Array:
    padding = min(x.shape[-1] - 1, round(2 * rate))
    return scipy.signal.sosfiltfilt(sections, x, padtype="even", padlen=padding)


def moving_mean(x: Array, rate: float, seconds: float) -> Array:
    length = 2 * round(seconds * rate / 2) + 1
    return scipy.ndimage.uniform_filter1d(np.asarray(x, dtype=np.float64), length)


def local_power(x: Array, rate: float, seconds: float) -> Array:
    return np.maximum(moving_mean(np.square(x, dtype=np.float64), rate, seconds), 0)


def widened(flags: Array, rate: float, seconds: float) -> Array:
    """Flag also the samples within that many seconds of a flagged one."""
    return scipy.ndimage.maximum_filter1d(flags, 2 * round(seconds * rate) + 1)


def flagged(samples: Array, n_samples: int) -> Array:
    return np.bincount(samples, minlength=n_samples) > 0


def spread(x: Array) -> Array:
    """Return the standard deviation of the ordinary samples, unmoved by rare large ones."""
    x = x[..., :: 1 + x.shape[-1] // 20_000]
    return 1.4826 * np.median(np.abs(x - np.median(x, axis=-1, keepdims=True)), axis=-1)


def standardised(x: Array) -> Array:
    x = x - x.mean(axis=-1, keepdims=True)
    return x / np.maximum(x.std(axis=-1, keepdims=True), np.finfo(x.dtype).tiny)


def skewness(x: Array) -> Array:
    z = standardised(x)
    return (z * z * z).mean(axis=-1)


def periodograms(x: Array, rate: float, seconds: float = 1) -> tuple[Array, Array]:
    """Return frequencies, and one signal's power density in half-overlapping windows (rows)."""
    length = min(len(x), int(seconds * rate))
    window = np.hamming(length).astype(x.dtype)
    frames = half_overlapping(x, length)
    power = np.abs(scipy.fft.rfft(frames * window)) ** 2 * (2 / (rate * (window @ window)))
    return scipy.fft.rfftfreq(length, 1 / rate), power


def without_silence(power: Array) -> Array:
    """Leave out the windows (rows) of short-time spectra that lie in padding or in a pause."""
    sizes = power.sum(axis=1)
    moving = sizes[sizes >= 1e-12 * sizes.max()]
    return power[sizes >= 1e-6 * np.quantile(moving, 0.9)]


def half_overlapping(x: Array, length: int) -> Array:
    """Return one signal's windows (rows), placed as ICLabel places them."""
    starts = np.ceil(np.arange(2 * (len(x) // length) - 1) * length / 2).astype(int)
    return sliding_window_view(x, length)[starts]


def around(x: Array, events: Array, before: int, after: int) -> Array:
    """Return ... x events x samples: the stretches around the events that have room for one."""
    events = events[(events >= before) & (events + after <= x.shape[-1])]
    return x[..., events[:, None] + np.arange(-before, after)]
