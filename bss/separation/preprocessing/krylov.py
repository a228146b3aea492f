"""The leading eigenvectors of a large matrix that is known only by its products."""

from collections.abc import Callable

import numpy as np

from bss.arrays import Real
from bss.linalg import PrincipalAxes, principal_axes

MOST_PRODUCTS = 8
SETTLED = 1e-5  # a residual, over its eigenvalue
ROUNDING = 1e-14  # a residual, over the largest eigenvalue


def leading_eigenvectors(
    times: Callable[[Real], Real], size: int, count: int, spare: int
) -> PrincipalAxes:
    """Return `count + spare` of them, by the block Krylov method of Musco and Musco (2015).

    The matrix is positive semidefinite. Each product adds a block to a basis, and the answer is the
    best that the basis holds. The first `count` settle quickly if they stand apart from the rest.
    Where eigenvalues lie close together, the vectors are blends that hold almost as much.
    """
    width = min(count + spare, size)
    basis = np.empty((size, min(MOST_PRODUCTS * width, size)), order="F")
    images, projected = np.empty_like(basis), np.zeros((basis.shape[1],) * 2)
    block: Real = np.random.default_rng(0).standard_normal((size, width))
    for start in range(0, basis.shape[1], width):
        stop = min(start + width, basis.shape[1])
        basis[:, start:stop] = _orthonormal(block[:, : stop - start], basis[:, :start])
        images[:, start:stop] = block = times(basis[:, start:stop])
        projected[start:stop, :stop] = block.T @ basis[:, :stop]  # only its lower half is read
        values, weights = principal_axes(projected[:stop, :stop]).leading(width)
        vectors = basis[:, :stop] @ weights
        residuals = np.linalg.norm(images[:, :stop] @ weights - vectors * values, axis=0)
        if (residuals <= SETTLED * values + ROUNDING * values[0])[:count].all():
            break
    return PrincipalAxes(values, vectors)


def _orthonormal(block: Real, others: Real) -> Real:
    """It takes two rounds, because little but rounding is left of a vector that has settled."""
    for _ in range(2 if others.size else 1):
        block = np.linalg.qr(block - others @ (others.T @ block)).Q
    return block
