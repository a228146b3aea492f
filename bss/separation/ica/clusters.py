"""Scores for outputs whose values fall into clusters, as on/off sources and counts do.

A fitted score answers only to the samples, so in the gaps between clusters it can be anything.
But the cost is its integral, which may then put one cluster hundreds of nats below another, and
a step that blends two sources can look like a gain. Such a score gives way to that of a kernel
density estimate, whose integral is a true log-density everywhere.
"""

import numpy as np

from bss.arrays import Mask, Real
from bss.separation.ica import grid

N_BINS = 32  # in which a score's density is compared with the histogram
# These were tuned on simulated on/off sources and counts, with and without noise.
MOST_DIVERGENCE = 0.3  # in nats
FEWEST_IN_CLUSTER, MOST_SURPRISE = 4, 8.0  # samples, and nats for each of them
MOSTLY = 0.9  # the share of samples at rest, beside a rare cluster
REACH = 0.2  # values about this close belong to one cluster
BANDWIDTH = 2.0  # times the deviation within clusters, and REACH at most
KERNEL_POWER = 3  # the kernel is Student's t, whose tails draw stray samples back gently


def misplaces_mass(scores: Real, histograms: Real, n_samples: float) -> Mask:
    """Flag the scores (at the grid's edges) whose densities are far from their histograms."""
    seen = _binned(histograms)
    has_gap = (_between_ends(seen) & (seen == 0)).any(axis=1)
    if not has_gap.any():
        return has_gap
    cost = np.cumsum((scores[:, :-1] + scores[:, 1:]) * (grid.WIDTHS / 2), axis=1)
    cost[~_between_ends(histograms)] = np.inf
    implied = _binned(np.exp(cost.min(axis=1, keepdims=True) - cost) * grid.WIDTHS)
    implied = np.maximum(implied / implied.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    terms = seen * np.log(np.where(seen > 0, seen, implied) / implied)  # of Kullback and Leibler
    # Chance gives the divergence a mean of at most N_BINS / 2N.
    diverges = terms.sum(axis=1) > MOST_DIVERGENCE + N_BINS / n_samples
    # A rare cluster adds little to it, however unlikely the score makes it.
    denied = (seen * n_samples >= FEWEST_IN_CLUSTER) & (terms > MOST_SURPRISE * seen)
    at_rest = histograms[:, np.abs(grid.CENTRES) < 2 * REACH].sum(axis=1) > MOSTLY
    return has_gap & (diverges | (at_rest & denied.any(axis=1)))


def _binned(cells: Real) -> Real:
    return cells.reshape(len(cells), N_BINS, -1).sum(axis=2)


def _between_ends(histograms: Real) -> Mask:
    """Flag each row's cells from the first that holds a sample to the last."""
    after_first = np.logical_or.accumulate(histograms > 0, axis=1)
    return after_first & np.logical_or.accumulate(histograms[:, ::-1] > 0, axis=1)[:, ::-1]


def kernel_score(histogram: Real, blur: float) -> Real:
    """Return the score of a histogram smoothed by about the width of its clusters.

    A narrower kernel would take the crosstalk within a cluster for structure, and preserve it.
    """
    filled = np.flatnonzero(histogram)
    squares = np.subtract.outer(grid.CENTRES[filled], grid.CENTRES[filled]) ** 2
    neighbours = np.exp(-squares / (2 * REACH**2)) * histogram[filled]
    within = float(histogram[filled] @ np.average(squares, axis=1, weights=neighbours)) ** 0.5
    widths = np.hypot(max(blur, min(BANDWIDTH * within, REACH)), grid.WIDTHS[filled])
    distances = (grid.EDGES[:, None] - grid.CENTRES[filled]) / widths
    falloff = 1 / (1 + distances**2 / (2 * KERNEL_POWER))
    kernels = falloff**KERNEL_POWER * (histogram[filled] / widths)
    return (kernels * falloff * distances / widths).sum(axis=1) / kernels.sum(axis=1)
