"""Digital silence: padding and dropouts, where every channel rests at one value.

All sources seem to agree there, which a fit would take for the strongest structure in the data.
"""

from dataclasses import dataclass, replace

import numpy as np

from bss.arrays import Array, Indices, Real
from bss.samples import Rows
from bss.samples.base import squared_norms
from bss.separation.result import Unmixing

# These were chosen on simulated dropouts, and on sparse and discrete sources, which have none.
LEAST_SHARE, FEWEST_REPEATS = 0.005, 3  # in the pilot
MOSTLY_DISTINCT = 0.8  # of the other samples
SHORTEST_RUN, MOSTLY_IN_RUNS = 50, 0.9  # rows, and the share of the silent ones in such runs
ORDINARY = 20.0  # standard deviations; silence beyond them is a marker of missing data


@dataclass(frozen=True, eq=False)
class Silence:
    """The value at which the channels rest, and the rows where they do."""

    value: Real
    rows: Indices

    def is_ordinary(self, fit: Unmixing) -> bool:
        """Whether the silence lies among the other samples, and in their subspace."""
        offset = self.value - fit.mean
        y = fit.unmixing @ offset
        rest = offset - fit.mixing @ y
        inside = np.abs(rest) <= np.linalg.norm(fit.mixing, axis=1)
        return bool(np.abs(y).max() < ORDINARY and inside.all())

    def counted_in(self, fit: Unmixing, n_fitted: int) -> Unmixing:
        """Give the sources zero mean and unit variance over the silence too."""
        share = len(self.rows) / (len(self.rows) + n_fitted)
        offset = self.value - fit.mean
        scales = np.sqrt((1 - share) * (1 + share * (fit.unmixing @ offset) ** 2))
        unmixing, mixing = fit.unmixing / scales[:, None], fit.mixing * scales
        rest = offset - fit.mixing @ (fit.unmixing @ offset)
        return replace(
            fit,
            mean=fit.mean + share * offset,
            unmixing=unmixing,
            mixing=mixing,
            total_variance=(1 - share) * (fit.total_variance + share * float(offset @ offset)),
            variance_left=(1 - share) * (fit.variance_left + share * float(rest @ rest)),
        )


def find_silence(rows: Rows, pilot: Real) -> Silence | None:
    """Look for one value that fills stretches of an otherwise varied recording."""
    repeats = np.flatnonzero((pilot[:, 1:] == pilot[:, :-1]).all(axis=0))
    if len(repeats) < max(FEWEST_REPEATS, LEAST_SHARE * pilot.shape[1]):
        return None
    value = pilot[:, repeats[len(repeats) // 2]]
    others = pilot[:, (pilot != value[:, None]).any(axis=0)]
    # Discrete sources repeat all their values, and none of them is silence.
    if np.unique(others, axis=1).shape[1] <= max(MOSTLY_DISTINCT * others.shape[1], len(pilot)):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        found, _ = rows.seen_as(value).exceeding(_closeness, -np.finfo(float).tiny)
    # Sparse sources are often all at rest by chance, but seldom for long.
    runs = np.diff(np.flatnonzero(np.diff(found, prepend=-2, append=-2) != 1))
    long = found[np.repeat(runs >= SHORTEST_RUN, runs)]
    return Silence(value, long) if MOSTLY_IN_RUNS * len(found) < len(long) else None


def _closeness(block: Array) -> Array:
    return -squared_norms(block)
