"""Stacks of small Hermitian matrices, each packed as d^2 real numbers: bins x d^2 x n.

The diagonal comes first, then the real parts of the upper triangle, then its imaginary parts. The
last axis runs over frames or over sources. Stereo has closed forms, which are several times faster.
"""

from itertools import combinations
from math import isqrt

import numpy as np

from bss.arrays import Complex, Real, Spectra


def size(A: Real) -> int:
    return isqrt(A.shape[1])


def outer(Z: Spectra) -> Real:
    """Return z z^H at each point."""
    d, n_bins, n = Z.shape
    A = np.empty((n_bins, d * d, n), dtype=Z.real.dtype)
    conjugates = Z.conj()
    for i in range(d):
        A[:, i] = (Z[i] * conjugates[i]).real
    for i, j, real, imaginary in _upper(d):
        product = Z[i] * conjugates[j]
        A[:, real], A[:, imaginary] = product.real, product.imag
    return A


def pack(M: Complex) -> Real:
    """Pack matrices that are bins x n x d x d."""
    rows, columns = np.triu_indices(M.shape[-1], 1)
    upper = M[..., rows, columns]
    parts = M.diagonal(axis1=2, axis2=3).real, upper.real, upper.imag
    return np.concatenate([part.mT for part in parts], axis=1, dtype=np.float32)


def unpack(A: Real) -> Complex:
    """Return bins x n x d x d. In memory, each entry's bins and n lie together."""
    d = size(A)
    M = np.empty((d, d, len(A), A.shape[2]), dtype=np.result_type(A, np.complex64))
    for i in range(d):
        M[i, i] = A[:, i]
    for i, j, real, imaginary in _upper(d):
        M[i, j].real, M[i, j].imag = A[:, real], A[:, imaginary]
        M[j, i] = M[i, j].conj()
    return M.transpose(2, 3, 0, 1)


def trace(A: Real) -> Real:
    """Return bins x 1 x n."""
    return A[:, : size(A)].sum(axis=1, keepdims=True)


def load(A: Real, amount: Real | float) -> Real:
    """Add to the diagonals, in place."""
    A[:, : size(A)] += amount
    return A


def traces_of_products(A: Real, B: Real) -> Real:
    """Return tr(A_k B_t) for all k and t, as bins x k x t. A should be the smaller stack."""
    doubled = 2 * A.mT
    doubled[..., : size(A)] /= 2
    return doubled @ B


def inverse(A: Real) -> tuple[Real, Real]:
    """Return the inverses of positive definite matrices, and their determinants as bins x 1 x n."""
    if size(A) == 2:
        determinants = _determinants(A)
        adjugates = _adjugates(A)
        adjugates *= 1 / determinants
        return adjugates, determinants
    # Gauss-Jordan elimination in all matrices at once. Definite ones need no pivoting.
    M = unpack(A).transpose(2, 3, 0, 1)
    determinants = np.ones_like(A[:, 0])
    for i in range(len(M)):
        pivot, column = M[i, i].real.copy(), M[:, i].copy()
        determinants *= pivot
        M[:, i], M[i, i], column[i] = 0, 1, 0
        M[i] *= 1 / pivot
        M -= column[:, None] * M[i]
    return pack(M.transpose(2, 3, 0, 1)), determinants[:, None]


def times(A: Real, Z: Spectra) -> Spectra:
    """Return A z at each point."""
    products = Z * A[:, : len(Z)].swapaxes(0, 1)
    entry = np.empty_like(Z[0])
    for i, j, real, imaginary in _upper(len(Z)):
        entry.real, entry.imag = A[:, real], A[:, imaginary]
        products[i] += entry * Z[j]
        products[j] += entry.conj() * Z[i]
    return products


def sandwich(A: Real, B: Real) -> Real:
    """Return A B A."""
    if size(A) == 2:  # by the theorem of Cayley and Hamilton
        products = A * B
        traces = 2 * products.sum(axis=1, keepdims=True) - trace(products)
        return traces * A - _determinants(A) * _adjugates(B)
    outside = unpack(A)
    return pack(outside @ unpack(B) @ outside)


def riccati(A: Real, B: Real) -> Real:
    """Return the positive definite R with R A R = B: the geometric mean of A^-1 and B."""
    if size(A) == 2:
        a, b = np.sqrt(_determinants(A)), np.sqrt(_determinants(B))
        N = _adjugates(A) / a + B / b
        return N * np.sqrt(b / (a * _determinants(N)))
    L = np.linalg.cholesky(unpack(A.astype(np.float64)))
    values, vectors = np.linalg.eigh(L.conj().mT @ unpack(B) @ L)
    half = np.linalg.solve(L.conj().mT, vectors * np.abs(values[..., None, :]) ** 0.25)
    return pack(half @ half.conj().mT)


def _upper(d: int) -> list[tuple[int, int, int, int]]:
    """Return the row and column of each entry above the diagonal, and where its two parts are."""
    pairs = list(combinations(range(d), 2))
    return [(i, j, d + n, d + len(pairs) + n) for n, (i, j) in enumerate(pairs)]


def _determinants(A: Real) -> Real:
    return (A[:, 0] * A[:, 1] - A[:, 2] ** 2 - A[:, 3] ** 2)[:, None]


def _adjugates(A: Real) -> Real:
    adjugates = -A
    adjugates[:, :2] = A[:, 1::-1]
    return adjugates
