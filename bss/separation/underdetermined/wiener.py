"""The multichannel Wiener filter of the full-rank model of Duong, Vincent and Gribonval (2010).

A point z is complex Gaussian with covariance C = sum_k v_k R_k. Source k has the variance v_k at
that point, and the spatial covariance R_k throughout its bin. The updates are the multiplicative
ones of Sawada, Kameoka, Araki and Ueda (2013). A single point cannot tell more variances than it
has channels, so each is also judged by its neighbours, and only a few steps should be taken from a
good start: run to the end, the model fits the mixture better and the sources worse.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bss.arrays import Complex, Real, Spectra
from bss.separation.underdetermined import hermitian
from bss.signal import TINY

# The spectra are white, so a point's mean power is about 1.
LOADING = 1e-5  # of a trace; keeps a matrix definite in float32
LEAST_VARIANCE = 1e-8

# These were set by trial, on speech in rooms like those of benchmarks/crowds.py.
FAINT = 1e-3  # a point of less power says little about a covariance
EVENNESS = 0.8  # at 1 all points weigh the same in a first covariance, and at 0 by their power


class Model(NamedTuple):
    point: Real  # the spatial covariances R, bins x d^2 x sources, each with a trace of 1
    residual: float  # the mean size of the last step, in the logarithms of the variances
    variances: Real  # bins x sources x frames
    solved: Spectra  # C^-1 z

    def images(self, rows: Complex) -> Spectra:
        """Return each source's expected image, v R C^-1 z, times its row (bins x sources x d)."""
        gains = (rows[..., None] * hermitian.unpack(self.point)).sum(axis=2)
        images = gains @ self.solved.swapaxes(0, 1)
        images *= self.variances
        return images.swapaxes(0, 1)


def smoothed(values: Real, neighbours: float) -> Real:
    """Add to each point its neighbours in frequency, and then in time, with that weight."""
    scaled = neighbours * values
    sums = values.copy()
    sums[1:] += scaled[:-1]
    sums[:-1] += scaled[1:]
    # As one long row this is much faster, and only the ends of the rows need mending.
    np.multiply(sums, neighbours, out=(scaled := np.empty_like(sums)))
    ends = sums[..., [0, -1]] + scaled[..., [1, -2]]
    sums.ravel()[1:] += scaled.ravel()[:-1]
    sums.ravel()[:-1] += scaled.ravel()[1:]
    sums[..., [0, -1]] = ends
    return sums


def first_covariances(Z: Spectra, shares: Real) -> Real:
    """Return spatial covariances from the points that are mostly one source's."""
    products = hermitian.outer(Z)
    products *= (hermitian.trace(products) + FAINT) ** -EVENNESS
    return _unit(products @ (shares**2).mT)


def iterates(
    Z: Spectra,
    covariances: Real,
    variances: Real,
    *,
    neighbours: float,
    exponent: float = 0.5,
    learn: bool = True,
) -> Iterator[Model]:
    """Update the spatial covariances, if they are to be learnt, and the variances in turn.

    Parameters
    ----------
    Z : complex array, d x bins x frames
        White spectra.
    covariances : array, bins x d^2 x sources
    variances : array, bins x sources x frames
    neighbours : float
        The weight of the adjacent points in the update of a variance.
    exponent : float
        The length of a variance's step. At 0.5, without neighbours, the likelihood never falls.
    learn : bool
        False keeps the spatial covariances.
    """
    R, v, change = covariances, variances + LEAST_VARIANCE, 1.0
    while True:
        precisions, solved = _solve(Z, R, v)
        yield Model(R, change, v, solved)
        if learn:
            expected = _definite(precisions @ v.mT)
            found = hermitian.sandwich(R, hermitian.outer(solved) @ v.mT)
            R = hermitian.riccati(expected, _definite(found))
            v, R = v * hermitian.trace(R).mT.astype(v.dtype), _unit(R)
            precisions, solved = _solve(Z, R, v)
        found = v * hermitian.traces_of_products(R, hermitian.outer(solved))
        expected = v * hermitian.traces_of_products(R, precisions)
        factors = np.abs(smoothed(found, neighbours) / (smoothed(expected, neighbours) + TINY))
        factors **= exponent
        change = float(np.abs(np.log(factors[..., ::8] + TINY)).mean())
        v = v * factors + LEAST_VARIANCE


def _solve(Z: Spectra, R: Real, v: Real) -> tuple[Real, Spectra]:
    """Return C^-1 and C^-1 z at each point."""
    C = hermitian.load(R.copy(), LOADING) @ v
    precisions, _ = hermitian.inverse(hermitian.load(C, LOADING))
    return precisions, hermitian.times(precisions, Z)


def _definite(A: Real) -> Real:
    return hermitian.load(A.astype(np.float64), LOADING * np.abs(hermitian.trace(A)) + TINY)


def _unit(A: Real) -> Real:
    A = _definite(A)
    return (A / hermitian.trace(A)).astype(np.float32)
