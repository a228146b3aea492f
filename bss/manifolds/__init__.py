"""Geometry alone: nothing here knows of data or solvers."""

from bss.manifolds.base import Manifold
from bss.manifolds.groups import GeneralLinear, Orthogonal
from bss.manifolds.sphere import Sphere

__all__ = ["GeneralLinear", "Manifold", "Orthogonal", "Sphere"]
