"""Microphones that carry a signal which is not the room's: hiss, hum, crackle, a loose cable.

Working microphones hear the same sounds, so however faint or noisy one is, its phase follows that
of another in many bins. Hum has a steady phase too, but it keeps it across any delay, which the
sound of a room does not. To leave out a working microphone could lose a talker, so a channel with a
voice of its own is always kept.
"""

import numpy as np

from bss.arrays import Indices, Real, Spectra
from bss.audio import voicing
from bss.signal import TINY

DELAYS = 23, 37  # frames, about a second: beyond a room's echo

# These were set by trial, on the faults and the rooms of benchmarks/one_talker.py.
CHANCE, BEYOND_DOUBT = 4, 8  # standard errors; adjacent bins are alike, so chance is not 2 or 3
STEADY = 0.05  # the weight of a point at the noise's floor, which may be the room's too
LOUD = 0.9  # the quantile of the room's power from which a channel's gain is judged
BURST = 30  # times what the floor and the other channels explain: 15 dB
MOSTLY = 0.6  # of a channel's energy


def faulty_channels(x: Real, rate: float) -> Indices:
    """Return the channels whose sound no other hears, unless that sound is a voice.

    Parameters
    ----------
    x : array, channels x samples
        A recording of a room, centred, in float32.
    rate : float

    Returns
    -------
    array of int
        Empty unless two or more of the other channels clearly share a sound.
    """
    X = voicing.voice_spectra(voicing.narrowband(x, rate), voicing.SIZE // 2)
    powers = np.abs(X) ** 2
    floors = np.array([voicing.noise_floor(power) for power in powers])
    phases = X / (np.sqrt(powers) + TINY)
    above = np.maximum(1 - voicing.ABOVE_NOISE * floors / (powers + TINY), STEADY)
    scores = _coherence(phases, phases, above)
    np.fill_diagonal(scores, 0)
    scores = np.maximum(scores, scores.T).max(axis=1)
    room = np.flatnonzero(scores > BEYOND_DOUBT)

    def is_faulty(k: int) -> bool:
        others = room[room != k]
        if len(others) < 2:
            return False
        if scores[k] < CHANCE:
            return not voicing.has_voice(powers[k], floors[k])
        # A loose cable passes the room between its crackles.
        usual = floors[k] + _heard_of(powers[others].mean(axis=0), powers[k])
        bursts = powers[k] > BURST * usual
        return bool(
            powers[k].sum(where=bursts) > MOSTLY * powers[k].sum()
            and _coherence(phases[others], phases[[k]], bursts[None].astype("f4")).max() < CHANCE
            and not voicing.has_voice(powers[k], usual)
        )

    return np.flatnonzero([is_faulty(k) for k in range(len(x))])


def _coherence(first: Spectra, second: Spectra, weights: Real) -> Real:
    """Return how many standard errors more coherent each pair is at no delay than at a long one.

    The weights pick the points of the second channels that count.
    """
    A = np.ascontiguousarray(first.swapaxes(0, 1))
    B = np.ascontiguousarray((second.conj() * weights).swapaxes(0, 1)).mT
    at_once, scores = np.abs(A @ B), []
    for delay in DELAYS:  # a loop may repeat after one of them, but not after both
        gains = at_once - np.abs(np.roll(A, delay, axis=2) @ B)
        scores.append(gains.sum(axis=0) / (np.linalg.norm(gains - gains.mean(0), axis=0) + TINY))
    return np.max(scores, axis=0)


def _heard_of(room: Real, power: Real) -> Real:
    """Return the room's power as a channel would have it, by its gain when the room is loud."""
    room = voicing.neighbourhood(room)
    loud = room >= np.quantile(room, LOUD)
    return room * np.median(power[loud] / (room[loud] + TINY))
