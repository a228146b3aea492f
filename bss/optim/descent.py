"""Solvers that have no memory."""

from collections.abc import Callable, Iterator
from typing import Any

from bss.arrays import Array
from bss.optim.line_search import search
from bss.optim.problem import Iterate, Problem


def descend(
    problem: Problem, start: Array, *, preconditioned: bool = False, rate: float | None = None
) -> Iterator[Iterate]:
    """Follow geodesics downhill, by line search or by a fixed multiple `rate` of the gradient."""
    here = problem.evaluate(start)
    while True:
        yield (here := problem.adapt(here))
        step = -(problem.precondition(here, here.gradient) if preconditioned else here.gradient)
        if rate is not None:
            here = problem.evaluate(problem.manifold.move(here.point, rate * step))
        elif found := search(problem, here, step):
            here, _ = found
        else:
            return


def fixed_point(
    problem: Problem, start: Array, update: Callable[[Any], Array]
) -> Iterator[Iterate]:
    """Jump from each point to `update` of it, whatever that does to the cost."""
    point = start
    while True:
        yield (here := problem.adapt(problem.evaluate(point)))
        point = update(here)
