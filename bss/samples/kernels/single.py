"""Elementary functions in float32, for a NumPy array or, under Numba, for one number.

They use only operations that vectorise and that IEEE 754 fixes to the last bit.
"""

from typing import Any

import numpy as np

f32: Any = np.float32

FAINTEST = 60.0  # the exponential of minus more than this is subnormal in products, and slow

# Near-minimax fits, highest power first. Each is good to about 2e-7 on its range.
TANH_ABOVE = tuple(f32([1.142053251817585e-5, 2.950262058180521e-3, 0.12924958010598295, 1]))
TANH_BELOW = tuple(
    f32([2.4567785308401694e-7, 2.3856314401253162e-4, 2.381242907922705e-2, 0.4625818739862296, 1])
)
LOG_ONE_PLUS = tuple(
    f32([-8.37115254944e-3, 4.34938998153e-2, -0.106850028637, 0.176874767004,
         -0.244747741785, 0.332719283834, -0.499971745230, 0.999999780759])
)  # fmt: skip
LOG2_E = f32(1 / np.log(2))
EXP2_MINUS = tuple(f32([-0.000946877, 0.00920918, -0.05529812, 0.24017896, -0.6931431, 0.99999994]))


def polynomial(coefficients: Any, x: Any) -> Any:
    value = coefficients[0] * x
    for coefficient in coefficients[1:-1]:
        value += coefficient
        value *= x
    return value + coefficients[-1]


def tanh(y: Any) -> Any:
    y = np.minimum(np.maximum(y, f32(-8)), f32(8))
    square = y * y
    return y * polynomial(TANH_ABOVE, square) / polynomial(TANH_BELOW, square)


def log_one_plus(t: Any) -> Any:
    return t * polynomial(LOG_ONE_PLUS, t)


def exp_minus(t: Any) -> Any:
    halvings = np.minimum(t, f32(FAINTEST)) * LOG2_E
    whole = np.int32(halvings)
    power_of_two = np.int32((127 - whole) << 23).view(f32)  # written into the exponent's bits
    return power_of_two * polynomial(EXP2_MINUS, halvings - f32(whole))
