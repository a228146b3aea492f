"""Short-time spectra, and the filters that gains per bin stand for."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from bss.arrays import Array
from bss.audio.tracks import BLOCK, Track

SHORT_WINDOW = 0.064  # seconds; speech is sparsest about here


def window_size(seconds: float, rate: float, multiple: int = 16) -> int:
    """Return about that many samples, in a size that the FFT is quick for."""
    return multiple * fft.next_fast_len(max(round(seconds * rate / multiple), 1), real=True)


def hann(size: int) -> Array:
    return np.sin(np.pi / size * np.arange(size), dtype=np.float32) ** 2


def stft(x: Array, size: int, hop: int, n_bins: int | None = None) -> Array:
    """Return the first bins of x (channels x samples), as channels x bins x frames."""
    frames = sliding_window_view(np.pad(x, ((0, 0), (size // 2, size // 2))), size, axis=1)[
        :, ::hop
    ]
    n_bins, window = min(n_bins or size, size // 2), hann(size)
    X = np.empty((len(x), n_bins, frames.shape[1]), dtype=np.complex64)
    step = max(BLOCK // size, 16)
    for channel, start in np.ndindex(len(x), -(-frames.shape[1] // step)):
        some = slice(start * step, (start + 1) * step)
        X[channel, :, some] = fft.rfft(frames[channel, some] * window)[:, :n_bins].T
    return X


def short_spectra(x: Array, rate: float, top: float) -> Array:
    """Return spectra up to `top` hertz, with the short window and half of it as the hop."""
    size = window_size(SHORT_WINDOW, rate)
    return stft(x, size, size // 2, int(top * size / rate))


def taps_for(gains: Array, size: int) -> Array:
    """Return filters with these gains in the bins of `size`, with time zero at their centre.

    The taper keeps errors of the fit, which spread over all delays, from sounding as far echoes.
    """
    return fft.fftshift(fft.irfft(gains, size), axes=-1) * np.sqrt(hann(size))


def gains_of(taps: Array, size: int) -> Array:
    """Return centred filters' gains in the bins of a `size` that is no less than theirs."""
    return fft.rfft(np.roll(_padded(taps, size), -(taps.shape[-1] // 2), axis=-1))


def filtered(track: Track, taps: Array, offsets: Array | float = 0.0) -> Iterator[Array]:
    """Yield the track's blocks through centred filters, outputs x channels x taps.

    `offsets` is taken off the channels first.
    """
    length, offsets = taps.shape[2], np.asarray(offsets, dtype=np.float32).reshape(-1, 1)
    if length == 1:
        yield from (taps[:, :, 0] @ (block - offsets) for block in track.blocks())
        return
    size = fft.next_fast_len(4 * length, real=True)
    gains, step = fft.rfft(taps.astype(np.float32), size), size - length
    for start in range(0, track.n_samples, step):  # overlap-save
        first = start - length // 2
        block = track.read(first, first + size)
        block[:, max(-first, 0) : track.n_samples - first] -= offsets
        outputs = fft.irfft((gains * fft.rfft(block)).sum(axis=1), size)
        yield outputs[:, length : length + track.n_samples - start]


def _padded(taps: Array, size: int) -> Array:
    return np.pad(taps, ((0, 0), (0, 0), (0, size - taps.shape[-1])))
