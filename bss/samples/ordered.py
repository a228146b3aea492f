"""Passes that see the samples in their order, for lags and filters."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from bss.arrays import Array, Indices, Mask
from bss.samples.base import Kernel, Sums, add, add_blocks
from bss.samples.namespace import namespace, to_device, to_host
from bss.samples.parts import Parts
from bss.samples.rows import Rows, View
from bss.samples.sizes import device_segment_length
from bss.samples.stores.memory import Bounds, Stretch, mirrored


class Segment(NamedTuple):
    """Consecutive samples, with a margin at each end that belongs to the neighbouring segments."""

    start: int  # the first row after the margin
    samples: Array  # channels x (margin + length + margin), zero where a row is left out
    present: Mask  # for each of them: False if it is left out, or lies beyond the recording


def segments(rows: Rows, edges: Indices, margin: int) -> Parts:
    """Return the rows between each two edges as a `Segment`. Each part holds several.

    Every kind of store gives the same segments. The recording is mirrored at its ends, because a
    jump there would swamp slow sources.
    """
    # Each stretch of the store is read together with the segments that start in it.
    firsts = np.union1d(np.searchsorted(edges[:-1], rows.store.starts()), [len(edges) - 1])
    bounds = [(start - margin, stop + margin) for start, stop in pairwise(edges[firsts].tolist())]
    return rows.store.read(bounds).then(partial(_cut, rows.view, rows.store.n_rows, edges, margin))


def segments_at(rows: Rows, runs: Sequence[Bounds], margin: int) -> Parts:
    """Return a `Segment` for each run of rows. The rest of the store is not read."""
    bounds = [(start - margin, stop + margin) for start, stop in runs]
    return rows.store.read(bounds).then(partial(_segment, rows.view, rows.store.n_rows, margin))


def sums_by_span(
    rows: Rows, kernel: Kernel, spans: Indices, margin: int, length: int
) -> list[Sums]:
    """Add up `kernel(segment)` between each two of the rows in `spans`, in one pass.

    Segments are `length` long at most, or longer on a device. The kernel sums over all of one but
    its margins.
    """
    if rows.store.on_device:
        length = max(length, device_segment_length(rows.n_channels))
    edges = np.union1d(spans, np.arange(spans[0], spans[-1], length))
    totals: list[Sums] = [()] * (len(spans) - 1)
    for part in segments(rows, edges, margin).then(partial(_add_by_span, kernel, spans)).results():
        for span, sums in part.items():
            totals[span] = add([totals[span], sums])
    return [tuple(map(to_host, sums)) for sums in totals]


def _add_by_span(kernel: Kernel, spans: Indices, part: Iterable[Segment]) -> dict[int, Sums]:
    groups = groupby(part, lambda segment: int(np.searchsorted(spans, segment.start, "right")) - 1)
    return {span: add_blocks(kernel, group) for span, group in groups}


def _cut(
    view: View, n_rows: int, edges: Indices, margin: int, stretch: Stretch
) -> Iterator[Segment]:
    first, last = np.searchsorted(edges, [stretch.start + margin, stretch.stop - margin])
    for start, stop in pairwise(edges[first : last + 1].tolist()):
        rows = stretch.rows[start - margin - stretch.start : stop + margin - stretch.start, :]
        yield _segment(view, n_rows, margin, Stretch(start - margin, rows))


def _segment(view: View, n_rows: int, margin: int, stretch: Stretch) -> Segment:
    xp, positions = namespace(stretch.rows), np.arange(stretch.start, stretch.stop)
    present = (positions >= 0) & (positions < n_rows)
    with np.errstate(over="ignore", invalid="ignore"):  # what is left out can be any number
        Z = view(stretch.rows)
    if len(view.left_out):
        places = mirrored(positions, n_rows)
        kept = view.left_out.take(view.left_out.searchsorted(places), mode="clip") != places
        Z, present = xp.where(to_device(kept, Z, xp.bool), Z, xp.zeros_like(Z)), present & kept
    return Segment(stretch.start + margin, Z, present)
