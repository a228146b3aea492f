"""The functions that densities are written in.

Each works on arrays. `compiled.py` gives each a float32 scalar form that vectorises.
"""

import numpy as np

from bss.arrays import Array


def tanh(y: Array) -> Array:
    return np.tanh(y)


def log_one_plus(t: Array) -> Array:
    """Return log(1 + t) for t in [0, 1]."""
    return np.log(1 + t)  # NumPy's log1p is not vectorised on most processors


def exp_minus(t: Array) -> Array:
    """Return exp(-t) for t >= 0."""
    return np.exp(-np.minimum(t, 60))  # denormal results are slow


def whole_part(t: Array) -> Array:
    """Return the integer part of t >= 0, as an index."""
    return t.astype(np.intp)
