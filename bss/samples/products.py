"""Products of a large matrix, dense or sparse, with a few vectors: in float64, without a copy."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from bss.arrays import Real
from bss.samples.base import add
from bss.samples.stores import is_sparse
from bss.samples.threads import Mapper

SLAB_VALUES = 1 << 20
MOST_SUMS = 8  # that are held at once, and so the most threads that work on one


class Products:
    """X in slabs of whole rows or whole columns, whichever it is stored by."""

    def __init__(self, X: Any, mapper: Mapper = map) -> None:
        by_columns = X.format == "csc" if is_sparse(X) else X.flags.f_contiguous
        self._stored, self._by_columns, self._mapper = X.T if by_columns else X, by_columns, mapper
        n_lines, length = self._stored.shape
        ends = X.indptr if is_sparse(X) else length * np.arange(n_lines + 1)
        cuts = np.searchsorted(ends, np.arange(0, ends[-1], SLAB_VALUES))
        self._slabs = [slice(*bounds) for bounds in pairwise(np.unique([0, *cuts, n_lines]))]

    def times(self, V: Real) -> Real:
        """Return `X @ V`."""
        return self._summed(V) if self._by_columns else self._stacked(V)

    def transposed_times(self, U: Real) -> Real:
        """Return `X.T @ U`."""
        return self._stacked(U) if self._by_columns else self._summed(U)

    def squared_distances(self, point: Real) -> Real:
        """Return the squared distance of each row of X from a point."""

        def of_dense(lines: slice) -> Real:
            slab = self._stored[lines]
            away = slab.T - point[lines] if self._by_columns else slab - point
            return np.einsum("ij,ij->i", away, away)

        def of_sparse(lines: slice) -> Real:
            slab = self._slab(lines)
            slab.sum_duplicates()
            slab, part = (slab.T, point[lines]) if self._by_columns else (slab, point)
            crossed = slab @ part
            slab.data **= 2
            return slab @ np.ones(len(part)) - 2 * crossed + part @ part

        of_slab = of_sparse if is_sparse(self._stored) else of_dense
        return self._sum(of_slab) if self._by_columns else self._stack(of_slab)

    def _stacked(self, V: Real) -> Real:
        V = np.ascontiguousarray(V)
        return self._stack(lambda lines: self._slab(lines) @ V)

    def _summed(self, V: Real) -> Real:
        return self._sum(lambda lines: self._slab(lines).T @ V[lines])

    def _stack(self, function: Callable[[slice], Real]) -> Real:
        return np.concatenate(list(self._mapper(function, self._slabs)))

    def _sum(self, function: Callable[[slice], Real]) -> Real:
        groups = [self._slabs[first::MOST_SUMS] for first in range(MOST_SUMS)]
        return add(self._mapper(lambda group: add((function(one),) for one in group), groups))[0]

    def _slab(self, lines: slice) -> Any:
        """Return some lines in float64. Those of a sparse matrix are a copy."""
        stored = self._stored
        if not is_sparse(stored):
            return stored[lines].astype(np.float64, copy=False)
        # SciPy's slicing is several times slower.
        ends = stored.indptr[lines.start : lines.stop + 1]
        values, places = stored.data[ends[0] : ends[-1]], stored.indices[ends[0] : ends[-1]]
        parts = values.astype(np.float64), places.copy(), ends - ends[0]
        return type(stored)(parts, shape=(len(ends) - 1, stored.shape[1]))
