"""Newton's step near a separation, where each pair of outputs moves by itself."""

from bss.arrays import Real


def solve_each_pair(a: Real, step: Real, b: Real | float = 1.0) -> Real:
    """Solve [[a_ij, b_ij], [b_ij, a_ji]] (x_ij, x_ji) = (step_ij, step_ji) for all i and j."""
    return (a.mT * step - b * step.mT) / (a * a.mT - b * b)
