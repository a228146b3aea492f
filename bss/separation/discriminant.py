"""Linear discriminant analysis, as a search of the Grassmannian.

With A the scatter between classes and B that within them, the best subspace maximises
tr(Q'AQ (Q'BQ)^-1). The search runs in coordinates where B is the identity. The cost is then
tr(Q'AQ), and A = M'M for the few rows of M, so no features x features matrix is needed.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage

from bss.arrays import Array
from bss.errors import InputError
from bss.manifolds import Grassmann
from bss.optim import Result, minimize

AMPLE = 3  # samples for each dimension, from which B is used as it is
EMPTY = 1e-12  # a variance this far below the largest is rounding error
LEAST_SHRINKAGE = 1e-6


@dataclass(frozen=True, eq=False)
class Discriminants:
    """Solutions of A w = value B w, with w'Bw = 1, the largest value first."""

    directions: Array  # components x features
    values: Array
    shrinkage: float
    search: Result


def discriminants(
    centred: Array,
    labels: Array,
    count: int | None,
    shrinkage: float | None,
    tol: float,
    max_iter: int,
) -> Discriminants:
    """Find `count` directions, or all. Labels count from 0; None makes `shrinkage` automatic."""
    sizes = np.abs(centred).max(axis=0)
    scales = np.where(sizes > 0, sizes, np.inf)  # two stages, so that no square overflows
    scales *= np.where(sizes > 0, (centred / scales).std(axis=0), 1)
    axes, X = _span(centred / scales)
    between, residuals = _split(X, labels)
    if (count := count or min(len(between) - 1, X.shape[1])) > X.shape[1]:
        raise InputError(f"X has rank {X.shape[1]}, so n_components cannot be {count}. Lower it.")
    whitening, shrinkage = _whitening(residuals, len(between), int(np.sum(sizes > 0)), shrinkage)

    M = between @ whitening
    search = dominant_subspace(M, count, tol, max_iter)
    # The cost knows only the subspace. Within it, turn to the axes on which A is diagonal.
    _, roots, turn = np.linalg.svd(M @ search.point, full_matrices=False)
    directions = turn @ search.point.T @ whitening.T @ axes
    largest = np.argmax(
        np.abs(directions) >= 0.999 * np.abs(directions).max(axis=1)[:, None], axis=1
    )
    signs = np.sign(directions[np.arange(count), largest])
    return Discriminants(signs[:, None] * directions / scales, roots**2, shrinkage, search)


def dominant_subspace(M: Array, count: int, tol: float, max_iter: int) -> Result:
    """Maximise tr(Q'M'MQ) by the trust region, starting among the rows of M."""
    M = M / (np.linalg.norm(M) or 1)
    start = np.linalg.qr(M.T @ np.random.default_rng(0).standard_normal((len(M), count))).Q
    return minimize(
        Grassmann(M.shape[1], count),
        lambda Q: -np.sum((M @ Q) ** 2),
        lambda Q: -2 * M.T @ (M @ Q),
        start,
        hessian=lambda Q, V: -2 * M.T @ (M @ V),
        tol=tol,
        max_iter=max_iter,
    )


def _span(X: Array) -> tuple[Array, Array]:
    """Return orthonormal rows that span the samples, and the samples' coordinates in them."""
    wide = X.shape[1] > len(X)
    variances, vectors = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    if not (real := variances > EMPTY * variances[-1]).any():
        raise InputError("Every feature is constant, so nothing tells the classes apart.")
    vectors, lengths = vectors[:, real], np.sqrt(variances[real])
    return ((vectors / lengths).T @ X, vectors * lengths) if wide else (vectors.T, X @ vectors)


def _split(X: Array, labels: Array) -> tuple[Array, Array]:
    """Return M, whose rows are the class means weighted by size, and each sample's residual."""
    means = class_means(X, labels)
    return means * np.sqrt(np.bincount(labels) / len(X))[:, None], X - means[labels]


def class_means(X: Array, labels: Array) -> Array:
    counts = np.bincount(labels)
    starts = np.cumsum(counts) - counts
    return np.add.reduceat(X[np.argsort(labels, kind="stable")], starts) / counts[:, None]


def _whitening(
    residuals: Array, n_classes: int, n_features: int, shrinkage: float | None
) -> tuple[Array, float]:
    """Return a matrix that turns B, shrunk towards a multiple of I, into I; and the shrinkage."""
    n_samples, rank = residuals.shape
    variances, axes = np.linalg.eigh(residuals.T @ residuals / n_samples)
    singular = variances[0] < EMPTY * max(variances[-1], 1)
    if shrinkage is None and n_samples - n_classes >= AMPLE * rank:
        shrinkage = LEAST_SHRINKAGE if singular else 0.0
    elif shrinkage is None:
        shrinkage = max(ledoit_wolf_shrinkage(residuals, assume_centered=True), LEAST_SHRINKAGE)
    if singular and not shrinkage:
        raise InputError(
            "The scatter within the classes is singular, as it is with more features than "
            "samples. Use shrinkage='auto', or a number above 0."
        )
    typical = max(variances.sum() / n_features, EMPTY)
    shrunk = (1 - shrinkage) * np.maximum(variances, 0) + shrinkage * typical
    return axes / np.sqrt(shrunk), float(shrinkage)
