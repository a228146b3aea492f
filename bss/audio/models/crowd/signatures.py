"""Whether each of several bearings is a talker, or only a ghost of the others.

Reflections, echo and two voices at once all make frames that favour a bearing where nobody is. But
a seat also has a signature: the mean direction, bin by bin, of the frames that it wins, with all
the ripples that the room and the microphones give it. In any one band, a ghost's signature is a
blend of the real talkers', and a talker's is not. No shape of array or of head is assumed.
"""

from typing import NamedTuple

import numpy as np

from bss.arrays import Real
from bss.audio.models.crowd.onsets import Onsets
from bss.signal import TINY

SWEEPS = 10  # of coordinate descent, for a handful of unknowns

# These were set by trial, on speech in rooms like those of benchmarks/crowds.py.
BAND = 32  # bins: 1 kHz
ALTERNATION = 0.25  # seconds, after which frames go to the other half of the data
MOST_WEIGHT = 3  # of a frame, against the mean
FEW_ONSETS = 2  # a bin with fewer has its signature shrunk, and counts for less

# A logistic regression on the logarithms of the evidence, in rooms of benchmarks/parties.py.
TELLING = (0.02, 1), (4, 12), (0.01, 0.5), (0.055, 0.4)  # the range in which each sign tells
EVEN_ODDS = 0.3, 6, 0.125, 0.13
SLOPES = 1.2, 3.2, 2.2, 2.8


class Evidence(NamedTuple):
    """The least, over the bearings, of three signs of a talker."""

    novelty: float  # the share of its signature that no blend of the others has
    significance: float  # that remainder, in standard errors
    gain: float  # what it explains beyond the others, against an equal share of all


def log_odds(onsets: Onsets, scores: Real, gap: float) -> float:
    """Return the log odds that sound really comes from all of two or more bearings.

    `gap` is between the two nearest talkers, as a share of the range. Ghosts keep close to theirs.
    """
    signs = np.clip([*weigh(onsets, scores), gap], *np.transpose(TELLING))
    return float(np.log(signs / EVEN_ODDS) @ SLOPES)


def weigh(onsets: Onsets, scores: Real) -> Evidence:
    """Judge two or more bearings, given their scores as bearings x frames."""
    runner_up, best = np.sort(scores, axis=0)[-2:]
    wins = scores == best
    gains = len(scores) * (wins @ (best - runner_up)) / best.sum()

    # Chance does not repeat, so the product of two halves of the data is free of it.
    owned = wins * np.minimum(best / best.mean(), MOST_WEIGHT)
    first = onsets.times // ALTERNATION % 2 == 0
    halves = np.array([owned * first, owned * ~first], dtype=np.float32).mT
    n_bins = len(onsets.weights) // min(BAND, len(onsets.weights)) * BAND
    sums, counts = onsets.directions[:n_bins] @ halves[:, None], onsets.weights[:n_bins] @ halves
    signatures = sums / (counts[:, :, None] + FEW_ONSETS)  # halves x bins x d^2 x bearings
    # Each bearing is judged in the bins where both of its own halves have onsets.
    trust = ((1 / (counts + 1e-9)).sum(axis=0) + 1 / FEW_ONSETS) ** -0.5
    seen = signatures[:, None] * trust.T[:, :, None, None]
    seen = seen.reshape(2, len(scores), max(n_bins // BAND, 1), -1, len(scores))

    remainders = (seen @ _less_blends(seen.mean(axis=0))[..., None]).prod(axis=0)
    wholes = np.einsum("kbik,kbik->k", *seen)
    novel, errors = remainders.sum(axis=(1, 2, 3)), np.sqrt((remainders**2).sum(axis=(1, 2, 3)))
    novelty, significance = novel / np.maximum(wholes, 1e-9), novel / (errors + TINY)
    return Evidence(float(novelty.min()), float(significance.min()), float(gains.min()))


def _less_blends(columns: Real) -> Real:
    """Return the weights that take from column k the nearest blend of the others.

    `columns` is bearings x bands x entries x bearings, and k is its first index. A blend has no
    negative part, so this is non-negative least squares, for all bearings and bands at once.
    """
    gram = columns.mT @ columns
    weights = np.zeros_like(gram[..., 0]) + np.eye(len(gram), dtype=gram.dtype)[:, None]
    for _ in range(SWEEPS):
        for j in range(len(gram)):
            step = np.vecdot(gram[..., j, :], weights) / (gram[..., j, j] + TINY)
            weights[..., j] = np.minimum(weights[..., j] - step, 0)
            weights[j, :, j] = 1
    return weights
