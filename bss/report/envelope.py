"""Long signals cut down to what a picture can show. Pages use this without loading matplotlib."""

import numpy as np

from bss.arrays import Array

ENVELOPE_POINTS = 1500


def envelope(S: Array, n_points: int = ENVELOPE_POINTS) -> tuple[Array, Array]:
    """Return positions and values that draw like long signals do, with every peak kept."""
    if len(S) <= 2 * n_points:
        return np.arange(len(S)), S.astype(np.float64)
    starts = np.arange(n_points) * len(S) // n_points
    extremes = np.stack([np.minimum.reduceat(S, starts), np.maximum.reduceat(S, starts)], axis=1)
    return starts.repeat(2), extremes.reshape(2 * n_points, -1).astype(np.float64)
