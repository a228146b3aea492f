"""The functions of `elementary.py` for Numba, on one float32."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from bss.samples.kernels import elementary, single

Function = Callable[..., Any]

# No operations may be fused or reordered, so that a formula rounds as it does in NumPy.
INLINED: Any = {"fastmath": {"nnan"}, "error_model": "numpy", "forceinline": True}

inlined = cache(register_jitable(**INLINED))  # lets compiled code call a plain function


def _stands_for(function: Function, scalar: Function) -> None:
    overload(function, jit_options=INLINED, strict=False)(lambda value: scalar)


inlined(single.polynomial)
_stands_for(elementary.tanh, single.tanh)
_stands_for(elementary.log_one_plus, single.log_one_plus)
_stands_for(elementary.exp_minus, single.exp_minus)
_stands_for(elementary.constant, lambda value: np.float32(value))
_stands_for(elementary.whole_part, lambda value: np.int32(value))
