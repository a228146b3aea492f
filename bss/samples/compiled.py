"""The loops over single values in `statistics.py`, fused by Numba for large jobs."""

import hashlib
import inspect
import threading
from functools import cache
from pathlib import Path

import numba
import numpy as np

from bss.arrays import Array
from bss.samples import elementary, scalars
from bss.samples.scalars import OPTIONS, Function, f32, inlined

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
    """Return a compiled `statistics._score`."""
    in_pieces = piece is not None
    formulas = [terms, piece] if piece else [terms]
    piece = piece or elementary.whole_part

    def score(Y: Array, H: Array, table: Array) -> tuple[Array, Array]:
        n_tiles, n_outputs, length = Y.shape
        G_sum, h_sum, h = np.zeros(n_outputs), np.zeros(n_outputs), np.empty(length, f32)
        # Fetching a piece's four coefficients as one 128-bit value, in a loop of its own, leaves
        # the arithmetic free to vectorise. That is three times faster than a single loop.
        pieces, fetched = np.empty(length, np.uint32), np.empty(length, np.complex128)
        packed, flat = table.reshape(n_outputs, -1).view(np.complex128), fetched.view(f32)
        for t in range(n_tiles):
            for i in range(n_outputs):
                if in_pieces:
                    for n in range(length):
                        pieces[n] = piece(Y[t, i, n])
                    for n in range(length):
                        fetched[n] = packed[i, pieces[n]]
                p = table[i, 0, 0], table[i, 0, 1], table[i, 0, 2], table[i, 0, 3]
                G_row = h_row = f32(0)
                for n in range(length):
                    if in_pieces:
                        p = flat[4 * n], flat[4 * n + 1], flat[4 * n + 2], flat[4 * n + 3]
                    G, Y[t, i, n], slope = terms(Y[t, i, n], p)
                    G_row += G
                    h_row += slope
                    h[n] = slope
                if H.size:
                    for n in range(length):
                        H[t, i, n] = h[n]
                G_sum[i] += G_row
                h_sum[i] += h_row
        return G_sum, h_sum

    return _compile(score, *formulas)


@_once
def counter(piece: Function) -> Function:
    """Return a compiled `statistics._count`."""

    def count(Y: Array, n_pieces: int) -> Array:
        n_tiles, n_outputs, length = Y.shape
        counts, pieces = np.zeros((n_outputs, n_pieces), np.uint32), np.empty(length, np.uint32)
        for t in range(n_tiles):
            for i in range(n_outputs):
                for n in range(length):
                    pieces[n] = piece(Y[t, i, n])
                for n in range(length):
                    counts[i, pieces[n]] += 1
        return counts

    return _compile(count, piece)


def _compile(kernel: Function, *formulas: Function) -> Function:
    """Compile a kernel with the formulas that it closes over, or load it from Numba's cache."""
    digest = hashlib.sha256(Path(scalars.__file__).read_bytes())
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
