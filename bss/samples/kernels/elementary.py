"""The functions that densities are written in. Each works on arrays of any library.

NumPy's float32 arrays take the forms of `single.py`, as the compiled loops do.
"""

from typing import Any

import numpy as np

from bss.arrays import Array
from bss.samples.kernels import single
from bss.samples.namespace import namespace


def constant(value: float) -> float:
    """Mark a number, which Numba would otherwise take as float64, at half the speed."""
    return value


def tanh(y: Array) -> Array:
    return single.tanh(y) if is_single(y) else namespace(y).tanh(y)


def log_one_plus(t: Array) -> Array:
    """Return log(1 + t) for t in [0, 1]."""
    # NumPy's log1p is not vectorised on most processors.
    return single.log_one_plus(t) if is_single(t) else namespace(t).log(1 + t)


def exp_minus(t: Array) -> Array:
    """Return exp(-t) for t >= 0."""
    xp = namespace(t)
    return single.exp_minus(t) if is_single(t) else xp.exp(-xp.clip(t, None, single.FAINTEST))


def whole_part(t: Array) -> Array:
    """Return the integer part of t >= 0, as an index."""
    xp = namespace(t)
    return t.astype(np.int64) if xp is np else xp.astype(t, xp.int64)


def is_single(values: Any) -> bool:
    """Whether the values are a NumPy array of float32."""
    return isinstance(values, np.ndarray) and values.dtype == np.float32
