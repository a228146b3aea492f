"""Fiori's sign rule on Sp(10), over 200 trials of 20 steps.

Usage: python symplectic_sp10.py [STACK.npy], symplectic targets as trials x 2n x 2n.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from bss.manifolds import Symplectic
from bss.optim import DistanceTo, descend, solve

if sys.argv[1:]:
    targets = np.load(sys.argv[1])
    group = Symplectic(targets.shape[-1])
else:
    group, draws = Symplectic(10), np.random.default_rng(0).normal(0, 0.1, (200, 10, 10))
    targets = [group.exp(np.eye(10), group.J @ (r + r.T) / 4) for r in draws]

start, trials = np.eye(group.size), []
for target in targets:
    problem = DistanceTo(group, target)
    end = solve(descend(problem, start, fiori=True, rate=0.5), tol=0, max_iter=20)
    drift = np.abs(end.point.T @ group.J @ end.point - group.J).max()
    trials.append((problem.evaluate(start).cost, end.cost, drift))
before, after, drifts = np.transpose(trials)

figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
axes.semilogy(before, ".", label="at the start")
axes.semilogy(after, ".", label="after 20 steps")
axes.set(xlabel="trial", ylabel="cost, |D| / 2")
axes.legend(loc="center right")
figure.savefig("symplectic_sp10.png", dpi=80)
print(f"Final cost: median {np.median(after):.1e}, worst {after.max():.1e}.")
print(f"No entry of x'Jx - J exceeds {drifts.max():.0e}.")
