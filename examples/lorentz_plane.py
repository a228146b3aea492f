"""Fiori's sign rule on x^2 + 2 y^2 in the Lorentz plane, beside the split rule.

Usage: python lorentz_plane.py [X Y], the start. (1, 0.5) is on the light cone.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from bss.manifolds import Lorentz
from bss.optim import minimize

start = np.array(sys.argv[1:] or [1, 0.2], dtype=float)
RUNS = {
    "sign rule, step 0.1": {"solver": "fiori", "rate": 0.1},
    "sign rule, step 0.002": {"solver": "fiori", "rate": 0.002},
    "split rule, step 0.1": {"solver": "gradient-descent", "rate": 0.1},
}


def cost(p):
    return p[0] ** 2 + 2 * p[1] ** 2


def gradient(p):
    return np.array([2 * p[0], 4 * p[1]])


figure, (plane, course) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for name, options in RUNS.items():
    path = []
    result = minimize(
        Lorentz(), cost, gradient, start, tol=1e-3, max_iter=250, callback=path.append, **options
    )
    plane.plot(*np.transpose([here.point for here in path]), linewidth=1.2)
    course.semilogy([here.cost for here in path], label=name)
    print(f"{name}: {result}")
for slope in (0.5, -0.5):
    plane.axline((0, 0), slope=slope, color="grey", linestyle=":")
plane.plot(*start, "ko", fillstyle="none")
plane.set(xlabel="x", ylabel="y", title="Paths; the gradient is light-like on the dots")
course.set(xlabel="step", ylabel="cost")
course.legend()
figure.savefig("lorentz_plane.png", dpi=80)
