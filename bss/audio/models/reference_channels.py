"""Separation leaves each source's scale open, so it is given as one reference channel has it."""

import numpy as np

from bss.arrays import Real, Spectra
from bss.metrics.matching import best_outputs
from bss.signal import TINY

# Ratios of power, chosen by judgement.
MUCH_LOUDER = 16  # 12 dB
BEYOND_GAIN = 8  # 9 dB, after the channels are brought to equal power
INAUDIBLE = 300  # 25 dB
# Microphones 30 cm from their talkers gave 14 dB or more. A dummy head gave 3 dB at low
# frequencies, and a pair 60 cm apart up to 4.
OWN_MICROPHONES = 9  # decibels
PAUSE, QUIET = 0.05, 0.1  # seconds, and the quantile of those that is taken for a pause
LOW_BINS, LOUD = slice(6, 32), 0.1  # of the short window: 100 to 500 Hz; of a frame's mean power
MOST_GAIN = 30  # a gate can put a floor anywhere


def choose_reference_channels(powers: Real) -> list[int]:
    """Choose where to hear each source, given its power in each channel (channels x sources).

    That is the first channel, unless the source is much louder in another, as a talker is in
    their own lapel microphone. A first channel with merely a lower gain keeps its sources.
    """
    loudest, totals = powers.argmax(axis=0), powers.sum(axis=1) + TINY
    ratios = powers.max(axis=0) / (powers[0] + TINY)
    is_near = (ratios > MUCH_LOUDER) & (ratios * totals[0] / totals[loudest] > BEYOND_GAIN)
    return np.where(is_near | (ratios > INAUDIBLE), loudest, 0).tolist()


def own_microphones(powers: Real, low_powers: Real) -> list[int] | None:
    """Return each source's own microphone, if each has one.

    Two sources have their own if the ratio of two microphones' powers differs greatly between
    them, which no microphone's gain can change. It must do so at low frequencies too, where only
    distance can cause it and the shadow of a head cannot. Both arguments are channels x sources.
    """
    if powers.shape[1] < 2:
        return None
    levels = 10 * np.log10(np.array([powers, low_powers]) + TINY)
    channels = best_outputs(levels[0] - levels[0].mean(axis=1, keepdims=True))
    for level in levels[:, channels]:
        losses = level.diagonal() - level
        if (losses + losses.T)[np.triu_indices(len(level), 1)].min() < OWN_MICROPHONES:
            return None
    return channels.tolist()


def even_gains(x: Real, rate: float) -> Real:
    """Return gains that undo those of the microphones, which hear the room alike in its pauses."""
    size = round(PAUSE * rate)
    slopes = np.diff(x[:, : x.shape[1] // size * size].reshape(len(x), -1, size))  # without rumble
    powers = np.vecdot(slopes, slopes)
    floors = np.quantile(powers[:, powers.any(axis=0)], QUIET, axis=1)
    if not floors.all():  # a call's line hears no room
        return np.ones(len(x), dtype=np.float32)
    return np.clip(np.sqrt(np.median(floors) / floors), 1 / MOST_GAIN, MOST_GAIN).astype(np.float32)


def may_have_own_microphones(X: Spectra) -> bool:
    """Whether the channels' levels swing as far against each other as that would make them."""
    powers = (np.abs(X[:, LOW_BINS]) ** 2).sum(axis=1) + TINY
    shares = (powers / powers.mean(axis=1, keepdims=True)).mean(axis=0)
    ratios = 10 * np.log10(powers[1:] / powers[0])[:, shares > LOUD]
    return bool((np.subtract(*np.quantile(ratios, [0.98, 0.02], axis=1)) > OWN_MICROPHONES).all())
