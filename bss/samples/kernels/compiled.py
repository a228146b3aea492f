"""The loops over single values in `passes.py`, fused by Numba. They give the same bits."""

import hashlib
import inspect
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

from bss.arrays import Array
from bss.samples.kernels import elementary, scalars, single
from bss.samples.kernels.scalars import Function, inlined
from bss.samples.kernels.single import f32

# Only the sums may be taken in any order. They are in float64, and are rounded to float32 later.
OPTIONS: Any = {"fastmath": {"reassoc"}, "error_model": "numpy"}

_making = threading.Lock()


def _once(make: Function) -> Function:
    """Cache a maker of kernels, so that threads that ask together share one compilation."""
    cached = cache(make)

    def locked(*formulas: Function | None) -> Function:
        with _making:
            return cached(*formulas)

    return locked


@_once
def scorer(terms: Function, piece: Function | None) -> Function:
    """Return a compiled `passes._score`."""
    in_pieces = piece is not None
    formulas = [terms, piece] if piece else [terms]
    piece = piece or elementary.whole_part

    def loop(Y: Array, H: Array, packed: Array, sums: Array, room: tuple[Array, ...]) -> None:
        n_tiles, n_outputs, length = Y.shape
        G, h, pieces, fetched, flat = room
        last = np.uint32(packed.shape[1] - 1)
        for t in range(n_tiles):
            for i in range(n_outputs):
                # Fetching a piece's four coefficients as one 128-bit value, in a loop of its own,
                # leaves the arithmetic free to vectorise: three times faster than a single loop.
                fetched[0] = packed[i, 0]
                if in_pieces:
                    for n in range(length):
                        pieces[n] = min(np.uint32(piece(Y[t, i, n])), last)
                    for n in range(length):
                        fetched[n] = packed[i, pieces[n]]
                p = flat[0], flat[1], flat[2], flat[3]
                for n in range(length):
                    if in_pieces:
                        p = flat[4 * n], flat[4 * n + 1], flat[4 * n + 2], flat[4 * n + 3]
                    G[n], Y[t, i, n], h[n] = terms(Y[t, i, n], p)
                G_row = h_row = 0.0
                for n in range(length):  # apart, or float64 would halve the vectors above
                    G_row += G[n]
                    h_row += h[n]
                if H.size:
                    for n in range(length):
                        H[t, i, n] = h[n]
                sums[0, i] += G_row
                sums[1, i] += h_row

    compiled = _compile(loop, *formulas)

    def score(Y: Array, H: Array, table: Array) -> Array:
        # Arrays are made out here, because compiling their making takes longer than the loops.
        _, n_outputs, length = Y.shape
        sums, fetched = np.zeros((2, n_outputs)), np.empty(length, np.complex128)
        room = *np.empty((2, length), f32), np.empty(length, np.uint32), fetched, fetched.view(f32)
        compiled(Y, H, table.view(np.complex128)[..., 0], sums, room)
        return sums

    return score


@_once
def counter(piece: Function) -> Function:
    """Return a compiled `passes._count`."""

    def loop(Y: Array, counts: Array, pieces: Array) -> None:
        n_tiles, n_outputs, length = Y.shape
        last = np.uint32(counts.shape[1] - 1)  # Numba checks no index, not even that of a NaN
        for t in range(n_tiles):
            for i in range(n_outputs):
                for n in range(length):
                    pieces[n] = min(np.uint32(piece(Y[t, i, n])), last)
                for n in range(length):
                    counts[i, pieces[n]] += 1

    compiled = _compile(loop, piece)

    def count(Y: Array, n_pieces: int) -> Array:
        counts = np.zeros((Y.shape[1], n_pieces), np.uint32)
        compiled(Y, counts, np.empty(Y.shape[2], np.uint32))
        return counts

    return count


def _compile(kernel: Function, *formulas: Function) -> Function:
    """Compile a kernel with the formulas that it closes over, or load it from Numba's cache."""
    digest = hashlib.sha256(
        Path(scalars.__file__).read_bytes() + Path(single.__file__).read_bytes()
    )
    for formula in formulas:
        inlined(formula)
        digest.update(formula.__name__.encode() + Path(inspect.getfile(formula)).read_bytes())
    # Numba names symbols and cache files after the function. Closures of one name would collide
    # when loaded together, and a change to a formula's file would go unnoticed.
    kernel.__qualname__ = kernel.__name__ = f"{kernel.__name__}_{digest.hexdigest()[:12]}"
    try:
        return numba.njit(kernel, nogil=True, cache=True, **OPTIONS)
    except RuntimeError:  # there is no writable folder for the cache
        return numba.njit(kernel, nogil=True, **OPTIONS)
