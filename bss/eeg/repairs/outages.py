"""Stretches in which one electrode records nothing: it has come off, or is stuck at a rail.

No filter can repair those, and its level is as wrong as its waves. So they are replaced outright.
"""

import numpy as np
from scipy import ndimage

from bss.arrays import Mask, Real
from bss.eeg.preprocessing.bad_channels import FAINT, UNCORRELATED
from bss.eeg.preprocessing.preparation import Prepared
from bss.eeg.repairs.maps import Scalp
from bss.eeg.repairs.rebuilding import MOST_BAD, Predictor, is_surrounded
from bss.eeg.repairs.segments import Segment, Spot, flagged_segments, runs
from bss.linalg import centred_unit_rows

BLOCK_SECONDS, FEWEST_BLOCKS, BLOCKS_AT_ONCE = 0.25, 2, 256
ALIVE = 0.9  # the quantile of a channel's sizes over time that is of a live moment,
OTHERS_ALIVE = 0.75  # and that over the channels
COMPARED_BLOCKS = 40  # at most, in which a faint stretch is compared with the other channels
FEWEST_SECONDS = 2  # of the live channel, to learn from


def find_outages(
    data: Real, rows: list[int], parts: list[Segment], rate: float
) -> dict[int, list[Segment]]:
    """Return each row's, with a block more at either end, in which it failed or came back."""
    block = round(BLOCK_SECONDS * rate)
    parts = [part for part in parts if part.length >= FEWEST_BLOCKS * block]
    if not parts:
        return {}
    sizes = [_sizes(data, rows, part, block) for part in parts]
    own = np.quantile(np.hstack(sizes), ALIVE, axis=1, keepdims=True)
    usual = np.minimum(own, np.median(np.hstack(sizes)))
    found: dict[int, list[Segment]] = {}
    for part, size in zip(parts, sizes, strict=True):
        # In a pause or a suppression the others are faint too.
        faint = size < FAINT * np.minimum(usual, np.quantile(size, OTHERS_ALIVE, axis=0))
        for k in np.flatnonzero(faint.sum(axis=1) >= FEWEST_BLOCKS).tolist():
            dead = np.zeros(-(-part.length // block), dtype=bool)
            for epoch, start, stop in runs(faint[k], part, block):
                x = data[epoch, rows, start : min(stop, start + COMPARED_BLOCKS * block)]
                if stop - start >= FEWEST_BLOCKS * block and _is_alone(x, k):
                    dead[(start - part.start) // block : (stop - part.start) // block] = True
            if dead.any():
                found.setdefault(rows[k], []).extend(
                    runs(ndimage.binary_dilation(dead), part, block)
                )
    return found


def _sizes(data: Real, rows: list[int], part: Segment, block: int) -> Real:
    """Return rows x whole blocks: the standard deviation in each."""
    stop, step = part.stop - part.length % block, BLOCKS_AT_ONCE * block
    chunks = (
        data[part.epoch, rows, k : min(k + step, stop)] for k in range(part.start, stop, step)
    )
    return np.hstack([x.reshape(len(rows), -1, block).std(axis=2) for x in chunks])


def _is_alone(x: Real, k: int) -> bool:
    """Whether a row is like no other. A live electrode is, however faint. Steps have no drift."""
    steps = centred_unit_rows(np.diff(x))
    return bool(np.all(np.abs(np.delete(steps, k, axis=0) @ steps[k]) < UNCORRELATED))


def fill_outages(
    data: Real, outages: dict[int, list[Segment]], parts: list[Segment], prepared: Prepared
) -> list[Spot]:
    """Replace them in place from the other electrodes, where there are enough. Say which were."""
    scalp, excerpt = Scalp.among(prepared.channels, prepared.picks), prepared.excerpt
    places = dict(zip(scalp.rows, scalp.head.positions, strict=True))
    starts, stops = {(p.epoch, p.start) for p in parts}, {(p.epoch, p.stop) for p in parts}
    spots = []
    for row, stretches in outages.items():
        good = [other for other in places if not _overlap(stretches, outages.get(other, []))]
        known = np.array([places[other] for other in good])
        alive = prepared.good & ~_in_excerpt(stretches, prepared)
        possible = (
            not scalp.why_too_sparse
            and row in places
            and len(good) >= (1 - MOST_BAD) * len(places)
            and is_surrounded(places[row], known)
            and alive.sum() >= FEWEST_SECONDS * excerpt.rate
        )
        spots += [Spot("electrode", possible, row, stretch) for stretch in stretches]
        if not possible:
            continue
        live = flagged_segments(alive, excerpt)
        predictor = Predictor.fit(data, good, [row], places, live, excerpt.full_rate)
        level = np.median([data[epoch, row, start:stop].mean() for epoch, start, stop in live])
        for epoch, start, stop in stretches:
            # It has to meet the channel's own samples, unless a segment ends there.
            ends = [0] * ((epoch, start) not in starts) + [-1] * ((epoch, stop) not in stops)
            x = data[epoch, row, start:stop]
            own, times = x[ends], np.arange(len(x))
            predictor.write(data, Segment(epoch, start, stop))
            x += np.interp(times, times[ends], own - x[ends]) if ends else level - x.mean()
    return spots


def _overlap(first: list[Segment], second: list[Segment]) -> bool:
    a, b = np.reshape(first, (-1, 3)).T[..., None], np.reshape(second, (-1, 3)).T
    return bool(np.any((a[0] == b[0]) & (a[1] < b[2]) & (b[1] < a[2])))


def _in_excerpt(stretches: list[Segment], prepared: Prepared) -> Mask:
    excerpt = prepared.excerpt
    epochs = np.array(excerpt.pieces)[:, 0]
    indices = excerpt.indices.reshape(len(epochs), -1)
    flags = np.zeros(indices.shape, dtype=bool)
    for epoch, start, stop in stretches:
        own = epochs == epoch
        flags[own] |= (indices[own] >= start) & (indices[own] < stop)
    return flags.ravel()
