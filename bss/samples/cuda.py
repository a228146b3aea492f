"""The loops over single values in `statistics.py`, fused by Numba for an NVIDIA GPU.

Unfused, a density's arithmetic would sweep the device's memory some thirty times in each pass.
"""

import warnings
from functools import cache
from typing import Any

import numpy as np
from numba import cuda

from bss.arrays import Array
from bss.samples import elementary
from bss.samples.base import channel_sum
from bss.samples.namespace import beside, namespace
from bss.samples.scalars import Function, f32, inlined

LANES, SPAN = 128, 8192  # so many threads share so many samples of one output


@cache
def scorer(terms: Function, piece: Function | None) -> Function:
    """Return `statistics._score` as one kernel."""
    in_pieces = piece is not None
    terms, piece = inlined(terms), inlined(piece) if piece else elementary.whole_part

    @cuda.jit(fastmath=True)
    def kernel(Y: Array, H: Array, table: Array, sums: Array) -> None:
        t, i, first, end = _share(Y)
        G_sum = h_sum = f32(0)
        for n in range(first, end, LANES):
            k = min(np.uint32(piece(Y[t, i, n])), table.shape[1] - 1) if in_pieces else 0
            p = table[i, k, 0], table[i, k, 1], table[i, k, 2], table[i, k, 3]
            G, Y[t, i, n], h = terms(Y[t, i, n], p)
            G_sum += G
            h_sum += h
            if H.size:
                H[t, i, n] = h
        # Each thread keeps its own sums: atomic additions would round differently in every run.
        place = cuda.blockIdx.y * LANES + cuda.threadIdx.x
        sums[0, t, i, place], sums[1, t, i, place] = G_sum, h_sum

    def score(Y: Array, H: Array, table: Array) -> tuple[Array, Array]:
        shape = (2, *Y.shape[:2], _spans(Y) * LANES)
        sums = namespace(Y).empty(shape, dtype=Y.dtype, device=Y.device)
        _launch(kernel, Y, H, beside(Y, table), sums)
        return channel_sum(sums[0]), channel_sum(sums[1])

    return score


@cache
def counter(piece: Function) -> Function:
    """Return `statistics._count` as one kernel."""
    piece = inlined(piece)

    @cuda.jit(fastmath=True)
    def kernel(Y: Array, counts: Array) -> None:
        t, i, first, end = _share(Y)
        for n in range(first, end, LANES):
            cuda.atomic.add(counts, (i, min(np.uint32(piece(Y[t, i, n])), counts.shape[1] - 1)), 1)

    def count(Y: Array, n_pieces: int) -> Array:
        counts = beside(Y, np.zeros((Y.shape[1], n_pieces), np.int32), namespace(Y).int32)
        _launch(kernel, Y, counts)
        return counts

    return count


@cuda.jit(device=True)
def _share(Y: Array) -> tuple[int, int, int, int]:
    """Return this thread's tile and output, its first sample, and the end of its span."""
    t, i = divmod(cuda.blockIdx.x, Y.shape[1])
    start = cuda.blockIdx.y * SPAN
    return t, i, start + cuda.threadIdx.x, min(start + SPAN, Y.shape[2])


def _spans(Y: Array) -> int:
    return -(-Y.shape[2] // SPAN)


def _launch(kernel: Any, Y: Array, *others: Array) -> None:
    with cuda.gpus[Y.__dlpack_device__()[1]], warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Grid size")  # a small excerpt cannot fill the device
        cuda.synchronize()  # the arrays' library may be working on any stream
        kernel[(Y.shape[0] * Y.shape[1], _spans(Y)), LANES](Y, *others)
        cuda.synchronize()
