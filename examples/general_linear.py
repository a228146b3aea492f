"""Fiori's sign rule on Gl(3): from the identity to random targets, along geodesics.

Usage: python general_linear.py [MATRIX ...], text files of square targets.
"""

import sys
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np

from bss.manifolds import GeneralLinear, NoLogarithmError
from bss.optim import DistanceTo, descend

targets = [np.loadtxt(path, ndmin=2) for path in sys.argv[1:]] or [
    np.random.default_rng(seed).standard_normal((3, 3)) for seed in range(1, 10)
]

figure, (costs, speeds) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for number, target in enumerate(targets, start=1):
    problem = DistanceTo(GeneralLinear(len(target)), target)
    try:
        path = list(islice(descend(problem, np.eye(len(target)), fiori=True, rate=0.1), 101))
    except NoLogarithmError as error:
        print(f"Target {number}: {error}")
        continue
    costs.semilogy([here.cost for here in path])
    speeds.plot([np.trace(here.gradient @ here.gradient) for here in path[:31]])
    print(f"Target {number}: the cost fell by a factor of {path[-1].cost / path[0].cost:.3e}.")
costs.set(xlabel="step", ylabel="cost, |D| / 2")
speeds.set(xlabel="step", ylabel="squared norm of the gradient")
figure.savefig("general_linear.png", dpi=80)
