"""Leaving out the channels that only repeat others, as a recorder's safety tracks do."""

import numpy as np

from bss.arrays import Real


def distinct_channels(x: Real, rank: int) -> list[int]:
    """Return `rank` channels in order: the first, and those that the ones before explain least."""
    left = np.atleast_2d(np.corrcoef(x)) if rank < len(x) else np.eye(rank)
    chosen = [0]
    while len(chosen) < rank:
        explained = left[chosen[-1]]
        left = left - np.outer(explained, explained) / explained[chosen[-1]]
        chosen.append(int(left.diagonal().argmax()))
    return sorted(chosen)
