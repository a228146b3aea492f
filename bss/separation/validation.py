"""Refusal of arrays that nothing can be separated from."""

from typing import Any, NoReturn

import numpy as np

from bss.casts import as_array, as_real, data_name
from bss.errors import InputError
from bss.samples import Rows
from bss.samples.namespace import namespace
from bss.samples.stores import is_external, is_sparse, on_cluster, on_device, workable


def as_rows(X: Any) -> Any:
    """Return X as real samples x channels: uncopied, and left on its disk, cluster or device."""
    if not (is_external(X) or is_sparse(X)) and (X := as_array(X, "X")).dtype == object:
        X = as_real(X, "X")  # pandas' nullable columns come as objects
    X = workable(X)
    real = ("bool", "integral", "real floating")
    if not (namespace(X).isdtype(X.dtype, real) if on_device(X) else X.dtype.kind in "biuf"):
        raise InputError(
            f"{data_name().capitalize()} must hold real numbers, not {X.dtype}. Convert it first."
        )
    if len(X.shape) != 2 or not X.shape[1]:
        raise InputError(
            f"{data_name().capitalize()} must be a 2-D array of samples x channels, but its shape "
            f"is {X.shape}."
        )
    return X.copy().compute_chunk_sizes() if on_cluster(X) and np.isnan(X.shape).any() else X


def as_recording(X: Any) -> Any:
    """Return `as_rows(X)`, if there are rows enough to fit anything."""
    n_samples, n_channels = (X := as_rows(X)).shape
    if n_samples < 2:
        raise InputError(
            f"{data_name().capitalize()} has {n_samples} sample(s) of {n_channels} channel(s), "
            "and a fit needs many. Is it transposed? Rows must be samples."
        )
    return X


def refuse_non_finite(rows: Rows) -> NoReturn:
    """Explain a sum that was not finite. Passes notice that at no extra cost."""
    rows.store.refuse_non_finite()
    raise InputError(
        f"{data_name().capitalize()} has values so large that their squares overflow. "
        "Scale it down."
    )
