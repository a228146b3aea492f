"""Second-order blind identification: sources that are uncorrelated with each other at every lag.

Sources with different spectra have different autocorrelations, so only one unmixing makes all
lagged covariances diagonal. Their distributions do not matter, and may be Gaussian.
"""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from math import prod

import numpy as np

from bss.arrays import Array
from bss.errors import InputError, SeparationWarning
from bss.manifolds.base import symmetric_part
from bss.samples import Rows, threads
from bss.samples.backends import read_rows
from bss.separation.diagnostics import BLEND
from bss.separation.ica import gross_outliers
from bss.separation.off_diagonal import diagonalise_off
from bss.separation.result import Unmixing
from bss.separation.settings import Settings
from bss.separation.validation import as_recording
from bss.separation.whitening import Whitening, fit_whitening, warn_if_fewer

N_STRETCHES = 8  # whose disagreement measures the sampling error
BLOCK_VALUES = 1 << 17
MAX_STORED = 1 << 28  # entries of lagged covariances: 2 GiB
ALIKE = 4.0  # two sources differ if their autocorrelations do by this many sampling variances


def sobi(
    X: Array, settings: Settings, lags: int | Sequence[int] | None = None, orthogonal: bool = True
) -> Unmixing:
    """Find the sources in X (samples x channels, in the order of time).

    `gaussian` in the result flags the components that share their autocorrelation with another.
    """
    X = as_recording(X)
    delays = np.append(0, choose_lags(lags, X.shape[0]))
    with threads(settings.n_jobs, prod(X.shape)) as mapper:
        rows = Rows(X, mapper)
        outliers = gross_outliers(rows, settings) if settings.reject_outliers else delays[:0]
        whitening = fit_whitening(rows.without(outliers), settings.n_components)
    whitening = whitening.leading(settings.n_components)
    warn_if_fewer(len(whitening.matrix), settings.n_components)

    stretches = lagged_covariances(X, whitening, delays, outliers)
    result = diagonalise_off(
        stretches.mean(axis=0)[1 if orthogonal else 0 :],
        orthogonal=orthogonal,
        tol=settings.tol,
        max_iter=settings.max_iter,
        progress=settings.progress,
    )
    W = result.point
    sir, alike = _assess(W, stretches)
    return Unmixing(
        mean=whitening.mean,
        unmixing=W @ whitening.matrix,
        mixing=whitening.inverse @ np.linalg.inv(W),
        whitening=whitening.matrix,
        history=result.history,
        outcome=result.outcome,
        sir=sir,
        gaussian=alike,
        outliers=outliers,
    ).in_standard_form()


def choose_lags(lags: int | Sequence[int] | None, n_samples: int) -> Array:
    """Return lags 1 to `lags`, or those listed. None is dense at first, and thins out to 100."""
    if lags is None:
        usual = np.unique(np.geomspace(1, 100, 20).round().astype(np.intp))
        return usual[usual <= max(n_samples // 20, 1)]
    given = np.asarray(lags)
    if given.dtype.kind not in "iu" or given.ndim > 1 or not given.size or given.min() < 1:
        raise InputError(f"lags must be a positive integer, a list of them, or None, not {lags!r}.")
    if given.max() >= n_samples:
        raise InputError(f"A lag of {given.max()} is too long for the {n_samples} samples of X.")
    return (np.unique(given) if given.ndim else np.arange(1, int(given) + 1)).astype(np.intp)


def lagged_covariances(X: Array, whitening: Whitening, lags: Array, outliers: Array) -> Array:
    """Return the white data's symmetric covariances, as stretches x lags x d x d, in one pass."""
    size, edges = len(whitening.matrix), np.linspace(0, X.shape[0], N_STRETCHES + 1).astype(int)
    if N_STRETCHES * len(lags) * size**2 > MAX_STORED:
        raise InputError(
            f"{len(lags)} lags of {size} components need over 2 GiB. List fewer lags, spread "
            "over the same range, or lower n_components."
        )
    sums = np.zeros((N_STRETCHES, len(lags), size, size))
    length, margin = max(BLOCK_VALUES // X.shape[1], 1024, int(lags[-1])), lags[-1] // 2 + 1
    for stretch, (first, last) in zip(sums, pairwise(edges), strict=True):
        for start in range(first, last, length):
            count = min(length, last - start)
            Z = _white_rows(X, whitening, outliers, start - margin, start + count + margin)
            for total, lag in zip(stretch, lags, strict=True):
                early = margin - lag // 2  # a pair of samples belongs where its midpoint is
                total += Z[early + lag :][:count].T @ Z[early:][:count]
        stretch[:] = symmetric_part(stretch) * (N_STRETCHES / X.shape[0])
    return sums


def _white_rows(X: Array, whitening: Whitening, outliers: Array, start: int, stop: int) -> Array:
    """Return rows of white data, mirrored at the ends, where a jump would swamp slow sources.

    Outliers become zeros, because removing them would shift the samples against each other.
    """
    first = max(start, 0)
    Z = (read_rows(X, first, stop) - whitening.mean) @ whitening.matrix.T
    Z[outliers[(outliers >= first) & (outliers < stop)] - first] = 0
    return np.pad(Z, ((first - start, max(stop - X.shape[0], 0)), (0, 0)), mode="symmetric")


def warn_if_alike(result: Unmixing) -> None:
    if result.gaussian is not None and len(named := np.flatnonzero(result.gaussian)):
        warnings.warn(
            f"{len(named)} of the {len(result.gaussian)} components (numbers "
            f"{', '.join(map(str, named))}, counting from 0) have the same autocorrelation as "
            "another, to within sampling error. SOBI cannot tell such sources apart, so these may "
            "be blends; the rest are not affected. Try other lags or more samples, check that the "
            "rows are in the order of time, or use ICA if the sources are not Gaussian.",
            SeparationWarning,
            stacklevel=3,
        )


def _assess(W: Array, stretches: Array) -> tuple[Array, Array]:
    """Return each output's SIR in dB, and flags for those that are like another.

    A pair of outputs turns until its cross-correlations are orthogonal, over the lags, to the
    difference of its autocorrelations. How much that product varies between stretches gives the
    error of the angle. The same variance is what chance alone would put into the difference.
    """
    overall = stretches.mean(axis=0)
    profiles = np.einsum("kij,ij->ki", W @ overall, W)
    differences = profiles[:, :, None] - profiles[:, None, :]
    contrast = np.maximum((differences**2).sum(axis=0), 1e-30)
    means = (profiles[:, :, None] + profiles[:, None, :]) / 2
    pulls, noise = [], np.zeros_like(contrast)
    for stretch in stretches:
        errors = W @ (stretch - overall) @ W.T
        errors -= means * errors[0]  # whitening takes out the part that comes with lag 0
        pulls.append((differences * errors).sum(axis=0))
        noise += (errors**2).sum(axis=0) / (N_STRETCHES * (N_STRETCHES - 1))
    alike = (contrast < 4 * ALIKE * noise) & ~np.eye(len(W), dtype=bool)
    power = np.minimum(np.var(pulls, axis=0, ddof=1) / N_STRETCHES / contrast**2, BLEND)
    power[alike] = BLEND
    np.fill_diagonal(power, 0)
    return -10 * np.log10(np.maximum(power.sum(axis=1), 1e-30)), alike.any(axis=1)
