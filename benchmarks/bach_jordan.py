"""Mixtures of the 18 densities in Bach and Jordan's "Kernel Independent Component Analysis".

The parameters are those of Hastie and Tibshirani's ProDenICA package.
"""

import numpy as np

from bss.metrics import amari_index

SIZES = [(2, 1000, 100), (4, 1000, 40), (4, 4000, 25), (8, 4000, 12)]  # sources, samples, trials


GAUSSIAN_MIXTURES = [  # means and weights
    *(([-m, m], [0.5, 0.5]) for m in (2.5, 1.2, 1.0)),
    *(([-m, m], [0.75, 0.25]) for m in (2.5, 1.7, 1.2)),
    ([-6, -2, 2, 6], [0.15, 0.35, 0.35, 0.15]),
    ([-4, -1, 1, 4], [0.15, 0.35, 0.35, 0.15]),
    ([-3, -0.8, 0.8, 3], [0.2, 0.3, 0.3, 0.2]),
    ([-6, -2, 1, 5], [0.2, 0.2, 0.45, 0.15]),
    ([-4, -1, 1, 4], [0.1, 0.35, 0.4, 0.15]),
    ([-3, -1, 0.8, 3.5], [0.1, 0.35, 0.4, 0.15]),
]


def _gaussians(means, weights):
    return lambda rng, n: rng.normal(size=n) + rng.choice(means, n, p=weights)


DENSITIES = [
    lambda rng, n: rng.standard_t(3, n),
    lambda rng, n: rng.laplace(size=n),
    lambda rng, n: rng.random(n),
    lambda rng, n: rng.standard_t(5, n),
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: rng.laplace(size=n) + rng.choice([-3, 3], n),
    *(_gaussians(*parameters) for parameters in GAUSSIAN_MIXTURES),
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


def cramer_rao_error(n_samples):
    """Return the mean Amari index of an unbiased method that is as good as can be."""
    x = np.linspace(-25, 25, 50_001)

    def information(p):
        p = p / p.sum()
        return (np.gradient(p, x) ** 2 / (p + 1e-300)).sum() * (p @ x**2 - (p @ x) ** 2)

    edged = 1e9  # a density that ends abruptly has infinite information
    J = [2, 2, edged, 1.25, edged, information(np.exp(-abs(x - 3)) + np.exp(-abs(x + 3)))]
    J += [information(np.exp(-((x[:, None] - m) ** 2) / 2) @ w) for m, w in GAUSSIAN_MIXTURES]
    return np.sqrt(2 / np.pi * np.array(J) / (np.outer(J, J) - 1) / n_samples).mean()
