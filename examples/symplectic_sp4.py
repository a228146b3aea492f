"""Ten targets on Sp(4): Fiori's sign rule reaches each, and then they are averaged.

Usage: python symplectic_sp4.py [MATRIX ...], text files of symplectic targets of one size.
"""

import sys
from itertools import islice

import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import expm

from bss.manifolds import Symplectic
from bss.optim import DistanceTo, centre_of_mass, descend

noise = np.random.default_rng(0).normal(0, 0.1, (10, 4, 4))
targets = [*map(np.loadtxt, sys.argv[1:])] or expm(Symplectic(4).J @ (noise + noise.mT) / 4)
group = Symplectic(len(targets[0]))

figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for target in targets:
    iterates = descend(DistanceTo(group, target), np.eye(group.size), fiori=True, rate=0.1)
    costs, gradients = zip(*((x.cost, x.gradient) for x in islice(iterates, 101)), strict=True)
    panels[0].semilogy(costs)
    panels[1].plot([np.vdot(group.reflect(step), step) for step in gradients[:31]])
panels[0].set(xlabel="step", ylabel="cost, |D| / 2")
panels[1].set(xlabel="step", ylabel="squared norm of the gradient")
figure.savefig("symplectic_sp4.png", dpi=80)
print("The targets' centre of mass:", centre_of_mass(group, targets).round(4), sep="\n")
