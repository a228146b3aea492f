"""What a solver needs to know about the space it moves in."""

from abc import ABC, abstractmethod

from bss.arrays import Array


class Manifold(ABC):
    """A curved space of arrays.

    Solvers handle *steps*: tangent vectors written in coordinates where the metric is the
    plain dot product. On a matrix group the step E at W stands for the tangent vector E W, so
    that steps taken at different points can be added and compared as they are.
    """

    @abstractmethod
    def project(self, x: Array, step: Array) -> Array:
        """Return the nearest step that is allowed at `x`."""

    @abstractmethod
    def move(self, x: Array, step: Array) -> Array:
        """Follow the geodesic that leaves `x` along `step`, for unit time."""

    def velocity(self, x: Array, step: Array) -> Array:
        """Return that geodesic's velocity where it ends, as a step there."""
        return step
