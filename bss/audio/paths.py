"""The cheapest way through time, given what each moment costs in each state."""

import numpy as np

from bss.arrays import Indices, Real


def best_path(costs: Real, penalty: float) -> Indices:
    """Return each moment's state, by the Viterbi algorithm. `costs` is moments x states."""
    totals = np.zeros(costs.shape[1])
    leaders = np.empty(len(costs), dtype=np.intp)
    stayed = np.empty(costs.shape, dtype=bool)
    for moment, cost in enumerate(costs):
        leaders[moment] = totals.argmin()
        by_change = totals[leaders[moment]] + penalty
        stayed[moment] = totals < by_change
        totals = np.minimum(totals, by_change) + cost
    path, state = np.empty_like(leaders), totals.argmin()
    for moment in reversed(range(len(costs))):
        path[moment] = state
        state = state if stayed[moment, state] else leaders[moment]
    return path


def best_cut(before: Real, after: Real, tolerance: float) -> int:
    """Return the first moment of the second of two states, given each moment's cost in both.

    While only an unmoved talker speaks, every time is as good as the next. The middle is taken.
    """
    totals = np.r_[0, np.cumsum(before - after)]
    least = np.flatnonzero(totals <= totals.min() + tolerance)
    return int(least[len(least) // 2])
