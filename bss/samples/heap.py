"""Reuse of the memory of a block's temporaries.

Where glibc hands each freed array back to the system, page faults double the time of a pass.
"""

import ctypes
import os
import platform
from functools import cache

import numpy as np

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def keep_freed_blocks() -> None:
    """Once glibc has freed a large array it keeps smaller ones, unless its limits are fixed."""
    np.empty(1 << 21)


@cache
def keep_freed_blocks_in_worker() -> None:
    """Dask fixes those limits at almost nothing. Let the heap keep 32 MB, in arrays up to 4 MB."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 4 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 32 << 20)
    keep_freed_blocks()
