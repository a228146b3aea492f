"""The unit sphere."""

from dataclasses import dataclass

import numpy as np

from bss.arrays import Array
from bss.manifolds.base import Manifold


@dataclass(frozen=True)
class Sphere(Manifold):
    """Unit vectors of `size` entries. A step at q is a vector orthogonal to q."""

    size: int

    def random_point(self, rng: np.random.Generator) -> Array:
        return self.nearest_point(rng.standard_normal(self.size))

    def nearest_point(self, vector: Array) -> Array:
        return vector / np.linalg.norm(vector)

    def project(self, x: Array, step: Array) -> Array:
        return step - (x @ step) * x

    def move(self, x: Array, step: Array) -> Array:
        angle = np.linalg.norm(step)
        return self.nearest_point(np.cos(angle) * x + np.sinc(angle / np.pi) * step)

    def velocity(self, x: Array, step: Array) -> Array:
        angle = np.linalg.norm(step)
        return np.cos(angle) * step - angle * np.sin(angle) * x
