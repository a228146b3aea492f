"""Track a mixture that drifts, block by block, with and without forgetting."""

import numpy as np
from matplotlib.figure import Figure

import bss

RATE, BLOCK, SECONDS = 1000, 100, 60
sources = bss.simulate.sources(4, RATE * SECONDS, seed=0)
start, end = (bss.simulate.mixing_matrix(4, condition=2, seed=seed) for seed in (1, 2))
times = np.arange(0, SECONDS, BLOCK / RATE)
# The mixture holds still for 15 seconds, and then drifts.
mixings = [start + 0.3 * max(0, time - 15) / (SECONDS - 15) * end for time in times]

figure = Figure(figsize=(7, 3.5), layout="constrained")
axes = figure.subplots()
for forgetting in (None, 0.9998, 0.999):
    model, errors = bss.ICA(forgetting=forgetting), []
    for block, mixing in zip(np.split(sources, len(times)), mixings, strict=True):
        model.partial_fit(block @ mixing.T)
        errors.append(bss.metrics.amari_index(model.components_, mixing))
    print(f"forgetting={forgetting}: Amari index {errors[-1]:.3f} at the end")
    axes.semilogy(times, errors, label=f"forgetting={forgetting}")
axes.set(xlabel="seconds", ylabel="Amari index")
axes.legend()
figure.savefig("drifting_mixture.png")
