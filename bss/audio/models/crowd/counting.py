"""How many talkers a recording has, when that may be more than its channels."""

from typing import NamedTuple

import numpy as np

from bss.arrays import Real
from bss.audio.models.crowd.onsets import find_delays, find_onsets
from bss.audio.models.crowd.pans import find_pans

MOST = 7


class Count(NamedTuple):
    n: int
    confidence: float  # roughly the probability that n is right
    together: bool  # whether more talkers than channels are active in the same period


def count_talkers(x: Real, rate: float, panned: bool) -> Count:
    """Count the talkers in an excerpt, channels x samples."""
    if panned:
        gains = find_pans(x, rate, MOST).heights
        least = 0.03 * gains[0]
    else:
        gains = find_delays(find_onsets(x, rate), MOST)[1]
        least = max(4 * gains[-1], 0.04 * gains[0])
    margin = np.abs(np.log((gains + 1e-9) / (least + 1e-9))).min()
    return Count(max(int((gains > least).sum()), 1), float(1 / (1 + np.exp(-3 * margin))), True)
