"""The loops over single values in `statistics.py`, fused by Numba for large jobs."""

import hashlib
import inspect
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable

from bss.arrays import Array
from bss.samples import elementary

Function = Callable[..., Any]
f32: Any = np.float32

_making = threading.Lock()

OPTIONS: Any = {"fastmath": True, "error_model": "numpy"}
INLINED: Any = {**OPTIONS, "forceinline": True}

# Near-minimax fits, highest power first. Each is good to about 2e-7 on its range.
TANH_ABOVE = tuple(f32([1.142053251817585e-5, 2.950262058180521e-3, 0.12924958010598295, 1]))
TANH_BELOW = tuple(
    f32([2.4567785308401694e-7, 2.3856314401253162e-4, 2.381242907922705e-2, 0.4625818739862296, 1])
)
LOG_ONE_PLUS = tuple(
    f32([-8.37115254944e-3, 4.34938998153e-2, -0.106850028637, 0.176874767004,
         -0.244747741785, 0.332719283834, -0.499971745230, 0.999999780759])
)  # fmt: skip
EXP2_MINUS = tuple(
    f32(np.polynomial.Chebyshev.interpolate(lambda r: 2**-r, 5, [0, 1])
        .convert(kind=np.polynomial.Polynomial).coef[::-1])
)  # fmt: skip


@register_jitable(**INLINED)
def _polynomial(coefficients: Any, x: Any) -> Any:
    value = f32(0)
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


@overload(elementary.constant, jit_options=INLINED, strict=False)
def _constant(value: Any) -> Function:
    return lambda value: f32(value)


@overload(elementary.tanh, jit_options=INLINED, strict=False)
def _tanh(y: Any) -> Function:
    def scalar(y: Any) -> Any:
        y = min(max(y, f32(-8)), f32(8))
        return y * _polynomial(TANH_ABOVE, y * y) / _polynomial(TANH_BELOW, y * y)

    return scalar


@overload(elementary.log_one_plus, jit_options=INLINED, strict=False)
def _log_one_plus(t: Any) -> Function:
    return lambda t: t * _polynomial(LOG_ONE_PLUS, t)


@overload(elementary.exp_minus, jit_options=INLINED, strict=False)
def _exp_minus(t: Any) -> Function:
    def scalar(t: Any) -> Any:
        halvings = min(t, f32(60)) * f32(1 / np.log(2))
        whole = np.int32(halvings)
        power_of_two = np.int32((127 - whole) << 23).view(f32)  # written into the exponent's bits
        return power_of_two * _polynomial(EXP2_MINUS, halvings - f32(whole))

    return scalar


@overload(elementary.whole_part, jit_options=INLINED, strict=False)
def _whole_part(t: Any) -> Function:
    return lambda t: np.int32(t)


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


_inline = cache(register_jitable(**INLINED))


def _compile(kernel: Function, *formulas: Function) -> Function:
    """Compile a kernel with the formulas that it closes over, or load it from Numba's cache."""
    digest = hashlib.sha256()
    for formula in formulas:
        _inline(formula)
        digest.update(formula.__name__.encode() + Path(inspect.getfile(formula)).read_bytes())
    # Numba names symbols and cache files after the function. Closures of one name would collide
    # when loaded together, and a change to a formula's file would go unnoticed.
    kernel.__qualname__ = kernel.__name__ = f"{kernel.__name__}_{digest.hexdigest()[:12]}"
    try:
        return numba.njit(kernel, nogil=True, cache=True, **OPTIONS)
    except RuntimeError:  # there is no writable folder for the cache
        return numba.njit(kernel, nogil=True, **OPTIONS)
