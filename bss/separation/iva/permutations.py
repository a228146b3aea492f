"""Repair of bins whose outputs came out in another order than those of their neighbours.

A source is loud at the same times in nearby bins. So each output's share of its bin's power is
compared, frame by frame, with the shares around it.
"""

import numpy as np

from bss.arrays import Array
from bss.metrics.matching import best_outputs
from bss.separation.iva.bins import Bins

MEMORY = 0.8  # how much of a band's say is left one band further on


def align(bins: Bins, W: Array, width: int) -> Array:
    """Reorder the rows of W in each bin, judging by bands of `width` bins."""
    shares = _shares(bins, W)
    n_bins, size, n_frames = shares.shape
    order = np.tile(np.arange(size), (n_bins, 1))
    bands = np.arange(n_bins // width)
    distances = np.abs(bands[:, None] - bands).astype(np.float32)
    for reach in (1, None, 2, 1):
        by_band = shares.reshape(len(bands), width, size, n_frames)
        means = by_band.mean(axis=1)
        if reach is None:
            change = _chain(means).repeat(width, axis=0)
        else:
            around = np.tensordot(np.exp(-np.minimum(distances / reach, 30)), means, axes=1)
            agreement = around[:, None] @ by_band.swapaxes(2, 3)
            change = _best_orders(agreement.reshape(n_bins, size, size))
        moved = np.flatnonzero((change != np.arange(size)).any(axis=1))
        for array in shares, order:
            array[moved] = array[moved[:, None], change[moved]]
    return np.take_along_axis(W, order.T[:, None], axis=0)


def _shares(bins: Bins, W: Array) -> Array:
    """Return the outputs' standardised shares of the power, as bins x outputs x frames."""
    heard = np.linalg.norm(bins.mixing(W), axis=0)
    shares = bins.powers(W * (heard / heard.max(axis=0))[:, None], len(W), 1)
    shares /= shares.sum(axis=1, keepdims=True) + 1e-9
    shares -= shares.mean(axis=2, keepdims=True)
    shares /= np.sqrt(np.einsum("bkt,bkt->b", shares, shares))[:, None, None] + 1e-9
    return shares


def _chain(means: Array) -> Array:
    """Order whole bands, each to follow those before it: up from a low band, then back down."""
    orders = np.empty(means.shape[:2], dtype=np.intp)
    first = min(8, len(means) // 2)
    memory = means[first]
    for band in [*range(first, len(means)), *reversed(range(first))]:
        if band == first - 1:
            ordered = np.take_along_axis(means[first:], orders[first:, :, None], axis=1)
            memory = np.tensordot(MEMORY ** np.arange(len(ordered)), ordered, axes=1)
        orders[band] = _best_orders((memory @ means[band].T)[None])[0]
        memory = MEMORY * memory + means[band, orders[band]]
    return orders


def _best_orders(agreement: Array) -> Array:
    """Given each source's agreement (row) with each output (column), assign outputs to sources."""
    orders = agreement.argmax(axis=2)
    clashes = (np.sort(orders, axis=1) != np.arange(orders.shape[1])).any(axis=1)
    for case in np.flatnonzero(clashes):
        orders[case] = best_outputs(agreement[case].T)
    return orders
