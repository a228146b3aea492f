"""What the cleaning did, measured on the channels and not taken from the labels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bss.arrays import Array
from bss.eeg.channels import Channels
from bss.eeg.events import blinks_in_channels
from bss.eeg.signals import around, band

GONE = 0.7  # less of the blink average than this, and the user is warned


@dataclass(frozen=True)
class Effect:
    """Shares are of the filtered copy, from 0 to 1."""

    n_blinks: int
    blink_channel: str | None  # where the blink average was largest
    blink_before: float | None  # its peak there, in microvolts
    blink_after: float | None
    changed: float  # the power of what was removed away from blinks, over the EEG's there
    alpha_change: float  # of the power from 8 to 13 Hz, away from blinks

    @property
    def blinks_gone(self) -> float | None:
        if not self.blink_before or self.blink_after is None:
            return None
        return 1 - self.blink_after / self.blink_before

    @property
    def blinks_remain(self) -> bool:
        return self.blinks_gone is not None and self.blinks_gone < GONE

    def sentences(self) -> list[str]:
        blinks = "No blinks were found."
        if self.blinks_gone is not None:
            blinks = (
                f"{self.n_blinks} blinks: their average at {self.blink_channel} went from "
                f"{self.blink_before:.3g} to {self.blink_after:.3g} µV "
                f"({self.blinks_gone:.0%} gone)."
            )
        where = "Away from blinks" if self.n_blinks else "In all"
        return [
            blinks,
            f"{where}, what was removed has {self.changed:.1%} of the EEG's power, and alpha "
            f"power changed by {self.alpha_change:+.1%}.",
        ]


def measure(
    before: Array, after: Array, rate: float, channels: Channels, sound: Array
) -> tuple[Effect, Array]:
    """Compare the filtered copies at the `sound` samples. Return the blinks' samples too."""
    blinks = np.flatnonzero(sound)[blinks_in_channels(before[:, sound], rate, channels)]
    near = np.bincount(blinks, minlength=len(sound))
    away = sound & (ndimage.maximum_filter1d(near, round(1.5 * rate)) == 0)
    away = away if away.sum() > rate else sound
    sums = np.zeros(4)
    for old, new in zip(before, after, strict=True):
        parts = old, old - new, *band(np.stack([old, new]), rate, 8, 13, order=4)
        sums += [np.sum(np.square(part[away], dtype=np.float64)) for part in parts]
    changes = float(sums[1] / sums[0]), float(sums[3] / sums[2] - 1)
    if not len(blinks):
        return Effect(0, None, None, None, *changes), blinks
    peaks = [_blink_peaks(X, blinks, rate) for X in (before, after)]
    largest = int(peaks[0].argmax())
    sizes = (1e6 * float(peak[largest]) for peak in peaks)
    return Effect(len(blinks), channels.labels[largest], next(sizes), next(sizes), *changes), blinks


def _blink_peaks(X: Array, blinks: Array, rate: float) -> Array:
    half = round(0.2 * rate)
    averages = np.array([around(band(x, rate, None, 15), blinks, half, half).mean(0) for x in X])
    return np.abs(averages).max(axis=1)
