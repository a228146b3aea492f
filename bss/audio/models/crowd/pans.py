"""Where sources are panned: the gains that many points of the spectrogram share exactly."""

from typing import NamedTuple

import numpy as np

from bss.arrays import Indices, Real
from bss.audio.spectra import OFFSET_BINS, SHORT_WINDOW, spectra_of
from bss.linalg import unit_rows
from bss.separation.underdetermined import hermitian, wiener
from bss.signal import TINY
from bss.signal.stft import window_size

TOP = 8000  # hertz
MOST_POINTS, MOST_CANDIDATES = 6000, 400  # which bound the time

# These were set by trial, on panned speech like that of benchmarks/crowds.py.
PUREST = 0.1  # of all points, at most, are taken to hold one source
LEAST_IMPURITY = 1e-4  # a purer point counts for no more
WIDTH = np.radians(0.5)  # of a peak
APART = np.radians(5)  # between two sources, at least


class Pans(NamedTuple):
    gains: Real  # sources x channels, in rows of length 1, the clearest first
    heights: Real  # the weight of the points at each
    contrasts: Real  # that weight, over what as wide a range of gains has nearby
    times: list[Indices]  # the frames of those points


def find_pans(x: Real, rate: float, count: int) -> Pans:
    points, weights, frames = _pure_points(x, rate)
    candidates = points[:: len(points) // MOST_CANDIDATES + 1]
    kernel = _squared_sines(candidates, points) < WIDTH**2
    densities = kernel @ weights
    gains, heights, contrasts, times = [], [], [], []
    for _ in range(count):
        best = densities.argmax()
        near = points[kernel[best]]
        gain = np.linalg.eigh(near.T * weights[kernel[best]] @ near).eigenvectors[:, -1]
        distances = _squared_sines(gain[None], points)[0]
        at, around = distances < WIDTH**2, (distances > (APART / 2) ** 2) & (distances < APART**2)
        gains.append(gain)
        heights.append(weights[at].sum() * (densities[best] > 0))
        contrasts.append(heights[-1] / (weights[around].sum() * 2 * WIDTH / APART + weights.min()))
        times.append(frames[at])
        densities[_squared_sines(gain[None], candidates)[0] < APART**2] = 0
    return Pans(np.array(gains), np.array(heights), np.array(contrasts), times)


def _pure_points(x: Real, rate: float) -> tuple[Real, Real, Indices]:
    """Return the gains at points whose real covariance has nearly rank 1, weights, and frames."""
    size = window_size(SHORT_WINDOW, rate)
    X = spectra_of(x, size, size // 2, int(TOP * size / rate))[:, OFFSET_BINS:]
    d = len(X)
    C = hermitian.outer(np.ascontiguousarray(X))[:, : d * (d + 1) // 2]
    C = wiener.smoothed(C, 1)
    C /= C[:, :d].sum(axis=1, keepdims=True) + TINY
    impurities = 1 - 2 * (C**2).sum(axis=1) + (C[:, :d] ** 2).sum(axis=1)
    limit = np.quantile(impurities[impurities < 1], PUREST)
    pure = np.flatnonzero(impurities <= max(limit, LEAST_IMPURITY))
    bins, frames = np.divmod(pure[:: len(pure) // MOST_POINTS + 1], C.shape[2])
    packed = np.pad(C[bins, :, frames], ((0, 0), (0, d * (d - 1) // 2)))
    matrices = hermitian.unpack(packed[:, :, None])[:, 0].real.astype(np.float64)
    # Each column of a matrix of rank 1 is its vector, and the strongest is the most exact.
    points = unit_rows(matrices[np.arange(len(bins)), packed[:, :d].argmax(axis=1)])
    return points, np.maximum(impurities[bins, frames], LEAST_IMPURITY) ** -0.5, frames


def _squared_sines(A: Real, B: Real) -> Real:
    return 1 - (A @ B.T) ** 2
