"""A microphone for each talker: cancelling what the others bleed into it.

In each bin the microphones have H s, where s is each talker in their own microphone and H has a
diagonal of ones. Each column of H is learnt by regression, from the moments at which its talker
stands above the bleed. A prior keeps it near zero at frequencies that the talker never used, where
a blind fit to a talker who says little would amplify them.
"""

import numpy as np

from bss.arrays import Complex, Real, Spectra
from bss.signal import TINY
from bss.signal.stft import CACHED_SAMPLES

# These are empirical.
STEPS = 4
NEIGHBOURS = 8  # bins that share a variance
ABOVE_BLEED = 2  # in power; from there on a talker's sound is trusted to be their own
FLOOR = 1e-5  # of a band's mean power
PRIOR = 1  # the variance of an entry of H, as a multiple of the talker's mean bleed


def cancel_bleed(X: Spectra, bleed: Real) -> Complex:
    """Return the gains, talkers x microphones x bins, given the spectra of their microphones.

    `bleed` is each talker's (column) rough power in each microphone, over that in their own.
    """
    _, n_bins, n_frames = X.shape
    width = NEIGHBOURS * max(CACHED_SAMPLES // (NEIGHBOURS * n_frames * len(X)), 1)
    others = np.where(np.eye(len(X)), 0, bleed).astype(np.float32)
    parts = [
        _unmixing(np.ascontiguousarray(X[:, start : start + width].swapaxes(0, 1)), others)
        for start in range(0, n_bins, width)
    ]
    return np.concatenate(parts).transpose(1, 2, 0)


def _unmixing(X: Spectra, bleed: Real) -> Complex:
    """Fit bins x microphones x frames."""
    identity = np.eye(len(bleed), dtype=np.complex64)
    H, Y = np.tile(identity, (len(X), 1, 1)), X
    ridge = 1 / (PRIOR * bleed + TINY)
    for _ in range(STEPS):
        powers = np.abs(Y) ** 2
        variances = powers.reshape(-1, NEIGHBOURS, *Y.shape[1:]).mean(axis=1)
        is_own = (variances > ABOVE_BLEED * (bleed @ variances)).repeat(NEIGHBOURS, axis=0)
        floor = FLOOR * variances.mean(axis=2, keepdims=True) + 1e-12
        weights = (1 / (variances + floor)).repeat(NEIGHBOURS, axis=0)
        products = (Y * weights) @ (Y * is_own).conj().mT
        information = weights @ (powers * is_own).mT
        H = H @ (identity + (bleed > 0) * (products - ridge * H) / (information + ridge))
        H /= H.diagonal(axis1=1, axis2=2)[:, None].copy()
        unmixing = np.linalg.inv(H)
        Y = unmixing @ X
    return unmixing
