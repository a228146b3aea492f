"""Onsets, where the direct sound arrives before its echo, and the directions that they show.

A direction is a packed z z^H of white channels, less its mean over all directions and scaled to a
length of 1. The dot product of two is then 1 if they are alike, and about 0 if they are unrelated.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bss.arrays import Complex, Mask, Real, Spectra
from bss.audio.framing import OVERLAP, Framing
from bss.separation.underdetermined import Whitening, hermitian
from bss.signal import TINY

TOP = 8000  # hertz; speech has little above
STRIDE = 2  # frames, from one that is kept to the next

# These were set by trial, on speech in rooms like those of benchmarks/crowds.py.
WINDOW = 0.032  # seconds
RISE = 3  # frames, over which the power must have grown
COHERENT = 0.7  # of the squared coherence between two channels, over three frames
FAINT = 1e-3  # of a bin's mean power
STEADY = 0.1  # the quantile of a bin's power that is taken for its steady noise
ABOVE_STEADY = 8  # times that power; chance makes onsets below it
MONO, SPARED = 2e-3, 0.01  # of a point's power, and of that of the loudest in its frame
RUMBLE_BINS = 3
DYING = 0.5  # of the power before; what is left is mostly echo
FEWEST_ONSETS = 3  # in a frame that is kept
BACKGROUND = 0.1  # the weight in the whitening of a point that is no onset


class Onsets(NamedTuple):
    """The frames that have onsets."""

    directions: Real  # times the weights: bins x d^2 x frames
    weights: Real  # bins x frames: the share of a point's power that is new, or 0
    phases: Complex  # of channel 0 against each other one, times the weights: pairs x bins x frames
    levels: Real  # each channel's amplitude over that of channel 0: channels x frames
    times: Real  # in seconds
    frequencies: Real
    whitening: Whitening
    aperture: float  # roughly the longest delay that the microphones allow, in seconds


def find_onsets(x: Real, rate: float) -> Onsets:
    framing = Framing(WINDOW, rate, TOP)
    X = np.ascontiguousarray(framing.forward(x))
    powers = np.abs(X) ** 2
    total, cross, own = powers.sum(axis=0), _around(X[0] * X[1:].conj()), _around(powers)
    sizes, now = np.abs(cross), own.sum(axis=0)
    coherent = (sizes**2 / (own[0] * own[1:] + TINY)).mean(axis=0) > COHERENT
    steady = np.quantile(now[:, ::STRIDE], STEADY, axis=1, keepdims=True)
    faint = FAINT * now.mean(axis=1, keepdims=True) + ABOVE_STEADY * steady + TINY
    before = _around(np.roll(total, RISE, axis=1))
    aperture = _aperture(cross / (sizes + TINY), now < DYING * before, framing.frequencies)
    weights = np.maximum(1 - before / (now + TINY), 0)
    weights *= coherent & (now > faint)
    # A lossy codec makes the channels one where it takes their difference to be inaudible.
    differ = now > (1 + MONO) * _around(np.abs(X.sum(axis=0)) ** 2) / len(X)
    weights *= differ | (now > SPARED * now.max(axis=0))
    weights[:RUMBLE_BINS] = 0

    # Loud points count for no more than others, lest a loud talker be whitened away.
    whitening = Whitening.of(X[..., 1:-1:STRIDE] * np.sqrt((weights + BACKGROUND) / (now + faint)))
    counts = weights.sum(axis=0)
    kept = np.flatnonzero(counts >= min(FEWEST_ONSETS, counts.max()))
    directions = _centred(_around(hermitian.outer(whitening(X))).take(kept, axis=2))
    weights, cross, sizes, own = (a.take(kept, axis=-1) for a in (weights, cross, sizes, own))
    logarithms = (np.log(own + TINY) * weights).sum(axis=1) / (counts[kept] + TINY)
    return Onsets(
        directions=directions * weights[:, None],
        weights=weights,
        phases=cross * (weights / (sizes + TINY)),
        levels=np.exp((logarithms - logarithms[0]) / 2),
        times=kept * STRIDE * framing.size / OVERLAP / rate,
        frequencies=framing.frequencies,
        whitening=whitening,
        aperture=aperture,
    )


def directions_of(Z: Spectra) -> Real:
    """Return the direction of each point of white spectra."""
    return _centred(hermitian.outer(Z))


def _aperture(phases: Complex, dying: Mask, frequencies: Real) -> float:
    """Echo comes from all sides, so its coherence is sinc(2 f aperture): a half at 0.3 / f."""
    coherence = np.abs(np.vecdot(dying, phases)).min(axis=0) / (dying.sum(axis=1) + TINY)
    lost = np.flatnonzero(coherence[RUMBLE_BINS:] < 0.5)
    return float(0.3 / frequencies[RUMBLE_BINS + lost[0]]) if len(lost) else 0


def _centred(products: Real) -> Real:
    d = hermitian.size(products)
    products *= (d / (d - 1)) ** 0.5 / (hermitian.trace(products) + TINY)
    products[:, d:] *= 2**0.5  # each stands for two entries
    return hermitian.load(products, -hermitian.trace(products) / d)


def _around(values: NDArray[Any]) -> NDArray[Any]:
    """Return sums over three frames, for every frame that is kept."""
    return values[..., :-2:STRIDE] + values[..., 1:-1:STRIDE] + values[..., 2::STRIDE]
