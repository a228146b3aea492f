"""Covariance matrices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bss.arrays import Array
from bss.manifolds.base import Operator, Seed, Sized, symmetric_part


@dataclass(frozen=True)
class PositiveDefinite(Sized):
    """Symmetric positive definite matrices, under the affine-invariant metric tr(x^-1 u x^-1 v).

    With x = L L' by Cholesky, a step is a symmetric S, and its geodesic is L expm(t S) L'.
    """

    @property
    def dimension(self) -> int:
        return self.size * (self.size + 1) // 2

    def random_point(self, seed: Seed = None) -> Array:
        identity = np.eye(self.size)
        return self.move(identity, np.sqrt(self.size) / 2 * self.random_step(identity, seed))

    def nearest_point(self, matrix: Array) -> Array:
        return symmetric_part(matrix)

    def project(self, x: Array, step: Array) -> Array:
        return symmetric_part(step)

    def move(self, x: Array, step: Array) -> Array:
        return symmetric_part(self.to_tangent(x, _of_eigenvalues(np.exp, step)))

    def velocity(self, x: Array, step: Array) -> Array:
        tangent = self.to_tangent(x, _of_eigenvalues(lambda s: s * np.exp(s), step))
        return self.to_step(self.move(x, step), tangent)

    def step_to(self, x: Array, y: Array) -> Array:
        # The factors have only the square root of the condition number of x^-1 y.
        axes, sizes, _ = np.linalg.svd(np.linalg.solve(_factor(x), _factor(y)))
        return (axes * (2 * np.log(sizes))) @ axes.T

    def to_tangent(self, x: Array, step: Array) -> Array:
        return (L := _factor(x)) @ step @ L.T

    def to_step(self, x: Array, v: Array) -> Array:
        return np.linalg.solve(L := _factor(x), np.linalg.solve(L, v.T).T)

    def pull_back(self, x: Array, df: Array) -> Array:
        return (L := _factor(x)).T @ df @ L

    def bending(self, x: Array, df: Array) -> Operator:
        gradient = self.step_gradient(x, df)
        return lambda step: gradient @ step

    def _admits(self, x: Array) -> bool:
        return bool(np.isfinite(_factor(x)).all())


def _factor(x: Array) -> Array:
    """Return Cholesky's factor, or NaNs, from which a solver that went too far steps back."""
    try:
        return np.linalg.cholesky(x)
    except np.linalg.LinAlgError:
        return np.full_like(x, np.nan)


def _of_eigenvalues(function: Callable[[Array], Array], matrix: Array) -> Array:
    values, axes = np.linalg.eigh(matrix)
    return (axes * function(values)) @ axes.T
