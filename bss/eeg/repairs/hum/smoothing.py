"""Smoothing whose width the data choose, by how well each value is foretold from the others."""

import numpy as np
from scipy import ndimage

from bss.arrays import Array, Complex, Real
from bss.eeg.numerics import TINY

# Heuristics, set with the benchmarks' tuning seeds in view.
JUDGED_OVER = 41  # values to either side
PREFERENCE = 10  # a width with 7% more error gets half the weight


def smoothed(values: Complex, weights: Real, widths: tuple[int, ...]) -> Complex:
    """Return weighted means along the last axis, under triangles of those odd half-widths.

    At each place the widths are blended by their leave-one-out error nearby. Values of weight
    zero are filled in, and are zero where no width reaches another.
    """
    weights = weights / np.maximum(weights.max(axis=-1, keepdims=True), TINY)
    weighted = weights * values
    # Added to each error, this keeps their powers within the range of a float.
    least = 1e-12 * np.max(weights * np.abs(values) ** 2, axis=-1, keepdims=True) + TINY**2
    blend, total, unit = np.zeros_like(weighted), np.zeros(weights.shape), None
    for width in widths:
        sums, mass = _triangle(weighted, width), _triangle(weights, width)
        others = (sums - weighted / width) / np.maximum(mass - weights / width, 1e-9)
        error = np.abs(_triangle(weights * np.abs(values - others) ** 2, JUDGED_OVER)) + least
        unit = error if unit is None else unit
        share = (unit / error) ** PREFERENCE * (mass > 1e-9)
        blend += share * (sums / np.maximum(mass, 1e-9))
        total += share
    return blend / np.where(total > 0, total, 1)


def _triangle(x: Array, width: int) -> Array:
    """A moving mean, twice. The value in the middle has the weight 1 / width."""
    padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(width // 2, width // 2)])
    for _ in range(2):
        padded = ndimage.uniform_filter1d(padded, width, mode="constant")
    return padded[..., width // 2 : width // 2 + x.shape[-1]]
