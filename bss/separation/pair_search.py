"""Escape from a false optimum, by turning doubtful pairs of outputs through every angle.

A fixed contrast can settle halfway between two skewed or multimodal sources, and a score fitted
there would only confirm the mistake. Such outputs are still dependent, which gives them away.
"""

import numpy as np

from bss.arrays import Array

N_SAMPLES = 3000
MAX_SWEEPS = 6
DOUBT = 5.0
DITHER = 0.12
CLEAR = 0.5  # times 1 / sqrt(N): a gain in entropy beyond the sampling error
ANGLES = np.linspace(0, np.pi, 24, endpoint=False)
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]).astype(np.float32)


def untangle(W: Array, Z: Array) -> Array:
    """Return the rotation W improved on the white samples Z (channels first)."""
    W = W.copy()
    # Without dither, a blend of discrete sources has fewer values, so less entropy, than they have.
    Y = np.float32(W @ Z) + DITHER * np.random.default_rng(0).standard_normal(Z.shape, np.float32)
    changed = np.ones(len(W), dtype=bool)
    for _ in range(MAX_SWEEPS):
        pairs = _doubtful_pairs(Y, changed)
        changed[:] = False
        for pair in pairs:
            if (turn := _best_turn(Y[pair])) is not None:
                W[pair], Y[pair], changed[pair] = turn @ W[pair], turn @ Y[pair], True
        if not changed.any():
            break
    return W


def _doubtful_pairs(Y: Array, changed: Array) -> Array:
    """Return the most dependent pairs that hold a changed output, at most one for each output."""
    dependence = _dependence(Y)
    # For independent outputs, N times this is chi-squared on about 4 degrees of freedom.
    doubtful = (dependence * Y.shape[1] > DOUBT * np.log(len(Y))) & (changed | changed[:, None])
    pairs = np.argwhere(np.triu(doubtful, 1))
    return pairs[np.argsort(-dependence[*pairs.T])[: len(Y)]]


def _dependence(Y: Array) -> Array:
    """Sum the squared correlations between smooth functions of each two outputs."""
    d, n = Y.shape
    bell = np.exp(-np.minimum(Y * Y, 60) / 2)
    features = np.stack([Y, bell, Y * bell], axis=1)
    features -= features.mean(axis=2, keepdims=True)
    root = np.linalg.cholesky(features @ features.mT / n + 1e-4 * np.eye(3, dtype=np.float32))
    features = (np.linalg.inv(root) @ features).reshape(3 * d, n)
    return ((features @ features.T / n) ** 2).reshape(d, 3, d, 3).sum(axis=(1, 3))


def _best_turn(pair: Array) -> Array | None:
    """Return the 2 x 2 rotation with the least summed entropy, if it is a clear gain."""
    n = pair.shape[1]
    gap = max(1, round(n**0.5))
    ordered = DIRECTIONS @ pair
    ordered.sort(axis=1)
    # Vasicek's estimate from spacings.
    entropy = np.log(ordered[:, gap::4] - ordered[:, :-gap:4]).mean(axis=1)
    summed = entropy.reshape(2, -1).sum(axis=0)
    best = int(np.argmin(summed))
    if summed[0] - summed[best] < CLEAR / n**0.5:
        return None
    cos, sin = np.cos(ANGLES[best]), np.sin(ANGLES[best])
    turn = np.array([[cos, sin], [-sin, cos]])
    # Periodic sources can combine into something of still less entropy, but not of less dependence.
    return turn if _dependence(turn @ pair)[0, 1] < _dependence(pair)[0, 1] else None
