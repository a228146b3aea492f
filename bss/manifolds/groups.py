"""Matrix groups, whose geodesics are W(t) = expm(t E) W."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm, logm

from bss.arrays import Array
from bss.errors import InputError
from bss.manifolds.base import (
    CUT_LOCUS,
    Manifold,
    NoLogarithmError,
    Operator,
    Seed,
    Sized,
    polar_factor,
)


@dataclass(frozen=True)
class GeneralLinear(Sized):
    """Gl(size), the invertible matrices. A step is any matrix E.

    The metric is Fiori's, tr(x^-1 u x^-1 v), or tr(E F) on steps. Symmetric steps are space-like
    and skew ones time-like. The dot product of steps is Amari's metric.
    """

    indefinite = True

    @property
    def dimension(self) -> int:
        return self.size**2

    def random_point(self, seed: Seed = None) -> Array:
        """Return a well-conditioned point, one random step of unit length from the identity."""
        identity = np.eye(self.size)
        return self.move(identity, self.random_step(identity, seed))

    def project(self, x: Array, step: Array) -> Array:
        return step

    def move(self, x: Array, step: Array) -> Array:
        return expm(step) @ x

    def step_to(self, x: Array, y: Array) -> Array:
        return self.project(x, _real_logarithm(self.to_step(x, y)))

    def to_tangent(self, x: Array, step: Array) -> Array:
        return step @ x

    def to_step(self, x: Array, v: Array) -> Array:
        return np.linalg.solve(x.T, v.T).T

    def pull_back(self, x: Array, df: Array) -> Array:
        return df @ x.T

    def bending(self, x: Array, df: Array) -> Operator:
        relative = self.pull_back(x, df) / 2
        return lambda step: relative @ step.T + step.T @ relative

    def reflect(self, step: Array) -> Array:
        return step.T if self.indefinite else step

    def _admits(self, x: Array) -> bool:
        for axis in (0, 1):  # the units of rows and columns do not make a matrix singular
            x = x / np.maximum(np.abs(x).max(axis=axis, keepdims=True), 1e-300)
        return bool(np.linalg.matrix_rank(x) == self.size)


@dataclass(frozen=True)
class Orthogonal(GeneralLinear):
    """O(size), the rotations and reflections. A step is a skew matrix E; the metric is tr(E'F)."""

    indefinite = False

    @property
    def dimension(self) -> int:
        return self.size * (self.size - 1) // 2

    def random_point(self, seed: Seed = None) -> Array:
        return Manifold.random_point(self, seed)

    def nearest_point(self, matrix: Array) -> Array:
        return polar_factor(matrix)

    def project(self, x: Array, step: Array) -> Array:
        return (step - step.T) / 2

    def _squared_distance(self, x: Array, y: Array) -> float:
        if np.linalg.det(turn := y @ x.T) < 0:
            raise NoLogarithmError(OPPOSITE_SIGNS)
        return float((np.angle(np.linalg.eigvals(turn)) ** 2).sum())  # half turns included


@dataclass(frozen=True)
class SpecialLinear(GeneralLinear):
    """Sl(size), the matrices of determinant 1. A step is a matrix E of trace 0."""

    @property
    def dimension(self) -> int:
        return self.size**2 - 1

    def nearest_point(self, matrix: Array) -> Array:
        """Scale a matrix to determinant 1, negating its first row if need be."""
        sign, log_size = np.linalg.slogdet(matrix)
        scaled = matrix * np.exp(-log_size / self.size)
        scaled[0] *= sign
        return scaled

    def project(self, x: Array, step: Array) -> Array:
        return step - step.trace() / self.size * np.eye(self.size)


@dataclass(frozen=True)
class Symplectic(GeneralLinear):
    """Sp(size), the matrices with x'Jx = J, for an even size. A step is J S, with S symmetric."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size % 2:
            raise InputError(f"{self} needs an even size: Sp(2n) is Symplectic(2 * n).")

    @property
    def dimension(self) -> int:
        return self.size * (self.size + 1) // 2

    @property
    def J(self) -> Array:
        """The matrix [[0, I], [-I, 0]]."""
        return np.eye(self.size, k=self.size // 2) - np.eye(self.size, k=-self.size // 2)

    def nearest_point(self, matrix: Array) -> Array:
        """Take one Newton step towards x'Jx = J, which squares a small error."""
        J = self.J
        return (3 * matrix + matrix @ J @ matrix.T @ J @ matrix) / 2

    def project(self, x: Array, step: Array) -> Array:
        J = self.J
        return (step + J @ step.T @ J) / 2


OPPOSITE_SIGNS = (
    "There is no logarithm between matrices whose determinants have opposite signs: no path in "
    "the group joins them. Negate one row of either."
)


def _real_logarithm(matrix: Array) -> Array:
    """Return the principal logarithm, which is real unless an eigenvalue is negative."""
    values, vectors = np.linalg.eig(matrix)
    if (negative := np.abs(np.angle(values)) > np.pi - CUT_LOCUS).any():
        if np.linalg.slogdet(matrix).sign < 0:
            raise NoLogarithmError(OPPOSITE_SIGNS)
        raise NoLogarithmError(
            f"There is no real principal logarithm between these points: x^-1 y has the negative "
            f"eigenvalue {values[negative][0].real:.3g}. Go by way of a point between them."
        )
    if np.linalg.cond(vectors) > 100:  # nearly defective: only the slower Schur form is accurate
        return logm(matrix).real
    return np.linalg.solve(vectors.T, (vectors * np.log(values)).T).T.real
