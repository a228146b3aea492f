"""A CuPy, PyTorch or other array-API array, which stays on its device."""

from bss.samples.store import Store
from bss.samples.thinning import THINNING

STRETCH_VALUES = 1 << 24  # a GPU wants few, large operations


class DeviceStore(Store):
    """Kernels run in the array's own library; only their sums, and a few rows, reach NumPy."""

    def _stretch_length(self) -> int:
        return -(-STRETCH_VALUES // self.n_channels) * THINNING**self.depth
