"""Matrix groups, whose geodesics are W(t) = expm(t E) W."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm

from bss.arrays import Array
from bss.manifolds.base import Manifold


@dataclass(frozen=True)
class GeneralLinear(Manifold):
    """Gl(size), the invertible matrices. A step is any matrix E."""

    size: int

    def project(self, x: Array, step: Array) -> Array:
        return step

    def move(self, x: Array, step: Array) -> Array:
        return expm(step) @ x


@dataclass(frozen=True)
class Orthogonal(GeneralLinear):
    """O(size), the rotations and reflections. A step is a skew matrix E."""

    def random_point(self, rng: np.random.Generator) -> Array:
        return self.nearest_point(rng.standard_normal((self.size, self.size)))

    def nearest_point(self, matrix: Array) -> Array:
        """Return the orthogonal factor of the polar decomposition."""
        U, _, Vt = np.linalg.svd(matrix)
        return U @ Vt

    def project(self, x: Array, step: Array) -> Array:
        return (step - step.T) / 2
