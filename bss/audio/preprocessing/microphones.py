"""Microphones that carry a signal but not the room: hiss, hum, crackle, a loose cable.

Working microphones hear the same sounds, so however faint or noisy one is, its phase follows that
of another in many bins. Hum has a steady phase too, but it keeps it across any delay, which the
sound of a room does not.
"""

import numpy as np

from bss.arrays import Indices, Mask, Real, Spectra
from bss.audio import voicing
from bss.signal import TINY

DELAYS = 23, 37  # frames, about a second: beyond a room's echo
SIGNIFICANT = 5  # standard errors; adjacent bins are alike, so by chance they reach about 3.5
LEAST_VOICED = 8  # frames; a quarter of a second
CLEARLY_VOICED = 4.0  # a score that crackle and hum did not reach in trials


def faulty_channels(x: Real, rate: float) -> Indices:
    """Return the channels that share no sound with any other, and have no voice of their own.

    Parameters
    ----------
    x : array, channels x samples
        A recording of a room, centred, in float32.
    rate : float

    Returns
    -------
    array of int
        Empty unless two or more of the other channels do share a sound.
    """
    X = voicing.voice_spectra(voicing.narrowband(x, rate), voicing.SIZE // 2)
    shared = _shares_sound(X)
    suspects = np.flatnonzero(~shared & shared.any())
    return np.array([channel for channel in suspects if not _has_voice(X[channel])], dtype=int)


def _shares_sound(X: Spectra) -> Mask:
    """Return which channels are more coherent with some other at no delay than at a long one."""
    phases = np.ascontiguousarray((X / (np.abs(X) + TINY)).swapaxes(0, 1))
    conjugates = phases.conj().mT
    at_once = np.abs(phases @ conjugates)
    shared = np.zeros(len(X), dtype=bool)
    for delay in DELAYS:  # a loop may repeat after one of them, but not after both
        gains = at_once - np.abs(np.roll(phases, delay, axis=2) @ conjugates)
        scores = gains.mean(axis=0) * np.sqrt(len(gains)) / (gains.std(axis=0) + TINY)
        np.fill_diagonal(scores, 0)
        shared |= scores.max(axis=1) > SIGNIFICANT
        if shared.all():
            break
    return shared


def _has_voice(spectrum: Spectra) -> bool:
    """Whether harmonics come and go, as in a caller's own channel, which is no fault."""
    power = np.abs(spectrum) ** 2
    scores = voicing.voicing(power, voicing.noise_floor(power))
    return bool(np.count_nonzero(scores > CLEARLY_VOICED) >= LEAST_VOICED)
