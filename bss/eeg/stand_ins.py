"""Channels that a decomposition needs, but that are bad in the recording to which it is applied.

An estimate stands in for each while components are removed, so that its noise reaches no other.
"""

from dataclasses import dataclass, field

import numpy as np

from bss.arrays import Real

RTOL = 1e-3  # of the maps' largest singular value


@dataclass(frozen=True, eq=False)
class StandIns:
    reasons: dict[str, str] = field(default_factory=dict)  # why each is bad, by its name
    originals: dict[int, Real] = field(default_factory=dict)  # each one's samples, by its row

    @classmethod
    def put_in(
        cls, data: Real, rows: dict[str, int], maps: Real, reasons: dict[str, str]
    ) -> "StandIns":
        """Replace them in place by what the maps, channels x components, expect from the others.

        `rows` has the row of each of the maps' channels, in their order.
        """
        bad, picks = np.isin([*rows], [*reasons]), np.array([*rows.values()])
        maps = maps - maps[~bad].mean(axis=0)  # so that the reference does not matter
        weights = maps[bad] @ np.linalg.pinv(maps[~bad], RTOL)
        weights += (1 - weights.sum(axis=1, keepdims=True)) / weights.shape[1]
        originals = {row: data[:, row].copy() for row in picks[bad].tolist()}
        for row, own in zip(originals, weights, strict=True):
            data[:, row] = sum(w * data[:, k] for w, k in zip(own, picks[~bad], strict=True))
        return cls(reasons, originals)

    def take_out(self, data: Real) -> None:
        for row, samples in self.originals.items():
            data[:, row] = samples
