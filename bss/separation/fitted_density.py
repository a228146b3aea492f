"""Each source's own score function, fitted to its histogram.

The score g = -p'/p minimises E[g(y)^2 - 2 g'(y)], which needs no estimate of the density p. For
g = c'f in some basis f, that gives c = E[f f']^-1 E[df/dy] (Pham and Garat's quasi-likelihood).
The result goes into a table, so a pass costs the same however rich the basis is.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr

from bss.arrays import Array
from bss.samples import Nonlinearity, Samples
from bss.separation import grid
from bss.separation.densities import HALF, Density

# The basis is 1, y and tanh steps at three scales, each scale spread over these quantiles.
QUANTILES = [ndtr(np.linspace(-2, 2, n_steps + 2)) for n_steps in (1, 3, 9)]
ROUGHNESS_PENALTY = 0.5  # about the variance that sampling gives a step's mean slope, times N


def _tabulated(y: Any, p: Any) -> tuple[Any, Any, Any]:
    """g is linear in each cell, whose coefficients are its left edge, and G, g and h there."""
    offset = y - p[0]
    g = p[2] + p[3] * offset
    return p[1] + HALF * offset * (g + p[2]), g, p[3]


def _tabulate(scores: Array) -> Density:
    """Make a density of scores given at the grid's edges."""
    table = np.zeros((len(scores), grid.N_CELLS, 4))
    rises = (scores[:, :-1] + scores[:, 1:]) / 2 * grid.WIDTHS
    G = np.cumsum(rises, axis=1) - rises
    table[..., 0] = grid.EDGES[:-1]
    table[..., 1] = G - G.min(axis=1, keepdims=True)
    table[..., 2] = scores[:, :-1]
    table[..., 3] = np.diff(scores) / grid.WIDTHS
    return Density(Nonlinearity(_tabulated, table, grid.cell), fitted=True)


UNFITTED = _tabulate(grid.EDGES[None])  # a Gaussian, until the first fit


def fit_density(samples: Samples, W: Array) -> Density:
    """Fit a score to each output of W, whose rows have unit length."""
    return _tabulate(fit_scores(grid.shares(samples, W), samples.n_samples))


def fit_scores(shares: Array, n_samples: int) -> Array:
    """Return the score of each histogram at the grid's edges."""
    shares = _blur(shares)
    locations, widths, ends = _place_steps(shares)
    basis = np.empty((len(shares), 2 + locations.shape[1], len(grid.EDGES)))
    basis[:, 0], basis[:, 1] = 1, grid.EDGES
    np.tanh((grid.EDGES - locations[..., None]) / widths[..., None], out=basis[:, 2:])
    values, rises = basis[..., 1:] + basis[..., :-1], np.diff(basis)

    gram = (values * (shares[:, None] / 4)) @ values.mT
    roughness = (rises**2 @ (shares / grid.WIDTHS**2)[..., None])[..., 0]
    roughness[:, :2] = 0
    diagonal = np.arange(basis.shape[1])
    gram[:, diagonal, diagonal] += ROUGHNESS_PENALTY / n_samples * roughness + 1e-9
    coefficients = np.linalg.solve(gram, rises @ (shares / grid.WIDTHS)[..., None])
    scores = (coefficients.mT @ basis)[:, 0]

    # A heavy tail's score falls, and must not be extrapolated until it pushes samples outwards.
    outwards = np.sign(grid.EDGES - ends.mean(axis=1, keepdims=True))
    in_tail = (ends[:, :1] > grid.EDGES) | (ends[:, 1:] < grid.EDGES)
    return np.where(in_tail & (outwards * scores < 0), 0, scores)


def _blur(shares: Array) -> Array:
    """Widen every peak a little, which bounds the score of a discrete source."""
    for _ in range(2):
        shares = (np.roll(shares, 1, axis=1) + 2 * shares + np.roll(shares, -1, axis=1)) / 4
        shares[:, [0, -1]] = 0
    return shares


def _place_steps(shares: Array) -> tuple[Array, Array, Array]:
    """Return the steps' locations and widths, and the outermost two quantiles."""
    levels = np.concatenate(QUANTILES)
    quantiles = np.array([np.interp(levels, row, grid.EDGES[1:]) for row in shares.cumsum(axis=1)])
    inner = np.flatnonzero((levels > levels[0]) & (levels < levels[-1]))
    locations = quantiles[:, inner]
    widths = (quantiles[:, inner + 1] - quantiles[:, inner - 1]) / 2
    narrowest = 2 * grid.WIDTHS[grid.cell(locations)]
    return locations, np.maximum(widths, narrowest), quantiles[:, [0, -1]]
