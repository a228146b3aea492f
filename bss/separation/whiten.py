"""Whitening by itself, as the first step of every method does it."""

from math import prod
from typing import NamedTuple

from numpy.typing import ArrayLike

from bss.arrays import Real
from bss.samples import Affine, Rows, threads
from bss.samples.affine import float_type
from bss.separation.preprocessing.reduction import reduce
from bss.separation.preprocessing.whitening import (
    count_kept,
    warn_if_fewer,
    warn_if_rounding,
    whitening_for,
)
from bss.separation.settings import Count, Settings
from bss.separation.validation import as_recording


class Whitened(NamedTuple):
    """White data, and the way there and back."""

    data: Real  # samples x components: (X - mean) @ matrix.T
    mean: Real
    matrix: Real  # components x channels
    inverse: Real  # channels x components: X is data @ inverse.T + mean


def whiten(X: ArrayLike, n_components: Count = None) -> Whitened:
    """Centre a recording, and give it the identity as its covariance.

    Parameters
    ----------
    X : array or sparse matrix, samples x channels
    n_components : int, float, "auto" or None
        How many principal components to keep, the strongest first; or the share of the variance to
        keep; or `"auto"` for those above the noise. None keeps all but those that are empty or,
        with a warning, hold only rounding error.

    Returns
    -------
    Whitened
        The white `data` (samples x components), the `mean`, the whitening `matrix` (components x
        channels) and its `inverse`, all in float64.

    Examples
    --------
    >>> import bss
    >>> import numpy as np
    >>> white = bss.whiten(bss.simulate.mixture(3, 1000, seed=0).X).data
    >>> np.allclose(white.T @ white / 1000, np.eye(3))
    True
    """
    X, settings = as_recording(X), Settings(n_components, reject_outliers=False)
    if reduction := reduce(X, settings):
        X, settings = reduction.scores, reduction.settings
    with threads(None, prod(X.shape)) as mapper:
        rows = Rows(X, mapper)
        whitening = whitening_for(rows, settings)
        whitening = whitening.leading(count_kept(whitening, rows, settings))
        data = Affine(whitening.matrix, whitening.mean)(X, mapper, float_type(X, widest=True))
    warn_if_fewer(data.shape[1], settings.n_asked)
    if n_components is None:
        warn_if_rounding(data.shape[1], whitening.n_rounding)
    if reduction:
        axes = reduction.axes
        return Whitened(data, reduction.mean, whitening.matrix @ axes.T, axes @ whitening.inverse)
    return Whitened(data, whitening.mean, whitening.matrix, whitening.inverse)
