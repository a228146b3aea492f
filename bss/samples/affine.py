"""Affine maps of rows, for any kind of array, with no temporary of its size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from bss.arrays import Array, Real
from bss.samples.buffers import Buffers
from bss.samples.namespace import namespace, to_device
from bss.samples.precision import product_type
from bss.samples.products import Products
from bss.samples.stores import is_sparse, on_cluster, on_device, open_store
from bss.samples.stores.memory import Stretch, check_finite
from bss.samples.threads import Mapper

AT_ONCE = 8  # stretches


@dataclass(frozen=True, eq=False)
class Affine:
    """The map x -> matrix @ (x - subtract) + add. Rows that are not finite are refused."""

    matrix: Real
    subtract: Real | None = None
    add: Real | None = None

    def __call__(self, X: Any, mapper: Mapper = map, dtype: Any = None) -> Any:
        """Map the rows of X. A Dask array gives a lazy one, a device's array one of its kind."""
        dtype = dtype or float_type(X)
        if on_cluster(X):
            from bss.samples.stores.dask import map_rows

            return map_rows(partial(self._map, dtype=dtype), X, len(self.matrix), dtype)
        if on_device(X):
            mapped = namespace(X).empty(
                (X.shape[0], len(self.matrix)), dtype=dtype, device=X.device
            )
            for part in open_store(X).stretches().then(partial(self._map, dtype=dtype)).results():
                mapped[part.start : part.stop, :] = part.rows
            return mapped
        if is_sparse(X):
            return self._map_sparse(X, mapper).astype(dtype, copy=False)
        out = np.empty((X.shape[0], len(self.matrix)), dtype)

        def fill(stretch: Stretch) -> None:
            self._map(stretch, dtype, out[stretch.start : stretch.stop])

        list(open_store(X, mapper).stretches().then(fill).results())
        return out

    def in_stretches(self, X: Any, mapper: Mapper = map) -> Iterator[Stretch]:
        """Yield the mapped rows in order, a stretch at a time."""
        stretches = open_store(X, mapper).stretches()
        # One batch of stretches at a time, so that the mapped rows never pile up.
        for start in range(0, len(stretches.items), AT_ONCE):
            batch = replace(stretches, items=stretches.items[start : start + AT_ONCE])
            yield from batch.then(partial(self._map, dtype=float_type(X))).results()

    def _map_sparse(self, X: Any, mapper: Mapper) -> Real:
        """Subtract after the product, since centred rows would be dense."""
        matrix = self.matrix.T.astype(np.float64)
        mapped = Products(X, mapper).times(matrix)
        if not np.isfinite(mapped).all():
            open_store(X, mapper).refuse_non_finite()
        mapped -= 0 if self.subtract is None else self.subtract @ matrix
        mapped += 0 if self.add is None else self.add
        return mapped

    def _map(self, stretch: Stretch, dtype: Any, out: Array | None = None) -> Stretch:
        rows, xp = check_finite(stretch).rows, namespace(stretch.rows)
        working = product_type(rows) if xp is not np and dtype == xp.float32 else dtype
        if self.subtract is None:
            rows = xp.astype(rows, working, copy=False)
        else:
            rows = centred(rows, self.subtract, working).T
        mapped = xp.matmul(
            rows, to_device(self.matrix.T, rows), **({} if out is None else {"out": out})
        )
        if self.add is not None and xp is np:
            np.add(mapped.T, self.add[:, None], out=mapped.T, order=_order(mapped))
        elif self.add is not None:
            mapped += to_device(self.add, mapped)
        return Stretch(stretch.start, xp.astype(mapped, dtype, copy=False))


def float_type(X: Any, widest: bool = False) -> Any:
    """Return the type of results for X, in its own library: float32 stays, all else is float64."""
    xp = namespace(X) if on_device(X) else np
    return xp.float32 if X.dtype == xp.float32 and not widest else xp.float64


def centred(rows: Array, mean: Real | None, dtype: Any, buffers: Buffers | None = None) -> Array:
    """Return `rows - mean`, channels first."""
    column = np.zeros((1, 1)) if mean is None else mean[:, None]
    if isinstance(rows, np.ndarray):
        out, order = None, _order(rows)
        if buffers and order == "C":
            out = buffers.empty(rows.shape[::-1], dtype)
        elif buffers and rows.flags.c_contiguous and len(rows) > 1:
            out = buffers.empty(rows.shape, dtype).T
        return np.subtract(rows.T, column, out=out, dtype=dtype, order=order)
    xp = namespace(rows)
    if rows.dtype != xp.float32:  # which the subtraction widens by itself, without a copy
        rows = xp.astype(rows, dtype, copy=False)
    return rows.T - to_device(column, rows, dtype)


def _order(rows: Array) -> Literal["C", "K"]:
    """NumPy is slow along a short axis, so with few channels it is made to run along time."""
    return "C" if rows.shape[1] < 16 else "K"
