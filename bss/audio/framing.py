"""Spectra that can be turned back into sound."""

import numpy as np

from bss.arrays import Real, Spectra
from bss.signal.stft import STFT, hann, window_size

OVERLAP = 4  # windows at each sample
BAND = 16  # bins; the number of bins is a multiple of it
CACHED_POINTS, FEWEST_BINS = 2**14, 32  # in a slice of bins that is filtered together


class Framing:
    """The STFT with one window, of which only the bins up to `top` hertz are kept."""

    def __init__(self, seconds: float, rate: float, top: float, *, sine: bool = False) -> None:
        self.size = window_size(seconds, rate, 2 * BAND)
        window = np.sqrt(hann(self.size)) if sine else hann(self.size)
        self._stft = STFT(window, self.size // OVERLAP, "ortho")
        self._margin = self.size - self.size // OVERLAP  # every sample is under all its windows
        self.n_bins = min(BAND * round(top * self.size / rate / BAND), self.size // 2)
        self.frequencies = self._stft.frequencies(rate)[: self.n_bins]

    def forward(self, x: Real) -> Spectra:
        whole_hops = np.pad(x, ((0, 0), (0, -x.shape[1] % int(self._stft.hop))))
        return self._stft.forward(whole_hops, self.n_bins, self._margin)

    def inverse(self, spectra: Spectra, n_samples: int) -> Real:
        signals = np.empty((len(spectra), n_samples), dtype=np.float32)
        whole = np.zeros((spectra.shape[2], self.size // 2 + 1), dtype=np.complex64).T
        for signal, spectrum in zip(signals, spectra, strict=True):
            whole[: self.n_bins] = spectrum
            signal[:] = self._stft.inverse(whole)[self._margin : self._margin + n_samples]
        return signals


def powers_of(Y: Spectra) -> Real:
    """Return bins x sources x frames."""
    return np.ascontiguousarray(np.abs(Y).swapaxes(0, 1)) ** 2


def slices(Z: Spectra) -> list[slice]:
    """Cut the bins into slices that stay in the processor's cache."""
    _, n_bins, n_frames = Z.shape
    width = FEWEST_BINS * max(CACHED_POINTS // (FEWEST_BINS * n_frames), 1)
    return [slice(start, start + width) for start in range(0, n_bins, width)]
