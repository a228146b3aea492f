"""Spectra as a stack of matrices, bins x channels x frames, and their covariances."""

import numpy as np

from bss.arrays import Complex, Real, Spectra
from bss.audio.voicing import neighbourhood, noise_floor
from bss.signal import TINY


def by_bin(X: Spectra) -> Complex:
    return np.ascontiguousarray(X.swapaxes(0, 1))


def squared(Z: Complex) -> Real:
    return Z.real**2 + Z.imag**2


def covariances(Z: Complex, weights: Real) -> Complex:
    """Return each bin's weighted mean of z z^H, for weights of bins x frames."""
    shares = weights / (weights.sum(axis=1, keepdims=True) + TINY)
    return (Z * shares[:, None]) @ Z.conj().mT


def loaded(C: Complex, loading: float) -> Complex:
    """Make covariances definite, in float64, by that fraction of their mean diagonal."""
    powers = np.einsum("fii->f", C).real.astype(np.float64) / C.shape[1]
    floors = loading * (powers + loading * powers.mean()) + TINY
    return C + floors[:, None, None] * np.eye(C.shape[1])


def quietness(Z: Complex) -> Real:
    """Return weights, bins x frames, that fall as a point rises above its bin's noise."""
    power = squared(Z).mean(axis=1)
    return (1 / (1 + neighbourhood(power) / noise_floor(power))) ** 2
