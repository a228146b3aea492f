"""Onsets, where the direct sound arrives before its echo, and the delays that they show."""

from typing import NamedTuple

import numpy as np

from bss.arrays import Complex, Real
from bss.audio.models.crowd.framing import Framing
from bss.signal import TINY

TOP = 8000  # hertz; speech has little above
LONGEST_DELAY = 0.004  # seconds, which sound takes for 1.4 m
DELAY_STEP = 1 / 96_000  # seconds

# These were set by trial, on speech in rooms like those of benchmarks/crowds.py.
WINDOW = 0.032  # seconds
RISE = 3  # frames, over which power is averaged, and over which it must have grown
COHERENT = 0.9  # of the squared coherence between two channels
FAINT = 1e-3  # of a bin's mean power
RUMBLE_BINS = 3
FEW_POINTS = 10  # a frame with fewer onsets counts for little
REPICKS = 3


class Onsets(NamedTuple):
    phases: Complex  # of channel 0 against each other one, times the weights: pairs x bins x frames
    weights: Real  # bins x frames
    frequencies: Real


def find_onsets(x: Real, rate: float) -> Onsets:
    framing = Framing(WINDOW, rate, TOP)
    X = framing.forward(x)
    powers, cross = _over_frames(np.abs(X) ** 2), _over_frames(X[0] * X[1:].conj())
    sizes, total = np.abs(cross), powers.sum(axis=0)
    coherent = (sizes**2 / (powers[0] * powers[1:] + TINY)).mean(axis=0) > COHERENT
    weights = np.maximum(1 - np.roll(total, RISE, axis=1) / (total + TINY), 0)
    weights *= coherent & (total > FAINT * total.mean(axis=1, keepdims=True))
    weights[:RUMBLE_BINS] = 0
    return Onsets(cross * (weights / (sizes + TINY)), weights, framing.frequencies)


def find_delays(onsets: Onsets, count: int) -> tuple[Real, Real]:
    """Return talkers x channels, in seconds after channel 0, and what each talker explains."""
    lags = np.arange(-LONGEST_DELAY, LONGEST_DELAY, DELAY_STEP)
    turns = np.exp(2j * np.pi * np.outer(lags, onsets.frequencies)).astype(np.complex64)
    phases = np.ascontiguousarray(onsets.phases.mT)
    matches = turns.view(np.float32) @ phases.view(np.float32).mT  # pairs x lags x frames
    # Each frame proposes its own best delays.
    proposed = np.unique(matches.argmax(axis=1), axis=1)
    scores = np.mean([match[at] for match, at in zip(matches, proposed, strict=True)], axis=0)
    scores = np.maximum(scores, 0) ** 2 / (FEW_POINTS + onsets.weights.sum(axis=0))
    chosen: list[int] = []
    gains = []
    for _ in range(count):
        gain = _gains(scores, chosen)
        chosen.append(int(gain.argmax()))
        gains.append(gain.max())
    for _ in range(REPICKS * count):
        chosen = [*chosen[1:], int(_gains(scores, chosen[1:]).argmax())]
    return np.pad(lags[proposed[:, chosen].T], ((0, 0), (1, 0))), np.array(gains)


def _gains(scores: Real, chosen: list[int]) -> Real:
    best = scores[chosen].max(axis=0, initial=0)
    return np.maximum(scores, best).sum(axis=1) - best.sum()


def _over_frames(values: Complex) -> Complex:
    return values + np.roll(values, 1, axis=-1) + np.roll(values, -1, axis=-1)
