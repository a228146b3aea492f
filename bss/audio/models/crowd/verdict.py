"""The blind verdict on a crowd."""

import numpy as np

from bss.arrays import Real
from bss.audio.spectra import short_spectra
from bss.signal import TINY

GOOD, POOR = 10, 4  # decibels


def judge(sources: Real, rate: float, panned: bool, confidence: float) -> str:
    powers = np.abs(short_spectra(sources, rate)) ** 2
    errors = powers * (1 - powers / (powers.sum(axis=0) + TINY))
    worst = 10 * np.log10((powers.sum(axis=(1, 2)) / (errors.sum(axis=(1, 2)) + TINY)).min() + TINY)
    return "good" if worst >= GOOD and confidence > 0.8 else "fair" if worst >= POOR else "poor"
