"""Where sources are panned: the gains that many points of the spectrogram share exactly."""

from typing import NamedTuple

import numpy as np

from bss.arrays import Indices, Mask, Real
from bss.audio.models.crowd import turns
from bss.audio.spectra import OFFSET_BINS, SHORT_WINDOW, spectra_of
from bss.linalg import unit_rows
from bss.separation.underdetermined import hermitian, wiener
from bss.signal import TINY
from bss.signal.stft import window_size

TOP = 8000  # hertz
MOST_POINTS, MOST_CANDIDATES, MOST_PEAKS = 6000, 400, 12  # which bound the time

# These were set by trial, on panned speech like that of benchmarks/crowds.py.
PUREST = 0.3  # of the audible points, at most, are taken to hold one source
LEAST_IMPURITY = 1e-4  # a purer point counts for no more
WIDTH = np.radians(0.5)  # of a peak
APART = np.radians(5)  # between two sources, at least
AUDIBLE = 1e-2  # of the power of a frame's loudest point
PAUSE = 0.03  # of the mean of that power; no frame is taken to be quieter
TONE_BINS, FLUKES = 8, 6  # bins and frames
STRAY = 2e-4  # of all the weight; as much may lie anywhere by chance
CONTRAST, CODED = 1.2, 6  # of a peak over its surroundings at even odds, and if a codec may make it
SLOPE = 3  # of the odds against the contrast, in logarithms


class Pans(NamedTuple):
    gains: Real  # sources x channels, in rows of length 1, the clearest first
    activity: Real  # sources x cells of time
    beliefs: list[float]  # that there is a first source, a second, and so on to one too many


class Points(NamedTuple):
    """Those of a spectrogram whose real covariance has nearly rank 1."""

    gains: Real  # points x channels, in rows of length 1
    weights: Real
    bins: Indices
    frames: Indices


def find_pans(x: Real, rate: float, count: int | None = None) -> Pans:
    """Find as many pans as there is evidence for, or `count`. The beliefs do not heed that."""
    points = _pure_points(x, rate)
    gains = _peaks(points, max(MOST_PEAKS, count or 0))
    distances = _squared_sines(gains, points.gains)
    at = points.weights * (distances < WIDTH**2)
    around = (distances > (APART / 2) ** 2) & (distances < APART**2)
    floors = around @ points.weights * 2 * WIDTH / APART + STRAY * points.weights.sum()
    heights = np.minimum(_without(TONE_BINS, points.bins, at), _without(FLUKES, points.frames, at))
    odds = (heights / (floors * np.where(_could_be_coded(gains), CODED, CONTRAST))) ** SLOPE
    order = np.argsort(-odds, kind="stable")
    beliefs = [1.0, *(odds / (1 + odds))[order[1:]], 0.0]
    n = sum(belief >= 0.5 for belief in beliefs)
    order = np.resize(order, count or n)  # if there are too few, they share a pan
    # A source has many pure points where the others pause, which the root plays down.
    activity = turns.activity_of(points.frames * SHORT_WINDOW / 2, at[order] > 0) ** 0.5
    return Pans(gains[order], activity, beliefs[: n + 1])


def _without(count: int, groups: Indices, weights: Real) -> Real:
    """Sum each row but for its heaviest groups: hum is pure in few bins, chance in few frames."""
    return np.array([np.sort(np.bincount(groups, row))[:-count].sum() for row in weights])


def _could_be_coded(gains: Real) -> Mask:
    """A lossy codec pans what it takes to be inaudible to the middle, or to one side."""
    relative = gains / np.abs(gains).max(axis=1, keepdims=True)
    return (np.abs(relative - relative.round()) < 2 * WIDTH).all(axis=1)


def _peaks(points: Points, count: int) -> Real:
    """Return the gains that most points share, up to `count` of them."""
    candidates = points.gains[:: len(points.gains) // MOST_CANDIDATES + 1]
    kernel = _squared_sines(candidates, points.gains) < WIDTH**2
    densities = kernel @ points.weights
    peaks: list[Real] = []
    while densities.any() and len(peaks) < count:
        near = kernel[densities.argmax()]
        scatter = points.gains[near].T * points.weights[near] @ points.gains[near]
        peaks.append(np.linalg.eigh(scatter).eigenvectors[:, -1])
        densities[_squared_sines(peaks[-1][None], candidates)[0] < APART**2] = 0
    return np.array(peaks)


def _pure_points(x: Real, rate: float) -> Points:
    size = window_size(SHORT_WINDOW, rate)
    X = spectra_of(x, size, size // 2, int(TOP * size / rate))[:, OFFSET_BINS:]
    d = len(X)
    C = hermitian.outer(np.ascontiguousarray(X))[:, : d * (d + 1) // 2]
    C = wiener.smoothed(C, 1)
    powers = C[:, :d].sum(axis=1)
    C /= powers[:, None] + TINY
    loudest = powers.max(axis=0)
    audible = powers >= AUDIBLE * np.maximum(loudest, PAUSE * loudest.mean())
    impurities = 1 - 2 * (C**2).sum(axis=1) + (C[:, :d] ** 2).sum(axis=1)
    limit = np.quantile(impurities[audible], PUREST)
    pure = np.flatnonzero(audible & (impurities <= max(limit, LEAST_IMPURITY)))
    bins, frames = np.divmod(pure[:: len(pure) // MOST_POINTS + 1], C.shape[2])
    packed = np.pad(C[bins, :, frames], ((0, 0), (0, d * (d - 1) // 2)))
    matrices = hermitian.unpack(packed[:, :, None])[:, 0].real.astype(np.float64)
    # Each column of a matrix of rank 1 is its vector, and the strongest is the most exact.
    points = unit_rows(matrices[np.arange(len(bins)), packed[:, :d].argmax(axis=1)])
    weights = np.maximum(impurities[bins, frames], LEAST_IMPURITY) ** -0.5
    weights *= powers[bins, frames] / (loudest[frames] + TINY)  # a codec spares the loudest
    return Points(points, weights, bins, frames)


def _squared_sines(A: Real, B: Real) -> Real:
    return 1 - (A @ B.T) ** 2
