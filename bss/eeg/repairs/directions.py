"""The directions in which a band is far louder than usual, block by block.

They are the eigenvectors of a short window's covariance, against the recording's own background.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss.arrays import Mask, Real
from bss.eeg.repairs.bands import local_mean, taper
from bss.eeg.repairs.maps import spread
from bss.eeg.repairs.view import Blocks, View
from bss.linalg import centred_unit_rows

MOST_DIRECTIONS = 12
# Heuristics, set with the benchmarks' tuning seeds in view.
LOUD = 9  # times the usual power. The background's own chance directions seldom reach it.
USUAL = 1.5  # times the background's power counts as EEG, since that is of quiet blocks
DISTRUST = 30  # times its power is a noisy electrode discounted, so that it makes no direction


@dataclass(frozen=True, eq=False)
class Directions:
    """Arrays are windows x directions x ..., loudest first. Those that are not loud are zero."""

    view: View
    where: Blocks  # the middle of each window
    whitened: Real
    loudness: Real  # times the usual power, over the window
    power: Real  # the same around its middle, less the EEG's own

    @classmethod
    def of(cls, view: View, wanted: Mask, noise: Real) -> "Directions":
        """Look at the `wanted` pieces x blocks, past the electrodes that have `noise`."""
        band, n_dimensions = view.band, view.z.shape[1]
        total, usual = view.power_over_usual(np.eye(n_dimensions, dtype="f4"), band.window)
        where = np.nonzero(wanted & (total > usual + LOUD))
        frames, weights = view.windows(where, band.window)
        bad = view.electrode_sources(DISTRUST * local_mean(noise, band.window), where)
        trusted = frames - bad.mT @ (source_filters(bad) @ frames) if bad.size else frames
        loudness, axes = np.linalg.eigh((trusted * weights) @ trusted.mT)
        count = np.clip(np.sum(loudness > LOUD, axis=1).max(initial=0), 1, MOST_DIRECTIONS)
        loudness, axes = loudness[:, : -count - 1 : -1], axes.mT[:, : -count - 1 : -1]
        loudness = loudness * (loudness > LOUD)
        sources = axes @ trusted
        if bad.size:
            # A burst that is louder than an electrode's noise shows how large it is there.
            noise_power = np.sum(bad[:, 0] ** 2, axis=1, keepdims=True) / DISTRUST
            covariance = (sources * weights) @ (frames - trusted).mT
            axes = axes + covariance / np.maximum(loudness + noise_power, LOUD)[..., None]
        length = (band.window // 3 | 1) * band.block
        middle = slice((frames.shape[-1] - length) // 2, (frames.shape[-1] + length) // 2)
        near = taper(length) * (weights[..., middle] > 0)
        power = np.sum(sources[..., middle] ** 2 * near, axis=2) / near.sum(axis=2)
        return cls(view, where, axes, loudness, np.maximum(power - USUAL, 0) * (loudness > 0))

    @cached_property
    def _maps(self) -> Real:
        """Those of the loud directions, one to a row."""
        return self.whitened[self.loudness > 0] @ self.view.background.colouring.T

    def _by_direction(self, values: Real | Mask) -> Real:
        table = np.zeros(self.loudness.shape, np.float32)
        table[self.loudness > 0] = values
        return table

    @cached_property
    def energy(self) -> Real:
        """Each one's power on the scalp."""
        return self._by_direction(spread(self._maps)) * self.loudness

    @property
    def main_maps(self) -> Real:
        """Each window's map with the most energy, centred and of unit length."""
        main = self.whitened[np.arange(len(self.whitened)), self.energy.argmax(axis=1)]
        return centred_unit_rows(main @ self.view.background.colouring.T)

    @cached_property
    def roughness(self) -> Real:
        return self._by_direction(self.view.background.scalp.roughness(self._maps))

    @cached_property
    def misfit(self) -> Real:
        return self._by_direction(self.view.background.scalp.misfit(self._maps))

    @cached_property
    def ocular(self) -> Mask:
        return self._by_direction(self.view.background.scalp.are_ocular(self._maps)) > 0


def source_filters(sources: Real) -> Real:
    """Return the Wiener filters that give ... x sources x dimensions from white EEG plus them."""
    exact = sources.astype(np.float64)  # their powers range over more than float32 holds
    gram = exact @ exact.mT + np.eye(sources.shape[-2])
    return np.linalg.solve(gram, exact).astype(sources.dtype)
