"""Long sound through a filter that is fitted anew to each stretch, without audible joins."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from bss.arrays import Real
from bss.audio.io.tracks import Track
from bss.signal.stft import hann


def cross_faded(
    track: Track, process: Callable[[Real], Real], longest: int, fade: int, settling: int
) -> Iterator[Real]:
    """Yield `process` of equal stretches of a track, in blocks that cover it exactly.

    Each stretch is at most `longest` samples, and fades into the next over twice `fade`. `process`
    is given `settling` more samples on either side, whose output is not used.
    """
    count = -(-track.n_samples // longest)
    edges = np.linspace(0, track.n_samples, count + 1).round().astype(int).tolist()
    rising, held = hann(4 * fade)[: 2 * fade], None
    for start, stop in pairwise(edges):
        start, end = max(start - fade, 0), min(stop + fade, track.n_samples)
        first, last = max(start - settling, 0), min(end + settling, track.n_samples)
        block = process(track.read(first, last))[:, start - first : end - first]
        if held is not None:
            block[:, : 2 * fade] = held + rising * (block[:, : 2 * fade] - held)
        if stop < track.n_samples:
            block, held = block[:, : -2 * fade], block[:, -2 * fade :]
        yield block
