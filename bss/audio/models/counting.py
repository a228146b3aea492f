"""How many of a fit's outputs are sources, and how many only what spare microphones leave over.

What is left over is echo and steady noise. At each frequency its power follows that of the louder
outputs, a little late, plus a constant. A talker's power does not, however faint the talker is.
"""

from itertools import pairwise

import numpy as np

from bss.arrays import Indices, Real
from bss.audio.models.quality import Similarity
from bss.signal import TINY

VOICE = slice(4, 256)  # bins of the short window: 60 Hz to 4 kHz
FLOOR = 1e-3  # of a band's mean power
STEPS = 5

# These are empirical. A level is an output's energy over the loudest one's.
NOISE_LEVEL = {"room": 0.2, "instantaneous": 0.01}  # steady noise below this is no source
DELAYS = range(-4, -1), range(-1, 2), range(2, 5), range(5, 11)  # frames; long filters ring early
# Chance alone puts an echo 3 to 5 dB from its prediction. A talker is 6 dB away or more.
SURPRISE = 5.5  # decibels
FAINT, STEEPER = 12, 0.4  # each decibel of level below the first asks for so much more surprise


def real_sources(outputs: Similarity, model: str, least: int = 2) -> Indices:
    """Return the outputs that are more than what spare microphones leave over."""
    levels = outputs.energies / outputs.energies.max()
    spare = outputs.is_steady_noise & (levels < NOISE_LEVEL[model])
    if model == "room" and len(levels) > least:
        needed = SURPRISE + STEEPER * np.maximum(-10 * np.log10(levels) - FAINT, 0)
        spare |= ~outputs.is_steady_noise & (surprises(outputs) < needed)
    best_first = np.lexsort((-levels, spare))
    return best_first[: max(np.count_nonzero(~spare), least)]


def surprises(outputs: Similarity) -> Real:
    """Return how far each output is from any echo of louder ones, in decibels."""
    powers = np.abs(outputs.spectra[:, VOICE]) ** 2
    powers = powers[:, : powers.shape[1] // 2 * 2]
    powers = np.ascontiguousarray(powers[:, ::2] + powers[:, 1::2]) + TINY
    loudest_first = np.argsort(-outputs.energies)
    found, echoes = np.full(len(powers), np.inf), [np.ones_like(powers[0])]
    for louder, k in pairwise(loudest_first):
        echoes += [sum(np.roll(powers[louder], lag, axis=1) for lag in lags) for lags in DELAYS]
        by_band = _divergences(powers[k], np.stack(echoes, axis=1))
        found[k] = np.average(by_band, weights=np.sqrt(powers[k].sum(axis=1)))
    return found


def _divergences(powers: Real, predictors: Real) -> Real:
    """Return each band's symmetric Kullback-Leibler divergence from its best blend of predictors.

    `powers` is bands x frames, and `predictors` bands x predictors x frames.
    """
    actual = (powers / powers.sum(axis=1, keepdims=True))[:, None]
    predictors = predictors / predictors.sum(axis=2, keepdims=True)
    floor = FLOOR / powers.shape[1]
    shares = np.full_like(predictors[:, None, :, 0], 1 / predictors.shape[1])
    for _ in range(STEPS):  # of expectation-maximisation
        shares *= (actual / (shares @ predictors + floor)) @ predictors.mT
    predicted = shares @ predictors
    decibels = 10 * np.log10((actual + floor) / (predicted + floor))
    return np.vecdot(actual - predicted, decibels)[:, 0]
