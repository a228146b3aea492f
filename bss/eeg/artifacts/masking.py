"""Estimating an artifact by weighting a source's short-time spectra."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from bss.arrays import Array
from bss.eeg.signals import without_silence

OVERLAP = 4
QUIET = 0.3  # the quantile of the power over time at which an artifact counts as absent

Gain = Callable[[Array, Array], Array]  # from frequencies, and power as windows x frequencies


def masked(x: Array, rate: float, seconds: float, gain: Gain) -> Array:
    """Weight the spectra in windows of the given length, and go back to time."""
    hop = max(1, round(seconds * rate / OVERLAP))
    length = OVERLAP * hop
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    padded = np.pad(x, (length, length + -len(x) % hop), mode="reflect")
    spectra = fft.rfft(sliding_window_view(padded, length)[::hop] * window)
    spectra *= gain(fft.rfftfreq(length, 1 / rate), np.abs(spectra) ** 2)
    frames = fft.irfft(spectra, length) * (window * hop / (window @ window))
    total = np.zeros((len(frames) - 1) * hop + length)
    for k in range(OVERLAP):
        part = frames[:, k * hop : (k + 1) * hop].ravel()
        total[k * hop : k * hop + len(part)] += part
    return total[length : length + len(x)]


def quiet_power(power: Array) -> Array:
    """Return each frequency's power while the artifact is absent, leaving out silent windows."""
    return np.quantile(without_silence(power[::2]), QUIET, axis=0)


def wiener_gain(power: Array, floor: Array) -> Array:
    """Return the share of the power that lies above the brain's."""
    return np.clip(1 - floor / np.maximum(power, 1e-30), 0, 1)
