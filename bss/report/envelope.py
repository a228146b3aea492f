"""Long signals cut down to what a picture can show. Pages use this without loading matplotlib."""

import numpy as np

from bss.arrays import Array


def envelope(S: Array, n_points: int) -> tuple[Array, Array]:
    """Return positions and values that draw like long signals do, with every peak kept."""
    if len(S) <= 2 * n_points:
        return np.arange(len(S)), S.astype(np.float64)
    starts = np.arange(n_points) * len(S) // n_points
    extremes = np.stack([np.fmin.reduceat(S, starts), np.fmax.reduceat(S, starts)], axis=1)
    middles = starts + len(S) // (2 * n_points)
    return middles.repeat(2), extremes.reshape(2 * n_points, -1).astype(np.float64)
