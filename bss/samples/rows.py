"""Samples read from the caller's array as they are needed, in float64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike

from bss.arrays import Array
from bss.samples.base import Samples, T, block_length, spread
from bss.samples.threads import Mapper
from bss.samples.tiles import Tiles, cut, tile_length


@dataclass(eq=False)
class Rows(Samples):
    """The rows x of an array, seen as `matrix @ (x - mean)`. Nothing is copied or changed."""

    X: Array  # samples x channels
    mapper: Mapper = map
    mean: Array | None = None
    matrix: Array | None = None
    left_out: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))  # sorted rows

    def __post_init__(self) -> None:
        self.n_samples = self.X.shape[0] - len(self.left_out)
        self.n_channels = self.X.shape[1] if self.matrix is None else len(self.matrix)
        self.dtype = np.dtype(np.float64)

    def seen_as(self, mean: Array | None, matrix: Array | None = None) -> Self:
        return replace(self, mean=mean, matrix=matrix)

    def without(self, rows: Array) -> Self:
        return replace(self, left_out=np.union1d(self.left_out, rows))

    def map(self, function: Callable[[Array], T]) -> Iterator[T]:
        length = block_length(self.n_samples, self.X.shape[1], tile_length(self.n_channels))

        def work(start: int) -> T:
            stop = min(start + length, self.n_samples)
            first, last = self._rows_at(np.array([start, stop - 1]))
            rows = self.X[first : last + 1]
            if len(rows) > stop - start:
                rows = rows[self._rows_at(np.arange(start, stop)) - first]
            return function(self._view(rows)[None])

        return self.mapper(work, range(0, self.n_samples, length))

    def take(self, rows: Array) -> Array:
        """Return the given rows of X as they are seen, channels first."""
        return self._view(self.X[rows])

    def draw(self, count: int) -> Array:
        """Return up to `count` samples from all over the recording, channels first."""
        return self.take(self._rows_at(spread(count, self.n_samples)))

    def rows_where(self, test: Callable[[Array], Any]) -> Array:
        """Return the rows of X whose samples pass a test, which flags the samples of a block."""

        def flagged(block: Array) -> tuple[Array, int]:
            return np.flatnonzero(test(block)), block.shape[2]

        found, start = [], 0
        for positions, length in self.map(flagged):
            found.append(start + positions)
            start += length
        return self._rows_at(np.concatenate(found))

    def tiled(self) -> Tiles:
        """Store the samples as they are seen, in half the memory of float64."""
        return Tiles([block for blocks in self.map(cut) for block in blocks], self.mapper)

    def _rows_at(self, positions: Array) -> Array:
        """Turn positions among the samples kept into rows of X."""
        kept_before = self.left_out - np.arange(len(self.left_out))
        return positions + np.searchsorted(kept_before, positions, side="right")

    def _view(self, rows: Array) -> Array:
        centred = _centred(rows, self.mean, np.float64)
        return centred if self.matrix is None else self.matrix @ centred


def apply(
    matrix: Array,
    X: Array,
    dtype: DTypeLike,
    mapper: Mapper = map,
    *,
    subtract: Array | None = None,
    add: Array | None = None,
) -> Array:
    """Return `(X - subtract) @ matrix.T + add` in `dtype`, with no temporary of the size of X."""
    out = np.empty((len(X), len(matrix)), dtype)
    transposed, length = matrix.T.astype(dtype), block_length(*X.shape)

    def work(start: int) -> None:
        rows = slice(start, start + length)
        centred = X[rows] if subtract is None else _centred(X[rows], subtract, dtype).T
        np.matmul(centred, transposed, out=out[rows])
        if add is not None:
            np.add(out[rows].T, add[:, None], out=out[rows].T, order=_order(out))

    list(mapper(work, range(0, len(X), length)))
    return out


def _centred(rows: Array, mean: Array | None, dtype: DTypeLike) -> Array:
    """Return `rows - mean`, channels first."""
    column = 0.0 if mean is None else mean[:, None]
    return np.subtract(rows.T, column, dtype=dtype, order=_order(rows))


def _order(rows: Array) -> Literal["C", "K"]:
    """NumPy is slow along a short axis, so with few channels it is made to run along time."""
    return "C" if rows.shape[1] < 16 else "K"
