"""Refusal of arrays that cannot be scored."""

from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from bss.arrays import Array
from bss.errors import InputError


def as_matrix(values: ArrayLike, name: str) -> Array:
    matrix = np.asarray(values, dtype=np.float64)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{name} must be a 2-D array, but its shape is {matrix.shape}.")
    if not isfinite(np.vdot(flat := matrix.ravel("K"), flat)):
        raise InputError(f"{name} contains NaN, infinity or a value too large to be scored.")
    return matrix
