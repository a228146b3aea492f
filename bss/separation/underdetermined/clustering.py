"""Clustering the points of spectra by direction, with a mixture of complex angular Gaussians.

In each bin, source k has a shape B_k, and the direction u = z / |z| of a point that it dominates
has a density proportional to 1 / (det B_k (u^H B_k^-1 u)^d), as in Ito, Araki and Nakatani (2016).
The prior of a source at a point is its share of the same frame in the bands around. That ties the
bins together, so that the sources have the same order in all of them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bss.arrays import Real, Spectra
from bss.separation.underdetermined import hermitian
from bss.signal import TINY

# These were set by trial, on speech in rooms like those of benchmarks/crowds.py.
LOADING = 1e-4  # of a shape's trace
LEAST_PRIOR = 0.01
LINGERING = 0.3  # the weight in a prior of the frame before, whose echo is still heard


class Clusters(NamedTuple):
    point: Real  # the shapes, bins x d^2 x sources, each with a trace of 1
    residual: float  # the mean change in the bands' shares over the last step
    shares: Real  # each source's posterior probability, bins x sources x frames


def directions(Z: Spectra) -> Real:
    """Return u u^H at each point of white spectra. Digital silence points nowhere."""
    U = hermitian.load(hermitian.outer(Z), TINY)
    U *= 1 / hermitian.trace(U)
    return U


def shapes_of(U: Real, weights: Real) -> Real:
    """Return each source's weighted mean of the directions."""
    shapes = hermitian.load(U @ weights.mT, TINY)
    return hermitian.load(shapes / hermitian.trace(shapes), LOADING)


def iterates(
    U: Real,
    shapes: Real,
    pooling: Real,
    shares: Real | None = None,
    *,
    emphasis: float = 1,
    weights: Real | None = None,
) -> Iterator[Clusters]:
    """Update the shares and, given weights, the shapes: expectation-maximisation.

    Parameters
    ----------
    U : array, bins x d^2 x frames
        As `directions` returns them.
    shapes : array, bins x d^2 x sources
    pooling : array, bands x bands
        The weight of each band (column) in each band's prior. The bands divide the bins evenly.
    shares : array, bins x sources x frames, or None
        Those that give the first prior. None makes it even.
    emphasis : float
        The power of the prior. Above 1, bins that began in the wrong order are righted sooner.
    weights : array, bins x 1 x frames, or None
        Each point's say in the shapes. None keeps the shapes as they are, so that a source stays
        the same however long it is silent.
    """
    n_bands = len(pooling)
    even = np.ones((n_bands, shapes.shape[2], U.shape[2]), dtype=np.float32)
    by_band = even if shares is None else _band_means(shares, n_bands)
    closeness, likelihoods = _likelihoods(U, shapes)
    while True:
        priors = np.tensordot(pooling, by_band, axes=1)
        priors[..., 1:] += LINGERING * priors[..., :-1]
        priors **= emphasis
        priors = priors / priors.sum(axis=1, keepdims=True) + LEAST_PRIOR
        banded = likelihoods.reshape(n_bands, -1, *priors.shape[1:]) * priors[:, None]
        shares = banded.reshape(likelihoods.shape)
        shares *= 1 / shares.sum(axis=1, keepdims=True)
        before, by_band = by_band, _band_means(shares, n_bands)
        yield Clusters(shapes, float(np.abs(by_band - before).mean()), shares)
        if weights is not None:
            closeness *= shares
            closeness *= weights
            shapes = shapes_of(U, closeness)
            closeness, likelihoods = _likelihoods(U, shapes)


def _likelihoods(U: Real, shapes: Real) -> tuple[Real, Real]:
    """Return 1 / (u^H B^-1 u) and its d-th power, for shapes B scaled to a determinant of 1."""
    d = hermitian.size(U)
    inverses, determinants = hermitian.inverse(shapes.astype(np.float64))
    forms = hermitian.traces_of_products((inverses * determinants ** (1 / d)).astype(U.dtype), U)
    closeness = np.reciprocal(forms, out=forms)
    return closeness, closeness**d


def _band_means(shares: Real, n_bands: int) -> Real:
    return shares.reshape(n_bands, -1, *shares.shape[1:]).mean(axis=1)
