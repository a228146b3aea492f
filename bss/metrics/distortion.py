"""BSS Eval and SI-SDR: scores for signals that may have passed through filters, as in a room."""

from typing import NamedTuple

import numpy as np
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from bss.arrays import Array
from bss.errors import InputError
from bss.metrics.matching import best_outputs
from bss.metrics.validation import as_matrix

RESOLUTION = 1e-13  # of a share of energy; it bounds the scores of signals at 130 dB


class Scores(NamedTuple):
    """For each reference: the estimate matched to it, and that estimate's scores in dB."""

    sdr: Array
    sir: Array
    sar: Array
    si_sdr: Array
    outputs: Array


def bss_eval(estimates: ArrayLike, references: ArrayLike, taps: int = 512) -> Scores:
    """Score estimates against references, both samples x signals, by BSS Eval v3 and SI-SDR.

    What a filter of `taps` taps can make of an estimate's own reference is signal, what filters
    of the other references add is interference, and the rest is artefact. SI-SDR allows only a
    gain. Estimates are matched to references for the best mean SIR.
    """
    Y, S = as_matrix(estimates, "estimates"), as_matrix(references, "references")
    count = S.shape[1]
    if len(Y) != len(S) or len(S) <= count * taps or Y.shape[1] < count:
        raise InputError(
            f"estimates {Y.shape} and references {S.shape} must both be samples x signals, of the "
            f"same length, over {count * taps} samples, with an estimate for every reference."
        )
    if not (Y.any(axis=0).all() and S.any(axis=0).all()):
        raise InputError("An estimate or a reference is silent, so it has no score. Leave it out.")
    among, across = _correlations(S, S, taps), _correlations(S, Y, taps)
    if np.linalg.cond(among[0]) > 1e12:
        raise InputError("A reference is a copy or a combination of the others. Leave it out.")
    both_ways = np.concatenate([among[:0:-1].swapaxes(1, 2), among]).transpose(1, 2, 0).copy()
    toeplitz = sliding_window_view(both_ways, taps, axis=2)[..., ::-1]
    gram = toeplitz.swapaxes(1, 2)  # reference, lag, reference, lag
    across = across.swapaxes(0, 1)
    own = np.array([_explained(gram[k, :, k], across[k]) for k in range(count)])
    total = _explained(gram.reshape(count * taps, -1), across.reshape(count * taps, -1))

    sirs = _decibels(own, total - own)
    outputs = best_outputs(sirs.T)
    matched = np.arange(count), outputs
    shares = own[matched], total[outputs], across[:, 0][matched] ** 2
    sdr, sar, si_sdr = (_decibels(share, 1 - share) for share in shares)
    return Scores(sdr, sirs[matched], sar, si_sdr, outputs)


def _correlations(S: Array, Y: Array, n_lags: int) -> Array:
    """Return [lag, i, j]: the sum of S[t, i] Y[t + lag, j], for signals of unit energy."""
    size = 32 << (n_lags - 1).bit_length()
    spectrum = np.zeros((size // 2 + 1, S.shape[1], Y.shape[1]), dtype=complex)
    for start in range(0, len(S), step := size - n_lags):
        early = fft.rfft(S[start : start + step], size, axis=0)
        spectrum += early.conj()[:, :, None] * fft.rfft(Y[start : start + size], size, 0)[:, None]
    energies = np.outer(np.einsum("ti,ti->i", S, S), np.einsum("ti,ti->i", Y, Y))
    return fft.irfft(spectrum, size, axis=0)[:n_lags] / np.sqrt(energies)


def _explained(gram: Array, products: Array) -> Array:
    """Return the energy of signals' projections, given their products with a basis."""
    # Bordered by the products, the Cholesky factor holds the projections' coordinates in its last
    # rows. The corner need only be large enough to keep the whole positive definite.
    size, count = products.shape
    bordered = np.block([[gram, products], [products.T, (count + 1) * np.eye(count)]])
    # Delayed copies of a band-limited reference are dependent, to within rounding.
    bordered[np.diag_indices(size)] += 10 * RESOLUTION
    return (np.linalg.cholesky(bordered.T)[size:, :size] ** 2).sum(axis=1)


def _decibels(wanted: Array, unwanted: Array) -> Array:
    return 10 * np.log10(np.maximum(wanted, RESOLUTION) / np.maximum(unwanted, RESOLUTION))
