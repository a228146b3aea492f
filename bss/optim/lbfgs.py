"""Preconditioned L-BFGS along geodesics."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bss.arrays import Array
from bss.manifolds.base import Operator
from bss.optim.line_search import search
from bss.optim.problem import Iterate, Problem


class Secant(NamedTuple):
    """A step taken and the change it made to the gradient: one sample of the Hessian."""

    step: Array
    change: Array
    curvature: float


def lbfgs(
    problem: Problem, start: Array, *, memory: int = 15, rescale: bool = False
) -> Iterator[Iterate]:
    """Correct the problem's guess at the Hessian by the last `memory` steps.

    `rescale` is for a guess of unknown scale, which the last step then sets. Without memory, that
    is gradient descent with the step lengths of Barzilai and Borwein.
    """
    secants: deque[Secant] = deque(maxlen=memory)
    here = problem.evaluate(start)
    scale = 1 / (2 * float(np.linalg.norm(here.gradient)) or 1) if rescale else None
    while True:
        yield (here := problem.adapt(here))
        while True:
            newton = _solve(secants, partial(problem.precondition, here), scale, here.gradient)
            if found := search(problem, here, problem.manifold.project(here.point, -newton)):
                break
            if not secants:
                return
            secants.clear()
        there, step = found
        change = there.gradient - problem.manifold.project(there.point, here.gradient)
        if (curvature := float(np.vdot(step, change))) > 0:
            secants.append(Secant(step, change, curvature))
            if scale:
                scale = curvature / np.vdot(change, problem.precondition(there, change))
        elif scale:  # the cost curves downwards, so longer steps will do better
            scale *= 2
            secants.clear()
        here = there


def _solve(
    secants: Sequence[Secant], guess: Operator, scale: float | None, gradient: Array
) -> Array:
    """Apply the inverse Hessian that agrees with the secants: the two-loop recursion."""
    weights = []
    for step, change, curvature in reversed(secants):
        weights.append(np.vdot(step, gradient) / curvature)
        gradient = gradient - weights[-1] * change
    result = scale * guess(gradient) if scale else guess(gradient)
    for step, change, curvature in secants:
        result = result + (weights.pop() - np.vdot(change, result) / curvature) * step
    return result
