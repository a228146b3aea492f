"""Flat space with one time-like direction."""

from dataclasses import dataclass

import numpy as np

from bss.arrays import Array
from bss.manifolds.base import Sized


@dataclass(frozen=True)
class Lorentz(Sized):
    """Vectors under the metric diag(1, ..., 1, -1); by default the plane. Geodesics are lines."""

    size: int = 2
    n_axes = 1
    indefinite = True
    reach = np.inf

    @property
    def dimension(self) -> int:
        return self.size

    def project(self, x: Array, step: Array) -> Array:
        return step

    def move(self, x: Array, step: Array) -> Array:
        return x + step

    def step_to(self, x: Array, y: Array) -> Array:
        return y - x

    def reflect(self, step: Array) -> Array:
        return np.append(step[:-1], -step[-1])
