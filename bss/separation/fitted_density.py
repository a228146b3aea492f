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
RIDGE = 4.0  # times 1 / N: shrinks the steps whose mean slope the samples leave uncertain
# Scores are those of the outputs plus Gaussian noise of this deviation, which bounds their slope.
LEAST_BLUR, GAUSSIAN_BLUR, MOST_BLUR = 0.03, 0.5, 0.6


def _tabulated(y: Any, p: Any) -> tuple[Any, Any, Any]:
    """g is linear in each cell, whose coefficients are its left edge, and G, g and h there."""
    offset = y - p[0]
    g = p[2] + p[3] * offset
    return p[1] + HALF * offset * (g + p[2]), g, p[3]


def _tabulate(scores: Array, blur: float) -> Density:
    """Make a density of scores given at the grid's edges."""
    table = np.zeros((len(scores), grid.N_CELLS, 4))
    rises = (scores[:, :-1] + scores[:, 1:]) / 2 * grid.WIDTHS
    G = np.cumsum(rises, axis=1) - rises
    table[..., 0] = grid.EDGES[:-1]
    table[..., 1] = G - G.min(axis=1, keepdims=True)
    table[..., 2] = scores[:, :-1]
    table[..., 3] = np.diff(scores) / grid.WIDTHS
    return Density(Nonlinearity(_tabulated, table, grid.cell), blur=blur)


def unfitted(Y: Array | None = None) -> Density:
    """Return the density that stands until the first fit, for outputs like Y (channels first).

    Outputs that are all quiet at once, as in the flat parts of an image, have a sharp peak in
    common. It tells nothing about any one source and makes the cost rugged, so it is blurred.
    """
    blur = LEAST_BLUR
    if Y is not None and len(Y) > 1:
        squares = (Y - np.median(Y[:, ::8], axis=1, keepdims=True)) ** 2
        others, quiet = squares.sum(axis=0) - squares, 1 / (1 + (20 * squares) ** 2)
        loudness = (quiet * others).sum(axis=1) / quiet.sum(axis=1) / others.mean(axis=1)
        blur = float(np.interp(np.median(loudness), [0.2, 0.7], [MOST_BLUR, LEAST_BLUR]))
    return _tabulate(grid.EDGES[None], blur)


def fit_density(samples: Samples, W: Array, blur: float) -> Density:
    """Fit a score to each output of W, whose rows have unit length."""
    shares = grid.shares(samples, W)
    groups = np.array_split(shares, -(-len(shares) // 8))  # whose bases stay in cache
    scores = samples.mapper(lambda group: fit_scores(group, samples.n_samples, blur), groups)
    return _tabulate(np.concatenate(list(scores)), blur)


def fit_scores(shares: Array, n_samples: int, blur: float = LEAST_BLUR) -> Array:
    """Return the score of each histogram at the grid's edges."""
    locations, widths, ends = _place_steps(shares, narrowest=1.3 * blur)
    basis = np.empty((len(shares), 2 + locations.shape[1], len(grid.EDGES)))
    basis[:, 0], basis[:, 1] = 1, grid.EDGES
    np.tanh((grid.EDGES - locations[..., None]) / widths[..., None], out=basis[:, 2:])
    root = np.sqrt(shares)[:, None]
    values = (basis[..., 1:] + basis[..., :-1]) * (root / 2)
    slopes = np.diff(basis) * (root / grid.WIDTHS)

    roughness = slopes @ slopes.mT
    gram, mean_slopes = values @ values.mT, slopes @ root.mT
    steps = np.arange(2, basis.shape[1])
    gram[:, steps, steps] += RIDGE / n_samples * roughness[:, steps, steps] + 1e-9
    # Fine detail in the score of a nearly Gaussian output is mostly noise: blur it more.
    sharp = np.linalg.solve(gram + blur**2 * roughness, mean_slopes)
    information = np.maximum(sharp.mT @ mean_slopes - 1, 0)  # Fisher's, beyond a Gaussian's
    blurs = np.maximum(blur, GAUSSIAN_BLUR / (1 + 5 * information))
    coefficients = np.linalg.solve(gram + blurs**2 * roughness, mean_slopes)
    scores = (coefficients.mT @ basis)[:, 0]

    # A heavy tail's score falls, and must not be extrapolated until it pushes samples outwards.
    outwards = np.sign(grid.EDGES - ends.mean(axis=1, keepdims=True))
    in_tail = (ends[:, :1] > grid.EDGES) | (ends[:, 1:] < grid.EDGES)
    return np.where(in_tail & (outwards * scores < 0), 0, scores)


def _place_steps(shares: Array, narrowest: float) -> tuple[Array, Array, Array]:
    """Return the steps' locations and widths, and the outermost two quantiles."""
    levels = np.concatenate(QUANTILES)
    quantiles = np.array([np.interp(levels, row, grid.EDGES[1:]) for row in shares.cumsum(axis=1)])
    inner = np.flatnonzero((levels > levels[0]) & (levels < levels[-1]))
    locations = quantiles[:, inner]
    widths = (quantiles[:, inner + 1] - quantiles[:, inner - 1]) / 2
    widths = np.maximum(widths, np.maximum(narrowest, 2 * grid.WIDTHS[grid.cell(locations)]))
    return locations, widths, quantiles[:, [0, -1]]
