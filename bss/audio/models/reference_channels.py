"""Separation leaves each source's scale open, so it is given as one reference channel has it."""

import numpy as np

from bss.arrays import Real
from bss.metrics.matching import best_outputs
from bss.signal import TINY

# Ratios of power, chosen by judgement.
MUCH_LOUDER = 16  # 12 dB
BEYOND_GAIN = 8  # 9 dB, after the channels are brought to equal power
INAUDIBLE = 300  # 25 dB
# Microphones 30 cm from their talkers gave 14 dB or more. A dummy head gave 3 dB at low
# frequencies, and a pair 60 cm apart up to 4.
OWN_MICROPHONES = 9  # decibels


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
