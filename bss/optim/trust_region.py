"""Newton's method, kept within the ball where its quadratic model can be trusted."""

from collections.abc import Iterator
from math import isfinite, sqrt

import numpy as np

from bss.arrays import Array
from bss.optim.problem import Iterate, Problem


def trust_region(problem: Problem, start: Array, *, tol: float = 0.0) -> Iterator[Iterate]:
    """Converge from anywhere, and quadratically in the end, on Hessian-vector products alone.

    Knowing the `tol` at which the run will stop saves solving the last model beyond it.
    """
    manifold = problem.manifold
    radius = manifold.reach / 4 if isfinite(manifold.reach) else 1.0
    here = problem.evaluate(start)
    while True:
        yield (here := problem.adapt(here))
        noise = problem.noise(here)
        while True:
            step, promised, on_boundary = _minimise_model(problem, here, radius, tol)
            if (length := min(radius, float(np.linalg.norm(step)))) < problem.eps / 2:
                return
            there = problem.evaluate(manifold.move(here.point, step))
            agreement = (here.cost - there.cost + noise) / (promised + noise)
            if not agreement >= 0.25:
                radius = length / 4
            elif agreement > 0.75 and on_boundary:
                radius = min(2 * radius, manifold.reach, 1e100)
            if agreement > 0.1:
                break
        here = there


def _minimise_model(
    problem: Problem, here: Iterate, radius: float, tol: float
) -> tuple[Array, float, bool]:
    """Run conjugate residuals until Newton's equation is nearly solved, or they leave the ball.

    Unlike conjugate gradients they lower the residual at every product, and so finish sooner.
    Return the step, the decrease that the model promises, and whether the ball cut it short.
    """
    hessian, size = problem.hessian(here), float(np.linalg.norm(here.gradient))
    enough = max(size * min(size, 0.1), 0.9 * min(tol, size), size * problem.eps**0.75)
    # Rounding leaves the gradient a normal part, which no step could remove.
    residual = problem.manifold.project(here.point, -here.gradient)
    step, direction, change = np.zeros((3, *residual.shape))  # change = hessian(direction)
    downhill, promised, previous = problem.precondition(here, residual), 0.0, np.inf
    for _ in range(2 * problem.manifold.dimension):
        if not downhill.any():
            break
        bend = float(np.vdot(downhill, fresh := hessian(downhill)))
        kept = max(bend / previous, 0)  # where the model curves down, go straight downhill
        direction, change = downhill + kept * direction, fresh + kept * change
        correction = problem.precondition(here, change)
        rate = bend / np.vdot(change, correction) if bend > 0 else 0
        ahead = step + rate * direction
        if cut_short := not (bend > 0 and np.vdot(ahead, ahead) < radius**2):
            ahead = step + (rate := _to_boundary(step, direction, radius)) * direction
        promised += rate * float(
            np.vdot(residual, direction) - rate * np.vdot(change, direction) / 2
        )
        step, residual = ahead, residual - rate * change
        if cut_short or np.vdot(residual, residual) <= enough**2:
            return step, promised, cut_short
        downhill, previous = downhill - rate * correction, bend
    return step, promised, False


def _to_boundary(step: Array, direction: Array, radius: float) -> float:
    """Return the t >= 0 at which `step + t * direction` has the length `radius`."""
    a, b = np.vdot(direction, direction), np.vdot(step, direction)
    return float((sqrt(b * b + a * (radius**2 - np.vdot(step, step))) - b) / a)
