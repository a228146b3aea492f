"""Filters and maps for the eyes at low frequencies, where nearly all of their power is.

ICA finds one filter for all frequencies, and spends much of it on muscle and sensor noise. But
the eyes move in jumps. Between jumps the slope of the EEG is the brain's alone, which shows what
leaks into an eye component; during jumps it is nearly the eyes' alone, which shows their maps.
"""

import numpy as np
from scipy import ndimage

from bss.arrays import Array
from bss.eeg.signals import band, spread

SLOW = 8.0  # Hz
JUMP = 3.5  # in spreads of the slope
RIDGE = 0.4  # without it, the filters miss shifts of gaze whose map differs a little
MIN_MOVING_SECONDS, RESTING_SECONDS_PER_COMPONENT = 1.0, 1.0


def refine(sources: Array, eyes: list[int], rate: float) -> Array:
    """Return a square matrix that turns the sources into ones that are better below SLOW."""
    others, turn = [k for k in range(len(sources)) if k not in eyes], np.eye(len(sources))
    sharp, slow = (np.array([np.diff(band(s, rate, None, f, order)) for s in sources], np.float32)
                   for f, order in ((15, 2), (SLOW, 4)))  # fmt: skip
    moving = (np.abs(sharp[eyes]) > JUMP * spread(sharp[eyes])[:, None]).any(axis=0)
    resting = ~ndimage.maximum_filter1d(moving, round(0.1 * rate))
    too_few = moving.sum() < MIN_MOVING_SECONDS * rate
    if not others or too_few or resting.sum() < RESTING_SECONDS_PER_COMPONENT * len(sources) * rate:
        return turn
    at_rest, in_motion = np.cov(slow[:, resting]), np.cov(sharp[:, moving])
    _regress(turn, at_rest, eyes, others, RIDGE)
    _regress(turn, in_motion, others, eyes, 0)
    _regress(turn, at_rest, eyes, others, RIDGE)
    return turn


def _regress(turn: Array, covariance: Array, rows: list[int], on: list[int], ridge: float) -> None:
    """Take out of some rows of `turn` what the others predict of them."""
    C = turn @ covariance @ turn.T
    gram = C[np.ix_(on, on)] + ridge * C.diagonal()[on].mean() * np.eye(len(on))
    turn[rows] -= np.linalg.lstsq(gram, C[np.ix_(on, rows)])[0].T @ turn[on]
