"""Solvers on manifolds, under one driver."""

from bss.optim.descent import descend, fixed_point
from bss.optim.driver import Driver, Outcome, Progress, Result, solve
from bss.optim.lbfgs import lbfgs
from bss.optim.problem import Iterate, Problem

__all__ = [
    "Driver",
    "Iterate",
    "Outcome",
    "Problem",
    "Progress",
    "Result",
    "descend",
    "fixed_point",
    "lbfgs",
    "solve",
]
