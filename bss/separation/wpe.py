"""Weighted prediction error (WPE): late echo is what the past of all channels predicts.

In each bin the wanted sound is complex Gaussian, with a variance v that changes from frame to
frame. With v fixed, the best predictor G solves a weighted least-squares problem,

    G = (sum_t x p^H / v) (sum_t p p^H / v)^-1,    e = x - G p,

where p stacks the earlier frames. With G fixed, v is the power of e. The newest frames are left out
of p, so that the direct sound, its early echoes and the voice's own correlations are kept.

The method is that of Nakatani, Yoshioka, Kinoshita, Miyoshi and Juang (2010), in the form for
several outputs of Yoshioka and Nakatani (2012).
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bss.arrays import Complex, Real, Spectra
from bss.signal import TINY

LOADING = 1e-5  # of the mean diagonal; keeps the equations definite in float32
FLOOR = 1e-3  # of a bin's mean power; set by trial, on scenes like those of benchmarks/echo.py
SILENT = 1e-8  # of the mean power of a frame


class Prediction(NamedTuple):
    point: Spectra  # what is not predicted: channels x bins x frames
    residual: float  # the mean change, over the last step, in the logarithms of the variances


def iterates(
    X: Spectra,
    delay: int,
    taps: Iterable[int],
    regressors: Spectra | None = None,
    exponent: float = 1.0,
) -> Iterator[Prediction]:
    """Update the variances and the predictors in turn.

    Parameters
    ----------
    X : complex64 array, channels x bins x frames
    delay : int
        How many frames back the newest one that predicts is.
    taps : iterable of int
        How many frames predict, in each step. Early steps only improve the variances, for which
        a few are enough.
    regressors : complex64 array, signals x bins x frames, or None
        The signals whose past predicts. None takes X itself.
    exponent : float
        The weights are the variances to minus this power. Below 1, loud frames count for more.

    Yields
    ------
    Prediction
        The first is X.
    """
    regressors = X if regressors is None else regressors
    variances = _variances(X)
    # Where sound was cut out, the echo that the past predicts is gone too.
    totals = np.vecdot(X.mT, X.mT).real.sum(axis=0)
    counts = np.where(totals < SILENT * totals.mean(), np.float32(SILENT), np.float32(1))
    yield Prediction(X, 1.0)
    for length in taps:
        E, weights = np.empty(X.shape, dtype=np.complex64), counts * variances**-exponent
        for f, past in enumerate(pasts(regressors, delay, length)):
            E[:, f] = unpredicted(X[:, f], past, weights[f])
        before, variances = variances, _variances(E)
        yield Prediction(E, float(np.abs(np.log(variances / before)).mean()))


def pasts(X: Spectra, delay: int, taps: int) -> Iterator[Complex]:
    """Yield each bin's earlier frames, (channels times taps) x frames, in one reused array."""
    n_channels, n_bins, n_frames = X.shape
    padded = np.zeros((n_channels, n_frames + delay + taps - 1), dtype=np.complex64)
    shifted = np.lib.stride_tricks.sliding_window_view(padded, n_frames, axis=1)[:, :taps]
    past = np.empty(shifted.shape, dtype=np.complex64)
    for f in range(n_bins):
        padded[:, -n_frames:] = X[:, f]
        past[:] = shifted
        yield past.reshape(-1, n_frames)


def unpredicted(x: Complex, past: Complex, weights: Real) -> Complex:
    """Return the rows of x less their weighted regression on those of `past`, which is spoilt."""
    from scipy.linalg import blas, lapack

    scales = np.sqrt(weights / weights.max())
    past.view(np.float32)[...] *= scales.repeat(2)
    # NumPy has no Hermitian product or Cholesky solver, and either halves the work.
    products = blas.cherk(1, past.T, trans=2)
    diagonal = np.einsum("ii->i", products)
    diagonal += LOADING * diagonal.real.mean() + TINY
    _, G, failed = lapack.cposv(products, (past @ (x * scales).conj().T).conj(), overwrite_a=True)
    return x if failed else x - (G.T @ past) / scales


def _variances(E: Spectra) -> Real:
    power = (E.real**2 + E.imag**2).mean(axis=0)
    variances = np.ascontiguousarray(power + FLOOR * power.mean(axis=1, keepdims=True) + TINY)
    variances[1:-1] += (power[2:] + power[:-2] - 2 * power[1:-1]) / 4
    return variances
