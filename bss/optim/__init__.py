"""Solvers on manifolds, under one driver."""

from bss.optim.centre import DistanceTo, centre_of_mass
from bss.optim.checks import DerivativeCheck, check_derivatives
from bss.optim.descent import descend, fixed_point, name_impasse
from bss.optim.driver import Driver, Outcome, Progress, Result, solve
from bss.optim.lbfgs import lbfgs
from bss.optim.minimize import minimize
from bss.optim.newton import newton
from bss.optim.problem import Iterate, Problem
from bss.optim.trust_region import trust_region

__all__ = [
    "DerivativeCheck",
    "DistanceTo",
    "Driver",
    "Iterate",
    "Outcome",
    "Problem",
    "Progress",
    "Result",
    "centre_of_mass",
    "check_derivatives",
    "descend",
    "fixed_point",
    "lbfgs",
    "minimize",
    "name_impasse",
    "newton",
    "solve",
    "trust_region",
]
