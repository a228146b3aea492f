"""The part of a component that is artifact. The rest is brain signal that leaked into it.

Each function takes one source as epochs x samples. A Wiener share is 1 - floor / power in short
windows, where the floor is the power that the source has when the artifact is quiet.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

from bss.arrays import Array
from bss.eeg.events import NONE
from bss.eeg.signals import around, band

QUIET = 0.3  # the quantile of the power over time at which the artifact counts as absent
MUSCLE_ABOVE = 16.0
OVERLAP = 4

Gain = Callable[[Array, Array], Array]  # from frequencies, and epochs x windows x frequencies


def eye(source: Array, rate: float, rest: Array, n_channels: int) -> Array:
    """All that is slow, so that small shifts of gaze go too, and the bursts above that.

    `rest` is the EEG that remains where the component lies. When that is louder than usual, as in
    a burst of alpha, so is its leak into the component.
    """
    wholly_below = 4.5 if n_channels >= 16 else 3.0  # with few channels, more brain leaks in
    slow = band(source, rate, None, wholly_below, order=4)
    beside = np.abs(_spectra(band(rest, rate, wholly_below, None), rate, 0.25)[0]) ** 2
    beside = ndimage.uniform_filter1d(beside, 3, axis=1)
    louder = np.maximum(beside / np.maximum(_usual(beside, 0.5), 1e-60), 1)

    def gain(frequencies: Array, power: Array) -> Array:
        margin = np.where((frequencies > 7) & (frequencies < 14), 8, 2.5)  # alpha comes in bursts
        return _wiener(power, (1, 3), margin * louder)

    return slow + _masked(source - slow, rate, 0.25, gain)


def muscle(source: Array, rate: float) -> Array:
    """The bursts, and whatever steady power is above a falling spectrum like the brain's."""

    def gain(frequencies: Array, power: Array) -> Array:
        quiet = _usual(
            power[..., (frequencies >= 4) & (frequencies <= 12)].mean(-1)[..., None], QUIET
        )
        ceiling = quiet * 12 / np.maximum(frequencies, 1)
        return _wiener(power, (3, 3), 2, ceiling) * (frequencies >= MUSCLE_ABOVE)

    return _masked(source, rate, 0.5, gain)


def heart(source: Array, rate: float, beats: Array = NONE) -> Array:
    """What repeats with each beat; if the beats' samples are not known, the sharp bursts."""
    before, after = round(0.25 * rate), round(0.45 * rate)
    x = source.ravel()
    found = around(band(x, rate, 0.5, None), beats, before, after)
    if len(found) < 8:
        return _masked(source, rate, 0.125, lambda _, power: _wiener(power, (1, 3), margin=8))
    average = found.mean(axis=0)
    noise = found.var(axis=0).mean() / len(found)
    clear = ndimage.uniform_filter1d(average**2, round(0.05 * rate))
    shape = average * clear / (clear + 2 * noise) * signal.windows.tukey(before + after, 0.3)
    impulses = np.bincount(beats, minlength=len(x))
    return signal.oaconvolve(impulses, shape)[before : before + len(x)].reshape(source.shape)


def line(source: Array, rate: float) -> Array:
    """The narrow peaks of the spectrum, above the brain's rhythms."""

    def gain(frequencies: Array, power: Array) -> Array:
        usual = np.median(power, axis=(0, 1))
        return (frequencies > 40) & (usual > 3 * ndimage.median_filter(usual, 15, mode="mirror"))

    return _masked(source, rate, 1, gain)


def channel_noise(source: Array, rate: float) -> Array:
    return _masked(source, rate, 0.5, lambda _, power: _wiener(power, (3, 3), 2))


def _wiener(
    power: Array, smoothing: tuple[int, int], margin: Array | float, ceiling: Array | float = np.inf
) -> Array:
    """`smoothing` is over windows and frequencies; the floor is `margin` times the quiet power."""
    power = ndimage.uniform_filter(power, (1, *smoothing))
    quiet = np.minimum(_usual(power, QUIET), ceiling)
    return np.clip(1 - margin * quiet / np.maximum(power, 1e-30), 0, 1)


def _usual(power: Array, quantile: float) -> Array:
    """Return a quantile over time for each frequency, leaving out windows with no signal."""
    windows = power[:, ::2].reshape(-1, power.shape[-1])
    sizes = windows.sum(axis=1)
    return np.quantile(windows[sizes >= 1e-6 * np.quantile(sizes, 0.9)], quantile, axis=0)


def _spectra(source: Array, rate: float, seconds: float) -> tuple[Array, Array]:
    """Return short-time spectra, as epochs x windows x frequencies, and the window."""
    hop = max(1, round(seconds * rate / OVERLAP))
    length = OVERLAP * hop
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    padded = np.pad(source, ((0, 0), (length, length + -source.shape[1] % hop)), mode="reflect")
    return fft.rfft(sliding_window_view(padded, length, axis=1)[:, ::hop] * window), window


def _masked(source: Array, rate: float, seconds: float, gain: Gain) -> Array:
    """Weight the short-time spectra, in windows of the given length, and go back to time."""
    spectra, window = _spectra(source, rate, seconds)
    length, hop = len(window), len(window) // OVERLAP
    spectra *= gain(fft.rfftfreq(length, 1 / rate), np.abs(spectra) ** 2)
    frames = fft.irfft(spectra, length) * (window * hop / (window @ window))
    total = np.zeros((len(source), (frames.shape[1] - 1) * hop + length))
    for k in range(OVERLAP):
        part = frames[..., k * hop : (k + 1) * hop].reshape(len(source), -1)
        total[:, k * hop : k * hop + part.shape[1]] += part
    return total[:, length : length + source.shape[1]]
