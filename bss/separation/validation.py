"""Refusal of arrays that nothing can be separated from."""

from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from bss.arrays import Array
from bss.errors import InputError
from bss.samples import Rows


def as_recording(X: ArrayLike) -> Array:
    """Return X as a real array of samples x channels, uncopied if it is one."""
    X = np.asarray(X)
    if X.dtype.kind not in "biuf":
        raise InputError(f"X must hold real numbers, not {X.dtype}. Convert it first.")
    if X.ndim != 2 or not X.shape[1]:
        raise InputError(
            f"X must be a 2-D array of samples x channels, but its shape is {X.shape}."
        )
    if len(X) < 2:
        raise InputError(
            f"X has {len(X)} sample(s) of {X.shape[1]} channel(s), and a fit needs many. "
            "Is it transposed? Rows must be samples."
        )
    return X


def refuse_non_finite(X: Array) -> NoReturn:
    """Explain a sum over X that was not finite. Passes notice that at no extra cost."""
    rows = Rows(X).rows_where(lambda block: ~np.isfinite(block).all(axis=1))
    if not len(rows):
        raise InputError("X has values so large that their squares overflow. Scale it down.")
    channel = int(np.argmin(np.isfinite(X[rows[0]])))
    kind = "NaN" if np.isnan(X[rows[0], channel]) else "infinity"
    raise InputError(
        f"X contains {kind} at row {rows[0]}, column {channel} (counting from 0); "
        f"{len(rows)} of its {len(X)} rows are not finite. Remove or interpolate them."
    )
