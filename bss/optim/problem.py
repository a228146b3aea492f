"""A cost on a manifold, as solvers see it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from bss.arrays import Array
from bss.manifolds.base import Manifold, Operator


@dataclass(frozen=True, eq=False)
class Iterate:
    """A point, with what is known there."""

    point: Array
    cost: float
    gradient: Array  # a step, in the sense of `Manifold`
    residual: float  # the size of the gradient that `tol` bounds


class Problem(ABC):
    """Something to minimise. `here` is always an iterate that the problem itself returned."""

    max_step: float = float("inf")  # the largest entry of any step that is worth trying
    eps: float = 2.0**-52  # the precision of the arithmetic in `evaluate`
    max_trials: int = 12  # of one line search; a step of unknown scale needs more

    @property
    @abstractmethod
    def manifold(self) -> Manifold:
        """Where the points lie."""

    @abstractmethod
    def evaluate(self, point: Array) -> Iterate:
        """Return the cost and the gradient at a point."""

    def hessian(self, here: Any) -> Operator:
        """Return the Hessian of `cost(move(point, step))` at step 0, for Newton's methods."""
        raise NotImplementedError(f"{type(self).__name__} has no Hessian.")

    def noise(self, here: Any) -> float:
        """Return the largest change of the cost that rounding can explain."""
        return 16 * self.eps * max(1.0, abs(here.cost))

    def precondition(self, here: Any, step: Array) -> Array:
        """Apply a positive definite guess at the inverse Hessian."""
        return step

    def adapt(self, here: Any) -> Iterate:
        """Let the cost change between steps, never within one, and return `here` under it."""
        return here
