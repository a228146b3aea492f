"""Jumps of most channels at once, as at a dropout or at a join that has no mark.

No filter may cross one, or it would spread over the good samples to either side.
"""

import numpy as np

from bss.arrays import Real
from bss.eeg.preprocessing.joins import segments
from bss.eeg.repairs.segments import Segment, gathered, spread_over, usual_length

PIECES, PIECE_SAMPLES = 15, 200  # on which the usual step from sample to sample is measured
JUMP = 100  # times that. No wave from the head is so steep on most channels.
# A violent jolt is, but for many samples, where a jump or a dropout has one or two steps.
STEEP, MOST_STEEP, AROUND = 10, 2, np.arange(-10, 11)


def cut_at_jumps(
    data: Real, rows: list[int], parts: list[Segment], usable: list[Segment]
) -> list[Segment]:
    some = spread_over(usable, min(usual_length(usable), PIECE_SAMPLES), PIECES)
    usual = np.median(np.abs(np.diff(gathered(data, rows, some))).mean(axis=2), axis=0)
    pieces = []
    for epoch, start, stop in parts:
        jumping, steep = np.zeros((2, stop - start - 1), np.int16)
        for row, size in zip(rows, usual, strict=True):
            steps = np.abs(np.diff(data[epoch, row, start:stop]))
            jumping += steps > JUMP * size
            steep += steps > STEEP * size
        jumps = np.flatnonzero(2 * jumping > len(rows))
        near = np.pad(2 * steep > len(rows), AROUND[-1])[jumps[:, None] + AROUND[-1] + AROUND]
        cuts = segments(stop - start, jumps[near.sum(axis=1) <= MOST_STEEP] + 1)
        pieces += [Segment(epoch, start + cut.start, start + cut.stop) for cut in cuts]
    return pieces
