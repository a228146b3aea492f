"""Whether a device multiplies float32 matrices in float32.

A GPU can be told to round the factors to 10 bits (TF32), as programs that train networks often do.
Each library has its own switches for that, which belong to the caller. So a product is tried, and
if it comes out rounded, the work is done in float64.
"""

from typing import Any

import numpy as np

from bss.arrays import Array
from bss.samples.namespace import namespace

PROBE_SIZE = 256  # a library may multiply smaller matrices exactly whatever it was told
PROBE_VALUE = 1 + 2**-13  # TF32 and 16-bit types round it to 1, and float32 sums it exactly


def product_type(like: Array) -> Any:
    """Return the narrowest type whose products are as good as float32's, on an array's device."""
    xp, shape = namespace(like), (PROBE_SIZE, PROBE_SIZE)
    probe = xp.full(shape, PROBE_VALUE, dtype=xp.float32, device=like.device)
    sums = probe @ xp.ones_like(probe)
    return xp.float32 if float(sums[0, 0]) == PROBE_SIZE * PROBE_VALUE else xp.float64


def narrowed(block: Array) -> Array:
    """Return a block in C order, in float32 or else in its device's `product_type`."""
    if isinstance(block, np.ndarray):
        return np.ascontiguousarray(block, np.float32)
    xp = namespace(block)
    # `astype` keeps the order in memory, and flattening does not.
    return xp.reshape(xp.reshape(xp.astype(block, product_type(block)), (-1,)), block.shape)
