"""Solvers that have no memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bss.arrays import Array
from bss.manifolds import Manifold
from bss.optim.driver import Outcome, Result
from bss.optim.line_search import search
from bss.optim.problem import Iterate, Problem

NEAR_CONE = 0.2  # the most that Fiori's slope can be there, as a share of the split rule's


def descend(
    problem: Problem,
    start: Array,
    *,
    preconditioned: bool = False,
    fiori: bool = False,
    rate: float | None = None,
) -> Iterator[Iterate]:
    """Follow geodesics downhill, by line search or by a fixed multiple `rate` of the gradient.

    Under an indefinite metric, the gradient's space-like and time-like parts each get the sign
    that descends. With `fiori` they share one sign, so that one of them climbs.
    """
    here = problem.evaluate(start)
    while True:
        yield (here := problem.adapt(here))
        uphill = problem.manifold.fiori_rule(here.gradient) if fiori else here.gradient
        step = -(problem.precondition(here, uphill) if preconditioned else uphill)
        if rate is not None:
            here = problem.evaluate(problem.manifold.move(here.point, rate * step))
        elif found := search(problem, here, step):
            here, _ = found
        else:
            return


def name_impasse(result: Result, manifold: Manifold) -> Result:
    """Blame the light cone if a run under Fiori's rule ended on it, short of its goal.

    Merely touching the cone is no failure: a long step can cross it and carry on.
    """
    if result.outcome not in (Outcome.STALLED, Outcome.MAX_ITER):
        return result
    gradient = result.last.gradient
    if np.vdot(manifold.fiori_rule(gradient), gradient) > NEAR_CONE * np.vdot(gradient, gradient):
        return result
    return replace(result, outcome=Outcome.IMPASSE)


def fixed_point(
    problem: Problem, start: Array, update: Callable[[Any], Array]
) -> Iterator[Iterate]:
    """Jump from each point to `update` of it, whatever that does to the cost."""
    point = start
    while True:
        yield (here := problem.adapt(problem.evaluate(point)))
        point = update(here)
