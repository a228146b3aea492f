"""Channels that are noisy throughout, though not loud enough to be known by their size.

Whatever is in the head reaches several electrodes, so the others foretell most of a good one.
"""

import numpy as np

from bss.arrays import Real
from bss.eeg.numerics import TINY
from bss.eeg.preprocessing.preparation import Prepared
from bss.eeg.repairs.bands import Bank
from bss.eeg.repairs.maps import Scalp
from bss.linalg import principal_axes

BELOW = 28  # Hz. Above that, a good electrode may have a muscle to itself.
MOST_SECONDS, PIECE_SECONDS = 300, 5
# Heuristics, set with the benchmarks' tuning seeds and the real recordings in view.
UNPREDICTABLE = 8  # times the middle channel's power that the others do not explain,
OWN_SHARE = 0.75  # which is also this much of its own power
MOST_OF_THE_TIME = 0.3  # the quantile over time. What is noisy for less is repaired while it is.
FLOOR = 0.3  # of the middle direction's variance; see `background`


def noisy_channels(prepared: Prepared) -> dict[str, str]:
    scalp = Scalp.among(prepared.channels, list(range(len(prepared.picks))))
    if scalp.why_too_sparse:
        return {}
    bank, good = Bank(prepared.excerpt.rate), np.flatnonzero(prepared.good)
    x = prepared.X[scalp.rows][:, good]
    length = min(round(PIECE_SECONDS * bank.rate), len(good))
    x = x[:, : len(good) // length * length].reshape(len(x), -1, length).swapaxes(0, 1)
    x = x[:: 1 + len(good) // round(MOST_SECONDS * bank.rate)]
    measures = [
        _unpredictable(part)
        for band, part in zip(bank.bands, bank.split(x), strict=True)
        if band.low < BELOW
    ]
    loudness, share = np.median(measures, axis=0)
    noisy = np.flatnonzero((loudness > UNPREDICTABLE) & (share > OWN_SHARE))
    return {prepared.channels.names[scalp.rows[k]]: "noisy" for k in noisy}


def _unpredictable(x: Real) -> tuple[Real, Real]:
    """Return each channel's unexplained power over the middle one's, and over its own power."""
    x = x - np.median(x, axis=1, keepdims=True)  # a reference that no bad channel spoils
    covariances = (x @ x.mT).astype(np.float64)
    powers = np.einsum("pcc->pc", covariances)
    # Loud pieces count for less, so that bursts do not decide what is predictable.
    weights = 1 / np.maximum(
        np.max(powers / np.maximum(np.median(powers, axis=0), TINY), axis=1), 1
    )
    variances, axes = principal_axes(np.tensordot(weights, covariances, 1))
    precision = axes / np.maximum(variances, FLOOR * np.median(variances) + TINY) @ axes.T
    residuals = precision / np.diag(precision)[:, None]
    left = np.sum(residuals @ covariances * residuals, axis=2)
    usual = np.maximum(np.median(left, axis=1, keepdims=True), TINY)
    loudness, share = left / usual, left / np.maximum(powers, TINY)
    return np.quantile(loudness, MOST_OF_THE_TIME, axis=0), np.median(share, axis=0)
