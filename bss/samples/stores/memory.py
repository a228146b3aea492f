"""Where a recording is kept. This is the store for memory; the other back ends derive from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import ceil
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bss.arrays import Array, Indices
from bss.casts import data_name
from bss.errors import InputError
from bss.samples.namespace import namespace, to_device, to_host
from bss.samples.parts import Parts
from bss.samples.sizes import block_length
from bss.samples.thinning import THINNING, picks
from bss.samples.threads import Mapper

Bounds = tuple[int, int]  # the first row, and the one after the last


class Stretch(NamedTuple):
    """Consecutive rows of a store."""

    start: int
    rows: Array  # samples x channels

    @property
    def stop(self) -> int:
        return self.start + self.rows.shape[0]

    def take(self, rows: Indices) -> Array:
        """Return those of the store's `rows` that lie here."""
        inside = rows[np.searchsorted(rows, self.start) : np.searchsorted(rows, self.stop)]
        return take_rows(self.rows, inside - self.start)

    def extended(self, bounds: Bounds) -> "Stretch":
        """Return the stretch mirrored at its ends, as far as the bounds."""
        if bounds == (self.start, self.stop):
            return self
        n_rows = self.rows.shape[0]
        positions = mirrored(np.arange(*bounds) - self.start, n_rows).clip(0, n_rows - 1)
        return Stretch(bounds[0], take_rows(self.rows, positions))


@dataclass(frozen=True, eq=False)
class Store:
    """The rows of X, or one in `THINNING ** depth` of them."""

    X: Any
    mapper: Mapper = map
    depth: int = 0

    keeps_tiles: ClassVar[bool] = True  # there is room for a float32 copy
    on_device: ClassVar[bool] = False

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0]) // THINNING**self.depth

    @property
    def n_channels(self) -> int:
        return int(self.X.shape[1])

    def stretches(self, *checks: Callable[[Stretch], Stretch]) -> Parts:
        """Return the store as parts, each a `Stretch`. Checks see every row before thinning."""
        parts = self._read_all()
        for check in checks:
            parts = parts.then(check)
        if not self.depth:
            return parts
        return parts.then(self._thinning())

    def thinned(self, depth: int) -> "Store":
        """Return one row in `THINNING ** depth`; the same rows in every kind of store."""
        return replace(self, depth=self.depth + depth)

    def take(self, rows: Indices) -> Array:
        """Return a few rows, given in order, as a NumPy array."""
        return to_host(take_rows(self.X, picks(rows, self.depth)))

    def refuse_non_finite(self) -> None:
        list(self._read_all().then(check_finite).then(len).results())

    def starts(self) -> list[int]:
        """Return the rows of X at which it is best cut into stretches."""
        return list(range(0, self.X.shape[0], self._stretch_length()))

    def read(self, bounds: Sequence[Bounds]) -> Parts:
        """Return a `Stretch` of X between each pair of bounds. Beyond its ends, X is mirrored."""
        return self.parts(bounds).then(self._stretch)

    def parts(self, items: Sequence[Any]) -> Parts:
        """Return items that this process holds as parts."""
        return Parts(items, self.mapper)

    def _thinning(self) -> Callable[[Stretch], Stretch]:
        return partial(_thin, depth=self.depth, n_rows=self.n_rows)

    def _read_all(self) -> Parts:
        return self.read(list(pairwise([*self.starts(), self.X.shape[0]])))

    def _stretch_length(self) -> int:
        return block_length(self.n_rows, self.n_channels) * THINNING**self.depth

    def _stretch(self, bounds: Bounds) -> Stretch:
        start, stop = max(bounds[0], 0), min(bounds[1], self.X.shape[0])
        return Stretch(start, self._rows(start, stop)).extended(bounds)

    def _rows(self, start: int, stop: int) -> Array:
        return self.X[start:stop, :]


def mirrored(positions: Indices, n_rows: int) -> Indices:
    """Reflect the positions that lie before the first row, or after the last."""
    positions = np.where(positions < 0, -1 - positions, positions)
    return np.where(positions < n_rows, positions, 2 * n_rows - 1 - positions)


def take_rows(X: Array, rows: Indices) -> Array:
    if not isinstance(X, np.ndarray):
        return namespace(X).take(X, to_device(rows, X, namespace(X).int64), axis=0)
    # `take` is the faster, but would first copy all of an array that is not contiguous.
    return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]


def check_finite(stretch: Stretch) -> Stretch:
    """Return the stretch, or say where it is not finite."""
    xp = namespace(stretch.rows)
    if xp.all(xp.isfinite(stretch.rows)):
        return stretch
    rows = to_host(stretch.rows)
    row, column = np.unravel_index(np.argmin(np.isfinite(rows)), rows.shape)
    value = "NaN" if np.isnan(rows[row, column]) else "infinity"
    raise InputError(
        f"{data_name().capitalize()} contains {value} at row {stretch.start + row}, column "
        f"{column} (counting from 0). Remove or interpolate the samples that are not finite."
    )


def _thin(stretch: Stretch, depth: int, n_rows: int) -> Stretch:
    factor = THINNING**depth
    first = stretch.start // factor
    rows = picks(np.arange(first, min(ceil(stretch.stop / factor), n_rows)), depth)
    return Stretch(first + int(np.searchsorted(rows, stretch.start)), stretch.take(rows))
