"""Where the talkers in a room are: the delays and levels that between them explain the onsets."""

from typing import NamedTuple

import numpy as np

from bss.arrays import Complex, Real, Spectra
from bss.audio.models.crowd.onsets import Onsets, directions_of
from bss.signal import TINY

LONGEST_DELAY = 0.004  # seconds, which sound takes for 1.4 m
DELAY_STEP = 1 / 96_000  # seconds
MOST_PROPOSALS = 300  # which bounds the time

# These were set by trial, on speech in rooms like those of benchmarks/crowds.py.
FEW_ONSETS = 10  # a frame with fewer counts for little
REPICKS = 2


class Bearings(NamedTuple):
    """Ways in which a direct sound might reach the channels."""

    delays: Real  # in seconds after channel 0: channels x bearings
    levels: Real  # amplitudes with their signs, likewise
    scores: Real  # how much of each frame's onsets each explains: bearings x frames

    def steering(self, frequencies: Real) -> Spectra:
        """Return the channels' gains, as channels x bins x bearings."""
        return np.abs(self.levels)[:, None] * self.turns(frequencies)

    def turns(self, frequencies: Real) -> Spectra:
        """Return those gains without their levels."""
        return np.sign(self.levels)[:, None] * _turns(-frequencies[:, None] * self.delays[:, None])

    def take(self, chosen: list[int]) -> "Bearings":
        return Bearings(self.delays[:, chosen], self.levels[:, chosen], self.scores[chosen])


def propose(onsets: Onsets) -> Bearings:
    """Let the clearer half of the frames each propose the delays and the levels that it has."""
    lags = np.arange(-LONGEST_DELAY, LONGEST_DELAY, DELAY_STEP)
    turns = _turns(np.outer(lags, onsets.frequencies)).view(np.float32)
    matches = np.ascontiguousarray(onsets.phases.mT).view(np.float32) @ turns.T
    # A microphone may be wired the other way round.
    signs = np.where(np.sum(matches.max(axis=2) + matches.min(axis=2), axis=1) < 0, -1, 1)
    matches[signs < 0] *= -1
    counts = onsets.weights.sum(axis=0)
    clearness = matches.max(axis=2).mean(axis=0) ** 2 / (FEW_ONSETS + counts)
    clear = np.argsort(-clearness)[: max(len(counts) // 2, MOST_PROPOSALS)]
    clear = np.sort(clear)[:: (len(clear) - 1) // MOST_PROPOSALS + 1]
    delays = np.pad(lags[matches[:, clear].argmax(axis=2)], ((1, 0), (0, 0)))
    bearings = Bearings(delays, np.r_[1, signs][:, None] * onsets.levels[:, clear], np.empty(0))
    directions = directions_of(onsets.whitening(bearings.steering(onsets.frequencies)))
    agreement = np.tensordot(directions, onsets.directions, axes=([0, 1], [0, 1]))
    return bearings._replace(scores=np.maximum(agreement, 0) ** 2 / (FEW_ONSETS + counts) + TINY)


def one_more(scores: Real, chosen: list[int]) -> list[int]:
    """Add the bearing that explains most beyond the others, then pick each anew given the rest."""
    chosen = [*chosen, _best_beside(scores, chosen)]
    for _ in range(REPICKS * len(chosen)):
        chosen = [*chosen[1:], _best_beside(scores, chosen[1:])]
    return chosen


def _best_beside(scores: Real, chosen: list[int]) -> int:
    return int(np.maximum(scores, scores[chosen].max(axis=0, initial=0)).sum(axis=1).argmax())


def _turns(cycles: Real) -> Complex:
    """Return exp(2 pi i cycles). Sines in float32 are several times faster than that."""
    angles = (2 * np.pi * cycles).astype(np.float32)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).view(np.complex64)[..., 0]
