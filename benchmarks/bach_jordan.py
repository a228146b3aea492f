"""Mixtures of the 18 densities in Bach and Jordan's "Kernel Independent Component Analysis".

The parameters are those of Hastie and Tibshirani's ProDenICA package.
"""

import numpy as np

from bss.metrics import amari_index

SIZES = [(2, 1000, 100), (4, 1000, 40), (4, 4000, 25), (8, 4000, 12)]  # sources, samples, trials


def _gaussians(means, weights=None):
    return lambda rng, n: rng.normal(size=n) + rng.choice(means, n, p=weights)


DENSITIES = [
    lambda rng, n: rng.standard_t(3, n),
    lambda rng, n: rng.laplace(size=n),
    lambda rng, n: rng.random(n),
    lambda rng, n: rng.standard_t(5, n),
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: rng.laplace(size=n) + rng.choice([-3, 3], n),
    *(_gaussians([-m, m]) for m in (2.5, 1.2, 1.0)),
    *(_gaussians([-m, m], [0.75, 0.25]) for m in (2.5, 1.7, 1.2)),
    _gaussians([-6, -2, 2, 6], [0.15, 0.35, 0.35, 0.15]),
    _gaussians([-4, -1, 1, 4], [0.15, 0.35, 0.35, 0.15]),
    _gaussians([-3, -0.8, 0.8, 3], [0.2, 0.3, 0.3, 0.2]),
    _gaussians([-6, -2, 1, 5], [0.2, 0.2, 0.45, 0.15]),
    _gaussians([-4, -1, 1, 4], [0.1, 0.35, 0.4, 0.15]),
    _gaussians([-3, -1, 0.8, 3.5], [0.1, 0.35, 0.4, 0.15]),
]


def mixture(n_sources, n_samples, seed):
    """Return a recording of unit-variance sources, and its mixing matrix."""
    rng = np.random.default_rng(seed)
    picks = rng.integers(len(DENSITIES), size=n_sources)
    S = np.column_stack([DENSITIES[k](rng, n_samples) for k in picks])
    A = rng.normal(size=(n_sources, n_sources))
    return (S - S.mean(axis=0)) / S.std(axis=0) @ A.T, A


def error(unmixing, mixing):
    """Return the Amari index with every output at unit gain, so that scale favours no method."""
    return amari_index(unmixing / np.linalg.norm(unmixing @ mixing, axis=1, keepdims=True), mixing)
