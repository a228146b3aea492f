"""A SciPy sparse matrix, of which only one stretch at a time is made dense."""

from math import ceil

from bss.arrays import Array, Indices
from bss.samples.sizes import BLOCK_VALUES
from bss.samples.stores.memory import Store
from bss.samples.thinning import picks


class SparseStore(Store):
    """X is stored by rows (CSR)."""

    def take(self, rows: Indices) -> Array:
        return self.X[picks(rows, self.depth)].toarray()

    def _stretch_length(self) -> int:
        return min(super()._stretch_length(), ceil(4 * BLOCK_VALUES / self.n_channels))

    def _rows(self, start: int, stop: int) -> Array:
        return self.X[start:stop].toarray()
